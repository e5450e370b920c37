"""Gathers what is seen of one track."""

from collections import deque

import numpy as np

from crosscam.attributes import MIN_DESCRIBED
from crosscam.camera.observer import Observation
from crosscam.camera.tracker import COAST_SECONDS, Track
from crosscam.sightings import MIN_CONFIDENCE, Portrait, Sighting, pack
from crosscam_engines.arrays import Floats, Image
from crosscam_engines.images import encode_jpeg, rescale

REPORT_SECONDS, FIRST_REPORT_SECONDS = 0.9, 0.15
DESCRIPTION_PAUSES = 2, 8  # seconds, at first and later
MIN_DESCRIBED_QUALITY = 0.35
PORTRAIT_HEIGHT, PORTRAIT_QUALITY = 128, 70
TRAIL_POINTS = 125  # at least its last 25 seconds; the floor is compared over no more
MOVED_HEIGHTS = 0.25


class Tracklet:
    def __init__(self, track: Track, attribute_count: int, familiar: bool, step: float) -> None:
        """It is `familiar` if it only takes the place of one that was described, so no alert is waiting for it.

        `step` is the time since the camera's last frame.
        """
        self._familiar, self._step = familiar, step
        self.track, self.start, self.first_box = track, track.time, track.box
        self.frame, self.size, self.confidence, self.moved = 0, (0, 0), 0.0, False
        self.embedding, self.weight = np.zeros_like(track.look), 0.0
        self.attributes, self.described = np.zeros(attribute_count), 0
        self.reported_at, self.describe_at = self.start, self.start + REPORT_SECONDS * familiar
        self.reported_confidence = 0.0
        self.best: tuple[float, Image] | None = None  # the best crop since the last report, and its quality
        self.trail: deque[tuple[float, float, float, float]] = deque(maxlen=TRAIL_POINTS)

    def add(self, seen: Observation, row: int) -> None:
        quality, (left, top, right, bottom) = float(seen.qualities[row]), seen.boxes[row].tolist()
        self.frame, self.size = seen.number, seen.size
        self.confidence += float(seen.confidences[row])
        if seen.embeddings[row].any():
            self.embedding += quality * seen.embeddings[row]
            self.weight += quality
        if self.best is None or quality > self.best[0]:
            self.best = quality, seen.crops[row]
        width, height = seen.size
        self.trail.append((seen.time, (left + right) / 2 / width, bottom / height, (bottom - top) / height))
        # Both sides must have gone, as the box of a still thing may well grow and shrink.
        shift = np.abs(seen.boxes[row] - self.first_box).reshape(2, 2).min(0).max()
        self.moved |= bool(shift > MOVED_HEIGHTS * (bottom - top))

    @property
    def familiar(self) -> bool:
        return self._familiar or self.described >= MIN_DESCRIBED

    @property
    def describable(self) -> bool:
        return bool(self.best and self.best[0] >= MIN_DESCRIBED_QUALITY and self.track.time >= self.describe_at)

    @property
    def report_at(self) -> float:
        """At once while an alert may be waiting for a description."""
        if not self.familiar and self.describable:
            return self.reported_at
        young = self.reported_confidence < MIN_CONFIDENCE
        return self.reported_at + (FIRST_REPORT_SECONDS if young else REPORT_SECONDS)

    def add_description(self, probabilities: Floats) -> None:
        self.attributes += probabilities
        self.described += 1
        self.describe_at = self.track.time + self.familiar * DESCRIPTION_PAUSES[self.described > MIN_DESCRIBED]

    def report(self, camera: str, with_crop: bool) -> Sighting:
        assert self.best is not None
        (quality, crop), track = self.best, self.track
        # Where frames come close enough to be linked, a lone box is a flicker, or two people in one.
        lone = track.hits == 1 and self._step <= COAST_SECONDS
        self.best, self.reported_at, self.reported_confidence = None, track.time, self.confidence
        return Sighting(
            camera=camera,
            tracklet=track.number,
            start=self.start,
            end=track.time,
            frame=self.frame,
            first_box=tuple(self.first_box.tolist()),
            last_box=tuple(track.box.tolist()),
            velocity=tuple(track.velocity.tolist()),
            confidence=self.confidence,
            embedding=pack(self.embedding),
            weight=self.weight,
            attributes=pack(self.attributes),
            described=self.described,
            portrait=Portrait(camera, track.time, quality, _jpeg(crop) if with_crop else b""),
            size=self.size,
            trail=np.subtract(self.trail, (track.time, 0, 0, 0)).astype("<f2").tobytes(),
            moved=self.moved,
            sureness=0 if lone else self.confidence / track.hits,
        )


def _jpeg(crop: Image) -> bytes:
    return encode_jpeg(rescale(crop, min(PORTRAIT_HEIGHT / max(crop.shape), 1)), PORTRAIT_QUALITY)
