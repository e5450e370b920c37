"""What is said of a person. Its msgpack form is part of the Redis format."""

from typing import Self

import msgspec

from crosscam.attributes import Reading, readings
from crosscam.identity.profile import Profile
from crosscam.sightings import unpack
from crosscam_engines.vocabulary import Vocabulary


class Person(msgspec.Struct, frozen=True):
    id: int
    cameras: list[str]  # in the order that they first saw the person
    first_seen: float
    last_seen: float
    attributes: dict[str, Reading]

    @classmethod
    def of(cls, id: int, profile: Profile, vocabulary: Vocabulary) -> Self:
        cameras = list(dict.fromkeys(visit.camera for visit in profile.visits))
        attributes = readings(vocabulary, unpack(profile.attributes) / max(profile.described, 1))
        return cls(id, cameras, profile.first_seen, profile.last_seen, attributes)
