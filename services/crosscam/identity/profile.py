"""What is stored of a person. Its msgpack form is part of the Redis format."""

from collections.abc import Iterable, Sequence
from typing import Self

import msgspec
import numpy as np

from crosscam.sightings import Portrait, Sighting, pack, unpack
from crosscam_engines.arrays import Floats

MAX_PORTRAITS = 6
VISIT_GAP = 1.0


class Visit(msgspec.Struct, frozen=True, order=True, array_like=True):
    start: float
    end: float
    camera: str


class Mark(msgspec.Struct, frozen=True, order=True, array_like=True):
    """An alert that has been raised."""

    id: int
    rule: str
    filter: str  # a rule that is given another filter alerts afresh
    time: float


class Profile(msgspec.Struct, frozen=True):
    """Evidence about one person, from one tracklet or from many. Profiles add up."""

    look: bytes  # the sum of the tracklets' unit vectors, free of their cameras' style, each times its weight
    weight: float
    confidence: float
    attributes: bytes
    described: int
    visits: list[Visit]  # in order of their start
    portraits: list[Portrait]
    alerts: list[Mark]

    @classmethod
    def of(cls, sighting: Sighting, look: Floats, weight: float, alerts: Iterable[Mark]) -> Self:
        visits = [Visit(sighting.start, sighting.end, sighting.camera)]
        attributes = sighting.attributes, sighting.described
        return cls(
            pack(look * weight), weight, sighting.confidence, *attributes, visits, [sighting.portrait], [*alerts]
        )

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(
            look=pack(np.sum([unpack(part.look) for part in parts], 0)),
            weight=sum(part.weight for part in parts),
            confidence=sum(part.confidence for part in parts),
            attributes=pack(np.sum([unpack(part.attributes) for part in parts], 0)),
            described=sum(part.described for part in parts),
            visits=joined(visit for part in parts for visit in part.visits),
            portraits=_varied(portrait for part in parts for portrait in part.portraits),
            alerts=[mark for part in parts for mark in part.alerts],
        )

    def since(self, horizon: float) -> Self | None:
        """Without what happened earlier; None if that is everything."""
        visits = [visit for visit in self.visits if visit.end >= horizon]
        portraits = [portrait for portrait in self.portraits if portrait.time >= horizon]
        alerts = [mark for mark in self.alerts if mark.time >= horizon]
        return msgspec.structs.replace(self, visits=visits, portraits=portraits, alerts=alerts) if visits else None

    @property
    def oldest(self) -> float:
        """The horizon after which `since` leaves something out."""
        times = [crop.time for crop in self.portraits] + [mark.time for mark in self.alerts]
        return min(times + [visit.end for visit in self.visits])

    @property
    def first_seen(self) -> float:
        return self.visits[0].start

    @property
    def last_seen(self) -> float:
        return max(visit.end for visit in self.visits)


def joined(visits: Iterable[Visit], gap: float = VISIT_GAP) -> list[Visit]:
    """Visits to one camera with no more than `gap` seconds between them become one."""
    result: list[Visit] = []
    latest: dict[str, int] = {}
    for visit in sorted(visits):
        index = latest.get(visit.camera)
        if index is not None and visit.start - result[index].end <= gap:
            result[index] = Visit(result[index].start, max(result[index].end, visit.end), visit.camera)
        else:
            latest[visit.camera] = len(result)
            result.append(visit)
    return result


def _varied(portraits: Iterable[Portrait]) -> list[Portrait]:
    """The best of each camera first, then the second best of each, and so on."""
    by_camera: dict[str, list[Portrait]] = {}
    for portrait in sorted(portraits, key=lambda portrait: -portrait.quality):
        by_camera.setdefault(portrait.camera, []).append(portrait)
    ranked = [(rank, portrait) for ones in by_camera.values() for rank, portrait in enumerate(ones)]
    return [portrait for _, portrait in sorted(ranked, key=lambda pair: pair[0])[:MAX_PORTRAITS]]
