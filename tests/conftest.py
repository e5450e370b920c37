import pytest
from hypothesis import settings

from crosscam.store.connection import connect
from crosscam.store.server import private_server
from crosscam.store.site import RunStore
from crosscam_engines.models import Models
from hosted import hosted
from rtsp import rtsp_server
from support import RED, WEST_EAST, crosscam_cli, program, read_pictures, write_video

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_outside_redis(monkeypatch):
    monkeypatch.delenv("CROSSCAM_REDIS_URL", raising=False)


@pytest.fixture(scope="session")
def redis_url():
    with private_server() as url:
        yield url


@pytest.fixture
def store(redis_url):
    with connect(redis_url) as client:
        store = RunStore(client)
        yield store
        store.close()


@pytest.fixture(scope="session")
def rtsp_port(tmp_path_factory):
    with rtsp_server(tmp_path_factory.mktemp("rtsp")) as port:
        yield port


@pytest.fixture(scope="session")
def models():
    return Models.load()


@pytest.fixture(scope="session")
def pictures():
    """Four seconds of real footage at 7 frames a second, in which someone in red walks by."""
    return read_pictures(WEST_EAST[1])[20:48]


@pytest.fixture(scope="session")
def clip(pictures, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", pictures)


@pytest.fixture
def host(store, models):
    """The API and a matcher, on the test's store."""
    with hosted(store, models) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's output folder and what it printed."""
    folder = tmp_path_factory.mktemp("demo")
    done = crosscam_cli("demo", "--video", cwd=folder)
    assert done.returncode == 0, done.stderr
    assert RED in done.stdout
    return folder / "crosscam-demo", done.stdout
