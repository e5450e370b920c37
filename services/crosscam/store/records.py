"""Keys, and the shapes in which records are kept. Writes go to a `batch`, which its owner sends as one."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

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
        self.key, self._client, self._decoder = key, client, decoder(kind)

    def all(self) -> dict[str, T]:
        return {name.decode(): self._decoder(record) for name, record in self._client.hgetall(self.key).items()}

    def get(self, name: str) -> T | None:
        record = self._client.hget(self.key, name)
        return None if record is None else self._decoder(record)

    def load(self, names: list[str]) -> dict[str, T]:
        records = zip(names, self._client.hmget(self.key, names) if names else (), strict=True)
        return {name: self._decoder(record) for name, record in records if record}

    def write(self, batch: Any, records: Mapping[str, T | None], seconds: float | None = None) -> None:
        """None deletes a record. The others expire after `seconds`."""
        if gone := [name for name, record in records.items() if record is None]:
            batch.hdel(self.key, *gone)
        if kept := [part for name, record in records.items() if record is not None for part in (name, encode(record))]:
            lifetime = ["KEEPTTL"] if seconds is None else ["PX", round(1000 * seconds)]
            batch.execute_command("HSETEX", self.key, *lifetime, "FIELDS", len(kept) // 2, *kept)


class Paired(Generic[T]):
    """A hash of msgpack records by two cameras, whose names have no slash."""

    def __init__(self, client: Any, key: str, kind: type[T]) -> None:
        self._records = Named(client, key, kind)

    def all(self) -> dict[tuple[str, str], T]:
        return {name.partition("/")[::2]: record for name, record in sorted(self._records.all().items())}

    def write(self, batch: Any, records: Mapping[tuple[str, str], T | None]) -> None:
        self._records.write(batch, {"/".join(pair): record for pair, record in records.items()})


class Numbered(Generic[T]):
    """A hash of msgpack records by id, and a sorted set of the ids to page through."""

    def __init__(self, client: Any, key: Keys, name: str, decode: Callable[[bytes], T]) -> None:
        self._client, self._decoder = client, decode
        self._records, self.ids = key(name), key(f"{name}:ids")

    def load(self, ids: Iterable[int]) -> dict[int, T]:
        """Those that are stored."""
        ids = list(ids)
        records = zip(ids, self._client.hmget(self._records, ids) if ids else (), strict=True)
        return {id: self._decoder(record) for id, record in records if record}

    def write(self, batch: Any, records: Mapping[int, T | None]) -> None:
        """None deletes a record."""
        if gone := [id for id, record in records.items() if record is None]:
            batch.hdel(self._records, *gone).zrem(self.ids, *gone)
        if kept := {id: encode(record) for id, record in records.items() if record is not None}:
            batch.hset(self._records, mapping=kept).zadd(self.ids, {id: id for id in kept})

    def scan(self, newest_first: bool = False, after: int | None = None) -> Iterator[tuple[int, T]]:
        ends = ("+inf", "-inf") if newest_first else ("-inf", "+inf")
        while True:
            start = ends[0] if after is None else f"({after}"
            ids = self._client.zrange(self.ids, start, ends[1], newest_first, byscore=True, offset=0, num=PAGE)
            yield from self.load(map(int, ids)).items()
            if len(ids) < PAGE:
                return
            after = int(ids[-1])

    def __len__(self) -> int:
        return int(self._client.zcard(self.ids))


def encode(record: object) -> bytes:
    """Arrays become bytes of float16."""
    return msgspec.msgpack.encode(record, enc_hook=lambda array: array.astype("<f2").tobytes())


def decoder(kind: type[T]) -> Callable[[bytes], T]:
    return msgspec.msgpack.Decoder(kind, dec_hook=lambda _, data: np.frombuffer(data, "<f2").astype(np.float32)).decode
