"""Gathers what is seen of each tracklet, and reports it about once a second."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

import numpy as np

from crosscam.attributes import MIN_DESCRIBED, attribute_probabilities
from crosscam.camera.observer import Observation
from crosscam.camera.tracker import Track, Tracker
from crosscam.sightings import Portrait, Sighting, pack
from crosscam_engines.arrays import Floats, Image
from crosscam_engines.images import encode_jpeg, rescale
from crosscam_engines.models import CropModel

REPORT_SECONDS = 0.9
URGENT_REPORT_SECONDS = 0.35
EAGER_DESCRIPTIONS, LATER_DESCRIPTION_SECONDS = 3, 5.0
MIN_DESCRIBED_QUALITY = 0.35
PORTRAIT_HEIGHT = 128


class Tracklet:
    def __init__(self, track: Track, attribute_count: int) -> None:
        self.track, self.start, self.first_box = track, track.time, track.box
        self.frame, self.confidence = 0, 0.0
        self.embedding, self.weight = np.zeros_like(track.look), 0.0
        self.attributes, self.described = np.zeros(attribute_count), 0
        self.reported_at = self.describe_at = self.start
        self.best: tuple[float, Image] | None = None  # the best crop since the last report, and its quality
        self.portrait: Portrait | None = None

    def add(self, seen: Observation, row: int) -> None:
        quality = float(seen.qualities[row])
        self.frame = seen.number
        self.confidence += float(seen.confidences[row])
        self.embedding += quality * seen.embeddings[row]
        self.weight += quality
        if self.best is None or quality > self.best[0]:
            self.best = quality, seen.crops[row]

    @property
    def describable(self) -> bool:
        return bool(self.best and self.best[0] >= MIN_DESCRIBED_QUALITY and self.track.time >= self.describe_at)

    @property
    def report_at(self) -> float:
        """Sooner while an alert may be waiting for it."""
        urgent = self.portrait is None or (self.described < MIN_DESCRIBED and self.describable)
        return self.reported_at + (URGENT_REPORT_SECONDS if urgent else REPORT_SECONDS)

    def add_description(self, probabilities: Floats) -> None:
        self.attributes += probabilities
        self.described += 1
        if self.described >= EAGER_DESCRIPTIONS:
            self.describe_at = self.track.time + LATER_DESCRIPTION_SECONDS

    def report(self, camera: str) -> Sighting:
        assert self.best is not None
        (quality, crop), track = self.best, self.track
        if self.portrait is None or quality > self.portrait.quality:
            self.portrait = Portrait(camera, track.time, quality, _jpeg(crop))
        self.best, self.reported_at = None, track.time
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
            portrait=self.portrait,
        )


class Camera:
    def __init__(
        self, name: str, describe: Callable[[Sequence[Image]], Floats], attribute_count: int, count: int = 0
    ) -> None:
        """Its tracklets are numbered on from `count`."""
        self._name, self._describe, self._attribute_count = name, describe, attribute_count
        self._tracker = Tracker(count)
        self._tracklets: dict[Track, Tracklet] = {}

    @classmethod
    def using(cls, name: str, jcm: CropModel, count: int = 0) -> Self:
        return cls(name, partial(attribute_probabilities, jcm), jcm.manifest.output_size, count)

    def update(self, seen: Observation) -> tuple[dict[int, int], list[Sighting]]:
        """The tracklet number of each of the observation's rows that has one, and the sightings that are due."""
        assigned, ended = self._tracker.update(seen)
        for row, track in assigned.items():
            if track not in self._tracklets:
                self._tracklets[track] = Tracklet(track, self._attribute_count)
            self._tracklets[track].add(seen, row)
        due = [self._tracklets.pop(track) for track in ended]
        due += [tracklet for tracklet in self._tracklets.values() if seen.time >= tracklet.report_at]
        return {row: track.number for row, track in assigned.items()}, self._report(due)

    def end_before(self, time: float) -> list[Sighting]:
        """Ends the tracklets last seen before `time`, for a camera that has stopped sending frames."""
        return self._report([self._tracklets.pop(track) for track in self._tracker.end_before(time)])

    def _report(self, due: list[Tracklet]) -> list[Sighting]:
        crops = {tracklet: tracklet.best[1] for tracklet in due if tracklet.best and tracklet.describable}
        if crops:
            for tracklet, probabilities in zip(crops, self._describe(list(crops.values())), strict=True):
                tracklet.add_description(probabilities)
        return [tracklet.report(self._name) for tracklet in due if tracklet.best]


def _jpeg(crop: Image) -> bytes:
    scale = min(PORTRAIT_HEIGHT / max(crop.shape), 1)
    return encode_jpeg(rescale(crop, scale))
