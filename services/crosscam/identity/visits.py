"""When someone was on a camera, or in a zone."""

from collections.abc import Iterable

import msgspec

VISIT_GAP = 1.0
LEAVING_GAP = 5.0  # a shorter absence is not told as leaving
MAX_VISITS, EXACT_VISITS = 300, 40


class Visit(msgspec.Struct, frozen=True, order=True, array_like=True):
    start: float
    end: float
    place: str
    exit: int = 0  # the side of the picture where it ended; see `links.side`


def joined(visits: Iterable[Visit], gap: float = VISIT_GAP) -> list[Visit]:
    """Visits to one place with no more than `gap` seconds between them become one."""
    result: list[Visit] = []
    latest: dict[str, int] = {}
    for visit in sorted(visits):
        index = latest.get(visit.place)
        if index is None or visit.start - result[index].end > gap:
            latest[visit.place] = len(result)
            result.append(visit)
        elif visit.end > result[index].end:
            result[index] = Visit(result[index].start, visit.end, visit.place, visit.exit)
    return result


def bounded(visits: Iterable[Visit]) -> list[Visit]:
    """Joined, and the older ones over ever longer gaps, so that someone who is always there costs no more each day."""
    result, gap = joined(visits), LEAVING_GAP
    while len(result) > MAX_VISITS and gap < result[-1].start - result[0].start:
        result, gap = joined(result[:-EXACT_VISITS], gap) + result[-EXACT_VISITS:], 2 * gap
    return result
