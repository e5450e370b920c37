"""From waiting sightings and orders to stored people and alerts. Both runtimes take these steps."""

import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from crosscam.alerts.alert import Alert
from crosscam.identity.events import Events
from crosscam.identity.evidence import Scales
from crosscam.identity.floor import Floor
from crosscam.identity.links import Links
from crosscam.identity.matcher import Matcher
from crosscam.identity.orders import Erase, Merge, Order, Outcome, Split
from crosscam.identity.person import Card, Person
from crosscam.identity.profile import Profile
from crosscam.identity.roster import Roster
from crosscam.identity.styles import Styles
from crosscam.runtime.alerting import Alerting
from crosscam.sightings import unpack
from crosscam.site.settings import Site
from crosscam.store.gallery import SWEPT_AT_ONCE, Generation
from crosscam.store.purging import ask_for_purge
from crosscam.store.site import SiteStore
from crosscam_engines.errors import CrosscamError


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
        self.gallery = gallery = store.gallery(generation)
        self.alerting = Alerting(store, gallery)
        styles = Styles(unpack(generation.prior), gallery.styles())
        self._scales = Scales(styles, Links(store.ways.all()), Floor(store.floors.all()))
        self._roster = Roster(gallery, styles, gallery.recent())
        self._matcher = Matcher(self._roster, self._scales)
        self._without_cards = sorted({*gallery.without_cards(), *self._in_view})
        self._site = Site({})

    def configure(self, site: Site) -> None:
        self._site, self._matcher.cameras, self._scales.links.given = site, site.cameras, site.links
        grounds = {name: camera.homography for name, camera in site.cameras.items() if camera.homography}
        self._scales.floor.place(grounds)

    def step(self, now: float, limit: int | None = None, last: bool = False) -> Step:
        """Handles up to `limit` sightings. The `last` step stores everyone."""
        entries, sightings = self.gallery.sightings.waiting(limit)
        if sightings and len(entries) == limit:  # catching up: later sightings are still to come
            now = min(now, max(sighting.end for sighting in sightings))
        events = self._matcher.update(sightings, now, last)
        step, people = self._judge(events, len(entries))
        self._matcher.settle(math.inf if last else now, events)
        if entries or events.settled or events.tracklets or events.people:
            with self._transaction() as batch:
                self._write(batch, step, people)
                self.gallery.sightings.acknowledge(batch, entries)
        return step

    def obey(self, now: float) -> Step | None:
        """Carries out an operator's oldest order."""
        if not (waiting := self.gallery.orders.first()):
            return None
        events = Events(now)
        with self._transaction() as batch:
            outcome = self._carry_out(waiting[1], events, batch)
            step, people = self._judge(events, 0)
            self._write(batch, step, people)
            self.gallery.orders.answer(batch, waiting[0], outcome)
        self._scales.floor.forget(events.settled)
        return step

    def sweep(self, now: float) -> None:
        """Forgets what is older than the retention, and gives a card to some of those who have none."""
        horizon, in_view = now - self._site.retention, self._in_view
        with self._transaction() as batch:
            left = self.gallery.expire(batch, horizon)
            self._roster.save(left)
            self.gallery.flush(batch)
            due, self._without_cards = self._without_cards[:SWEPT_AT_ONCE], self._without_cards[SWEPT_AT_ONCE:]
            stored: dict[int, Profile | None] = {**self.gallery.load(due), **left}
            updates = {id: self._roster.update_of(id, stored.get(id)) for id in {*stored, *(in_view & {*due})}}
            people = {id: self._person(id, one.profile) if one else None for id, one in updates.items()}
            self._store.people.write(batch, people)
            self.gallery.cards.write(batch, {id: Card.of(one) if one else None for id, one in updates.items()})
            self._store.expire_alerts(batch, horizon)

    @property
    def _in_view(self) -> set[int]:
        return {recent.person for recent in self._roster.recent.values() if recent.person}

    def _person(self, id: int, profile: Profile) -> Person:
        return Person.of(id, profile, self._vocabulary).without(self._site.without_attributes)

    def _carry_out(self, order: Order, events: Events, batch: Any) -> Outcome:
        def current(id: int) -> int:
            person = self._store.person(id)
            if not person or not (person.id in self._in_view or self._roster.stored([person.id])):
                raise CrosscamError(f"there is no person {id} among those whom the same models have seen")
            return person.id

        try:
            person = current(order.person)
            match order:
                case Merge():
                    return self._roster.merge(person, current(order.other), events)
                case Split():
                    return self._roster.split(person, order.views, events)
                case Erase():
                    erased = self._roster.erase(person, list({order.person, *order.former_ids}), events)
                    self._store.delete_alerts(batch, [*order.alerts, *(mark.id for mark in erased.alerts)])
                    ask_for_purge(self._store, batch)
                    return person
        except CrosscamError as error:
            return str(error)

    def _judge(self, events: Events, sightings: int) -> tuple[Step, dict[int, Person]]:
        people = {update.id: self._person(update.id, update.profile) for update in events.people}
        corrected = self.alerting.corrected(events)
        return Step(events, self.alerting.raised(events, people), corrected, sightings), people

    def _write(self, batch: Any, step: Step, people: Mapping[int, Person]) -> None:
        store, gallery, events, retention = self._store, self.gallery, step.events, self._site.retention
        gallery.flush(batch)
        gallery.write_tracklets(batch, events)
        gallery.write_styles(batch, self._scales.styles.take_changes(), retention)
        gallery.cards.write(batch, {one.id: Card.of(one) for one in events.people} | dict.fromkeys(events.merged))
        store.ways.write(batch, self._scales.links.take_changes())
        store.floors.write(batch, self._matcher.surveyor.take_changes())
        store.people.write(batch, people)
        store.write_merges(batch, events.merged, retention)
        self.alerting.write(batch, step.raised + step.corrected)
