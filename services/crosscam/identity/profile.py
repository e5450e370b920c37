"""What is stored of a person. The msgpack forms are part of the Redis format."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

import msgspec
import numpy as np
from msgspec.structs import replace

from crosscam.identity.visits import Visit, bounded, joined
from crosscam.sightings import Portrait, pack, unpack
from crosscam_engines.arrays import Floats, unit

MAX_VIEWS = 5
MARKS_A_RULE = 20
FRESHER_SECONDS = 3600  # a crop that is so much newer replaces a better one


class Mark(msgspec.Struct, frozen=True, order=True, array_like=True):
    """An alert that has been raised."""

    id: int
    rule: str
    conditions: str  # a rule that is given others alerts afresh
    time: float
    cooldown: float | None = None


class View(msgspec.Struct, frozen=True, eq=False, array_like=True):
    """One tracklet, or several that look alike. It is the smallest part that can be taken from a person."""

    look: np.ndarray  # the weighted mean of the tracklets' unit vectors, free of their cameras' style
    weight: float
    confidence: float
    attributes: bytes  # summed over the described crops
    described: int
    visits: list[Visit]
    stays: list[Visit]  # in zones
    portrait: Portrait | None
    alerts: list[Mark]

    def __add__(self, other: "View") -> "View":
        weight = self.weight + other.weight
        return View(
            look=(self.weight * self.look + other.weight * other.look) / (weight or 1),
            weight=weight,
            confidence=self.confidence + other.confidence,
            attributes=pack(unpack(self.attributes) + unpack(other.attributes)),
            described=self.described + other.described,
            visits=bounded(self.visits + other.visits),
            stays=bounded(self.stays + other.stays),
            portrait=better(self.portrait, other.portrait),
            alerts=_latest(self.alerts + other.alerts),
        )

    def since(self, horizon: float) -> Self:
        return replace(
            self,
            visits=[visit for visit in self.visits if visit.end >= horizon],
            stays=[stay for stay in self.stays if stay.end >= horizon],
            portrait=self.portrait if self.portrait and self.portrait.time >= horizon else None,
            alerts=[mark for mark in self.alerts if mark.time >= horizon],
        )

    @property
    def moment(self) -> tuple[str, float]:
        """A camera and a time that stand for it."""
        shown, first = self.portrait, self.visits[0]
        return (shown.camera, shown.time) if shown else (first.place, first.start)

    def distance(self, camera: str, time: float) -> float:
        """Seconds from a moment to its nearest visit on that camera; below zero for its own moment."""
        gaps = (max(visit.start - time, time - visit.end, 0) for visit in self.visits if visit.place == camera)
        return -1 if self.moment == (camera, time) else min(gaps, default=np.inf)


class Profile(msgspec.Struct, frozen=True, eq=False, dict=True):
    views: list[View]
    sides: list[int] = []  # an operator's split leaves n on one part and -n on the other, and they stay apart
    format: int = 2

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self:
        sides = {side for part in parts for side in part.sides}
        return cls([view for part in parts for view in part.views], [side for side in sides if -side not in sides])

    def compact(self) -> Self:
        """Joins the most alike of its views, and light ones sooner, until few enough are left."""
        views = list(self.views)
        while len(views) > MAX_VIEWS:
            looks, weights = unit(np.array([view.look for view in views])), np.array([view.weight for view in views])
            ends = np.array([view.visits[-1].end for view in views])
            cost = (1 - looks @ looks.T) * np.minimum.outer(weights, weights) ** 0.5
            cost += 1e-9 * abs(ends[:, None] - ends) + np.diag(np.full(len(views), np.inf))
            kept, gone = sorted(divmod(int(cost.argmin()), len(views)))
            views[kept] += views.pop(gone)
        return replace(self, views=views)

    def since(self, horizon: float) -> Self | None:
        """Without what happened earlier; None if that is everything."""
        views = [rest for view in self.views if (rest := view.since(horizon)).visits]
        return replace(self, views=views) if views else None

    @cached_property
    def look(self) -> Floats:
        """The sum of the views' looks, each times its weight."""
        first, *others = (view.weight * view.look for view in self.views)
        total: Floats = sum(others, first)
        return total

    @property
    def weight(self) -> float:
        return sum(view.weight for view in self.views)

    @property
    def described(self) -> int:
        return sum(view.described for view in self.views)

    @cached_property
    def probabilities(self) -> Floats:
        summed = unpack(b"".join(view.attributes for view in self.views)).reshape(len(self.views), -1).sum(0)
        mean: Floats = summed / max(self.described, 1)
        return mean

    @cached_property
    def visits(self) -> list[Visit]:
        """In order of their start."""
        return joined(visit for view in self.views for visit in view.visits)

    @cached_property
    def stays(self) -> list[Visit]:
        return joined(stay for view in self.views for stay in view.stays)

    @cached_property
    def last_visit(self) -> Visit:
        return max(self.visits, key=lambda visit: visit.end)

    @property
    def alerts(self) -> list[Mark]:
        return [mark for view in self.views for mark in view.alerts]

    @property
    def portraits(self) -> list[Portrait]:
        """The best first."""
        found = (view.portrait for view in self.views if view.portrait and view.portrait.jpeg)
        return sorted(found, key=lambda portrait: -portrait.quality)

    @property
    def oldest(self) -> float:
        """The horizon after which `since` leaves something out."""
        times = [view.portrait.time for view in self.views if view.portrait] + [mark.time for mark in self.alerts]
        return min(times + [visit.end for view in self.views for visit in view.visits + view.stays])


def better(a: Portrait | None, b: Portrait | None) -> Portrait | None:
    if not (a and b):
        return a or b
    return max(a, b, key=lambda one: one.time if abs(a.time - b.time) > FRESHER_SECONDS else one.quality)


def _latest(marks: Iterable[Mark]) -> list[Mark]:
    by_rule: dict[str, list[Mark]] = {}
    for mark in sorted(marks):
        by_rule.setdefault(mark.rule, []).append(mark)
    return [mark for own in by_rule.values() for mark in own[-MARKS_A_RULE:]]
