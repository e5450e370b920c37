"""Sightings are made from Market-1501's test crops: real embeddings and portraits. To get more people than it has, each
is the blend of three, and each of their tracklets adds the difference between a real crop and its person's mean.
"""

import time

import numpy as np
from msgspec.structs import replace

from crosscam.camera.tracklet import PORTRAIT_QUALITY
from crosscam.identity.events import PersonUpdate, Recent
from crosscam.identity.person import Card, Person
from crosscam.identity.profile import MAX_VIEWS, Profile
from crosscam.identity.visits import Visit
from crosscam.sightings import Portrait, Sighting, pack, unpack
from crosscam.store.gallery import Generation
from crosscam_engines.arrays import unit
from crosscam_engines.images import encode_jpeg
from crosscam_engines.models import load_crop_models
from crosscam_engines.vocabulary import spans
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
        self.jpegs, self.attributes = (
            [encode_jpeg(image, PORTRAIT_QUALITY) for image in images[::30]],
            jcm(images[::30]),
        )
        self.trail = np.array([(n / 5, 0.5 + n / 200, 0.7, 0.1) for n in range(-60, 1)], "<f2").tobytes()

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
            trail = self.trail[len(self.trail) - 8 * round(crops) :]
            rest = described, 3, portrait, (1920, 1080), trail
            return Sighting(camera, number, start, end, 1, box, box, (0, 0), crops, *summed, *rest)

        return at

    def store(self, store, people, index=True):
        """Seen in the last six days, with all the views that a profile keeps. Gives their looks, and who is rare."""
        gallery, batch, vocabulary = store.gallery(self.generation), store.client.pipeline(), self.generation.vocabulary
        looks, rare = np.empty((people, len(self.prior)), np.float32), self.rng.permutation(people) < people / 1000
        colors = spans(vocabulary)["upper_color"]
        orange = np.array(vocabulary["upper_color"]) == "orange"
        for id in range(1, people + 1):
            start = time.time() - 6 * 86400 * (1 - id / (people + 1))
            seen = self.tracklet(look := self.someone(), "0", id, start)(start + 5)
            attributes, looks[id - 1] = unpack(seen.attributes).copy(), unit(look)
            attributes[colors] = seen.described * orange if rare[id - 1] else attributes[colors] * ~orange
            view = replace(Recent(seen).view(0.85 * looks[id - 1]), attributes=pack(attributes), weight=4)
            cameras = enumerate(["rare" if rare[id - 1] else "0", *"123456789"][:MAX_VIEWS])
            profile = Profile([replace(view, visits=[Visit(start + n, start + n + 1, name)]) for n, name in cameras])
            gallery.save({id: profile} if index else {})
            gallery.cards.write(batch, {id: Card.of(PersonUpdate(id, profile, []))})
            store.people.write(batch, {id: Person.of(id, profile, vocabulary)})
            if id % 500 == 0 or id == people:
                gallery.flush(batch)
                batch.set(store.key("last-person"), id).execute()
        store.generations.write(store.client, {self.generation.id: self.generation})
        return looks, rare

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
