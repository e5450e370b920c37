"""What a run returns, and the folder that it writes to."""

from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Self

import msgspec

from crosscam.alerts.rules import Alert
from crosscam.attributes import Reading, readings
from crosscam.identity.profile import Profile
from crosscam.sightings import unpack
from crosscam_engines.errors import CrosscamError
from crosscam_engines.vocabulary import Vocabulary


class Person(msgspec.Struct, frozen=True):
    id: int
    cameras: list[str]  # in the order that they first saw the person
    first_seen: float
    last_seen: float
    attributes: dict[str, Reading]

    @classmethod
    def of(cls, id: int, profile: Profile, vocabulary: Vocabulary) -> Self:
        cameras = list(dict.fromkeys(visit.camera for visit in profile.visits))
        attributes = readings(vocabulary, unpack(profile.attributes) / max(profile.described, 1))
        return cls(id, cameras, profile.first_seen, profile.last_seen, attributes)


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
