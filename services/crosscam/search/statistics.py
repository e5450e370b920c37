"""How many people, where, for how long, and where to next."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from crosscam.search.catalogue import GONE, VISIT, Catalogue, Places
from crosscam.search.query import Period
from crosscam_engines.errors import CrosscamError

MAX_STEPS, USUAL_STEPS = 1000, 60
STEPS = (1, 5, 15, 60, 300, 900, 3600, 21600, 86400, 604800)


class Survey(Period, frozen=True, forbid_unknown_fields=True):
    step: Annotated[int, msgspec.Meta(ge=1, le=10**9, description="seconds for each row of the timeline")] | None = None


class PlaceRow(msgspec.Struct):
    kind: str
    place: str
    people: int
    visits: int
    mean_dwell: float
    median_dwell: float


class TimeRow(msgspec.Struct):
    time: float
    kind: str
    place: str
    people: int
    occupancy: float  # how many were there at once, on average


class FlowRow(msgspec.Struct):
    source: str
    target: str
    moves: int
    people: int
    median_seconds: float  # out of sight between the two


class Statistics(msgspec.Struct):
    people: int
    step: int
    places: list[PlaceRow]
    timeline: list[TimeRow]
    flows: list[FlowRow]


def count(catalogues: Sequence[Catalogue], places: Places, since: float, until: float, step: int | None) -> Statistics:
    parts, rows = [np.zeros(0, VISIT)], 0
    for catalogue in catalogues:
        own = catalogue.visits
        parts.append(own[(own["row"] != GONE) & (own["end"] >= since) & (own["start"] <= until)])
        parts[-1]["row"] += rows
        rows += len(catalogue.ids)
    visits, names = np.concatenate(parts), list(places.numbers)
    if not len(visits):
        return Statistics(0, step or STEPS[0], [], [], [])
    visits["start"], visits["end"] = visits["start"].clip(min=since), visits["end"].clip(max=until)
    length = visits["end"].max() - visits["start"].min()
    step = step or next((one for one in STEPS if length / one <= USUAL_STEPS), math.ceil(length / USUAL_STEPS))
    if length / step > MAX_STEPS:
        raise CrosscamError(f"a timeline has at most {MAX_STEPS:,} steps; give a longer step or a shorter period")
    found = Statistics(_distinct(visits["row"]), step, [], [], list(_flows(visits, names)))
    for place, own in _grouped(visits, visits["place"]):
        dwell = own["end"] - own["start"]
        dwells = round(float(dwell.mean()), 1), round(float(np.median(dwell)), 1)
        found.places.append(PlaceRow(*names[place], _distinct(own["row"]), len(own), *dwells))
        found.timeline += _timeline(own, step, *names[place])
    found.places.sort(key=lambda row: (row.kind, row.place))
    found.timeline.sort(key=lambda row: (row.time, row.kind, row.place))
    return found


def _timeline(visits: NDArray[Any], step: int, kind: str, place: str) -> Iterator[TimeRow]:
    """Steps with nobody are left out."""
    first, last = (visits[edge] // step for edge in ("start", "end"))
    counts = (last - first + 1).astype(int)
    pieces = np.repeat(visits, counts)
    slots = np.repeat(first - np.cumsum(counts) + counts, counts) + np.arange(len(pieces))
    seconds = np.minimum(pieces["end"], (slots + 1) * step) - np.maximum(pieces["start"], slots * step)
    slots, index = np.unique(slots, return_inverse=True)
    people = np.bincount(np.unique(pieces["row"].astype(int) * len(slots) + index) % len(slots))
    for slot, number, total in zip(slots.tolist(), people.tolist(), np.bincount(index, seconds).tolist(), strict=True):
        yield TimeRow(slot * step, kind, place, number, round(total / step, 3))


def _flows(visits: NDArray[Any], names: list[tuple[str, str]]) -> Iterator[FlowRow]:
    visits = visits[np.array([kind == "camera" for kind, _ in names])[visits["place"]]]
    before, after = visits[:-1], visits[1:]
    moved = (before["row"] == after["row"]) & (before["place"] != after["place"])
    moves = np.column_stack([after["row"], (after["start"] - before["end"]).clip(0)])[moved]
    for way, own in _grouped(moves, (before["place"] * len(names) + after["place"])[moved]):
        source, target = (names[place][1] for place in divmod(way, len(names)))
        yield FlowRow(source, target, len(own), _distinct(own[:, 0]), round(float(np.median(own[:, 1])), 1))


def _grouped(table: NDArray[Any], keys: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any]]]:
    order = np.argsort(keys, kind="stable")
    values, starts = np.unique(keys[order], return_index=True)
    return zip(values.tolist(), np.split(table[order], starts[1:]), strict=False)


def _distinct(rows: NDArray[Any]) -> int:
    """One person's rows lie together."""
    return 1 + int(np.count_nonzero(np.diff(rows)))
