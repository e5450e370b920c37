"""A private Redis for when none is configured."""

import asyncio
import fcntl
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
LOCK_SECONDS = 5
# `read` returns when our end of the pipe closes, and the kernel closes it however we die.
GUARD = """
folder=$1 again=$2
shift 2
(
    trap 'kill $redis; wait $redis; exit' TERM
    while :; do
        "$@" --port 0 --unixsocket "$folder/socket" --unixsocketperm 700 >"$folder/log" 2>&1 &
        redis=$!
        wait $redis
        : >"$folder/ended"
        $again && sleep 1 || exit
    done
) &
read -r _
kill $!
wait
rm -rf "$folder"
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
    """Runs a Redis that keeps nothing, and gives its URL."""
    with _server([]) as url:
        yield url


@contextmanager
def persistent_server(folder: Path, gigabytes: float) -> Iterator[str]:
    """Runs a Redis that has each write in `folder` before it answers, and is started again if it dies."""
    folder.mkdir(mode=0o700, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        # Redis inherits the lock, so one that is still shutting down keeps it.
        deadline = time.monotonic() + LOCK_SECONDS
        while not _locked(lock.fileno()):
            if time.monotonic() > deadline:
                raise CrosscamError(f"{folder.parent}: another crosscam is using this state folder")
            time.sleep(0.1)
        settings = f"--appendonly yes --appendfsync always --maxmemory {int(gigabytes * 1e9)}".split()
        with _server([*settings, "--dir", str(folder.absolute())], lock.fileno()) as url:
            yield url


@contextmanager
def _server(settings: list[str], *lock: int) -> Iterator[str]:
    """On a Unix socket that only this user can reach."""
    program = installed_server() or server_program()
    # A socket's path has room for about a hundred bytes.
    folder = Path(tempfile.mkdtemp(prefix="crosscam-", dir="/tmp" if len(tempfile.gettempdir()) > 60 else None))
    # In a session of its own, Redis survives Ctrl-C for as long as we need it to write the results.
    with subprocess.Popen(
        [
            "/bin/sh",
            "-c",
            GUARD,
            "crosscam-redis",
            folder,
            "true" if lock else "false",
            program,
            "--save",
            "",
            *settings,
        ],
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        pass_fds=lock,
    ):
        output = folder / "log"
        while "eady to accept" not in (output.read_text(errors="replace") if output.exists() else ""):
            if (folder / "ended").exists():
                raise CrosscamError(f"{program} did not start: {output.read_text().strip().rpartition(chr(10))[2]}")
            time.sleep(0.005)
        yield f"unix://{quote(str(folder))}/socket"


def _locked(file: int) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _download_folder() -> Path:
    return cache_folder() / "redis"


async def _download() -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], [PACKAGE], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, _download_folder(), show_progress=False)
