"""Whether one matcher keeps up with a large site, on the persistent Redis of `serve`.

Sightings are made from Market-1501's test crops: real embeddings and portraits. To get more people than it has, each
is the blend of three, and each of their tracklets adds the difference between a real crop and its person's mean.

python benchmarks/matcher.py DATA_DIR [CAMERAS [PEOPLE [SECONDS]]]
"""

import sys
import tempfile
import time
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path

import msgspec
import numpy as np
import psutil

from crosscam.identity.person import Person
from crosscam.identity.profile import MAX_PORTRAITS, Profile, Visit
from crosscam.runtime.live.matcher import SiteMatcher
from crosscam.sightings import Portrait, Sighting, pack
from crosscam.site.settings import RuleSettings
from crosscam.store.connection import client_of
from crosscam.store.gallery import Generation
from crosscam.store.server import persistent_server
from crosscam.store.settings import Settings
from crosscam.store.site import SiteStore
from crosscam_engines.arrays import unit
from crosscam_engines.images import encode_jpeg
from crosscam_engines.models import load_crop_models
from crosscam_trainer.data.market import MARKET
from crosscam_trainer.data.people import need_image

IN_VIEW, TRACKLET_SECONDS, TRACKLETS_EACH = 5, 10, 4  # a sighting a second of each, so a tenth are new tracklets


class Crowd:
    def __init__(self, data):
        apdr, jcm = load_crop_models(None, None)
        crops = MARKET.read(data, "query").crops
        images, owners = [need_image(crop.path) for crop in crops], np.unique([c.person for c in crops], False, True)[1]
        self.generation, self.prior = (
            Generation.of(apdr.manifest, jcm.manifest),
            apdr.manifest.calibration.mean_embedding,
        )
        looks = apdr(images) - self.prior
        self.means = np.array([looks[owners == owner].mean(0) for owner in range(owners.max() + 1)])
        self.views, self.rng = looks - self.means[owners], np.random.default_rng(0)
        self.jpegs, self.attributes = [encode_jpeg(image) for image in images[::30]], jcm(images[::30])

    def someone(self):
        return self.means[self.rng.choice(len(self.means), 3)].sum(0) / 3**0.5

    def tracklet(self, look, camera, number, start):
        """A function from a time to its sighting."""
        embedding = look + self.views[self.rng.integers(len(self.views))] + self.prior
        box, sample = (1000.0 * number, 0, 1000.0 * number + 40, 100), number % len(self.jpegs)
        portrait = Portrait(camera, start, 1, self.jpegs[sample])

        def at(end):
            crops, described = 5 * (end - start), pack(3 * self.attributes[sample])
            summed = pack(0.7 * crops * embedding), 0.7 * crops
            return Sighting(camera, number, start, end, 1, box, box, (0, 0), crops, *summed, described, 3, portrait)

        return at

    def store(self, store, people):
        """Seen in the last six days, on four cameras each, with all the portraits that a profile keeps."""
        gallery, batch = store.gallery(self.generation), store.client.pipeline()
        for id in range(1, people + 1):
            start = time.time() - 6 * 86400 * (1 - id / (people + 1))
            seen = self.tracklet(look := self.someone(), "0", id, start)(start + 5)
            visits = [Visit(start + n, start + n + 1, str(n)) for n in range(TRACKLETS_EACH)]
            profile = Profile.of(seen, 0.85 * unit(look), 20, [])
            profile = msgspec.structs.replace(profile, visits=visits, portraits=[seen.portrait] * MAX_PORTRAITS)
            gallery.save({id: profile})
            store.people.write(batch, {id: Person.of(id, profile, self.generation.vocabulary)})
            if id % 500 == 0 or id == people:
                gallery.flush(batch)
                batch.set(store.key("last-person"), id).execute()

    def seconds(self, cameras):
        """The sightings of each second, given its time."""
        places, number, now = {}, 0, (yield)
        for second in range(10**9):
            for place in range(cameras * IN_VIEW):
                age = second + place * 7 % (TRACKLET_SECONDS * TRACKLETS_EACH)
                if place not in places or age % TRACKLET_SECONDS == 0:
                    stays = place in places and age % (TRACKLET_SECONDS * TRACKLETS_EACH)
                    look, number = places[place][0] if stays else self.someone(), number + 1
                    camera = str((place + age // TRACKLET_SECONDS) % cameras)
                    places[place] = look, self.tracklet(look, camera, number, now - 0.9)
            now = yield [at(now) for _, at in places.values()]


def match(url, stop):
    with closing(SiteMatcher(SiteStore(client_of(url), "site"))):
        stop.wait()


def main(data, cameras=200, people=100_000, seconds=90):
    crowd, processes = Crowd(data), get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, persistent_server(Path(folder), 8) as url:
        crowd.store(store := SiteStore(client_of(url, 60), "site"), people)
        store.generations.write(store.client, {crowd.generation.id: crowd.generation})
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
