"""Reads the records of earlier releases."""

import msgspec
import numpy as np

from crosscam.identity.profile import Mark, Profile, View
from crosscam.identity.visits import Visit
from crosscam.sightings import Portrait, pack, unpack
from crosscam.store.records import decoder

_current = decoder(Profile)


class _Profile1(msgspec.Struct):
    look: bytes  # summed, in float32
    weight: float
    confidence: float
    attributes: bytes
    described: int
    visits: list[Visit]
    portraits: list[Portrait]
    alerts: list[Mark]


def read_profile(data: bytes) -> Profile:
    try:
        return _current(data)
    except msgspec.ValidationError:
        return _as_views(msgspec.msgpack.decode(data, type=_Profile1))


def _as_views(old: _Profile1) -> Profile:
    """A view for each crop, with the visits that are nearest to it. They share the evidence, which was one sum."""
    crops: list[Portrait | None] = [*old.portraits] or [None]
    gaps = np.array([[_gap(visit, crop) for crop in crops] for visit in old.visits])
    look, views = unpack(old.look) / (old.weight or 1), []
    for index, crop in enumerate(crops):
        visits = [visit for visit, row in zip(old.visits, gaps, strict=True) if row.argmin() == index]
        described = len(range(index, old.described, len(crops)))
        evidence = look, old.weight / len(crops), old.confidence / len(crops)
        attributes = pack(unpack(old.attributes) * described / max(old.described, 1))
        visits = visits or [old.visits[gaps[:, index].argmin()]]
        views.append(View(*evidence, attributes, described, visits, [], crop, [] if index else old.alerts))
    return Profile(views)


def _gap(visit: Visit, crop: Portrait | None) -> float:
    return max(visit.start - crop.time, crop.time - visit.end, 0) + 1e9 * (visit.place != crop.camera) if crop else 0
