"""Whether one matcher keeps up with a large site, on the persistent Redis of `serve`.

python benchmarks/matcher.py DATA_DIR [CAMERAS [PEOPLE [SECONDS]]]
"""

import sys
import tempfile
import time
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil
from crowd import IN_VIEW, Crowd

from crosscam.runtime.live.matcher import SiteMatcher
from crosscam.runtime.live.options import Options
from crosscam.site.settings import RuleSettings
from crosscam.store.connection import client_of
from crosscam.store.server import persistent_server
from crosscam.store.settings import Settings
from crosscam.store.site import SiteStore


def match(url, stop):
    with closing(SiteMatcher(SiteStore(client_of(url), "site"), Options().photo_reader)):
        stop.wait()


def main(data, cameras=200, people=100_000, seconds=90):
    crowd, processes = Crowd(data), get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, persistent_server(Path(folder), 8) as url:
        crowd.store(store := SiteStore(client_of(url, 60), "site"), people)
        Settings(store).set_rule("red", RuleSettings("upper_color=red"))
        while store.client.info("persistence")["aof_rewrite_in_progress"]:
            time.sleep(1)
        stream, stored = store.gallery(crowd.generation).sightings, store.client.info()["used_memory"]
        (matcher := processes.Process(target=match, args=(url, stop := processes.Event()))).start()
        next(recorded := crowd.seconds(cameras))
        time.sleep(3)
        parts = psutil.Process(matcher.pid), psutil.Process(store.client.info()["process_id"])
        started, backlog, peak, before = time.time(), [], 0, [sum(part.cpu_times()[:2]) for part in parts]
        for second in range(seconds):
            time.sleep(max(started + second - time.time(), 0))
            backlog.append(len(stream) / (cameras * IN_VIEW))
            stream.publish(recorded.send(started + second))
            peak = max(peak, parts[0].memory_info().rss)
        elapsed, redis = time.time() - started, store.client.info()
        cores = [(sum(part.cpu_times()[:2]) - earlier) / elapsed for part, earlier in zip(parts, before, strict=True)]
        stop.set()
        matcher.join()
    thirds = ", ".join(f"{max(third):.1f}" for third in np.array_split(backlog, 3))
    print(f"{cameras} cameras, {cameras * IN_VIEW * seconds / elapsed:.0f} sightings/s, {people:,} people stored")
    print(f"Longest backlog in each third of {seconds} s, in seconds: {thirds}")
    print(f"Cores: matcher {cores[0]:.2f}, Redis {cores[1]:.2f}. Matcher: {peak / 1e6:.0f} MB.")
    print(f"Redis: {stored / people / 1e3:.1f} KB a person, {redis['used_memory_rss'] / 1e6:.0f} MB at the end.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
