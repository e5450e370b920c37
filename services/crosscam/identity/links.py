"""Which camera leads to which, and how soon. It is learned from the people who pass."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import msgspec
import numpy as np

from crosscam.identity.visits import Visit
from crosscam.sightings import Box
from crosscam.site.settings import LinkSettings
from crosscam_engines.arrays import Floats, Ints

SIDES = ("middle", "left", "right", "top", "bottom")
# Seconds out of sight. The first bin is for someone who is still on the other camera, and counts as 10 s wide.
EDGES = np.array([0, 2, 5, 10, 20, 40, 80, 160, 320, 640, 1280, 2560, 5120, 20_000, 86_400])
WIDTHS = np.array([10, *np.diff(EDGES), 500_000])
PRIOR_DEPARTURES, PRIOR_HAZARD = 10, 0.1 / len(WIDTHS) / WIDTHS
PRIOR_ARRIVALS, PRIOR_SECONDS, ARRIVAL_MEMORY = 3, 180, 3600
MAX_DEPARTURES = 4000  # then a camera's counts are halved, so that they follow changes
CLOCK_SLACK = 3.0  # by which two cameras' clocks may differ
ENOUGH_PASSAGES, OVERLAP_SHARE = 10, 0.1
Pair: TypeAlias = tuple[str, str]


class Way(msgspec.Struct):
    """From one camera to another, or back to itself. Its msgpack form is part of the Redis format."""

    gaps: list[float]  # people, by their time out of sight
    gates: list[float]  # and by the side where they left, then where they entered; only for the chart
    together: float  # people who were on both cameras at once
    # Only for a camera's way to itself:
    departures: float = 0
    arrivals: float = 0  # of new people, fading with time
    watched: tuple[float, float] = (0, 0)  # when the first and the latest of them came


def side(box: Box, size: tuple[int, int]) -> int:
    """The side of the picture that the box is near, as an index of SIDES."""
    reach = 0.3 * (box[3] - box[1])
    gaps = [reach, box[0], size[0] - box[2], box[1], size[1] - box[3]]
    return gaps.index(min(gaps)) if any(size) else 0


def overlap(passages: Floats, together: Floats) -> Floats:
    """1 for cameras that are known to overlap, -1 for those known not to, else 0. Passages are those with a gap."""
    shared = together > OVERLAP_SHARE * passages
    known: Floats = np.where(shared, together >= 2, -1.0 * (passages >= ENOUGH_PASSAGES))
    return known


class Links:
    def __init__(self, ways: Mapping[Pair, Way]) -> None:
        self.given: Sequence[LinkSettings] = ()
        self._numbers: dict[str, int] = {}
        self._gaps, self._gates = np.zeros((0, 0, len(WIDTHS)), "f4"), np.zeros((0, 0, len(SIDES), len(SIDES)), "f4")
        self._together, self._departures, self._arrivals = np.zeros((0, 0)), np.zeros(0), np.zeros(0)
        self._watched = np.zeros((0, 2))
        self._changed: set[Pair] = set()
        for pair, way in ways.items():
            a, b = self.numbers(pair)
            self._gaps[a, b], self._gates[a, b].flat, self._together[a, b] = way.gaps, way.gates, way.together
            if a == b:
                self._departures[a], self._arrivals[a], self._watched[a] = way.departures, way.arrivals, way.watched

    def numbers(self, cameras: Iterable[str]) -> Ints:
        found = np.array([self._numbers.setdefault(camera, len(self._numbers)) for camera in cameras], int)
        if (more := len(self._numbers) - len(self._departures)) > 0:
            more += len(self._departures) // 4

            def grown(table: Floats, axes: int) -> Any:
                return np.pad(table, [(0, more * (axis < axes)) for axis in range(table.ndim)])

            self._gaps, self._gates, self._together = (grown(t, 2) for t in (self._gaps, self._gates, self._together))
            self._departures, self._arrivals = grown(self._departures, 1), grown(self._arrivals, 1)
            self._watched = grown(self._watched, 1)
        return found

    def learn(self, visit: Visit, entrance: int, before: Visit | None, together: Iterable[str]) -> None:
        """A visit, the person's one before it, and the cameras that saw them at the same time."""
        (here,) = self.numbers([visit.place])
        self._departures[here] += 1
        self._changed.add((visit.place, visit.place))
        if before:
            (there,) = self.numbers([before.place])
            self._gaps[there, here, np.searchsorted(EDGES, visit.start - before.end)] += 1
            self._gates[there, here, before.exit, entrance] += visit.start > before.end
            self._changed.add((before.place, visit.place))
        else:
            first, latest = self._watched[here] if self._arrivals[here] else (visit.start, visit.start)
            self._arrivals[here] = 1 + self._arrivals[here] * math.exp(min(latest - visit.start, 0) / ARRIVAL_MEMORY)
            self._watched[here] = first, max(latest, visit.start)
        for camera in together:
            (there,) = self.numbers([camera])
            self._together[there, here] += 1
            self._changed.add((camera, visit.place))
        if self._departures[here] > MAX_DEPARTURES:
            for table in (self._gaps, self._gates, self._together, self._departures):
                table[here] /= 2
            self._changed.update((visit.place, name) for name, n in self._numbers.items() if self._gaps[here, n].any())

    def log_odds(self, sources: Ints, targets: Ints, gaps: Floats, now: float) -> Floats:
        """That someone who left a source is who enters a target so much later, against that being someone new."""
        bins = np.searchsorted(EDGES, gaps)
        counted = self._gaps[sources, targets, bins] / WIDTHS[bins]
        hazard = (counted + PRIOR_DEPARTURES * PRIOR_HAZARD[bins]) / (self._departures[sources] + PRIOR_DEPARTURES)
        for link in self.given:
            a, b = self.numbers(link.between)
            linked = ((sources == a) & (targets == b)) | ((sources == b) & (targets == a))
            for least, most in filter(None, (link.seconds, (-math.inf, 0.0) if link.overlap else None)):
                within = linked & (gaps >= least - CLOCK_SLACK) & (gaps <= most + CLOCK_SLACK)
                hazard[within] = np.maximum(hazard[within], 0.3 / (most - max(least, 0) + 2 * CLOCK_SLACK))
        since = np.maximum(now - self._watched, 0) / ARRIVAL_MEMORY
        seconds = ARRIVAL_MEMORY * (1 - np.exp(-since[:, 0])) * (self._arrivals > 0)
        rates = (self._arrivals * np.exp(-since[:, 1]) + PRIOR_ARRIVALS) / (seconds + PRIOR_SECONDS)
        odds: Floats = np.log(hazard / rates[targets])
        return odds

    def least_gaps(self, cameras: Ints) -> Floats:
        """For each two of these cameras, the fewest seconds between one person's visits; -inf if they may overlap."""
        given = [(self.numbers(link.between), link) for link in self.given]
        cells = np.ix_(cameras, cameras)
        passages, together = self._gaps[cells][..., 1:].sum(2), self._together[cells]
        least = np.where(overlap(passages + passages.T, together + together.T) < 0, -CLOCK_SLACK, -np.inf)
        for (a, b), link in given:
            if link.overlap is not None or link.seconds:
                gap = -np.inf if link.overlap else (link.seconds or (0,))[0] - CLOCK_SLACK
                least[np.ix_(cameras == a, cameras == b)] = least[np.ix_(cameras == b, cameras == a)] = gap
        np.fill_diagonal(least, 0)
        return least

    def take_changes(self) -> dict[Pair, Way]:
        changed, self._changed = self._changed, set()
        return {pair: self._way(*self.numbers(pair)) for pair in changed}

    def _way(self, a: int, b: int) -> Way:
        way = Way(self._gaps[a, b].tolist(), self._gates[a, b].ravel().tolist(), float(self._together[a, b]))
        if a == b:
            way.departures, way.arrivals = float(self._departures[a]), float(self._arrivals[a])
            way.watched = tuple(self._watched[a].tolist())
        return way
