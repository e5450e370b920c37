"""Pictures, boxes, ids and alerts as they happen, for whoever subscribes. Nothing of them is stored."""

from typing import Any, TypeAlias

import msgspec

from crosscam.alerts.alert import Alert
from crosscam.sightings import Box
from crosscam.store.records import Named
from crosscam.store.site import SiteStore


class Boxes(msgspec.Struct, frozen=True, tag="boxes"):
    camera: str
    frame: int  # counted from the camera's last connection
    time: float
    tracklets: list[tuple[int, Box, float]]  # each one's number, box and confidence
    size: tuple[int, int]
    jpeg: bytes = b""  # only while someone watches the camera


class Ids(msgspec.Struct, frozen=True, tag="ids"):
    time: float
    assigned: list[tuple[str, int, int | None]]  # camera, tracklet, person
    merged: list[tuple[int, int | None]]


class Alerts(msgspec.Struct, frozen=True, tag="alerts"):
    alerts: list[Alert]  # new or changed


Message: TypeAlias = Boxes | Ids | Alerts
WATCH_SECONDS = 5


def want_pictures(store: SiteStore, cameras: list[str]) -> None:
    _watched(store).write(store.client, dict.fromkeys(cameras, True), WATCH_SECONDS)


def wanted_pictures(store: SiteStore) -> set[str]:
    return set(_watched(store).all())


def _watched(store: SiteStore) -> Named[bool]:
    return Named(store.client, store.key("watched"), bool)


class Listener:
    def __init__(self, store: SiteStore) -> None:
        self._channel = store.client.pubsub()
        self._channel.subscribe(store.key("live"))

    def heard(self) -> list[Message]:
        """Since the last call."""
        found = iter(self._channel.get_message, None)
        return [msgspec.msgpack.decode(one["data"], type=Message) for one in found if one["type"] == "message"]

    def close(self) -> None:
        self._channel.close()


def broadcast(store: SiteStore, batch: Any, message: Message) -> None:
    batch.publish(store.key("live"), msgspec.msgpack.encode(message))
