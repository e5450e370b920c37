"""What a run returns, and the folder that it writes to."""

from collections.abc import Iterable
from itertools import count
from pathlib import Path

import msgspec

from crosscam.alerts.alert import Alert
from crosscam.identity.person import Person
from crosscam_engines.errors import CrosscamError


class Result(msgspec.Struct, frozen=True):
    out: Path
    people: list[Person]
    alerts: list[Alert]
    frames: dict[str, int]  # read from each camera
    duration: float  # seconds of video
    interrupted: bool
    warnings: list[str]


def free_folder(wanted: Path | None, default: str) -> Path:
    """`wanted` if it holds nothing; with None, the first of `default`, `default-2`, ... that does not exist."""
    if wanted is None:
        return next(path for n in count(1) if not (path := Path(f"{default}-{n}" if n > 1 else default)).exists())
    if wanted.exists() and (not wanted.is_dir() or any(wanted.iterdir())):
        raise CrosscamError(f"{wanted}: already exists and is not an empty folder; remove it, or choose another --out")
    return wanted


def write_lines(path: Path, records: Iterable[msgspec.Struct]) -> None:
    path.write_bytes(msgspec.json.Encoder().encode_lines(records))
