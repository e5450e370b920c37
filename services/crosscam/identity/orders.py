"""What an operator tells the matcher. The msgpack forms are part of the Redis format."""

from typing import TypeAlias

import msgspec


class Moment(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    camera: str
    time: float


class Merge(msgspec.Struct, frozen=True, tag="merge"):
    person: int
    other: int


class Split(msgspec.Struct, frozen=True, tag="split"):
    person: int
    views: list[Moment]  # those that show someone else


class Erase(msgspec.Struct, frozen=True, tag="erase"):
    person: int
    former_ids: list[int]
    alerts: list[int]


Order: TypeAlias = Merge | Split | Erase
Outcome: TypeAlias = int | str  # the person that it made or concerned, or why it was refused
