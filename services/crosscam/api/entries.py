"""What changing a camera and changing a rule have in common."""

from typing import Any, TypeVar

import msgspec
from fastapi import HTTPException

from crosscam.store.records import Named
from crosscam_engines.errors import CrosscamError

T = TypeVar("T")
Changes = dict[str, Any]


def existing(records: Named[T], name: str) -> T:
    if (found := records.get(name)) is None:
        raise HTTPException(404, "there is none of this name")
    return found


def check_room(records: Named[Any], name: str, limit: int) -> None:
    if len({*records.all(), name}) > limit:
        raise CrosscamError(f"a site has at most {limit} of these")


def patched(entry: msgspec.Struct, changes: object) -> dict[str, Any]:
    """Each key of `changes` replaces the entry's, and null removes it."""
    if not isinstance(changes, dict):
        raise CrosscamError("the body is not a JSON object")
    return {name: value for name, value in (msgspec.to_builtins(entry) | changes).items() if value is not None}
