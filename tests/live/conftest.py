import time

import pytest

from rtsp import STREAMING
from support import wait_until, write_video


@pytest.fixture(scope="session")
def film(pictures, tmp_path_factory):
    """Someone in red, for ever if it is looped."""
    return write_video(tmp_path_factory.mktemp("film") / "film.mp4", pictures, options=STREAMING)


@pytest.fixture
def recovers(request):
    """Waits with room for a busy machine. `pytest -rP tests/live` shows how long each recovery took."""

    def wait(what, condition):
        started = time.monotonic()
        wait_until(condition, 120, pause=0.3)
        print(f"{what}: {time.monotonic() - started:.1f} s")

    return wait
