"""Frames, their timestamps, and the choice of which ones to look at."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from crosscam_engines.arrays import Image

DETECTION_INTERVAL = 0.19  # five times a second, with room for rounded timestamps


@dataclass(frozen=True)
class Frame:
    camera: str
    number: int  # from 1, in display order
    time: float  # seconds from the start of the run
    picture: Callable[[], Image]  # most frames are never looked at, so conversion waits for this call


class Clock:
    """Turns a source's timestamps into seconds that start at zero and never run backwards."""

    def __init__(self, period: float) -> None:
        self._period = period
        self._now = -period
        self._origin: float | None = None

    def tick(self, stamp: float | None) -> float:
        if stamp is not None and self._origin is not None and stamp - self._origin > self._now:
            self._now = stamp - self._origin
        else:
            self._now += self._period
            if stamp is not None:
                self._origin = stamp - self._now
        # Some containers keep milliseconds only; rounding gives every copy of a video the same times.
        return round(self._now, 3)


def worth_detecting(frames: Iterable[Frame]) -> Iterator[Frame]:
    """A few frames a second, and the last one, so that boxes can be filled in up to the end."""
    due, skipped = float("-inf"), None
    for frame in frames:
        if frame.time >= due:
            due, skipped = frame.time + DETECTION_INTERVAL, None
            yield frame
        else:
            skipped = frame
    if skipped:
        yield skipped
