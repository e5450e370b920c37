"""When a rule is in force: entries such as `mon-fri 22:00-06:00`, `sat,sun` or `18:00-23:30`."""

import re
from collections.abc import Sequence
from datetime import datetime, tzinfo

from crosscam_engines.errors import CrosscamError

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAY = 24 * 60
HOURS = re.compile(r"(\d\d?):([0-5]\d)-(\d\d?):([0-5]\d)$")


class Schedule:
    def __init__(self, entries: Sequence[str], zone: tzinfo | None) -> None:
        self._zone, self._spans = zone, [span for entry in entries for span in _spans(entry)]

    def __contains__(self, time: float) -> bool:
        local = datetime.fromtimestamp(time, self._zone)
        minute = local.weekday() * DAY + local.hour * 60 + local.minute
        return any((minute - start) % (7 * DAY) < length for start, length in self._spans)


def _spans(entry: str) -> list[tuple[int, int]]:
    """The minute of the week at which each starts, and its length. Hours past midnight belong to the day before."""
    text, start, end = re.sub(r"\s*[-\N{EN DASH}]\s*", "-", entry.strip().lower()), 0, DAY
    problem = CrosscamError(f"schedule {entry!r}: write days, hours or both, as in mon-fri 22:00-06:00")
    if hours := HOURS.search(text):
        text, start, end = text[: hours.start()], 60 * int(hours[1]) + int(hours[2]), 60 * int(hours[3]) + int(hours[4])
    if start >= DAY or end > DAY or start == end or not (hours or text):
        raise problem
    days: list[int] = []
    for part in text.replace(",", " ").split() or ["mon-sun"]:
        ends = [[n for n, day in enumerate(DAYS) if len(word) > 1 and day.startswith(word)] for word in part.split("-")]
        if len(ends) > 2 or not all(ends):
            raise problem
        days += range(first := ends[0][0], first + (ends[-1][0] - first) % 7 + 1)
    return [(day * DAY + start, (end - start) % DAY or DAY) for day in days]
