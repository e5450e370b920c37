"""Starts or joins Ray, so that it contacts nothing else and lets nobody else in."""

import logging
import os
import secrets
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from crosscam_engines import cache_folder
from crosscam_engines.errors import CrosscamError

OBJECT_STORE_BYTES = 200_000_000  # only crops travel
# When we are killed, all of Ray ends but the raylet's agents, which try for minutes to report that. `read` returns
# their ids once our end of the pipe has closed.
GUARD = 'read -r agents; kill -9 $agents 2>/dev/null; rm -rf "$0"'
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
    "RAY_AUTH_MODE": "token",  # a replica unpickles whatever reaches its port
}


def local_environment(home: Path) -> dict[str, str]:
    """For a Ray on this machine alone. It must be set before Ray is imported."""
    home.mkdir(parents=True, exist_ok=True)
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")  # or Ray asks the clouds' metadata addresses where it is
    return QUIET | {
        "CROSSCAM_CACHE": str(cache_folder()),
        "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE", str(Path.home() / ".local")),
        "HOME": str(home),
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only
        "RAY_ROTATION_MAX_BYTES": "10000000",
        "RAY_DEDUP_LOGS": "0",
        "RAY_COLOR_PREFIX": "0",
        "PYTHONWARNINGS": "ignore::DeprecationWarning",
    }


@contextmanager
def joined_ray(address: str) -> Iterator[list[psutil.Process]]:
    os.environ.update(QUIET | dict(os.environ))
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR)
    except (OSError, ValueError, ray.exceptions.RayError) as error:
        raise CrosscamError(f"cannot join Ray at {address}: {str(error).splitlines()[0]}") from None
    try:
        yield []
    finally:
        ray.shutdown()


@contextmanager
def private_ray(home: Path) -> Iterator[list[psutil.Process]]:
    """Gives the processes that it cannot do without. It ends with ours, however that ends."""
    os.environ.update(local_environment(home))
    import ray

    folder = Path(tempfile.mkdtemp(prefix="crosscam-", dir="/tmp"))  # its sockets need a short path
    (home / "session").unlink(missing_ok=True)
    (home / "session").symlink_to(folder / "session_latest")
    with subprocess.Popen(["/bin/sh", "-c", GUARD, folder], stdin=subprocess.PIPE, start_new_session=True) as guard:
        try:
            ray.init(
                "local",
                include_dashboard=False,
                object_store_memory=OBJECT_STORE_BYTES,
                logging_level=logging.ERROR,
                _temp_dir=str(folder),
            )
            own = {child.name(): child for child in psutil.Process().children()}
            raylet = own["raylet"]
            agents = [str(child.pid) for child in raylet.children() if "agent" in str(child.cmdline()).lower()]
            assert guard.stdin
            os.write(guard.stdin.fileno(), " ".join(agents).encode())
            yield [raylet, own["gcs_server"]]
        finally:
            ray.shutdown()
