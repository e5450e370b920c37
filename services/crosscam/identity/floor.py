"""Where on one camera's picture someone stands who is seen by another, and whether two tracklets stand together."""

from collections.abc import Mapping, Sequence
from typing import Self

import cv2
import msgspec
import numpy as np

from crosscam.identity.links import Pair
from crosscam.sightings import Sighting, TrackletId
from crosscam.site.settings import Homography
from crosscam_engines.arrays import Floats, Ints

TICK = 0.2  # seconds
EDGE = 0.015  # of the picture: feet that are nearer to its edge may be outside it
SPREAD = 0.22  # body heights, between two cameras' idea of one person's feet
REACH = 0.25  # by this share of their extent, a learned map holds beyond the places that it was learned from


class FloorMap(msgspec.Struct, frozen=True):
    """From the first camera of a pair to the second. Its msgpack form is part of the Redis format."""

    matrix: Homography
    lag: int = 0  # ticks by which the second camera's clock is ahead
    bounds: tuple[float, float, float, float] | None = None  # where it holds on the first camera; None for everywhere

    @classmethod
    def of(cls, matrix: Floats, lag: int = 0, points: Floats | None = None) -> Self:
        bounds = None
        if points is not None:
            low, high = points.min(0), points.max(0)
            bounds = tuple(np.concatenate([low - REACH * (high - low), high + REACH * (high - low)]).tolist())
        return cls(tuple(map(tuple, matrix.tolist())), lag, bounds)  # type: ignore[arg-type]

    def distances(self, first: Floats, second: Floats) -> Floats:
        """In body heights, between rows of x, y and height. It is the geometric mean of what the two cameras see."""
        matrix = np.array(self.matrix)
        product = np.ones(len(first))
        for source, target, transform in ((first, second, matrix), (second, first, np.linalg.inv(matrix))):
            mapped = cv2.perspectiveTransform(np.ascontiguousarray(source[None, :, :2]), transform)[0]
            product *= np.hypot(*(mapped - target[:, :2]).T) / target[:, 2]
        return np.sqrt(product)


class Floor:
    def __init__(self, learned: Mapping[Pair, FloorMap]) -> None:
        self._grounds: Mapping[str, Homography] = {}
        self._given: dict[Pair, FloorMap] = {}
        self.learned: dict[Pair, FloorMap | None] = dict(learned)  # None where even the given grounds do not fit
        self._steps: dict[TrackletId, tuple[float, Floats]] = {}

    def place(self, grounds: Mapping[str, Homography]) -> None:
        """Given grounds replace what was learned of their cameras, all but the lag of their clocks."""
        if grounds != self._grounds:
            self._grounds, self._given = grounds, {}
            for pair, before in list(self.learned.items()):
                if given := self.given(pair):
                    self.learned[pair] = FloorMap(given.matrix, before.lag if before else 0)

    def given(self, pair: Pair) -> FloorMap | None:
        if pair not in self._given and all(camera in self._grounds for camera in pair):
            first, second = (np.array(self._grounds[camera]) for camera in pair)
            self._given[pair] = FloorMap.of(np.linalg.solve(second, first))
        return self._given.get(pair)

    def maps(self, cameras: set[str]) -> dict[Pair, FloorMap]:
        """Each pair is in alphabetical order."""
        placed = sorted(cameras & self._grounds.keys())
        pairs = {(a, b) for n, a in enumerate(placed) for b in placed[n + 1 :]} - self.learned.keys()
        found = {pair: self.given(pair) for pair in sorted(pairs)} | self.learned
        return {pair: map for pair, map in found.items() if map and cameras.issuperset(pair)}

    def steps(self, tracklet: Sighting) -> Floats:
        """Rows of tick, x, y and height in pixels, where its feet can be seen."""
        if self._steps.get(tracklet.id, (None,))[0] != tracklet.end:
            path, rows = tracklet.path, np.empty((0, 4))
            if len(path):
                ticks = np.arange(round(path[0, 0] / TICK), round(path[-1, 0] / TICK) + 1)
                rows = np.column_stack([ticks, *(np.interp(ticks * TICK, path[:, 0], line) for line in path.T[1:])])
            inside = (abs(rows[:, 1] - 0.5) < 0.5 - 3 * EDGE) & (rows[:, 2] < 1 - EDGE)
            self._steps[tracklet.id] = tracklet.end, rows[inside] * (1, *tracklet.size, tracklet.size[1])
        return self._steps[tracklet.id][1]

    def forget(self, tracklets: Sequence[Sighting]) -> None:
        for tracklet in tracklets:
            self._steps.pop(tracklet.id, None)

    def agreement(self, tracklets: Sequence[Sighting]) -> tuple[Floats, Floats]:
        """For each two: the sum over their common time of 1 for together to -1 for apart, and that time, in seconds."""
        count, maps = len(tracklets), self.maps({tracklet.camera for tracklet in tracklets})
        rows: dict[str, list[Floats]] = {camera: [] for pair in maps for camera in pair}
        for index, tracklet in enumerate(tracklets):
            if tracklet.camera in rows:
                steps = self.steps(tracklet)
                rows[tracklet.camera].append(np.column_stack([steps, np.full(len(steps), index)]))
        tables = {camera: (table := np.concatenate(own))[np.argsort(table[:, 0])] for camera, own in rows.items()}
        sums, seconds = np.zeros((2, count, count), np.float32)
        for (a, b), map in maps.items():
            first, second = tables[a], tables[b]
            if map.bounds:
                first = first[((first[:, 1:3] > map.bounds[:2]) & (first[:, 1:3] < map.bounds[2:])).all(1)]
            left, right = _equal_pairs(first[:, 0] + map.lag, second[:, 0])
            if len(left):
                near = np.exp(-0.5 * (map.distances(first[left, 1:4], second[right, 1:4]) / SPREAD) ** 2)
                cells = first[left, 4].astype(int), second[right, 4].astype(int)
                np.add.at(sums, cells, (TICK * (2 * near - 1)).astype(np.float32))
                np.add.at(seconds, cells, np.float32(TICK))
        return sums + sums.T, seconds + seconds.T


def _equal_pairs(values: Floats, ordered: Floats) -> tuple[Ints, Ints]:
    starts = np.searchsorted(ordered, values)
    counts = np.searchsorted(ordered, values, "right") - starts
    left = np.repeat(np.arange(len(values)), counts)
    return left, np.arange(len(left)) + np.repeat(starts - np.cumsum(counts) + counts, counts)
