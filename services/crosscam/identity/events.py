"""What the matcher keeps open, and what it tells of its decisions."""

from dataclasses import dataclass, field

import msgspec

from crosscam.identity.links import side
from crosscam.identity.profile import Mark, Profile, View
from crosscam.identity.visits import Visit
from crosscam.sightings import Sighting, TrackletId
from crosscam_engines.arrays import Floats


class Recent(msgspec.Struct):
    """A tracklet whose person may still change. Its msgpack form is part of the Redis format."""

    sighting: Sighting
    person: int | None = None
    alerts: list[Mark] = []
    candidates: list[int] = []
    searched_at_weight: float = 0.0
    stays: list[Visit] = []
    crowding: float = 0.0  # how like it the stored people are, but for the likest
    taught: bool = False  # whether the links have learned from it
    pinned: bool = False  # it goes on from a tracklet that is stored, and so keeps that one's person

    def view(self, look: Floats) -> View:
        seen = self.sighting
        visits = [Visit(seen.start, seen.end, seen.camera, side(seen.last_box, seen.size))]
        weight = seen.weight**0.5  # a tracklet's crops are much alike, so each further one adds less
        described = seen.attributes, seen.described
        return View(look, weight, seen.confidence, *described, visits, self.stays, seen.portrait, self.alerts)


@dataclass(frozen=True)
class PersonUpdate:
    id: int
    profile: Profile  # of all their tracklets, stored and recent
    tracklets: list[Recent]
    in_doubt: bool = False  # they are new, and may yet turn out to be someone who has alerted


@dataclass(frozen=True)
class Events:
    time: float
    assigned: dict[TrackletId, int | None] = field(default_factory=dict)  # None takes an assignment back
    merged: dict[int, int | None] = field(default_factory=dict)  # ids that are gone, and who they turned out to be
    people: list[PersonUpdate] = field(default_factory=list)  # those of whom there is news
    tracklets: dict[TrackletId, Recent] = field(default_factory=dict)  # those that have changed
    settled: list[Sighting] = field(default_factory=list)  # those that are no longer open
