"""Keys, and the two shapes in which records are kept. Writes go to a `batch`, which its owner sends as one."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Generic, TypeVar

import msgspec

FORMAT = 1
PAGE = 200
T = TypeVar("T")


class Keys:
    """Names the keys of one site, and remembers them."""

    def __init__(self, site: str) -> None:
        self.made: set[str] = set()
        self._prefix = f"crosscam:v{FORMAT}:{site}:"

    def __call__(self, name: str) -> str:
        self.made.add(key := self._prefix + name)
        return key


class Named(Generic[T]):
    """A hash of msgpack records."""

    def __init__(self, client: Any, key: str, kind: type[T]) -> None:
        self.key, self._client, self._decoder = key, client, msgspec.msgpack.Decoder(kind)

    def all(self) -> dict[str, T]:
        return {name.decode(): self._decoder.decode(record) for name, record in self._client.hgetall(self.key).items()}

    def get(self, name: str) -> T | None:
        record = self._client.hget(self.key, name)
        return None if record is None else self._decoder.decode(record)

    def write(self, batch: Any, records: Mapping[str, T | None], seconds: float | None = None) -> None:
        """None deletes a record. The others expire after `seconds`."""
        for name, record in records.items():
            if record is None:
                batch.hdel(self.key, name)
            else:
                lifetime = "KEEPTTL" if seconds is None else f"PX {round(1000 * seconds)}"
                batch.execute_command("HSETEX", self.key, *lifetime.split(), "FIELDS", 1, name, _packed(record))


class Numbered(Generic[T]):
    """A hash of msgpack records by id, and a sorted set of the ids to page through."""

    def __init__(self, client: Any, key: Keys, name: str, kind: type[T]) -> None:
        self._client, self._decoder = client, msgspec.msgpack.Decoder(kind)
        self._records, self._ids = key(name), key(f"{name}:ids")

    def load(self, ids: Iterable[int]) -> dict[int, T]:
        """Those that are stored."""
        ids = list(ids)
        records = zip(ids, self._client.hmget(self._records, ids) if ids else (), strict=True)
        return {id: self._decoder.decode(record) for id, record in records if record}

    def write(self, batch: Any, records: Mapping[int, T | None]) -> None:
        """None deletes a record."""
        if gone := [id for id, record in records.items() if record is None]:
            batch.hdel(self._records, *gone).zrem(self._ids, *gone)
        if kept := {id: _packed(record) for id, record in records.items() if record is not None}:
            batch.hset(self._records, mapping=kept).zadd(self._ids, {id: id for id in kept})

    def scan(self, newest_first: bool = False, after: int | None = None) -> Iterator[tuple[int, T]]:
        ends = ("+inf", "-inf") if newest_first else ("-inf", "+inf")
        while True:
            start = ends[0] if after is None else f"({after}"
            ids = self._client.zrange(self._ids, start, ends[1], newest_first, byscore=True, offset=0, num=PAGE)
            yield from self.load(map(int, ids)).items()
            if len(ids) < PAGE:
                return
            after = int(ids[-1])

    def __len__(self) -> int:
        return int(self._client.zcard(self._ids))


def _packed(record: object) -> bytes:
    return msgspec.msgpack.encode(record)
