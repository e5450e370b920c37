"""What every source of frames offers."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace

from crosscam.addresses import public_form
from crosscam.site.settings import Point
from crosscam.video.frames import Frame
from crosscam.video.masking import masked


class Source(ABC):
    width: int
    height: int
    fps: float
    duration: float | None  # seconds, if known
    live = False
    ended = False
    start = 0.0  # the time of its first frame
    masks: Sequence[Sequence[Point]] = ()
    skipped = 0  # frames of a live stream that came faster than they could be decoded

    def __init__(self, camera: str, location: str) -> None:
        self.camera, self.location = camera, location
        self.shown = public_form(location)
        self.opened_at = time.monotonic()
        self.frames_read = 0
        self.damage: str | None = None  # the first thing that went wrong after opening

    @property
    def arrived_at(self) -> float:
        """When the latest frame came, by `time.monotonic`."""
        return time.monotonic()

    def frames(self) -> Iterator[Frame]:
        """Every frame, once. Damage is skipped and noted."""
        for frame in self._frames():
            yield masked(replace(frame, time=round(frame.time + self.start, 3)) if self.start else frame, self.masks)

    @abstractmethod
    def _frames(self) -> Iterator[Frame]: ...

    def close(self) -> None:  # noqa: B027
        pass

    def warnings(self) -> Iterator[str]:
        if self.damage:
            yield f"{self.shown} is damaged ({self.damage}); all that could be read is in the results"
        if self.live and self.ended:
            yield f"camera {self.camera}: the stream ended after frame {self.frames_read}"

    def _note_damage(self, what: str) -> None:
        self.damage = self.damage or f"{what} after frame {self.frames_read}"
