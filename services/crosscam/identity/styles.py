"""A camera's light and background shift all its embeddings the same way. That shift is its style."""

from collections.abc import Iterable, Mapping

import numpy as np

from crosscam.sightings import Sighting, unpack
from crosscam_engines.arrays import Floats, unit

PRIOR_PEOPLE = 2.0
REMEMBERED_PEOPLE = 64
FULL_WEIGHT = 3.0  # a person counts in full once their crops weigh this much


class Styles:
    """Estimates each camera's style as the mean of the people that it has seen.

    Each person counts once, however long they stay. The mean of one or two people is mostly themselves, so it is
    shrunk toward the mean of the model's training people.
    """

    def __init__(self, prior: Floats, settled: Mapping[tuple[str, int], Floats]) -> None:
        """`settled` is what `take_changes` has given so far."""
        self._prior = prior
        self._settled: dict[str, dict[int, Floats]] = {}  # camera, person: summed embedding, then its weight
        self._styles: dict[str, Floats] = {}
        self._people: dict[str, float] = {}
        self._changes: dict[tuple[str, int], Floats | None] = {}
        for camera, person in sorted(settled):
            self._settled.setdefault(camera, {})[person] = settled[camera, person]

    def settle(self, person: int, sighting: Sighting) -> None:
        people = self._settled.setdefault(sighting.camera, {})
        people[person] = self._changes[sighting.camera, person] = people.pop(person, 0) + _weighted(sighting)
        if len(people) > REMEMBERED_PEOPLE:
            del people[oldest := next(iter(people))]
            self._changes[sighting.camera, oldest] = None

    def forget(self, ids: Iterable[int]) -> None:
        for person in ids:
            for camera, people in self._settled.items():
                if people.pop(person, None) is not None:
                    self._changes[camera, person] = None

    def take_changes(self) -> dict[tuple[str, int], Floats | None]:
        changes, self._changes = self._changes, {}
        return changes

    def estimate(self, recent: Iterable[tuple[int, Sighting]]) -> None:
        cameras = {camera: dict(people) for camera, people in self._settled.items() if people}
        for person, sighting in recent:
            people = cameras.setdefault(sighting.camera, {})
            people[person] = people.get(person, 0) + _weighted(sighting)
        for camera, people in cameras.items():
            sums = np.array(list(people.values()))
            total = (sums / np.maximum(sums[:, -1:], FULL_WEIGHT)).sum(0)
            self._styles[camera] = (total[:-1] + PRIOR_PEOPLE * self._prior) / (total[-1] + PRIOR_PEOPLE)
            self._people[camera] = float(total[-1])

    def remainder(self, camera: str) -> float:
        """The share of the camera's style that is still in its looks, because the estimate was shrunk."""
        return PRIOR_PEOPLE / (max(self._people.get(camera, 0), 1) + PRIOR_PEOPLE)

    def look(self, sighting: Sighting) -> Floats:
        """The tracklet's embedding without its camera's style, at unit length; zeros if it has none."""
        return unit(unpack(sighting.embedding) - sighting.weight * self._styles.get(sighting.camera, self._prior))


def _weighted(sighting: Sighting) -> Floats:
    return np.append(unpack(sighting.embedding), np.float32(sighting.weight))
