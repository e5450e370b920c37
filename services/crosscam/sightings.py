"""The message from cameras to the matcher. Its msgpack form is stored, so it is part of the Redis format."""

from collections.abc import Sequence
from typing import TypeAlias

import msgspec
import numpy as np

from crosscam_engines.arrays import Floats

TrackletId: TypeAlias = tuple[str, int]  # the camera, and its count of tracklets
Box: TypeAlias = tuple[float, float, float, float]


class Portrait(msgspec.Struct, frozen=True):
    camera: str
    time: float
    quality: float
    jpeg: bytes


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
    portrait: Portrait

    @property
    def id(self) -> TrackletId:
        return self.camera, self.tracklet


def pack(values: Floats | Sequence[float]) -> bytes:
    return np.asarray(values, "<f4").tobytes()


def unpack(data: bytes) -> Floats:
    return np.frombuffer(data, "<f4")
