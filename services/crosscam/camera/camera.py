"""One camera's observations in, in order; its tracked boxes and sightings out."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from crosscam.attributes import attribute_probabilities
from crosscam.camera.observer import Observation
from crosscam.camera.tracker import NEAR, Track, Tracker
from crosscam.camera.tracklet import Tracklet
from crosscam.motion import closeness
from crosscam.sightings import Sighting
from crosscam.site.settings import Site
from crosscam_engines.arrays import Floats, Image
from crosscam_engines.models import Models


class Tracked(NamedTuple):
    seen: Observation
    tracklets: dict[int, int]  # the tracklet number of each of the observation's rows that has one
    sightings: list[Sighting]  # those that are due


class Camera:
    def __init__(
        self,
        name: str,
        embed: Callable[[Sequence[Image]], Floats],
        describe: Callable[[Sequence[Image]], Floats],
        attribute_count: int,
        with_crops: bool = True,
        count: int = 0,
    ) -> None:
        """Its tracklets are numbered on from `count`."""
        self._name, self._embed, self._with_crops = name, embed, with_crops
        self._describe, self._attribute_count = describe, attribute_count
        self._tracker, self._latest = Tracker(count), -math.inf
        self._tracklets: dict[Track, Tracklet] = {}

    @classmethod
    def using(cls, name: str, models: Models, site: Site, count: int = 0) -> Self:
        def describe(crops: Sequence[Image]) -> Floats:
            return attribute_probabilities(models.attributes, crops, site.without_attributes)

        return cls(name, models.reid, describe, models.attributes.manifest.output_size, site.store_crops, count)

    def follow(self, seen: Observation) -> Tracked:
        """Embeds those whose identity is in doubt, and then updates."""
        if seen.crops:
            wanted = np.flatnonzero(seen.qualities * self._tracker.in_doubt(seen.time, seen.boxes))
            seen.embeddings[wanted] = self._embed([seen.crops[row] for row in wanted])
        return self.update(seen)

    def update(self, seen: Observation) -> Tracked:
        if not (self._tracklets or len(seen.boxes)):
            return Tracked(seen, {}, [])
        assigned, ended = self._tracker.update(seen)
        due = [self._tracklets.pop(track) for track in ended]
        born = sum(track not in self._tracklets for track in assigned.values())
        replaced = [one.track.box for one in due if one.familiar and one.track.time == self._latest]
        step, self._latest = seen.time - self._latest, seen.time
        for row, track in assigned.items():
            if track not in self._tracklets:
                familiar = born <= len(replaced) and closeness(np.array(replaced), track.box).max() > NEAR
                self._tracklets[track] = Tracklet(track, self._attribute_count, familiar, step)
            self._tracklets[track].add(seen, row)
        due += [tracklet for tracklet in self._tracklets.values() if seen.time >= tracklet.report_at]
        return Tracked(seen, {row: track.number for row, track in assigned.items()}, self._report(due))

    def pause(self) -> list[Sighting]:
        """Ends the tracklets of a camera that has stopped sending frames."""
        return self._report([self._tracklets.pop(track) for track in self._tracker.end_before(math.inf)])

    def _report(self, due: list[Tracklet]) -> list[Sighting]:
        crops = {tracklet: tracklet.best[1] for tracklet in due if tracklet.best and tracklet.describable}
        if crops:
            for tracklet, probabilities in zip(crops, self._describe(list(crops.values())), strict=True):
                tracklet.add_description(probabilities)
        return [tracklet.report(self._name, self._with_crops) for tracklet in due if tracklet.best]
