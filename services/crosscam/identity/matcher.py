"""Decides which tracklets are one person, and changes its mind while they are recent.

Each update clusters the recent tracklets afresh, together with the stored people that they may belong to. A
tracklet that ended long enough ago is settled: added to its person's stored profile, and forgotten.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from crosscam.identity.clustering import cluster
from crosscam.identity.evidence import weigh
from crosscam.identity.profile import Profile
from crosscam.identity.styles import Styles
from crosscam.sightings import Sighting, TrackletId, unpack
from crosscam_engines.arrays import Floats

SETTLE_SECONDS = 20.0
SILENT_SECONDS = 5.0  # cameras end a tracklet that they have not seen for this long
MAX_RECENT = 600
CANDIDATES = 5
MIN_CONFIDENCE = 2.0  # summed over boxes: less is a flicker of the detector, and no person


class People(Protocol):
    """The stored people."""

    def new_id(self) -> int: ...
    def nearest(self, looks: Sequence[Floats], count: int) -> list[list[int]]: ...
    def load(self, ids: Iterable[int]) -> dict[int, Profile]: ...
    def save(self, profiles: Mapping[int, Profile], merged: Mapping[int, int]) -> None: ...


@dataclass(frozen=True)
class PersonUpdate:
    id: int
    attributes: Floats  # the mean probabilities of all their described crops
    described: int
    tracklets: list[Sighting]  # the recent ones


@dataclass(frozen=True)
class Events:
    time: float
    assigned: dict[TrackletId, int | None] = field(default_factory=dict)  # None takes an assignment back
    merged: dict[int, int] = field(default_factory=dict)  # a stored person, and who they turned out to be
    people: list[PersonUpdate] = field(default_factory=list)  # those of whom there is news


@dataclass
class _Recent:
    sighting: Sighting
    person: int | None = None
    candidates: list[int] = field(default_factory=list)
    searched_at_weight: float = 0.0


class Matcher:
    def __init__(self, people: People, prior: Floats) -> None:
        self._people, self._styles = people, Styles(prior)
        self._recent: dict[TrackletId, _Recent] = {}

    def update(self, sightings: Iterable[Sighting], now: float) -> Events:
        events, news = Events(now), set()
        for sighting in sightings:
            self._recent.setdefault(sighting.id, _Recent(sighting)).sighting = sighting
            news.add(sighting.id)
        if news:
            self._recluster(events, news)
        by_end = sorted(self._recent.values(), key=lambda recent: recent.sighting.end)
        crowded = len(by_end) - MAX_RECENT
        self._settle(
            [
                recent
                for rank, recent in enumerate(by_end)
                if now - recent.sighting.end > (SILENT_SECONDS if rank < crowded else SETTLE_SECONDS)
            ]
        )
        return events

    def finish(self) -> None:
        """Stores everyone."""
        self._settle(list(self._recent.values()))

    def _profile(self, sighting: Sighting) -> Profile:
        # A tracklet's crops are much alike, so each further one adds less.
        return Profile.of(sighting, self._styles.look(sighting), sighting.weight**0.5)

    def _recluster(self, events: Events, news: set[TrackletId]) -> None:
        recents = list(self._recent.values())
        self._styles.estimate((recent.person, recent.sighting) for recent in recents if recent.person)
        self._search(recents)
        stored = self._people.load(sorted({i for recent in recents for i in (recent.person, *recent.candidates) if i}))
        profiles = [self._profile(recent.sighting) for recent in recents] + list(stored.values())
        stored_ids = dict(enumerate(stored, len(recents)))

        groups = cluster(weigh([recent.sighting for recent in recents], profiles, self._styles, events.time))
        groups.sort(key=lambda group: -sum(profiles[item].confidence for item in group))
        taken, rewritten = set(stored), {}
        for group in groups:
            members = [recents[item] for item in group if item < len(recents)]
            known = sorted(stored_ids[item] for item in group if item in stored_ids)
            if len(known) > 1:
                rewritten[known[0]] = Profile.total([stored[person] for person in known])
                events.merged.update(dict.fromkeys(known[1:], known[0]))
            person = known[0] if known else self._name(members, taken)
            changed = {member.sighting.id: person for member in members if member.person != person}
            events.assigned.update(changed)
            for member in members:
                member.person = person
            if person and (changed or any(member.sighting.id in news for member in members)):
                described = sum(profiles[item].described for item in group)
                attributes = np.sum([unpack(profiles[item].attributes) for item in group], 0) / max(described, 1)
                events.people.append(PersonUpdate(person, attributes, described, [m.sighting for m in members]))
        self._people.save(rewritten, events.merged)

    def _search(self, recents: list[_Recent]) -> None:
        """Asks the index about tracklets that are new, or have far more evidence than when it was last asked."""
        asking = [recent for recent in recents if recent.sighting.weight > 3 * recent.searched_at_weight]
        found = self._people.nearest([self._styles.look(recent.sighting) for recent in asking], CANDIDATES)
        for recent, candidates in zip(asking, found, strict=True):
            recent.candidates, recent.searched_at_weight = candidates, recent.sighting.weight

    def _name(self, members: list[_Recent], taken: set[int]) -> int | None:
        """The id that most of the group has had so far, if it is free, or else a new one."""
        votes: Counter[int] = Counter()
        for member in members:
            if member.person and member.person not in taken:
                votes[member.person] += round(100 * member.sighting.confidence)
        if sum(member.sighting.confidence for member in members) < MIN_CONFIDENCE:
            return None
        person = votes.most_common(1)[0][0] if votes else self._people.new_id()
        taken.add(person)
        return person

    def _settle(self, recents: list[_Recent]) -> None:
        parts: dict[int, list[Profile]] = {}
        for recent in recents:
            del self._recent[recent.sighting.id]
            if recent.person:
                parts.setdefault(recent.person, []).append(self._profile(recent.sighting))
                self._styles.settle(recent.person, recent.sighting)
        for person, profile in self._people.load(parts).items():
            parts[person].append(profile)
        self._people.save({person: Profile.total(profiles) for person, profiles in parts.items()}, {})
