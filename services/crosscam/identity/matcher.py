"""Decides which tracklets are one person, and changes its mind while they are recent.

Each update clusters the recent tracklets afresh, together with the stored people that they may belong to. A
tracklet that ended long enough ago is settled: added to its person's stored profile, and forgotten.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from crosscam.identity.blocks import blocks
from crosscam.identity.clustering import cluster
from crosscam.identity.events import Events, PersonUpdate, Recent
from crosscam.identity.evidence import Scales, may_be
from crosscam.identity.lessons import teach_links
from crosscam.identity.profile import Profile, better
from crosscam.identity.roster import Roster
from crosscam.identity.surveyor import Surveyor
from crosscam.identity.visits import bounded
from crosscam.places import stays
from crosscam.sightings import MIN_CONFIDENCE, Portrait, Sighting
from crosscam.site.settings import CameraSettings

SILENT_SECONDS = 5.0  # cameras end a tracklet that they have not seen for this long
# A tracklet settles so many seconds after its end, if more than so many later ones are open.
SETTLING = ((120.0, 0), (20.0, 60), (SILENT_SECONDS, 600))
CANDIDATES = 6
CROWD = 50  # among fewer stored people, those who look alike are likelier to be parts of one
DOUBT_SECONDS, DOUBT_SLACK = 2.5, 0.1  # a newcomer this close to someone who has alerted waits so long
SURE = 0.6  # the mean confidence that something needs to be a person although it never moves


class Group(NamedTuple):
    items: list[int]
    in_doubt: bool


class Matcher:
    def __init__(self, roster: Roster, scales: Scales) -> None:
        self._roster, self._scales, self.surveyor = roster, scales, Surveyor(scales.floor)
        # An earlier matcher may have been holding back anyone's alert.
        self._in_doubt = {recent.person for recent in roster.recent.values() if recent.person}
        self.cameras: Mapping[str, CameraSettings] = {}

    def update(self, sightings: Sequence[Sighting], now: float, last: bool = False) -> Events:
        """The `last` update leaves nobody in doubt."""
        events, recent = Events(now), self._roster.recent
        unknown = [sighting.id for sighting in sightings if sighting.id not in recent]
        settled = dict(zip(unknown, self._roster.people.settled(unknown), strict=True))
        for sighting in sightings:
            known = recent.get(sighting.id)
            until, person = (known.sighting.end, None) if known else settled[sighting.id]
            if until is not None and sighting.end <= until:
                continue
            # What comes too late for a settled tracklet is a new one, which starts where that ended.
            start = known.sighting.start if known else sighting.start if until is None else until + 0.001
            sighting = replace(sighting, start=min(start, sighting.end))
            if sighting.portrait.time < sighting.start:  # it may be of someone who has been erased
                sighting = replace(sighting, portrait=Portrait(sighting.camera, sighting.end, 0, b""))
            if not known:
                pinned = bool(person and self._roster.stored([person]))
                known = recent[sighting.id] = Recent(sighting, person if pinned else None, pinned=pinned)
            known.sighting = replace(sighting, portrait=better(sighting.portrait, known.sighting.portrait))
            if (camera := self.cameras.get(sighting.camera)) and camera.zones:
                since = -math.inf if until is None else until - 0.02
                known.stays = bounded([*known.stays, *stays(sighting, camera.zones, since)])
            events.tracklets[sighting.id] = known
        if events.tracklets or (self._in_doubt and recent):
            self._recluster(events, 0 if last else DOUBT_SECONDS)
        return events

    def settle(self, now: float, events: Events) -> None:
        """Stores the tracklets that ended long enough ago."""
        newest_first = sorted(self._roster.recent.values(), key=lambda recent: -recent.sighting.end)
        due = [
            recent
            for rank, recent in enumerate(newest_first)
            if any(rank >= count and now - recent.sighting.end > seconds for seconds, count in SETTLING)
        ]
        teach_links(self._scales.links, self._roster, due, now, events)
        self._roster.save(self._roster.settle(due[::-1], events))
        self._scales.floor.forget(events.settled)

    def _recluster(self, events: Events, doubt_seconds: float) -> None:
        roster, recents = self._roster, list(self._roster.recent.values())
        roster.estimate_styles()
        profiles = [roster.profile(recent) for recent in recents]
        self.surveyor.learn(recents, np.array([profile.views[0].look for profile in profiles]), events.time)
        stored = self._candidates(recents, profiles)
        profiles += stored.values()
        stored_ids = dict(enumerate(stored, len(recents)))

        groups = list(self._groups(recents, profiles, list(stored), events.time, doubt_seconds))
        groups.sort(key=lambda group: -sum(view.confidence for item in group.items for view in profiles[item].views))
        taken, named = set(stored), {}
        left: dict[int, int | None] = {}  # who has lost tracklets, and where the weightiest of them went
        for group, in_doubt in groups:
            members = [recents[item] for item in group if item < len(recents)]
            known = sorted(stored_ids[item] for item in group if item in stored_ids)
            if len(known) > 1:
                roster.save({known[0]: Profile.total([stored[id] for id in known])} | dict.fromkeys(known[1:]))
                events.merged.update(dict.fromkeys(known[1:], known[0]))
            person = known[0] if known else self._name(members, taken)
            for member in members:
                if member.person != person:
                    if member.person:
                        left.setdefault(member.person, person)
                    member.person = events.assigned[member.sighting.id] = person
                    events.tracklets[member.sighting.id] = member
            if person:
                named[person] = group, members, in_doubt
        events.merged.update({gone: kept for gone, kept in left.items() if gone not in taken})

        changed = {recent.person for recent in events.tracklets.values()}.union(left, events.merged.values())
        changed |= self._in_doubt
        for person, (group, members, in_doubt) in named.items():
            if person in changed:
                whole = Profile.total([profiles[item] for item in group])
                events.people.append(PersonUpdate(person, whole, members, in_doubt))
        self._in_doubt = {update.id for update in events.people if update.in_doubt}

    def _groups(
        self, recents: list[Recent], profiles: list[Profile], stored: list[int], now: float, doubt_seconds: float
    ) -> Iterator[Group]:
        people = [*(recent.person for recent in recents), *stored]
        for block in blocks([recent.sighting for recent in recents], profiles, people):
            if own := [recents[item] for item in block if item < len(recents)]:
                places = {people[item]: place for place, item in enumerate(block) if item >= len(recents)}
                pinned = [(places[one.person], n) for n, one in enumerate(own) if one.pinned and one.person in places]
                evidence = self._scales.weigh(own, parts := [profiles[item] for item in block], now)
                groups = cluster(evidence, pinned)
                alerted = [group[0] for group in groups if any(parts[place].alerts for place in group)]
                for group in groups:
                    young = all(now - parts[place].visits[0].start < doubt_seconds for place in group)
                    unsure = young and alerted and group[0] not in alerted
                    in_doubt = unsure and evidence.margins(group[0], DOUBT_SLACK)[alerted].max() > 0
                    yield Group([block[place] for place in group], bool(in_doubt))

    def _candidates(self, recents: list[Recent], profiles: list[Profile]) -> dict[int, Profile]:
        """The index is asked about tracklets that are new, or have far more evidence than when it was last asked."""
        asking = [i for i, recent in enumerate(recents) if recent.sighting.weight > 3 * recent.searched_at_weight]
        found = self._roster.people.nearest([profiles[i].views[0].look for i in asking], CANDIDATES)
        stored = self._roster.stored({id for cosines in found for id in cosines})
        crowd = min(self._roster.people.count() / CROWD, 1) ** 2 if asking else 0
        for index, cosines in zip(asking, found, strict=True):
            recent = recents[index]
            recent.searched_at_weight = recent.sighting.weight
            recent.crowding = crowd * max(sum([*cosines.values()][1:]) / (CANDIDATES - 1), 0)
            recent.candidates = [
                id for id in cosines if id in stored and may_be(profiles[index], stored[id], recent.crowding)
            ]
        wanted = sorted({id for recent in recents for id in (recent.person, *recent.candidates) if id})
        self._roster.keep_at_hand(wanted)
        return self._roster.stored(wanted)

    def _name(self, members: list[Recent], taken: set[int]) -> int | None:
        """The id that most of the group has had so far, if it is free, or else a new one."""
        votes: Counter[int] = Counter()
        for member in members:
            if member.person and member.person not in taken:
                votes[member.person] += round(100 * member.sighting.confidence)
        lively = (one.sighting for one in members if one.sighting.moved or one.sighting.sureness >= SURE)
        if sum(seen.confidence for seen in lively) < MIN_CONFIDENCE and not any(one.alerts for one in members):
            return None
        person = votes.most_common(1)[0][0] if votes else self._roster.people.new_id()
        taken.add(person)
        return person
