"""The report of a crowd, the dashboard's wall, what `serve` costs over `run`, and the trainer's data loading.

The first two need chromium on PATH.

python benchmarks/jobs.py DATA_DIR REFERENCE_DIR [report] [wall] [overhead] [loading]
"""

import os
import shutil
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
from crowd import Crowd
from measure import CROSSCAM, cost
from playwright.sync_api import sync_playwright

from crosscam.cli import DEMO
from crosscam.identity.person import Person
from crosscam.output.results import Result
from crosscam.store.connection import connect
from crosscam.store.site import RunStore
from crosscam.web.report import write_report
from crosscam_trainer.request import Training
from crosscam_trainer.training import Job

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from serving import TOKEN, Service
from support import wait_until

WALL_CAMERAS, WALL_SECONDS = 16, 15


@contextmanager
def browser_page():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        yield browser.new_page(viewport={"width": 1920, "height": 1080})


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def processor_seconds(service):
    return sum(sum(one.cpu_times()[:2]) for one in [psutil.Process(service.process.pid), *service.processes()])


def report(data, _, folder):
    crowd, path = Crowd(data), folder / "report.html"
    for count in (500, 5000):
        with connect(None) as client, closing(RunStore(client)) as store, browser_page() as page:
            crowd.store(store, count)
            gallery = store.gallery(crowd.generation)
            people = [Person.of(id, profile, crowd.generation.vocabulary) for id, profile in gallery]
            result = Result(folder, people, [], {"0": 1}, time.time(), False, [])
            writing = timed(lambda: write_report(path, result, gallery))  # noqa: B023
            opening = timed(lambda: page.goto(path.as_uri(), timeout=0))
            megabytes = path.stat().st_size / 1e6
            print(f"{count} people: written in {writing:.1f} s, {megabytes:.0f} MB, opens in {opening:.1f} s")


def wall(_, __, folder):
    """The browser shares the cores with the service."""
    clips = sorted(DEMO.glob("*.mp4"))
    cameras = {f"camera{n}": {"source": str(clips[n % 2]), "loop": True} for n in range(WALL_CAMERAS)}
    with closing(Service(folder, {"cameras": cameras})) as service, browser_page() as page:
        wait_until(lambda: all(one["state"] == "online" for one in service.cameras().values()), pause=1)
        page.add_init_script("loads = []; document.addEventListener('load', (event) => loads.push(event.target), true)")
        page.goto(str(service.http.base_url))
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        filling = timed(lambda: wait_until(lambda: page.locator("img[src^='data:']").count() >= WALL_CAMERAS))
        page.evaluate("loads = []")
        time.sleep(WALL_SECONDS)
        rate = page.evaluate("loads.length") / WALL_SECONDS / WALL_CAMERAS
        lag = max(one["lag"] for one in service.cameras().values())
        print(f"{WALL_CAMERAS} cameras: all shown after {filling:.1f} s, {rate:.1f} pictures/s each, lag {lag:.2f} s")


def overhead(_, scenes, folder):
    """Processor time for the same files, which `serve` plays at their own pace. Its start is not counted."""
    videos = sorted((scenes / "terrace-4cam").glob("*.mp4"))
    before = os.times()
    cost(CROSSCAM, "run", *videos, "--out", folder / "out")
    running = sum(os.times()[2:4]) - sum(before[2:4])
    with closing(Service(folder, {"cameras": {}})) as service:
        time.sleep(5)
        before = processor_seconds(service)
        time.sleep(10)
        idle, before = (processor_seconds(service) - before) / 10, processor_seconds(service)
        for video in videos:
            service.put(f"cameras/{video.stem}", source=str(video))
        wait_until(lambda: all(one["state"] == "ended" for one in service.cameras().values()), 200, 2)
        serving = processor_seconds(service) - before
        megabytes = sum(one.memory_full_info().pss for one in service.processes()) / 1e6
    print(f"run: {running:.1f} core-seconds. serve: {serving:.1f}, {megabytes:.0f} MB, and {idle:.2f} cores when idle")


def loading(data, _, folder):
    """A step's batch is all that comes before the network is first called."""

    class Loaded(Exception):
        pass

    def stop(*_):
        raise Loaded

    def batch(task, rng):
        with suppress(Loaded):
            task.losses(rng, 0)

    for kind in ("detector", "apdr", "jcm"):
        started, rng = time.perf_counter(), np.random.default_rng(0)
        task = Job(Training(kind, start_from="shipped"), data, folder).task
        reading = time.perf_counter() - started
        step = min(timed(lambda: sum(task.losses(rng, 0).values()).backward()) for _ in range(4))  # noqa: B023
        task.net.early.register_forward_pre_hook(stop)
        making = np.median([timed(lambda: batch(task, rng)) for _ in range(9)])  # noqa: B023
        print(
            f"{kind}: data read in {reading:.0f} s; a batch takes {1000 * making:.0f} ms of a step's {1000 * step:.0f}"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (report, wall, overhead, loading)}
    for name in sys.argv[3:] or parts:
        with tempfile.TemporaryDirectory() as temporary:
            parts[name](Path(sys.argv[1]), Path(sys.argv[2]).absolute() / "scenes", Path(temporary))
