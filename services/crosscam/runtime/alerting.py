"""Applies the rules to the matcher's news, and keeps the stored alerts in step with its corrections."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from crosscam.alerts.alert import Alert, superseded
from crosscam.alerts.rules import Rule, Watched
from crosscam.identity.events import Events
from crosscam.identity.person import Person
from crosscam.store.deliveries import Lane
from crosscam.store.gallery import Gallery
from crosscam.store.site import SiteStore


class Alerting:
    def __init__(self, store: SiteStore, gallery: Gallery) -> None:
        self._store, self._gallery = store, gallery
        self.rules: Mapping[str, Rule] = {}
        self.origin = 0.0  # the time of day, since 1970, from which sightings count their seconds
        self._untold: set[int] = set()  # corrections that are no news to a sink

    def raised(self, events: Events, people: Mapping[int, Person]) -> list[Alert]:
        alerts = []
        for rule in self.rules.values() if events.people else ():
            if rule.settings.person:
                rule.watched = self.watched(rule.settings.person)
            for update in events.people:
                if due := rule.due(update, people[update.id], self.origin):
                    (witness, reason), id = due, self._store.new_alert_id()
                    seen = witness.sighting
                    witness.alerts.append(rule.mark(id, seen.end))
                    events.tracklets[seen.id] = witness
                    alerts.append(Alert(id, rule.name, update.id, seen.camera, seen.end, seen.frame, reason=reason))
        return alerts

    def corrected(self, events: Events) -> list[Alert]:
        """The earlier alerts that now have another person, or now are or are not superseded."""
        facts = {
            id: {"person": update.id, "superseded": repeated}
            for update in events.people
            for id, repeated in superseded(update.profile.alerts).items()
        }
        stored = self._store.alerts.load(facts)
        self._untold = {id for id, old in stored.items() if old.superseded == facts[id]["superseded"]}
        return [new for id, old in stored.items() if (new := replace(old, **facts[id])) != old]

    def write(self, batch: Any, alerts: Iterable[Alert]) -> None:
        self._store.alerts.write(batch, by_id := {alert.id: alert for alert in alerts})
        news = [alert for id, alert in by_id.items() if id not in self._untold and alert.rule in self.rules]
        lanes = ((Lane(sink, one.rule), one.id) for one in news for sink in self.rules[one.rule].settings.sinks)
        self._store.deliveries.add(batch, lanes)

    def watched(self, id: int) -> Watched | None:
        person = self._store.person(id)
        cards = self._gallery.cards.load([person.id] if person else [])
        return next((Watched(card.look, current) for current, card in cards.items()), None)
