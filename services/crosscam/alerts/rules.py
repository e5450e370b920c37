"""A rule's conditions, and whether a person meets them."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import msgspec

from crosscam.alerts.alert import superseded
from crosscam.alerts.filters import Filter
from crosscam.alerts.schedule import Schedule
from crosscam.attributes import MIN_DESCRIBED, readings
from crosscam.identity.events import PersonUpdate, Recent
from crosscam.identity.person import Person
from crosscam.identity.profile import Mark
from crosscam.identity.visits import LEAVING_GAP, Visit, joined
from crosscam.places import crossings
from crosscam.sightings import unpack
from crosscam.site.settings import Conditions, RuleSettings, Site
from crosscam.times import time_zone
from crosscam_engines.arrays import Floats, unit
from crosscam_engines.errors import CrosscamError
from crosscam_engines.vocabulary import Vocabulary

PERSON_LIKENESS, PHOTO_LIKENESS = 0.65, 0.5
MIN_WEIGHT = 1.0  # of crops, before someone's likeness counts


class Watched(NamedTuple):
    look: Floats  # at unit length
    person: int | None = None


class Rule:
    def __init__(self, name: str, settings: RuleSettings, site: Site, vocabulary: Vocabulary) -> None:
        self.name, self.settings, self._site, self._vocabulary = name, settings, site, vocabulary
        try:
            when = settings.when
            self._filter = Filter({}) if when is None else Filter.parse(when, site.shown(vocabulary))
            self._schedule = Schedule(settings.schedule, time_zone(site.time_zone))
        except CrosscamError as error:
            raise CrosscamError(f"alert {name[:60]!r}: {error}") from None
        others = msgspec.structs.replace(settings.conditions, when=None)
        digest = "" if others == Conditions() else hashlib.sha256(msgspec.msgpack.encode(others)).hexdigest()[:16]
        self._conditions = str(self._filter) + digest
        self.watched: Watched | None = None  # its owner looks up the person or the photo

    def check_places(self) -> None:
        cameras, rule = self._site.cameras, self.settings
        zones = {zone for camera in cameras.values() for zone in camera.zones}
        for kind, named, known in (
            ("camera", rule.cameras, cameras),
            ("zone", rule.zones, zones),
            ("line", [rule.line], {line for camera in cameras.values() for line in camera.lines}),
            ("camera or zone", [rule.after], {*cameras, *zones}),
        ):
            if unknown := [name for name in named if name and name not in known]:
                others = f"use one of {', '.join(sorted(known))}" if known else "the site has none"
                raise CrosscamError(f"alert {self.name[:60]!r}: unknown {kind}: {unknown[0]!r}; {others}")

    def due(self, update: PersonUpdate, person: Person, origin: float) -> tuple[Recent, str] | None:
        """The tracklet that shows why it is to alert on the person, and the reason. Times count from `origin`."""
        if update.in_doubt or (who := self._who(update, person)) is None:
            return None
        own = [mark for mark in update.profile.alerts if (mark.rule, mark.conditions) == (self.name, self._conditions)]
        repeats = superseded(own)
        ready = [mark.time + (self.settings.cooldown or math.inf) for mark in own if not repeats[mark.id]]
        since = max(ready, default=-math.inf)
        for recent in sorted((one for one in update.tracklets if one.sighting.end >= since), key=self._rank)[::-1]:
            if not self.settings.schedule or origin + recent.sighting.end in self._schedule:
                for where in self._where(update, recent, since):
                    return recent, "; ".join(who + where) or f"seen on {recent.sighting.camera}"
        return None

    def mark(self, id: int, time: float) -> Mark:
        return Mark(id, self.name, self._conditions, time, self.settings.cooldown)

    def _rank(self, recent: Recent) -> tuple[bool, float]:
        """The latest is best, among those that pass the filter by themselves if any does."""
        seen = recent.sighting
        own = readings(self._vocabulary, unpack(seen.attributes) / max(seen.described, 1))
        return self._filter.matches(own), seen.end

    def _who(self, update: PersonUpdate, person: Person) -> list[str] | None:
        rule, profile = self.settings, update.profile
        if rule.when and (profile.described < MIN_DESCRIBED or not self._filter.matches(person.attributes)):
            return None
        found = {name: person.attributes[name] for name in self._filter.allowed}
        if any(reading.confidence < (rule.confidence or 0) for reading in found.values()):
            return None
        reasons = [f"{name}={reading.value} ({reading.confidence:.0%})" for name, reading in found.items()]
        if not (rule.person or rule.photo):
            return reasons
        if self.watched and self.watched.person == update.id:
            return [*reasons, "the watched person"]
        if not self.watched or profile.weight < MIN_WEIGHT:
            return None
        likeness = float(unit(profile.look) @ self.watched.look)
        needed = (PERSON_LIKENESS if rule.person else PHOTO_LIKENESS) if rule.likeness is None else rule.likeness
        whom = f"person {rule.person}" if rule.person else "the photo"
        return [*reasons, f"looks like {whom} ({likeness:.2f})"] if likeness >= needed else None

    def _where(self, update: PersonUpdate, recent: Recent, since: float) -> Iterator[list[str]]:
        """The reasons, for each way in which the tracklet meets the conditions of place."""
        rule, seen, profile = self.settings, recent.sighting, update.profile
        if rule.cameras and seen.camera not in rule.cameras:
            return
        crossed = self._crossed(update, recent, since)
        if rule.line and not crossed:
            return
        parts = [stay for stay in recent.stays if stay.place in rule.zones and stay.end >= since]
        wholes = joined(profile.stays if rule.zones else profile.visits, LEAVING_GAP)
        for part in parts if rule.zones else [Visit(seen.start, seen.end, seen.camera)]:
            here = next(one for one in wholes if one.place == part.place and one.start <= part.end <= one.end)
            reasons, length = list(crossed), part.end - here.start
            if rule.zones or rule.dwell:
                reasons.append(
                    f"{'in' if rule.zones else 'on'} {here.place}{f' for {length:.0f} s' * bool(rule.dwell)}"
                )
            if rule.after:
                before = (one for one in profile.visits + profile.stays if one.place == rule.after != here.place)
                gap = min((max(here.start - one.end, 0) for one in before if one.start < here.start), default=math.inf)
                if gap > (rule.within or 0):
                    continue
                reasons.append(f"{gap:.0f} s after {rule.after}")
            if length >= (rule.dwell or 0):
                yield reasons

    def _crossed(self, update: PersonUpdate, recent: Recent, since: float) -> list[str]:
        rule, seen = self.settings, recent.sighting
        camera = self._site.cameras.get(seen.camera)
        if not rule.line or not camera or rule.line not in camera.lines:
            return []
        tracklets = [one.sighting for one in update.tracklets if one.sighting.camera == seen.camera]
        return [
            f"crossed {rule.line} going {direction}"
            for time, direction in crossings(tracklets, camera.lines[rule.line])
            if since <= time <= seen.end and rule.direction in (None, direction)
        ][-1:]


def parse_rules(site: Site, vocabulary: Vocabulary) -> Mapping[str, Rule]:
    """Also checks the site's own mention of attributes."""
    if unknown := set(site.without_attributes) - set(vocabulary):
        raise CrosscamError(f"without_attributes: unknown attribute: {min(unknown)!r}; use {', '.join(vocabulary)}")
    return {name: Rule(name, settings, site, vocabulary) for name, settings in site.alerts.items()}
