"""Who searched, watched, exported, erased or changed what."""

import time

import msgspec

from crosscam.store.site import SiteStore

KEPT_SECONDS, MAX_ENTRIES, MAX_DETAIL = 365 * 86400, 1_000_000, 2500


class Entry(msgspec.Struct, frozen=True):
    time: float
    who: str
    action: str
    detail: str


class Audit:
    def __init__(self, store: SiteStore) -> None:
        self._client, self._key = store.client, store.key("audit")

    def note(self, who: str, action: str, detail: str) -> None:
        entry, batch = Entry(round(time.time(), 3), who, action, detail[:MAX_DETAIL]), self._client.pipeline()
        batch.xadd(self._key, {"entry": msgspec.msgpack.encode(entry)}, maxlen=MAX_ENTRIES)
        batch.xtrim(self._key, minid=int(1000 * (entry.time - KEPT_SECONDS)), approximate=False).execute()

    def page(self, limit: int, cursor: str | None) -> tuple[list[Entry], str | None]:
        """Newest first."""
        found = self._client.xrevrange(self._key, cursor or "+", count=limit + 1)
        entries = [msgspec.msgpack.decode(fields[b"entry"], type=Entry) for _, fields in found[:limit]]
        return entries, found[limit][0].decode() if len(found) > limit else None
