"""Dates and times as people write them."""

import math
from contextlib import suppress
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from crosscam_engines.errors import CrosscamError

FIRST_DATE = 1e8  # fewer seconds count from the start of a run, and not from 1970


def time_zone(name: str | None) -> tzinfo | None:
    """None stands for the machine's."""
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise CrosscamError(f"unknown time_zone {name!r}; write a name such as Europe/Berlin") from None


def moment(text: str, zone: tzinfo | None, where: str) -> float:
    """Seconds, from a number of them or from a date and time."""
    with suppress(ValueError):
        if math.isfinite(seconds := float(text)):
            return seconds
    try:
        written = datetime.fromisoformat(text.strip())
        return written.replace(tzinfo=written.tzinfo or zone).timestamp()
    except (ValueError, OverflowError):
        raise CrosscamError(f"{where}: write seconds, or a time such as 2027-01-31 18:30:00, not {text!r}") from None
