"""From waiting sightings to stored people and alerts. Both runtimes take these steps."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import msgspec

from crosscam.alerts.filters import Filter
from crosscam.alerts.rules import Alert, Rules, superseded
from crosscam.identity.matcher import Events, Matcher
from crosscam.identity.person import Person
from crosscam.identity.profile import Mark
from crosscam.identity.styles import Styles
from crosscam.sightings import unpack
from crosscam.site import Site
from crosscam.store.gallery import Generation
from crosscam.store.site import SiteStore


class Step(NamedTuple):
    events: Events
    raised: list[Alert]
    corrected: list[Alert]
    sightings: int


class Matching:
    """A step's writes and its acknowledgement are one transaction.

    So wherever this one fails, a new `Matching` carries on from the last whole step.
    """

    def __init__(
        self, store: SiteStore, generation: Generation, transaction: Callable[[], AbstractContextManager[Any]]
    ) -> None:
        self._store, self._transaction, self._vocabulary = store, transaction, generation.vocabulary
        self.gallery = store.gallery(generation)
        self._styles = Styles(unpack(generation.prior), self.gallery.styles())
        self._matcher = Matcher(self.gallery, self._styles, self.gallery.recent())
        self.filters: Mapping[str, Filter] = {}
        self.retention = Site({}).retention

    def step(self, now: float, limit: int | None = None, last: bool = False) -> Step:
        """Handles up to `limit` sightings. The `last` step stores everyone."""
        entries, sightings = self.gallery.sightings.waiting(limit)
        if sightings and len(entries) == limit:  # catching up: later sightings are still to come
            now = min(now, max(sighting.end for sighting in sightings))
        events = self._matcher.update(sightings, now)
        people = {update.id: Person.of(update.id, update.profile, self._vocabulary) for update in events.people}
        step = Step(events, list(self._raise(events, people)), self._correct(events), len(entries))
        settled = self._matcher.settle(math.inf if last else now)
        if entries or settled:
            with self._transaction() as batch:
                self.gallery.flush(batch)
                self.gallery.write_tracklets(batch, events.tracklets.values(), settled)
                self.gallery.write_styles(batch, self._styles.take_changes(), self.retention)
                self._store.people.write(batch, people)
                self._store.write_merges(batch, events.merged, self.retention)
                self._store.alerts.write(batch, {alert.id: alert for alert in step.raised + step.corrected})
                self.gallery.sightings.acknowledge(batch, entries)
        return step

    def expire(self, now: float) -> None:
        """Forgets what is older than the retention."""
        in_view = self._matcher.in_view
        with self._transaction() as batch:
            left = self.gallery.expire(batch, now - self.retention)
            self.gallery.flush(batch)
            people = {id: Person.of(id, rest, self._vocabulary) if rest else None for id, rest in left.items()}
            self._store.people.write(batch, {id: person for id, person in people.items() if id not in in_view})
            self._store.expire_alerts(batch, now - self.retention)

    def _raise(self, events: Events, people: Mapping[int, Person]) -> Iterator[Alert]:
        rules = Rules(self.filters, self._vocabulary)
        for update in events.people:
            for rule, witness in rules.due(update, people[update.id]):
                seen, id = witness.sighting, self._store.new_alert_id()
                witness.alerts.append(Mark(id, rule, str(self.filters[rule]), seen.end))
                events.tracklets[seen.id] = witness
                yield Alert(id, rule, update.id, seen.camera, seen.end, seen.frame)

    def _correct(self, events: Events) -> list[Alert]:
        """The earlier alerts that now have another person, or now are or are not superseded."""
        facts = {
            id: {"person": update.id, "superseded": repeated}
            for update in events.people
            for id, repeated in superseded(update.profile).items()
        }
        stored = self._store.alerts.load(facts)
        return [new for id, old in stored.items() if (new := msgspec.structs.replace(old, **facts[id])) != old]
