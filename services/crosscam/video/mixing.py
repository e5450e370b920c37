"""The frames of all cameras as one sequence."""

import heapq
import logging
import threading
import time
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from crosscam.video.frames import Frame, worth_detecting
from crosscam.video.source import Source
from crosscam.video.turns import Turns

log = logging.getLogger(__name__)


class Mixer:
    """Files come in time order and lose nothing. A live camera only ever offers its newest frame."""

    def __init__(self, sources: Sequence[Source], stop: threading.Event) -> None:
        self._sources, self._stop = sources, stop
        self._cancelled = threading.Event()
        self._turns = Turns()
        self._start = min(source.opened_at for source in sources)
        self.dropped: Counter[str] = Counter()

    @property
    def duration(self) -> float | None:
        durations = [source.start + source.duration if source.duration else 0 for source in self._sources]
        return max(durations) if all(durations) else None

    def warnings(self) -> Iterator[str]:
        for source in self._sources:
            yield from source.warnings()
            if dropped := self.dropped[source.camera] + source.skipped:
                yield f"camera {source.camera}: {dropped} frames dropped to keep up"

    def cancel(self) -> None:
        """Ends the frames, like `stop`, without touching an event that is the caller's."""
        self._cancelled.set()

    @property
    def _over(self) -> bool:
        return self._stop.is_set() or self._cancelled.is_set()

    def frames(self) -> Generator[Frame, None, None]:
        if any(source.live for source in self._sources):
            yield from self._as_they_arrive()
            return
        for frame in heapq.merge(*(worth_detecting(s.frames()) for s in self._sources), key=lambda f: f.time):
            if self._over:
                return
            yield frame

    def _as_they_arrive(self) -> Generator[Frame, None, None]:
        with ThreadPoolExecutor(len(self._sources)) as pool:
            readers = [pool.submit(self._read, source) for source in self._sources]
            try:
                while not self._over and (not all(r.done() for r in readers) or self._turns):
                    with self._turns.take(timeout=0.1) as frame:
                        if frame:
                            yield frame
            finally:
                self.cancel()
        for reader in readers:
            reader.result()

    def _read(self, source: Source) -> None:
        delay = source.opened_at - self._start if source.live else 0
        for frame in worth_detecting(source.frames()):
            if not source.live:  # a file beside live cameras plays at its own pace
                self._cancelled.wait(self._start + frame.time - time.monotonic())
                while not self._over and not self._turns.done_with(source.camera, timeout=0.1):
                    pass
            if self._over:
                return
            self.dropped[source.camera] += self._turns.offer(replace(frame, time=round(frame.time + delay, 3)))
        if source.live:
            log.warning("Camera %s has stopped sending", source.camera)
