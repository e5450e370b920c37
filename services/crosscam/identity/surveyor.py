"""Learns how overlapping cameras' floors and clocks relate, from the feet of people whom both see."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import combinations

import cv2
import numpy as np

from crosscam.identity.events import Recent
from crosscam.identity.floor import SPREAD, TICK, Floor, FloorMap
from crosscam.identity.links import Pair
from crosscam_engines.arrays import Floats

MAX_LAG = 12  # ticks
DELAY = MAX_LAG + 5  # so that the other camera has told of all the lags
SAMPLE_TICKS = 2
MIN_SAMPLES, MAX_SAMPLES, GROWTH = 40, 400, 0.4
MAX_PAIRS = 1000
ALIKE = 0.45
MIN_FITTING, GOOD_FIT = 0.5, 0.75  # shares of the samples
MIN_WIDTH = 0.05  # body heights: people who all walk one line say nothing of the floor beside it


class _Samples:
    def __init__(self) -> None:
        self.rows: deque[Floats] = deque(maxlen=MAX_SAMPLES)  # a foot on the first camera, then the second's by lag
        self.fresh = 0


class Surveyor:
    def __init__(self, floor: Floor) -> None:
        self._floor, self._tick = floor, -math.inf
        self._samples: dict[Pair, _Samples] = {}
        self._changed: set[Pair] = set()

    def learn(self, recents: Sequence[Recent], looks: Floats, now: float) -> None:
        latest = int(now / TICK) - DELAY
        if latest < self._tick + 2 * SAMPLE_TICKS:
            return
        ticks = np.arange(latest, max(self._tick, latest - 5 * SAMPLE_TICKS), -SAMPLE_TICKS)
        self._tick = latest
        for a, b in self._matches(recents, looks, ticks[-1] * TICK, latest * TICK):
            first, second = (self._floor.steps(recents[index].sighting) for index in (a, b))
            samples = self._samples.pop(pair := (recents[a].sighting.camera, recents[b].sighting.camera), _Samples())
            self._samples[pair] = samples
            for step in first[np.isin(first[:, 0], ticks)]:
                row, near = np.full((2 * MAX_LAG + 2, 3), np.nan), second[abs(second[:, 0] - step[0]) <= MAX_LAG]
                row[0], row[(near[:, 0] - step[0]).astype(int) + MAX_LAG + 1] = step[1:], near[:, 1:]
                samples.rows.append(row)
                samples.fresh += 1
            if len(samples.rows) >= MIN_SAMPLES and samples.fresh >= GROWTH * len(samples.rows):
                samples.fresh = 0
                self._fit(pair, np.array(samples.rows))
        while len(self._samples) > MAX_PAIRS:
            del self._samples[next(iter(self._samples))]

    def take_changes(self) -> dict[Pair, FloorMap | None]:
        changed, self._changed = self._changed, set()
        return {pair: self._floor.learned[pair] for pair in changed}

    def _matches(self, recents: Sequence[Recent], looks: Floats, start: float, end: float) -> Iterator[tuple[int, int]]:
        """Tracklets of one person; and under a map, those that look alike, since a wrong map keeps them apart."""
        by_person: dict[int | None, list[int]] = {}
        by_camera: dict[str, list[int]] = {}
        for index, recent in sorted(enumerate(recents), key=lambda entry: entry[1].sighting.camera):
            if (seen := recent.sighting).trail and seen.moved and seen.start < end and seen.end > start:
                by_person.setdefault(recent.person, []).append(index)
                by_camera.setdefault(seen.camera, []).append(index)
        for person, own in by_person.items():
            pairs = combinations(own if person else (), 2)
            yield from ((a, b) for a, b in pairs if recents[a].sighting.camera != recents[b].sighting.camera)
        for first, second in self._floor.maps(set(by_camera)):
            for row, column in np.argwhere(looks[by_camera[first]] @ looks[by_camera[second]].T > ALIKE):
                a, b = by_camera[first][row], by_camera[second][column]
                if recents[a].person != recents[b].person:
                    yield a, b

    def _fit(self, pair: Pair, rows: Floats) -> None:
        given, before = self._floor.given(pair), self._floor.learned.get(pair)

        def best_of(lags: range) -> tuple[float, FloorMap | None]:
            fits = [_fit_at(lag, rows, given) for lag in lags if abs(lag) <= MAX_LAG]
            return max(fits, key=lambda fit: fit[0] - (0.01 * abs(fit[1].lag) if fit[1] else 0))

        lag = before.lag if before else 0
        share, found = best_of(range(lag - 1, lag + 2))
        if share < GOOD_FIT:
            share, found = best_of(range(-MAX_LAG, MAX_LAG + 1, 2))
            if found:
                share, found = best_of(range(found.lag - 1, found.lag + 2))
        if share >= MIN_FITTING or ((before or given) and len(rows) >= MAX_SAMPLES / 2):
            self._floor.learned[pair] = found if share >= MIN_FITTING else None
            self._changed.add(pair)


def _fit_at(lag: int, rows: Floats, given: FloorMap | None) -> tuple[float, FloorMap | None]:
    """The share of the samples that fit, and the map."""
    known = ~np.isnan(rows[:, lag + MAX_LAG + 1, 0])
    first, second = rows[known, 0], rows[known, lag + MAX_LAG + 1]
    if len(first) < MIN_SAMPLES / 2:
        return 0, None
    if given:
        return float((given.distances(first, second) < SPREAD).mean()), FloorMap(given.matrix, lag)
    tolerance = 0.6 * SPREAD * float(np.median(second[:, 2]))
    matrix, _ = cv2.findHomography(first[:, :2], second[:, :2], cv2.RANSAC, tolerance, maxIters=60)
    if matrix is None or not 1e-9 < abs(np.linalg.det(matrix)) < 1e9:
        return 0, None
    fitting = FloorMap.of(matrix).distances(first, second) < SPREAD
    if fitting.sum() < MIN_SAMPLES / 2 or min(_width(first[fitting]), _width(second[fitting])) < MIN_WIDTH:
        return 0, None
    return float(fitting.mean()), FloorMap.of(matrix, lag, first[fitting, :2])


def _width(points: Floats) -> float:
    return math.sqrt(max(np.linalg.eigvalsh(np.cov(points[:, :2].T))[0], 0)) / float(np.median(points[:, 2]))
