"""Schemathesis, against the API's own description."""

import subprocess
import sys
import time
from pathlib import Path

from serving import TOKEN
from support import RED, look, sighting


def test_no_request_breaks_the_server(host, tmp_path, monkeypatch):
    """No worker runs and no sink can be opened, so the addresses that it makes up are stored and never contacted."""
    monkeypatch.delattr("crosscam.runtime.courier.open_sink")
    now = time.time()
    host.tell(*(sighting(camera, n, now - 2, now, look(n), upper_color="red") for n in range(1, 6) for camera in "ab"))
    host.put("cameras/0", source="/none")
    host.put("rules/0", when=RED)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{host.url}/openapi.json"]
    command += ["-H", f"Authorization: Bearer {TOKEN}", "--checks", "not_a_server_error,response_schema_conformance"]
    command += ["--seed", "1", "--max-examples", "25", "--phases", "coverage,fuzzing", "--no-color"]
    # The stream has no end, and this site is not ready without a worker.
    command += ["--exclude-path", "/api/events", "--exclude-path", "/readyz"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:]
    assert len(host.items("audit")) > 20
