"""A private Redis for when none is configured."""

import asyncio
import logging
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from crosscam_engines import cache_folder
from crosscam_engines.errors import CrosscamError

log = logging.getLogger(__name__)

PACKAGE = "redis-server>=8.2"
START_SECONDS = 20
# `read` returns when our end of the pipe closes, and the kernel closes it however we die.
GUARD = """
"$1" --port 0 --unixsocket "$2/socket" --unixsocketperm 700 --dir "$2" --save "" >"$2/log" 2>&1 &
read -r _
kill -9 $!
wait
rm -rf "$2"
"""


def installed_server() -> Path | None:
    """A redis-server of version 8 or later, from PATH or from an earlier download."""
    for program in (shutil.which("redis-server"), shutil.which(_download_folder() / "bin" / "redis-server")):
        if program:
            banner = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
            version = re.match(r"Redis server v=(\d+)", banner)
            if version and int(version[1]) >= 8:
                return Path(program)
    return None


def server_program() -> Path:
    cache_folder().mkdir(parents=True, exist_ok=True)
    with FileLock(cache_folder() / "redis.lock"):
        if program := installed_server():
            return program
        log.warning("No Redis 8 on PATH: downloading it once from conda-forge into %s", _download_folder())
        shutil.rmtree(_download_folder(), ignore_errors=True)  # whatever a broken download left
        try:
            asyncio.run(_download())
        except Exception as error:  # rattler's errors share no base class
            reason = re.sub(r"\w+://\S+", "its server", str(error).partition("\n")[0])
            raise CrosscamError(f"cannot download Redis ({reason}); install Redis 8, or give --redis URL") from None
        return _download_folder() / "bin" / "redis-server"


@contextmanager
def private_server() -> Iterator[str]:
    """Runs Redis on a Unix socket that only this user can reach, and gives its URL."""
    program = installed_server() or server_program()
    # A socket's path has room for about a hundred bytes.
    folder = Path(tempfile.mkdtemp(prefix="crosscam-", dir="/tmp" if len(tempfile.gettempdir()) > 60 else None))
    # In a session of its own, Redis survives Ctrl-C for as long as we need it to write the results.
    with subprocess.Popen(
        ["/bin/sh", "-c", GUARD, "crosscam-redis", program, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ):
        deadline, output = time.monotonic() + START_SECONDS, folder / "log"
        while "eady to accept" not in (said := output.read_text() if output.exists() else ""):
            if time.monotonic() > deadline:
                raise CrosscamError(f"{program} did not start: {said.strip().rpartition(chr(10))[2]}")
            time.sleep(0.005)
        yield f"unix://{quote(str(folder))}/socket"


def _download_folder() -> Path:
    return cache_folder() / "redis"


async def _download() -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], [PACKAGE], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, _download_folder(), show_progress=False)
