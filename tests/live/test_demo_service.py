"""`demo --serve`, through Ray Serve's own proxy, in a browser."""

import os
import signal
import subprocess

import httpx

from serving import descendants, kill
from support import CLI, free_port, wait_until


def test_it_opens_a_browser_that_is_logged_in_and_shows_the_wall(browser, tmp_path):
    (opener := tmp_path / "browser").write_text(
        f'#!/bin/sh\necho "$1" > {tmp_path}/new && mv {tmp_path}/new {tmp_path}/link\n'
    )
    opener.chmod(0o700)
    port, quiet = free_port(), {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    environment = os.environ | {"BROWSER": str(opener)}
    with subprocess.Popen([*CLI, "demo", "--serve", "--port", str(port)], env=environment, **quiet) as demo:
        try:
            wait_until(lambda: (tmp_path / "link").exists() or demo.poll() is not None, 180)
            link = (tmp_path / "link").read_text().strip()
            (page := browser.new_page()).goto(link)
            page.locator(".box span").first.wait_for(timeout=60_000)
            page.locator("aside .alert", has_text="red top").first.wait_for(timeout=60_000)
            page.close()
            ticket = link.partition("#")[2]
            again = httpx.post(link, json={"token": ticket}, headers={"X-Requested-With": "test"}, trust_env=False)
            demo.send_signal(signal.SIGINT)
            printed = demo.communicate(timeout=60)[0]
        finally:
            if demo.poll() is None:
                kill(descendants(demo.pid))
                demo.kill()
    assert (again.status_code, demo.returncode, ticket in printed, "Traceback" in printed) == (401, 0, False, False)
