"""A camera worker: it takes its share of a site's cameras, and turns their frames into sightings."""

import math
import time
from contextlib import suppress

import redis
from msgspec.structs import replace

from crosscam.runtime.live.background import Background, Trouble
from crosscam.runtime.live.feed import Feed
from crosscam.runtime.live.outbox import Outbox
from crosscam.store.broadcasts import wanted_pictures
from crosscam.store.gallery import Generation
from crosscam.store.leases import LEASE_SECONDS, CameraLeases
from crosscam.store.settings import Settings
from crosscam.store.site import SiteStore
from crosscam.store.status import REPORT_SECONDS, CameraStatus, Report, Status
from crosscam.video.turns import Turns
from crosscam_engines.models import Models

SEND_SECONDS, BEAT_SECONDS = 0.03, 1.0
GRACE_SECONDS = 3.0  # after an outage all leases have run out, and the other workers need time to renew theirs


class Worker(Background):
    def __init__(self, store: SiteStore, models: Models, threads: int) -> None:
        super().__init__()
        self._store, self._settings, self._status, self._models = store, Settings(store), Status(store), models
        self._generation = Generation.of(models.reid.manifest, models.attributes.manifest)
        self._leases, self._turns = CameraLeases(store, self.id), Turns()
        self._outbox = Outbox(store, store.gallery(self._generation).sightings)
        self._feeds: dict[str, Feed] = {}
        self._renewed_at, self._taking_from, self._full = time.monotonic(), 0.0, False
        self.start(self._talk_to_redis, *[self._track] * threads)

    def check_health(self) -> None:
        super().check_health()
        for feed in list(self._feeds.values()):
            feed.check_health()

    def close(self, timeout: float = 2) -> None:
        for feed in (feeds := list(self._feeds.values())):
            feed.close(timeout=0)
        deadline = time.monotonic() + timeout
        for feed in feeds:
            feed.close(max(deadline - time.monotonic(), 0))
        super().close(timeout)
        with suppress(redis.RedisError):
            self._outbox.send()
            self._report()
            self._status.reports.write(self._store.client, {self.id: None})
            self._leases.release()

    def _track(self) -> None:
        while not self._stop.is_set():
            with self._turns.take(timeout=0.5) as frame:
                if frame and (feed := self._feeds.get(frame.camera)):
                    feed.track(frame)

    def _talk_to_redis(self) -> None:
        trouble, beat_at = Trouble("Redis"), -math.inf
        while not self._stop.wait(SEND_SECONDS):
            try:
                if time.monotonic() > beat_at + BEAT_SECONDS:
                    self._follow_leases()
                    self._full = self._status.redis_is_full()
                    self._report()
                    beat_at = time.monotonic()
                if not self._full:
                    self._outbox.send()
                trouble.note("its memory is nearly full, so no sightings are stored" if self._full else None)
            except redis.RedisError as error:
                trouble.note(error)
                beat_at = -math.inf
                self._stop.wait(BEAT_SECONDS / 2)

    def _follow_leases(self) -> None:
        now = time.monotonic()
        lapsed = now - self._renewed_at > LEASE_SECONDS - 2 * BEAT_SECONDS
        self._taking_from = now + GRACE_SECONDS if lapsed else self._taking_from
        mine = self._leases.renew(list(self._feeds), taking=now >= self._taking_from)
        self._renewed_at = now
        if lapsed:  # whoever took over a camera has seen the same people
            self._outbox.keep_only(mine)
        site, watched = replace(self._settings.file, cameras=self._settings.cameras.all()), wanted_pictures(self._store)
        for name, feed in list(self._feeds.items()):
            if name not in mine or name not in site.cameras or not feed.serves(site):
                self._feeds.pop(name).close(timeout=0)
        for name in (site.cameras.keys() & mine) - self._feeds.keys():
            earlier = self._status.cameras.get(name) or CameraStatus()
            self._feeds[name] = Feed(name, site, earlier, self._models, self._turns, self._outbox)
        for name, feed in self._feeds.items():
            feed.watched = name in watched

    def _report(self) -> None:
        models, outbox, batch = self._models, self._outbox, self._store.client.pipeline()
        stages = {"detect": models.detector, "embed": models.reid, "describe": models.attributes}
        watches = {name: model.stopwatch for name, model in stages.items()} | {"publish": outbox.stopwatch}
        report = Report("worker", watches, list(self._feeds), len(outbox), outbox.lost)
        self._status.reports.write(batch, {self.id: report}, REPORT_SECONDS)
        self._status.cameras.write(batch, {name: feed.status for name, feed in self._feeds.items()})
        self._store.generations.write(batch, {self._generation.id: self._generation})
        self._settings.write_vocabulary(batch, self._generation.vocabulary)
        batch.execute()
