"""Starts or joins Ray, so that it contacts nothing else and lets nobody else in."""

import logging
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crosscam_engines import cache_folder
from crosscam_engines.errors import CrosscamError

OBJECT_STORE_BYTES = 200_000_000  # only crops travel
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
def ray_session(address: str | None, state: Path) -> Iterator[None]:
    """On the cluster at `address`, or on a Ray of our own, which ends with this process however that ends."""
    os.environ.update(QUIET | dict(os.environ) if address else local_environment(state / "ray"))
    import ray

    # Ray's sockets need a short path. The link names the last folder, which a kill leaves behind.
    link = state / "ray" / "last"
    try:
        if address:
            try:
                ray.init(address, logging_level=logging.ERROR)
            except (OSError, ValueError, ray.exceptions.RayError) as error:
                raise CrosscamError(f"cannot join Ray at {address}: {str(error).splitlines()[0]}") from None
        else:
            _remove(link)
            link.symlink_to(folder := tempfile.mkdtemp(prefix="crosscam-", dir="/tmp"))
            ray.init(
                "local",
                include_dashboard=False,
                object_store_memory=OBJECT_STORE_BYTES,
                logging_level=logging.ERROR,
                _temp_dir=folder,
            )
        yield
    finally:
        ray.shutdown()
        if not address:
            _remove(link)


def _remove(link: Path) -> None:
    if link.is_symlink():
        shutil.rmtree(link.readlink(), ignore_errors=True)
        link.unlink()
