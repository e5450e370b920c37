"""Decides which tracklets are one person, and changes its mind while they are recent.

Each update clusters the recent tracklets afresh, together with the stored people that they may belong to. A
tracklet that ended long enough ago is settled: added to its person's stored profile, and forgotten.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import msgspec

from crosscam.identity.blocks import blocks
from crosscam.identity.clustering import cluster
from crosscam.identity.evidence import may_be, weigh
from crosscam.identity.profile import Mark, Profile
from crosscam.identity.styles import Styles
from crosscam.sightings import Sighting, TrackletId
from crosscam_engines.arrays import Floats

SETTLE_SECONDS = 20.0
SILENT_SECONDS = 5.0  # cameras end a tracklet that they have not seen for this long
MAX_RECENT = 600
CANDIDATES = 5
MIN_CONFIDENCE = 2.0  # summed over boxes: less is a flicker of the detector, and no person


class Recent(msgspec.Struct):
    """A tracklet whose person may still change. Its msgpack form is part of the Redis format."""

    sighting: Sighting
    person: int | None = None
    alerts: list[Mark] = []
    candidates: list[int] = []
    searched_at_weight: float = 0.0


class People(Protocol):
    """The stored people."""

    def new_id(self) -> int: ...
    def nearest(self, looks: Sequence[Floats], count: int) -> list[list[int]]: ...
    def load(self, ids: Iterable[int]) -> dict[int, Profile]: ...
    def save(self, profiles: Mapping[int, Profile | None]) -> None: ...
    def settled_until(self, tracklets: Sequence[TrackletId]) -> list[float | None]: ...


@dataclass(frozen=True)
class PersonUpdate:
    id: int
    profile: Profile  # of all their tracklets, stored and recent
    tracklets: list[Recent]


@dataclass(frozen=True)
class Events:
    time: float
    assigned: dict[TrackletId, int | None] = field(default_factory=dict)  # None takes an assignment back
    merged: dict[int, int | None] = field(default_factory=dict)  # ids that are gone, and who they turned out to be
    people: list[PersonUpdate] = field(default_factory=list)  # those of whom there is news
    tracklets: dict[TrackletId, Recent] = field(default_factory=dict)  # those that have changed


class Matcher:
    def __init__(self, people: People, styles: Styles, recent: Iterable[Recent] = ()) -> None:
        self._people, self._styles = people, styles
        self._recent = {one.sighting.id: one for one in recent}
        self._estimate_styles()

    @property
    def in_view(self) -> set[int | None]:
        return {recent.person for recent in self._recent.values()}

    def update(self, sightings: Sequence[Sighting], now: float) -> Events:
        events = Events(now)
        unknown = [sighting.id for sighting in sightings if sighting.id not in self._recent]
        settled = dict(zip(unknown, self._people.settled_until(unknown), strict=True))
        known: float | None
        for sighting in sightings:
            if recent := self._recent.get(sighting.id):
                known, start = recent.sighting.end, recent.sighting.start
            else:
                # What comes too late for a settled tracklet is a new one, which starts where that ended.
                known = settled[sighting.id]
                start = sighting.start if known is None else known + 0.001
            if known is None or sighting.end > known:
                sighting = msgspec.structs.replace(sighting, start=min(start, sighting.end))
                events.tracklets[sighting.id] = recent = self._recent.setdefault(sighting.id, Recent(sighting))
                recent.sighting = sighting
        if events.tracklets:
            self._recluster(events)
        return events

    def settle(self, now: float) -> list[Sighting]:
        """Stores the tracklets that ended long enough ago, and gives them in order of their end."""
        by_end = sorted(self._recent.values(), key=lambda recent: recent.sighting.end)
        crowded = len(by_end) - MAX_RECENT
        due = [
            recent
            for rank, recent in enumerate(by_end)
            if now - recent.sighting.end > (SILENT_SECONDS if rank < crowded else SETTLE_SECONDS)
        ]
        parts: dict[int, list[Profile]] = {}
        for recent in due:
            del self._recent[recent.sighting.id]
            if recent.person:
                parts.setdefault(recent.person, []).append(self._profile(recent))
                self._styles.settle(recent.person, recent.sighting)
        for person, profile in self._people.load(parts).items():
            parts[person].append(profile)
        self._people.save({person: Profile.total(profiles) for person, profiles in parts.items()})
        return [recent.sighting for recent in due]

    def _profile(self, recent: Recent) -> Profile:
        # A tracklet's crops are much alike, so each further one adds less.
        sighting = recent.sighting
        return Profile.of(sighting, self._styles.look(sighting), sighting.weight**0.5, recent.alerts)

    def _estimate_styles(self) -> None:
        self._styles.estimate((recent.person, recent.sighting) for recent in self._recent.values() if recent.person)

    def _recluster(self, events: Events) -> None:
        recents = list(self._recent.values())
        self._estimate_styles()
        profiles = [self._profile(recent) for recent in recents]
        stored = self._candidates(recents, profiles)
        profiles += stored.values()
        stored_ids = dict(enumerate(stored, len(recents)))

        tracklets, groups = [recent.sighting for recent in recents], []
        for block in blocks(tracklets, profiles, [*(recent.person for recent in recents), *stored]):
            if own := [tracklets[item] for item in block if item < len(tracklets)]:
                evidence = weigh(own, [profiles[item] for item in block], self._styles, events.time)
                groups += [[block[place] for place in group] for group in cluster(evidence)]
        groups.sort(key=lambda group: -sum(profiles[item].confidence for item in group))
        taken, named = set(stored), {}
        left: dict[int, int | None] = {}  # who has lost tracklets, and where the weightiest of them went
        for group in groups:
            members = [recents[item] for item in group if item < len(recents)]
            known = sorted(stored_ids[item] for item in group if item in stored_ids)
            if len(known) > 1:
                self._people.save({known[0]: Profile.total([stored[id] for id in known])} | dict.fromkeys(known[1:]))
                events.merged.update(dict.fromkeys(known[1:], known[0]))
            person = known[0] if known else self._name(members, taken)
            for member in members:
                if member.person != person:
                    if member.person:
                        left.setdefault(member.person, person)
                    member.person = events.assigned[member.sighting.id] = person
                    events.tracklets[member.sighting.id] = member
            if person:
                named[person] = group, members
        events.merged.update({gone: kept for gone, kept in left.items() if gone not in taken})

        changed = {recent.person for recent in events.tracklets.values()}.union(left, events.merged.values())
        events.people.extend(
            PersonUpdate(person, Profile.total([profiles[item] for item in group]), members)
            for person, (group, members) in named.items()
            if person in changed
        )

    def _candidates(self, recents: list[Recent], profiles: list[Profile]) -> dict[int, Profile]:
        """The index is asked about tracklets that are new, or have far more evidence than when it was last asked."""
        asking = [i for i, recent in enumerate(recents) if recent.sighting.weight > 3 * recent.searched_at_weight]
        found = self._people.nearest([self._styles.look(recents[i].sighting) for i in asking], CANDIDATES)
        for index, candidates in zip(asking, found, strict=True):
            recents[index].candidates, recents[index].searched_at_weight = candidates, recents[index].sighting.weight

        def wanted() -> list[int]:
            return sorted({id for recent in recents for id in (recent.person, *recent.candidates) if id})

        stored = self._people.load(wanted())
        for index, candidates in zip(asking, found, strict=True):
            recents[index].candidates = [
                id for id in candidates if id in stored and may_be(profiles[index], stored[id])
            ]
        return {id: stored[id] for id in wanted() if id in stored}

    def _name(self, members: list[Recent], taken: set[int]) -> int | None:
        """The id that most of the group has had so far, if it is free, or else a new one."""
        votes: Counter[int] = Counter()
        for member in members:
            if member.person and member.person not in taken:
                votes[member.person] += round(100 * member.sighting.confidence)
        faint = sum(member.sighting.confidence for member in members) < MIN_CONFIDENCE
        if faint and not any(member.alerts for member in members):
            return None
        person = votes.most_common(1)[0][0] if votes else self._people.new_id()
        taken.add(person)
        return person
