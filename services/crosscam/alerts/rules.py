"""Raises one alert for each person and rule."""

from collections.abc import Mapping

import msgspec

from crosscam.alerts.filters import Filter
from crosscam.attributes import readings
from crosscam.identity.ledger import Ledger
from crosscam.identity.matcher import Events, PersonUpdate
from crosscam.sightings import Sighting, TrackletId, unpack
from crosscam_engines.vocabulary import Vocabulary

MIN_DESCRIBED = 2  # one crop is too easily wrong


class Alert(msgspec.Struct, frozen=True):
    id: int
    rule: str
    person: int
    camera: str
    time: float
    frame: int


class Rules:
    """An alert belongs to the tracklet that raised it, and so follows every later correction of who that was."""

    def __init__(self, filters: Mapping[str, Filter], vocabulary: Vocabulary, ledger: Ledger) -> None:
        self._filters, self._vocabulary, self._ledger = filters, vocabulary, ledger
        self._raised: list[tuple[TrackletId, Alert]] = []
        self._witnesses: set[TrackletId] = set()
        self._alerted: set[tuple[str, int]] = set()

    def check(self, events: Events) -> list[Alert]:
        """The new alerts. The ledger has recorded `events`."""
        if events.merged or not self._witnesses.isdisjoint(events.assigned):
            self._alerted = {(alert.rule, alert.person) for alert in self.standing()}
        new = []
        for person in events.people:
            if person.described < MIN_DESCRIBED:
                continue
            attributes = readings(self._vocabulary, person.attributes)
            for rule, wanted in self._filters.items():
                if (rule, person.id) not in self._alerted and wanted.matches(attributes):
                    seen = self._witness(person, wanted)
                    new.append(Alert(len(self._raised) + 1, rule, person.id, seen.camera, seen.end, seen.frame))
                    self._raised.append((seen.id, new[-1]))
                    self._witnesses.add(seen.id)
                    self._alerted.add((rule, person.id))
        return new

    def standing(self) -> list[Alert]:
        """All alerts under today's ids. Where two people turned out to be one, only the first alert stands."""
        alerts: dict[tuple[str, int], Alert] = {}
        for tracklet, alert in self._raised:
            if person := self._ledger.person(tracklet):
                alerts.setdefault((alert.rule, person), msgspec.structs.replace(alert, person=person))
        return list(alerts.values())

    def _witness(self, person: PersonUpdate, wanted: Filter) -> Sighting:
        """The person's latest tracklet, among those that pass the filter by themselves if any does."""

        def passes(seen: Sighting) -> bool:
            return wanted.matches(readings(self._vocabulary, unpack(seen.attributes) / max(seen.described, 1)))

        return max(person.tracklets, key=lambda seen: (passes(seen), seen.end))
