"""The message from cameras to the matcher. Its msgpack form is stored, so it is part of the Redis format."""

from collections.abc import Sequence
from typing import TypeAlias

import msgspec
import numpy as np

from crosscam_engines.arrays import Floats

TrackletId: TypeAlias = tuple[str, int]  # the camera, and its count of tracklets
Box: TypeAlias = tuple[float, float, float, float]
MIN_CONFIDENCE = 1.1  # summed over boxes: less is a flicker of the detector, and no person


class Portrait(msgspec.Struct, frozen=True):
    camera: str
    time: float
    quality: float
    jpeg: bytes  # empty on a site that stores no crops


class Sighting(msgspec.Struct, frozen=True):
    """All that is known of a tracklet so far. It replaces the one before, so a repeat has no effect."""

    camera: str
    tracklet: int
    start: float
    end: float
    frame: int  # the one at `end`
    first_box: Box
    last_box: Box
    velocity: tuple[float, float]
    confidence: float  # summed over its boxes
    embedding: bytes  # summed over its good crops, each weighted by its quality
    weight: float  # the sum of those qualities
    attributes: bytes  # probabilities, summed over the described crops
    described: int
    portrait: Portrait  # the best crop since the last sighting
    size: tuple[int, int] = (0, 0)  # the picture's width and height
    trail: bytes = b""  # float16 rows for its last seconds: time from `end`; foot's x and y, and height, as shares
    moved: bool = True
    sureness: float = 1  # the mean confidence of its boxes; 0 for a lone one

    @property
    def id(self) -> TrackletId:
        return self.camera, self.tracklet

    @property
    def path(self) -> Floats:
        """The trail from `start` on, with whole times."""
        rows = np.frombuffer(self.trail, "<f2").reshape(-1, 4).astype(float)
        rows[:, 0] += self.end
        return rows[rows[:, 0] > self.start - 0.02]


def pack(values: Floats | Sequence[float]) -> bytes:
    return np.asarray(values, "<f4").tobytes()


def unpack(data: bytes) -> Floats:
    return np.frombuffer(data, "<f4")
