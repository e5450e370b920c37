"""An alert leaves a mark on the tracklet that raised it, and so follows every later correction of who that was."""

import math
from collections.abc import Iterable

import msgspec

from crosscam.identity.profile import Mark


class Alert(msgspec.Struct, frozen=True, omit_defaults=True):
    id: int
    rule: str
    person: int
    camera: str
    time: float
    frame: int
    superseded: bool = False  # its person turned out to be someone who had alerted already
    reason: str = ""


def superseded(marks: Iterable[Mark]) -> dict[int, bool]:
    """For each of a person's alerts, whether an earlier one that stands says the same."""
    standing: dict[tuple[str, str], list[float]] = {}
    found = {}
    for mark in sorted(marks):
        times = standing.setdefault((mark.rule, mark.conditions), [])
        found[mark.id] = any(abs(mark.time - time) < (mark.cooldown or math.inf) for time in times)
        times += [mark.time] * (not found[mark.id])
    return found
