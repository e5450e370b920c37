"""What is said of a person, and what they are searched by. The msgpack forms are part of the Redis format."""

from typing import Self

import msgspec
import numpy as np

from crosscam.attributes import Reading, readings
from crosscam.identity.events import PersonUpdate
from crosscam.identity.profile import Profile
from crosscam.identity.visits import LEAVING_GAP, Visit, joined
from crosscam.sightings import TrackletId, pack
from crosscam_engines.arrays import unit
from crosscam_engines.vocabulary import Vocabulary


class Person(msgspec.Struct, frozen=True):
    id: int
    cameras: list[str]  # in the order that they first saw the person
    first_seen: float
    last_seen: float
    attributes: dict[str, Reading]

    @classmethod
    def of(cls, id: int, profile: Profile, vocabulary: Vocabulary) -> Self:
        cameras = list(dict.fromkeys(visit.place for visit in profile.visits))
        seen = profile.visits[0].start, profile.last_visit.end
        return cls(id, cameras, *seen, readings(vocabulary, profile.probabilities))

    def without(self, names: list[str]) -> Self:
        kept = {name: reading for name, reading in self.attributes.items() if name not in names}
        return msgspec.structs.replace(self, attributes=kept)


class Card(msgspec.Struct, frozen=True, eq=False, array_like=True):
    """Unlike a stored profile, it is small and includes the tracklets that are still open."""

    look: np.ndarray  # at unit length
    probabilities: bytes
    visits: list[Visit]
    stays: list[Visit]
    tracklets: list[TrackletId]  # those that were open when it was written

    @classmethod
    def of(cls, update: PersonUpdate) -> Self:
        profile, tracklets = update.profile, [recent.sighting.id for recent in update.tracklets]
        visits, stays = joined(profile.visits, LEAVING_GAP), joined(profile.stays, LEAVING_GAP)
        return cls(unit(profile.look), pack(profile.probabilities), visits, stays, tracklets)
