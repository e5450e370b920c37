"""Keeps a worker's sightings until Redis has them."""

import threading
from collections import deque
from collections.abc import Collection, Sequence
from itertools import islice

from crosscam.sightings import Sighting
from crosscam.store.broadcasts import Boxes, broadcast
from crosscam.store.site import SiteStore
from crosscam.store.stream import SightingStream
from crosscam_engines.stopwatch import Stopwatch

MAX_BUFFERED = 20_000  # about 130 MB: over an hour of five people in view
SENT_AT_ONCE = 500


class Outbox:
    def __init__(self, store: SiteStore, stream: SightingStream) -> None:
        self._store, self._stream, self._lock = store, stream, threading.Lock()
        self._sightings: deque[Sighting] = deque(maxlen=MAX_BUFFERED)
        self._boxes: deque[Boxes] = deque(maxlen=SENT_AT_ONCE)
        self.lost, self.stopwatch = 0, Stopwatch()

    def add(self, sightings: Sequence[Sighting], *boxes: Boxes) -> None:
        """When it is full, the oldest go."""
        with self._lock:
            self.lost += max(len(self._sightings) + len(sightings) - MAX_BUFFERED, 0)
            self._sightings.extend(sightings)
            self._boxes.extend(boxes)

    def keep_only(self, cameras: Collection[str]) -> None:
        with self._lock:
            kept = [sighting for sighting in self._sightings if sighting.camera in cameras]
            self.lost += len(self._sightings) - len(kept)
            self._sightings = deque(kept, MAX_BUFFERED)

    def send(self) -> None:
        """If this fails, some may be sent twice, which has no effect."""
        while self._sightings:
            with self._lock:
                sightings = list(islice(self._sightings, SENT_AT_ONCE))
            with self.stopwatch.timing():
                self._stream.publish(sightings)
            with self._lock:
                for sighting in sightings:
                    if self._sightings and self._sightings[0] is sighting:
                        self._sightings.popleft()
        batch = self._store.client.pipeline(transaction=False)
        while self._boxes:
            broadcast(self._store, batch, self._boxes.popleft())
        batch.execute()

    def __len__(self) -> int:
        return len(self._sightings)
