"""A site's keys in Redis. docs/formats.md describes them."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice, takewhile
from typing import Any

import redis

from crosscam.alerts.alert import Alert
from crosscam.identity.floor import FloorMap
from crosscam.identity.links import Way
from crosscam.identity.person import Person
from crosscam.store.deliveries import Deliveries
from crosscam.store.gallery import SWEPT_AT_ONCE, Gallery, Generation
from crosscam.store.records import Keys, Named, Numbered, Paired, decoder

ABANDONED_SECONDS = 3600


class SiteStore:
    """People and alerts are the site's own, and stay when its models change."""

    def __init__(self, client: Any, name: str) -> None:
        self.client, self.key = client, Keys(name)
        self.people = Numbered(client, self.key, "people", decoder(Person))
        self.alerts = Numbered(client, self.key, "alerts", decoder(Alert))
        self.acknowledged = Named(client, self.key("acknowledged"), str)  # by alert, who did
        self.ways, self.floors = Paired(client, self.key("ways"), Way), Paired(client, self.key("floors"), FloorMap)
        self.deliveries = Deliveries(client, self.key)
        self.generations = Named(client, self.key("generations"), Generation)
        self._merged = Named(client, self.key("merged"), int)

    def gallery(self, generation: Generation) -> Gallery:
        return Gallery(self.client, self.key, generation)

    def new_alert_id(self) -> int:
        return int(self.client.incr(self.key("last-alert")))

    def write_merges(self, batch: Any, merged: Mapping[int, int | None], seconds: float) -> None:
        self.people.write(batch, dict.fromkeys(merged))
        self._merged.write(batch, {str(gone): kept for gone, kept in merged.items()}, seconds)

    def expire_alerts(self, batch: Any, horizon: float) -> None:
        oldest = takewhile(lambda entry: entry[1].time < horizon, islice(self.alerts.scan(), SWEPT_AT_ONCE))
        self.delete_alerts(batch, [id for id, _ in oldest])

    def delete_alerts(self, batch: Any, ids: list[int]) -> None:
        self.alerts.write(batch, dict.fromkeys(ids))
        self.acknowledged.write(batch, dict.fromkeys(map(str, ids)))

    def former_ids(self, person: int) -> list[int]:
        sources: dict[int, list[int]] = {}
        for gone, kept in self._merged.all().items():
            sources.setdefault(kept, []).append(int(gone))
        found = sources.pop(person, [])
        for id in found:
            found += sources.pop(id, [])
        return found

    def gallery_of(self, person: int) -> Gallery | None:
        galleries = map(self.gallery, self.generations.all().values())
        return next((gallery for gallery in galleries if gallery.cards.load([person])), None)

    def person(self, id: int) -> Person | None:
        """Follows merges."""
        while not (found := self.people.load([id])):
            if (kept := self._merged.get(str(id))) is None:
                return None
            id = kept
        return found[id]


class RunStore(SiteStore):
    """The site of one run. Its keys go when it ends, or expire if it is killed."""

    def __init__(self, client: Any) -> None:
        super().__init__(client, f"run-{uuid.uuid4().hex}")

    @contextmanager
    def transaction(self) -> Iterator[Any]:
        yield (batch := self.client.pipeline())
        for key in self.key.made:
            batch.expire(key, ABANDONED_SECONDS)
        batch.execute()

    def keep_alive(self) -> None:
        with self.transaction():
            pass

    def close(self) -> None:
        with suppress(redis.RedisError):
            self.client.delete(*self.key.made)
