"""The cards that people are searched by, and a log of their changes for those who keep a copy."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from crosscam.identity.person import Card
from crosscam.store.records import Keys, Numbered, decoder

LOGGED_CHANGES = 2000


class Cards(Numbered[Card]):
    def __init__(self, client: Any, key: Keys, name: str) -> None:
        super().__init__(client, key, name, decoder(Card))
        self._log = key(f"{name}:changes")

    def write(self, batch: Any, records: Mapping[int, Card | None]) -> None:
        super().write(batch, records)
        if records:
            batch.xadd(self._log, {"ids": msgspec.msgpack.encode(list(records))}, maxlen=LOGGED_CHANGES)

    def changes(self, version: bytes | None) -> tuple[bytes | None, bool, Iterator[tuple[int, Card | None]]]:
        """The latest version, whether the copy must start afresh, and the cards that it needs."""
        entries = self._client.xrange(self._log, version) if version else []
        if not entries or entries[0][0] != version:
            latest = self._client.xrevrange(self._log, count=1)
            return latest[0][0] if latest else None, True, self.scan()
        ids = {id for _, fields in entries[1:] for id in msgspec.msgpack.decode(fields[b"ids"])}
        return entries[-1][0], False, iter((dict.fromkeys(ids) | self.load(ids)).items())
