"""Writes each camera's boxes for every frame, filling in between the frames that were looked at."""

import heapq
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from crosscam.camera.observer import Observation
from crosscam.identity.ledger import Ledger
from crosscam.output.spool import Spool

LIVE_DELAY = 2.0
MAX_GAP = 2.0  # seconds; someone unseen for longer may have left


class Row(NamedTuple):
    frame: int
    person: int
    time: float
    tracklet: int
    values: list[float]  # left, top, right, bottom, confidence

    def line(self, person: int) -> str:
        left, top, right, bottom, confidence = self.values
        box = f"{left:.1f},{top:.1f},{right - left:.1f},{bottom - top:.1f}"
        return f"{self.frame},{person},{box},{confidence:.2f},-1,-1,-1\n"


class TrackLog:
    """One camera's boxes. They wait on disk until their final ids are known."""

    def __init__(self, camera: str, ledger: Ledger, spool: Spool) -> None:
        self._camera, self._ledger, self._spool = camera, ledger, spool

    def add(self, seen: Observation, tracklets: Mapping[int, int]) -> None:
        boxes = [(n, [*seen.boxes[row].tolist(), float(seen.confidences[row])]) for row, n in tracklets.items()]
        self._spool.append((seen.number, seen.time, boxes))

    def rows(self) -> Iterator[Row]:
        """In order of frame and person."""
        waiting: list[Row] = []
        latest: dict[int, Row] = {}
        for frame, time, boxes in self._spool:
            for tracklet, values in boxes:
                if person := self._ledger.person((self._camera, tracklet)):
                    row = Row(frame, person, time, tracklet, values)
                    for filled in (*_between(latest.get(person), row), row):
                        heapq.heappush(waiting, filled)
                    latest[person] = row
            latest = {person: row for person, row in latest.items() if time - row.time <= MAX_GAP}
            complete = min((row.frame for row in latest.values()), default=math.inf)
            while waiting and waiting[0].frame <= complete:
                yield heapq.heappop(waiting)
        yield from sorted(waiting)

    def write(self, final: Path, live: Path) -> None:
        with final.open("w") as final_file, live.open("w") as live_file:
            frame, shown = 0, set[int]()
            for row in self.rows():
                final_file.write(row.line(row.person))
                if row.frame != frame:
                    frame, shown = row.frame, set()
                person = self._ledger.person((self._camera, row.tracklet), at=row.time + LIVE_DELAY)
                if person and person not in shown:
                    shown.add(person)
                    live_file.write(row.line(person))


def _between(before: Row | None, after: Row) -> Iterator[Row]:
    if before is None or (before.tracklet != after.tracklet and _jumps(before, after)):
        return
    for frame in range(before.frame + 1, after.frame):
        share = (frame - before.frame) / (after.frame - before.frame)
        time = before.time + share * (after.time - before.time)
        values = [a + share * (b - a) for a, b in zip(before.values, after.values, strict=True)]
        yield Row(frame, after.person, time, before.tracklet, values)


def _jumps(before: Row, after: Row) -> bool:
    """Whether the way from one box to the other is too long for anyone to run in the time."""
    heights_a_second, height = 4, after.values[3] - after.values[1]
    return math.dist(before.values[:2], after.values[:2]) > heights_a_second * height * (after.time - before.time + 0.1)
