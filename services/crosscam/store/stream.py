"""The stream that takes sightings from the cameras to the matcher."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from crosscam.sightings import Sighting

log = logging.getLogger(__name__)


class SightingStream:
    """Deleting an entry acknowledges it. In a consumer group, a deposed matcher could still take entries away."""

    def __init__(self, client: Any, key: str) -> None:
        self._client, self._key = client, key

    def publish(self, sightings: Iterable[Sighting]) -> None:
        batch = self._client.pipeline(transaction=False)
        for sighting in sightings:
            batch.xadd(self._key, {"sighting": msgspec.msgpack.encode(sighting)})
        batch.execute()

    def waiting(self, limit: int | None) -> tuple[list[bytes], list[Sighting]]:
        """The oldest entries' ids, and their sightings."""
        entries, sightings = self._client.xrange(self._key, count=limit), []
        for _, fields in entries:
            try:
                sightings.append(msgspec.msgpack.decode(fields.get(b"sighting", b""), type=Sighting))
            except msgspec.DecodeError as error:  # it must not block the stream for ever
                log.warning("Skipped an entry of %s that is no sighting: %s", self._key, error)
        return [entry for entry, _ in entries], sightings

    def acknowledge(self, batch: Any, entries: Sequence[bytes]) -> None:
        if entries:
            milliseconds, number = map(int, entries[-1].split(b"-"))
            batch.xtrim(self._key, minid=f"{milliseconds}-{number + 1}", approximate=False)

    def expire(self, batch: Any, horizon: float) -> None:
        batch.xtrim(self._key, minid=max(int(1000 * horizon), 0), approximate=False)

    def __len__(self) -> int:
        return int(self._client.xlen(self._key))
