"""The outbox: for each rule and sink, the alerts that the receiver has still to be told of."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from crosscam.site.settings import Sink
from crosscam.store.records import Keys, Named, encode

CLOSE_IF_EMPTY = """#!lua flags=allow-oom
if redis.call('XLEN', KEYS[1]) == 0 then redis.call('DEL', KEYS[1]) redis.call('HDEL', KEYS[2], ARGV[1]) end
"""


class Lane(NamedTuple):
    sink: Sink
    rule: str

    def __str__(self) -> str:
        return f"{self.sink}:{self.rule}"


class Deliveries:
    """An entry holds only an alert's id, so a receiver hears how it stands now, and nothing of an erased one."""

    def __init__(self, client: Any, key: Keys) -> None:
        self._client, self._key = client, key
        self._lanes = Named(client, key("outboxes"), str)  # those that hold something, each with its problem

    def add(self, batch: Any, entries: Iterable[tuple[Lane, int]]) -> None:
        for lane, alert in entries:
            batch.xadd(self._stream(lane), {"alert": alert}).hsetnx(self._lanes.key, str(lane), encode(""))

    def lanes(self) -> dict[Lane, str]:
        return {Lane(*name.split(":", 1)): problem for name, problem in self._lanes.all().items()}  # type: ignore[arg-type]

    def waiting(self, lane: Lane, limit: int) -> list[tuple[bytes, int]]:
        return [(id, int(fields[b"alert"])) for id, fields in self._client.xrange(self._stream(lane), count=limit)]

    def count(self, lane: Lane) -> int:
        return int(self._client.xlen(self._stream(lane)))

    def acknowledge(self, lane: Lane, entry: bytes) -> None:
        self._client.xdel(self._stream(lane), entry)
        self.note(lane, "")

    def note(self, lane: Lane, problem: str) -> None:
        self._lanes.write(self._client, {str(lane): problem})

    def forget(self, lane: Lane, before: float) -> None:
        """Drops the entries from before a time of day, and then the lane if it is empty."""
        self._client.xtrim(self._stream(lane), minid=max(int(1000 * before), 0), approximate=False)
        self._client.eval(CLOSE_IF_EMPTY, 2, self._stream(lane), self._lanes.key, str(lane))

    def _stream(self, lane: Lane) -> str:
        return self._key(f"outbox:{lane}")
