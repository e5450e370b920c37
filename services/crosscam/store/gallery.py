"""What one generation of models has seen: its sightings, profiles and looks, and its matcher's memory."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import msgspec

from crosscam.identity.matcher import Recent
from crosscam.identity.profile import Profile
from crosscam.sightings import Sighting, TrackletId, pack, unpack
from crosscam.store.records import Keys, Named, Numbered
from crosscam.store.stream import SightingStream
from crosscam_engines.arrays import Floats
from crosscam_engines.bundle import Manifest
from crosscam_engines.vocabulary import Vocabulary

REPEAT_SECONDS = 900  # how long a settled tracklet is remembered, so that a repeat of it has no effect
SWEPT_AT_ONCE = 500


class Generation(msgspec.Struct, frozen=True):
    """Evidence adds up only if one embedder made it, and one vocabulary describes it."""

    embedder: str  # its fingerprint
    prior: bytes  # its mean embedding
    vocabulary: Vocabulary

    @classmethod
    def of(cls, reid: Manifest, attributes: Manifest) -> Self:
        return cls(reid.fingerprint, pack(reid.calibration.mean_embedding), attributes.vocabulary)

    @property
    def id(self) -> str:
        return hashlib.sha256(msgspec.json.encode((self.embedder, self.vocabulary))).hexdigest()[:16]


class Gallery:
    """Saved profiles wait here until `flush` adds them to a batch."""

    def __init__(self, client: Any, key: Keys, generation: Generation) -> None:
        self._client, self.generation, id = client, generation, generation.id
        self.sightings = SightingStream(client, key(f"{id}:sightings"))
        self._profiles = Numbered(client, key, f"{id}:profiles", Profile)
        self._recent = Named(client, key(f"{id}:recent"), Recent)
        self._styles = Named(client, key(f"{id}:styles"), bytes)
        self._looks, self._oldest, self._settled = (key(f"{id}:{name}") for name in ("looks", "oldest", "settled"))
        self._counter = key("last-person")
        self._unflushed: dict[int, Profile | None] = {}

    def new_id(self) -> int:
        return int(self._client.incr(self._counter))

    def nearest(self, looks: Sequence[Floats], count: int) -> list[list[int]]:
        batch = self._client.pipeline(transaction=False)
        for look in looks:
            batch.execute_command("VSIM", self._looks, "FP32", pack(look), "COUNT", count)
        return [[int(person) for person in found] for found in batch.execute()]

    def load(self, ids: Iterable[int]) -> dict[int, Profile]:
        """Those of the people who are stored."""
        stored = self._profiles.load(ids := list(ids))
        return {id: profile for id in ids if (profile := self._unflushed.get(id, stored.get(id)))}

    def save(self, profiles: Mapping[int, Profile | None]) -> None:
        self._unflushed.update(profiles)

    def flush(self, batch: Any) -> None:
        self._profiles.write(batch, self._unflushed)
        for person, profile in self._unflushed.items():
            if profile is None:
                batch.zrem(self._oldest, person).execute_command("VREM", self._looks, person)
                continue
            batch.zadd(self._oldest, {person: profile.oldest})
            if unpack(profile.look).any():
                batch.execute_command("VADD", self._looks, "FP32", profile.look, person)
        self._unflushed = {}

    def __iter__(self) -> Iterator[tuple[int, Profile]]:
        return self._profiles.scan()

    def recent(self) -> list[Recent]:
        return sorted(self._recent.all().values(), key=lambda recent: (recent.sighting.start, recent.sighting.id))

    def settled_until(self, tracklets: Sequence[TrackletId]) -> list[float | None]:
        return list(self._client.zmscore(self._settled, [*map(_field, tracklets)])) if tracklets else []

    def write_tracklets(self, batch: Any, changed: Iterable[Recent], settled: Sequence[Sighting]) -> None:
        records: dict[str, Recent | None] = {_field(recent.sighting.id): recent for recent in changed}
        self._recent.write(batch, records | {_field(sighting.id): None for sighting in settled})
        if settled:
            batch.zadd(self._settled, {_field(sighting.id): sighting.end for sighting in settled})
            batch.zremrangebyscore(self._settled, "-inf", settled[-1].end - REPEAT_SECONDS)

    def styles(self) -> dict[tuple[str, int], Floats]:
        fields = ((*field.rpartition(":")[::2], vector) for field, vector in self._styles.all().items())
        return {(camera, int(person)): unpack(vector) for camera, person, vector in fields}

    def write_styles(self, batch: Any, changes: Mapping[tuple[str, int], Floats | None], seconds: float) -> None:
        packed = {_field(whose): None if vector is None else pack(vector) for whose, vector in changes.items()}
        self._styles.write(batch, packed, seconds)

    def expire(self, batch: Any, horizon: float) -> dict[int, Profile | None]:
        """Forgets what was seen before `horizon`. Gives what is left of each person whom that concerns."""
        self.sightings.expire(batch, horizon)
        batch.zremrangebyscore(self._settled, "-inf", horizon)
        due = self._client.zrangebyscore(self._oldest, "-inf", f"({horizon}", 0, SWEPT_AT_ONCE)
        self.save(left := {id: profile.since(horizon) for id, profile in self.load(map(int, due)).items()})
        return left


def _field(id: tuple[str, int]) -> str:
    return f"{id[0]}:{id[1]}"
