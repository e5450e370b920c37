"""Raises one alert for each person and rule.

An alert leaves a mark on the tracklet that raised it, and so follows every later correction of who that was.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import msgspec

from crosscam.alerts.filters import Filter
from crosscam.attributes import MIN_DESCRIBED, readings
from crosscam.identity.matcher import PersonUpdate, Recent
from crosscam.identity.person import Person
from crosscam.identity.profile import Profile
from crosscam.sightings import unpack
from crosscam_engines.vocabulary import Vocabulary


class Alert(msgspec.Struct, frozen=True, omit_defaults=True):
    id: int
    rule: str
    person: int
    camera: str
    time: float
    frame: int
    superseded: bool = False  # its person turned out to be someone who had alerted already


@dataclass(frozen=True)
class Rules:
    filters: Mapping[str, Filter]
    vocabulary: Vocabulary

    def due(self, update: PersonUpdate, person: Person) -> Iterator[tuple[str, Recent]]:
        """Each rule that is to alert on the person, and the tracklet that shows why."""
        if update.profile.described < MIN_DESCRIBED or not update.tracklets:
            return
        alerted = {(mark.rule, mark.filter) for mark in update.profile.alerts}
        for rule, wanted in self.filters.items():
            if wanted.matches(person.attributes) and (rule, str(wanted)) not in alerted:
                yield rule, self._witness(update.tracklets, wanted)

    def _witness(self, tracklets: list[Recent], wanted: Filter) -> Recent:
        """The latest, among those that pass the filter by themselves if any does."""

        def rank(recent: Recent) -> tuple[bool, float]:
            seen = recent.sighting
            return wanted.matches(readings(self.vocabulary, unpack(seen.attributes) / max(seen.described, 1))), seen.end

        return max(tracklets, key=rank)


def superseded(profile: Profile) -> dict[int, bool]:
    """For each of a person's alerts, whether an earlier one says the same."""
    first: dict[tuple[str, str], int] = {}
    return {mark.id: first.setdefault((mark.rule, mark.filter), mark.id) != mark.id for mark in sorted(profile.alerts)}
