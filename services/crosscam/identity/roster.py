"""Who is who: the open tracklets and the stored people, and the changes that an operator makes to them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Protocol

from crosscam.identity.events import Events, PersonUpdate, Recent
from crosscam.identity.orders import Moment
from crosscam.identity.profile import Profile
from crosscam.identity.styles import Styles
from crosscam.identity.visits import VISIT_GAP
from crosscam.sightings import TrackletId
from crosscam_engines.arrays import Floats
from crosscam_engines.errors import CrosscamError


class People(Protocol):
    """The stored people."""

    def count(self) -> int: ...
    def new_id(self) -> int: ...
    def nearest(self, looks: Sequence[Floats], count: int) -> list[dict[int, float]]: ...
    def load(self, ids: Iterable[int]) -> dict[int, Profile]: ...
    def save(self, profiles: Mapping[int, Profile | None]) -> None: ...
    def settled(self, tracklets: Sequence[TrackletId]) -> list[tuple[float | None, int | None]]: ...


class Roster:
    def __init__(self, people: People, styles: Styles, recent: Iterable[Recent]) -> None:
        self.people, self.styles = people, styles
        self.recent = {one.sighting.id: one for one in recent}
        self._loaded: dict[int, Profile | None] = {}
        self.estimate_styles()

    def estimate_styles(self) -> None:
        self.styles.estimate((recent.person, recent.sighting) for recent in self.recent.values() if recent.person)

    def profile(self, recent: Recent) -> Profile:
        return Profile([recent.view(self.styles.look(recent.sighting))])

    def stored(self, ids: Collection[int]) -> dict[int, Profile]:
        """Those of the people who are stored."""
        missing = [id for id in ids if id not in self._loaded]
        self._loaded |= dict.fromkeys(missing) | self.people.load(missing)
        return {id: profile for id in ids if (profile := self._loaded[id])}

    def keep_at_hand(self, ids: Iterable[int]) -> None:
        self._loaded = {id: self._loaded[id] for id in ids if id in self._loaded}

    def save(self, profiles: Mapping[int, Profile | None]) -> None:
        compact = {id: profile and profile.compact() for id, profile in profiles.items()}
        self.people.save(compact)
        self._loaded |= compact

    def update_of(self, person: int, stored: Profile | None) -> PersonUpdate | None:
        tracklets = self._open(person)
        parts = [*map(self.profile, tracklets), *([stored] if stored else [])]
        return PersonUpdate(person, Profile.total(parts), tracklets) if parts else None

    def settle(self, due: Sequence[Recent], events: Events) -> dict[int, Profile]:
        """Closes the tracklets, and gives their people's profiles with them added, for the caller to save."""
        parts: dict[int, list[Profile]] = {}
        for recent in due:
            del self.recent[recent.sighting.id]
            events.settled.append(recent.sighting)
            if recent.person:
                parts.setdefault(recent.person, []).append(self.profile(recent))
                self.styles.settle(recent.person, recent.sighting)
        for person, profile in self.stored(parts).items():
            parts[person].insert(0, profile)
        return {person: Profile.total(profiles) for person, profiles in parts.items()}

    def merge(self, person: int, other: int, events: Events) -> int:
        kept, gone = sorted((person, other))
        if kept != gone:
            tracklets = self._open(gone)
            whole = Profile.total([self._whole(kept, events), self._whole(gone, events)])
            events.assigned.update(dict.fromkeys((recent.sighting.id for recent in tracklets), kept))
            events.merged[gone] = kept
            self._announce({kept: whole, gone: None}, events)
        return kept

    def split(self, person: int, moments: Sequence[Moment], events: Events) -> int:
        """The views that show these moments become a new person."""
        tracklets, stored = self._open(person), self.stored([person]).get(person)
        views = [*(stored.views if stored else ()), *(self.profile(recent).views[0] for recent in tracklets)]
        leaving = set()
        for moment in moments:
            distance, index = min((view.distance(moment.camera, moment.time), n) for n, view in enumerate(views))
            if distance > VISIT_GAP:
                raise CrosscamError(f"person {person} was not on {moment.camera} at {moment.time}")
            leaving.add(index)
        if not 0 < len(leaving) < len(views):
            raise CrosscamError("a split must leave at least one view to each of the two people")
        new, sides = self.people.new_id(), self._whole(person, events).sides
        numbered = enumerate(tracklets, len(views) - len(tracklets))
        events.assigned.update({recent.sighting.id: new for index, recent in numbered if index in leaving})
        self.styles.forget([person])  # it holds both, and either may be erased
        staying = Profile([view for index, view in enumerate(views) if index not in leaving], [*sides, -new])
        self._announce({person: staying, new: Profile([views[index] for index in sorted(leaving)], [new])}, events)
        return new

    def erase(self, person: int, former_ids: Sequence[int], events: Events) -> Profile:
        """Gives what there was."""
        events.assigned.update(dict.fromkeys(recent.sighting.id for recent in self._open(person)))
        whole = self._whole(person, events)
        events.merged.update(dict.fromkeys([person, *former_ids]))
        self.styles.forget([person, *former_ids])
        self.save({person: None})
        return whole

    def _open(self, person: int) -> list[Recent]:
        return [recent for recent in self.recent.values() if recent.person == person]

    def _whole(self, person: int, events: Events) -> Profile:
        """With all their tracklets closed, so that clustering can no longer move them."""
        return (self.stored([person]) | self.settle(self._open(person), events))[person]

    def _announce(self, profiles: Mapping[int, Profile | None], events: Events) -> None:
        self.save(profiles)
        events.people.extend(PersonUpdate(id, profile, []) for id, profile in profiles.items() if profile)
