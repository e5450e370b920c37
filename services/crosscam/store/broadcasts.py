"""Boxes and ids as they happen, for whoever subscribes. Nothing of them is stored."""

from typing import Any

import msgspec

from crosscam.sightings import Box
from crosscam.store.site import SiteStore


class Boxes(msgspec.Struct, frozen=True, tag="boxes"):
    camera: str
    frame: int  # counted from the camera's last connection
    time: float
    tracklets: list[tuple[int, Box, float]]  # each one's number, box and confidence


class Ids(msgspec.Struct, frozen=True, tag="ids"):
    time: float
    assigned: list[tuple[str, int, int | None]]  # camera, tracklet, person
    merged: list[tuple[int, int | None]]


def broadcast(store: SiteStore, batch: Any, message: Boxes | Ids) -> None:
    batch.publish(store.key("live"), msgspec.msgpack.encode(message))
