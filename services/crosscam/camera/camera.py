"""One camera's frames in, in order; its tracked boxes and sightings out."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

from crosscam.attributes import attribute_probabilities
from crosscam.camera.observer import Observation, Observer
from crosscam.camera.tracker import Track, Tracker
from crosscam.camera.tracklet import Tracklet
from crosscam.sightings import Sighting
from crosscam.site.settings import Site
from crosscam.video.frames import Frame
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
        observer: Observer,
        describe: Callable[[Sequence[Image]], Floats],
        attribute_count: int,
        with_crops: bool = True,
        count: int = 0,
    ) -> None:
        """Its tracklets are numbered on from `count`."""
        self._name, self._observer, self._with_crops = name, observer, with_crops
        self._describe, self._attribute_count = describe, attribute_count
        self._tracker = Tracker(count)
        self._tracklets: dict[Track, Tracklet] = {}

    @classmethod
    def using(cls, name: str, models: Models, site: Site, count: int = 0) -> Self:
        def describe(crops: Sequence[Image]) -> Floats:
            return attribute_probabilities(models.attributes, crops, site.without_attributes)

        observer = Observer(models.detector, models.reid)
        return cls(name, observer, describe, models.attributes.manifest.output_size, site.store_crops, count)

    def see(self, frame: Frame) -> Tracked:
        return self.update(self._observer.observe(frame, self._tracker.in_doubt))

    def update(self, seen: Observation) -> Tracked:
        if not (self._tracklets or len(seen.boxes)):
            return Tracked(seen, {}, [])
        assigned, ended = self._tracker.update(seen)
        for row, track in assigned.items():
            if track not in self._tracklets:
                self._tracklets[track] = Tracklet(track, self._attribute_count)
            self._tracklets[track].add(seen, row)
        due = [self._tracklets.pop(track) for track in ended]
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
