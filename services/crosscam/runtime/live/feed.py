"""One camera of a running site: it connects, reconnects, and tracks the frames that get their turn."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import cache

import msgspec

from crosscam.camera.camera import Camera, Tracked
from crosscam.camera.observer import Observer
from crosscam.runtime.live.background import Background, Trouble
from crosscam.runtime.live.outbox import Outbox
from crosscam.site.settings import Site
from crosscam.store.broadcasts import Boxes
from crosscam.store.status import CameraStatus
from crosscam.video.frames import Frame, WallClock, worth_detecting
from crosscam.video.opening import open_camera
from crosscam.video.source import Source
from crosscam.video.turns import Turns
from crosscam_engines.errors import CrosscamError
from crosscam_engines.images import encode_jpeg, rescale
from crosscam_engines.models import Models

RETRY_SECONDS = 1.0
SILENT_SECONDS = 3.0
SHOWN_SIDE, SHOWN_QUALITY = 640, 70


class Feed(Background):
    def __init__(
        self, name: str, site: Site, earlier: CameraStatus, models: Models, turns: Turns, outbox: Outbox
    ) -> None:
        """`earlier` is what the camera's last worker said, so that counts go on and a file plays only once."""
        super().__init__()
        self.name, self._site, self._models, self._turns, self._outbox = name, site, models, turns, outbox
        self.watched = False
        self._status = msgspec.structs.replace(earlier, lag=0)
        # Numbering from the microsecond keeps clear of all the camera's earlier tracklets.
        self._camera, self._tracking = Camera.using(name, models, site, time.time_ns() // 1000), threading.Lock()
        self._observer = Observer(models.detector, models.reid.manifest.output_size)
        self._clock, self._heard_at, self._patience = WallClock(), 0.0, SILENT_SECONDS
        self._in_work_since = math.inf
        self._trouble = Trouble(f"Camera {name}")
        if earlier.state != "ended":
            self._status.state, self._status.problem = "offline", "not connected yet"
            self.start(self._watch)

    @property
    def status(self) -> CameraStatus:
        status = msgspec.structs.replace(self._status, lag=max(self._status.lag, time.time() - self._in_work_since))
        if status.state == "online" and time.monotonic() - self._heard_at > self._patience:
            status.state, status.problem = "offline", "it sends no pictures"
        return status

    def serves(self, site: Site) -> bool:
        """Whether it does what the site now asks of it."""
        then, now = (
            (one.cameras[self.name].feed, one.without_attributes, one.store_crops) for one in (self._site, site)
        )
        return then == now

    def track(self, frame: Frame) -> None:
        self._in_work_since = frame.time
        frame = replace(frame, picture=cache(frame.picture), wanted=frame.wanted or self.watched)
        with self._tracking:
            if seen := self._observer.observe(frame):
                self._tell(frame, self._camera.follow(seen))
        self._status.lag, self._in_work_since = max(time.time() - frame.time, 0), math.inf

    def _tell(self, frame: Frame, tracked: Tracked) -> None:
        (seen, tracklets, sightings), jpeg = tracked, b""
        if self.watched:
            jpeg = encode_jpeg(rescale(frame.picture(), min(SHOWN_SIDE / max(seen.size), 1)), SHOWN_QUALITY)
        rows = [(n, tuple(seen.boxes[row].tolist()), float(seen.confidences[row])) for row, n in tracklets.items()]
        self._outbox.add(sightings, Boxes(self.name, frame.number, frame.time, rows, seen.size, jpeg))

    def check_health(self) -> None:
        if self._status.state != "ended":
            super().check_health()

    def _watch(self) -> None:
        settings = self._site.cameras[self.name]
        while not self._stop.is_set():
            try:
                with closing(open_camera(self.name, settings)) as source:
                    for frame in worth_detecting(self._frames(source)):
                        self._status.dropped += self._turns.offer(frame)
                    self._end_tracklets()
                problem = source.damage or "the stream ended"
                if source.ended and not source.live and settings.loop:
                    self._status.played = 0
                    self._stop.wait(1 / source.fps)
                    continue
                if source.ended and not source.live:
                    self._status.state, self._status.problem = "ended", source.damage
                    return
            except (CrosscamError, OSError) as error:
                problem = str(error)
            except Exception as error:  # one odd camera must not take down the worker and its others
                problem = f"it cannot be read ({type(error).__name__})"
            if not self._stop.is_set():
                self._status.reconnects += self._status.state == "online"
                self._status.state, self._status.problem, self._status.lag = "offline", problem, 0
                self._trouble.note(problem)
                self._stop.wait(RETRY_SECONDS)

    def _frames(self, source: Source) -> Iterator[Frame]:
        """With the time of day. A file goes on from where it was, at its own pace."""
        status, skipped, started = self._status, 0, None
        self._patience = max(SILENT_SECONDS, 3 / source.fps)
        self._trouble.note(None)
        for frame in source.frames():
            if not source.live:
                if frame.time < status.played:
                    continue
                started = time.monotonic() - frame.time if started is None else started
                self._stop.wait(started + frame.time - time.monotonic())
                status.played = frame.time
            if self._stop.is_set():
                return
            self._heard_at, status.state, status.problem = time.monotonic(), "online", None
            status.frames += 1
            status.dropped, skipped = status.dropped + source.skipped - skipped, source.skipped
            came = source.arrived_at
            yield replace(frame, time=self._clock.tick(frame.time, came, time.time() - (time.monotonic() - came)))

    def _end_tracklets(self) -> None:
        self._turns.done_with(self.name, timeout=2)
        with self._tracking:
            self._outbox.add(self._camera.pause())
