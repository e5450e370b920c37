"""What one generation of models has seen: its sightings, profiles and looks, and its matcher's memory."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import msgspec

from crosscam.identity.events import Events, Recent
from crosscam.identity.profile import Profile
from crosscam.sightings import TrackletId, pack, unpack
from crosscam.store.cards import Cards
from crosscam.store.orders import Orders
from crosscam.store.records import Keys, Named, Numbered
from crosscam.store.stream import SightingStream
from crosscam.store.upgrades import read_profile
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
        self._profiles = Numbered(client, key, f"{id}:profiles", read_profile)
        self.cards, self.orders = Cards(client, key, f"{id}:cards"), Orders(client, key, f"{id}:orders")
        self._owners = Named(client, key(f"{id}:owners"), int)
        self._recent = Named(client, key(f"{id}:recent"), Recent)
        self._styles = Named(client, key(f"{id}:styles"), bytes)
        self._looks, self._oldest, self._settled = (key(f"{id}:{name}") for name in ("looks", "oldest", "settled"))
        self._counter = key("last-person")
        self._unflushed: dict[int, Profile | None] = {}

    def new_id(self) -> int:
        return int(self._client.incr(self._counter))

    def nearest(self, looks: Sequence[Floats], count: int) -> list[dict[int, float]]:
        """For each look, the likest people and their cosines, in that order."""
        batch = self._client.pipeline(transaction=False)
        for look in looks:
            batch.execute_command("VSIM", self._looks, "FP32", pack(look), "WITHSCORES", "COUNT", count)
        replies = (zip(found[::2], found[1::2], strict=True) for found in batch.execute())
        return [{int(person): 2 * float(score) - 1 for person, score in pairs} for pairs in replies]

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
            if profile.look.any():
                batch.execute_command("VADD", self._looks, "FP32", pack(profile.look), person)
        self._unflushed = {}

    def count(self) -> int:
        return len(self._profiles)

    def __iter__(self) -> Iterator[tuple[int, Profile]]:
        return self._profiles.scan()

    def recent(self) -> list[Recent]:
        return sorted(self._recent.all().values(), key=lambda recent: (recent.sighting.start, recent.sighting.id))

    def whole(self, person: int) -> Profile | None:
        """With a view for each open tracklet, whose look is left as it came."""
        tracklets = [_field(id) for card in self.cards.load([person]).values() for id in card.tracklets]
        recents = [recent for recent in self._recent.load(tracklets).values() if recent.person == person]
        views = [view for profile in self.load([person]).values() for view in profile.views]
        stored = {view.moment for view in views}  # one may have been stored between the two reads
        views += [view for r in recents if (view := r.view(unpack(r.sighting.embedding))).moment not in stored]
        return Profile(views) if views else None

    def without_cards(self) -> list[int]:
        """People of a release that kept none."""
        return [int(id) for id in self._client.zdiff([self._profiles.ids, self.cards.ids])]

    def owners(self, tracklets: Sequence[TrackletId]) -> list[int | None]:
        found = self._owners.load(fields := [*map(_field, tracklets)])
        return [found.get(field) for field in fields]

    def settled(self, tracklets: Sequence[TrackletId]) -> list[tuple[float | None, int | None]]:
        """Until when each is stored, and as whom."""
        ends = self._client.zmscore(self._settled, [*map(_field, tracklets)]) if tracklets else []
        return list(zip(ends, self.owners(tracklets) if any(ends) else [None] * len(ends), strict=True))

    def write_tracklets(self, batch: Any, events: Events) -> None:
        changed, ends = events.tracklets, {_field(sighting.id): sighting.end for sighting in events.settled}
        self._recent.write(batch, {_field(id): recent for id, recent in changed.items()} | dict.fromkeys(ends))
        owners = {id: recent.person for id, recent in changed.items()} | events.assigned
        self._owners.write(batch, {_field(id): person for id, person in owners.items()}, REPEAT_SECONDS)
        if ends:
            batch.zadd(self._settled, ends)
            batch.zremrangebyscore(self._settled, "-inf", min(ends.values()) - REPEAT_SECONDS)

    def styles(self) -> dict[tuple[str, int], Floats]:
        fields = ((*field.rpartition(":")[::2], vector) for field, vector in self._styles.all().items())
        return {(camera, int(person)): unpack(vector) for camera, person, vector in fields}

    def write_styles(self, batch: Any, changes: Mapping[tuple[str, int], Floats | None], seconds: float) -> None:
        packed = {_field(whose): None if vector is None else pack(vector) for whose, vector in changes.items()}
        self._styles.write(batch, packed, seconds)

    def expire(self, batch: Any, horizon: float) -> dict[int, Profile | None]:
        """Forgets the sightings from before `horizon`, and gives what is left of each person who has older data."""
        self.sightings.expire(batch, horizon)
        batch.zremrangebyscore(self._settled, "-inf", horizon)
        due = self._client.zrangebyscore(self._oldest, "-inf", f"({horizon}", 0, SWEPT_AT_ONCE)
        return {id: profile.since(horizon) for id, profile in self.load(map(int, due)).items()}


def _field(id: tuple[str, int]) -> str:
    return f"{id[0]}:{id[1]}"
