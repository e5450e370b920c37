"""What lives in Redis. docs/formats.md describes the keys."""

import os
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import msgspec
import redis

from crosscam.addresses import check_login, public_form
from crosscam.identity.profile import Profile
from crosscam.sightings import Sighting, pack, unpack
from crosscam.store.server import private_server
from crosscam_engines.arrays import Floats
from crosscam_engines.errors import CrosscamError

FORMAT = 1
ABANDONED_SECONDS = 3600
GROUP = "matcher"


@contextmanager
def connect(url: str | None) -> Iterator[Any]:
    """A client of the configured Redis, or else of a private one, checked to have vector sets."""
    with ExitStack() as stack:
        url = url or os.environ.get("CROSSCAM_REDIS_URL") or stack.enter_context(private_server())
        check_login(url, "the Redis URL")
        try:
            client = stack.enter_context(redis.from_url(url, protocol=2, socket_connect_timeout=5, socket_timeout=30))
        except (ValueError, TypeError):  # the message may quote part of the password
            raise CrosscamError("the Redis URL is not valid: write redis://HOST:PORT, rediss:// or unix://") from None
        try:
            client.execute_command("VCARD", "crosscam:probe")
            yield client
        except redis.RedisError as error:
            reason = "it has no vector sets; Redis 8 is needed" if "unknown command" in str(error) else error
            raise CrosscamError(f"Redis at {public_form(url)}: {reason}") from None


class SightingStream:
    def __init__(self, client: Any, key: str) -> None:
        self._client, self._key = client, key
        client.xgroup_create(key, GROUP, id="0", mkstream=True)

    def publish(self, sightings: Iterable[Sighting]) -> None:
        batch = self._client.pipeline(transaction=False)
        for sighting in sightings:
            batch.xadd(self._key, {"sighting": msgspec.msgpack.encode(sighting)})
        batch.execute()

    @contextmanager
    def take(self) -> Iterator[list[Sighting]]:
        """The new sightings. They are acknowledged and removed once the block has handled them."""
        reply = self._client.xreadgroup(GROUP, GROUP, {self._key: ">"})
        entries = dict(reply[0][1]) if reply else {}
        yield [msgspec.msgpack.decode(fields[b"sighting"], type=Sighting) for fields in entries.values()]
        if entries:
            self._client.pipeline().xack(self._key, GROUP, *entries).xdel(self._key, *entries).execute()


class PeopleIndex:
    """Profiles in a hash, and their looks in a vector set."""

    def __init__(self, client: Any, counter: str, profiles: str, looks: str) -> None:
        self._client, self._counter, self._profiles, self._looks = client, counter, profiles, looks

    def new_id(self) -> int:
        return int(self._client.incr(self._counter))

    def nearest(self, looks: Sequence[Floats], count: int) -> list[list[int]]:
        batch = self._client.pipeline(transaction=False)
        for look in looks:
            batch.execute_command("VSIM", self._looks, "FP32", pack(look), "COUNT", count)
        return [[int(person) for person in found] for found in batch.execute()]

    def load(self, ids: Iterable[int]) -> dict[int, Profile]:
        """Those of the people who are stored."""
        ids = list(ids)
        records = zip(ids, self._client.hmget(self._profiles, ids) if ids else (), strict=True)
        return {person: msgspec.msgpack.decode(record, type=Profile) for person, record in records if record}

    def save(self, profiles: Mapping[int, Profile], merged: Mapping[int, int]) -> None:
        batch = self._client.pipeline()
        for person in merged:
            batch.hdel(self._profiles, person).execute_command("VREM", self._looks, person)
        for person, profile in profiles.items():
            batch.hset(self._profiles, person, msgspec.msgpack.encode(profile))
            if unpack(profile.look).any():
                batch.execute_command("VADD", self._looks, "FP32", profile.look, person)
        batch.execute()

    def __iter__(self) -> Iterator[tuple[int, Profile]]:
        ids = sorted(map(int, self._client.hkeys(self._profiles)))
        for start in range(0, len(ids), 100):
            yield from self.load(ids[start : start + 100]).items()


class RunStore:
    """One run's keys. They go when it ends, or expire if it is killed."""

    def __init__(self, client: Any, fingerprint: str) -> None:
        # The embedder's fingerprint is in the index's key, so vectors of different models never meet.
        names = "sightings", "last-id", "people", f"looks:{fingerprint}"
        prefix = f"crosscam:v{FORMAT}:run-{uuid.uuid4().hex}"
        self._client, self._keys = client, [f"{prefix}:{name}" for name in names]
        self.sightings = SightingStream(client, self._keys[0])
        self.people = PeopleIndex(client, *self._keys[1:])
        self.keep_alive()

    def keep_alive(self) -> None:
        batch = self._client.pipeline(transaction=False)
        for key in self._keys:
            batch.expire(key, ABANDONED_SECONDS)
        batch.execute()

    def close(self) -> None:
        with suppress(redis.RedisError):
            self._client.delete(*self._keys)
