"""A site's keys in Redis. docs/formats.md describes them."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice, takewhile
from typing import Any

import redis

from crosscam.alerts.rules import Alert
from crosscam.identity.person import Person
from crosscam.store.gallery import SWEPT_AT_ONCE, Gallery, Generation
from crosscam.store.records import Keys, Named, Numbered

ABANDONED_SECONDS = 3600


class SiteStore:
    """People and alerts are the site's own, and stay when its models change."""

    def __init__(self, client: Any, name: str) -> None:
        self.client, self.key = client, Keys(name)
        self.people = Numbered(client, self.key, "people", Person)
        self.alerts = Numbered(client, self.key, "alerts", Alert)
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
        self.alerts.write(batch, {id: None for id, _ in oldest})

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
