"""Frames, their timestamps, and the choice of which ones to look at."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from crosscam_engines.arrays import Image

DETECTION_INTERVAL = 0.19  # five times a second, with room for rounded timestamps
MAX_JITTER = 0.5  # seconds by which a frame may come later than its timestamp says


@dataclass(frozen=True)
class Frame:
    camera: str
    number: int  # from 1, in display order
    time: float  # seconds from the start of the run; under `serve`, since 1970
    picture: Callable[[], Image]  # most frames are never looked at, so conversion waits for this call
    brightness: Callable[[], Image] | None = None  # of each pixel, where the decoder has it at no cost
    wanted: bool = False  # it is looked at however little has changed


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


class WallClock:
    """Puts a live source's times on the time of day: at their own pace, near their arrival, and never backwards."""

    def __init__(self) -> None:
        self._offset, self._now, self._ticked_at = math.inf, -math.inf, 0.0

    def tick(self, time: float, monotonic: float, arrival: float) -> float:
        """`monotonic` and `arrival` are when the frame came, by the steady clock and by the time of day."""
        self._offset = max(min(self._offset, arrival - time), arrival - time - MAX_JITTER)
        # If the machine's clock is set back, ours goes at half speed until they meet.
        earliest = self._now + (min(monotonic - self._ticked_at, 1) / 2 if self._now > arrival + MAX_JITTER else 0)
        self._now, self._ticked_at = max(time + self._offset, earliest + 1e-4), monotonic
        return round(self._now, 5)


def worth_detecting(frames: Iterable[Frame]) -> Iterator[Frame]:
    """A few frames a second, and the last one, perhaps again, so that boxes can be filled in up to the end."""
    due, frame = -math.inf, None
    for frame in frames:
        if frame.time >= due:
            due = frame.time + DETECTION_INTERVAL
            yield frame
    if frame:
        yield replace(frame, wanted=True)
