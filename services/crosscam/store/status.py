"""What the parts of a running site say about themselves."""

from typing import Literal

import msgspec

from crosscam.store.records import Named
from crosscam.store.site import SiteStore
from crosscam_engines.stopwatch import Stopwatch

REPORT_SECONDS = 6.0  # a part that has not reported for this long counts as gone
FULL_SHARE = 0.9  # of Redis's memory; the rest lets the matcher finish its work and sweep


class CameraStatus(msgspec.Struct):
    state: Literal["offline", "online", "ended"] = "offline"
    problem: str | None = "not connected yet"
    frames: int = 0
    dropped: int = 0
    reconnects: int = 0
    lag: float = 0  # seconds from a frame's arrival until it has been tracked
    played: float = 0  # seconds of a file

    @property
    def online(self) -> bool:
        return self.state == "online"


class Report(msgspec.Struct):
    role: Literal["worker", "matcher"]
    stages: dict[str, Stopwatch]
    cameras: list[str] = []
    buffered: int = 0  # sightings that wait for Redis
    lost: int = 0  # and those for which there was no more room
    problems: dict[str, str] = {}  # why a rule cannot alert


class Status:
    def __init__(self, store: SiteStore) -> None:
        self._client = store.client
        self.cameras = Named(store.client, store.key("camera-status"), CameraStatus)
        self.reports = Named(store.client, store.key("reports"), Report)

    def of_cameras(self, names: list[str]) -> dict[str, CameraStatus]:
        """A dead worker's cameras are offline, whatever it last said."""
        watched, said = {name for report in self.reports.all().values() for name in report.cameras}, self.cameras.all()
        found = {name: said.get(name, CameraStatus()) for name in names}
        for name, status in found.items():
            if name not in watched and status.state != "ended":
                status.state, status.problem = "offline", "no worker has it"
        return found

    def memory(self) -> tuple[int, int]:
        """The bytes that Redis uses, and its bound or 0."""
        memory = self._client.info("memory")
        return memory["used_memory"], memory["maxmemory"]

    def redis_is_full(self) -> bool:
        used, bound = self.memory()
        return 0 < FULL_SHARE * bound < used
