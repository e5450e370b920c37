"""Who each tracklet was taken to be, at any moment of a run."""

import math

from crosscam.identity.events import Events
from crosscam.sightings import TrackletId


class Ledger:
    def __init__(self) -> None:
        self._assignments: dict[TrackletId, list[tuple[float, int | None]]] = {}
        self._merges: dict[int, tuple[float, int | None]] = {}

    def record(self, events: Events) -> None:
        for tracklet, person in events.assigned.items():
            self._assignments.setdefault(tracklet, []).append((events.time, person))
        for gone, kept in events.merged.items():
            self._merges[gone] = events.time, kept

    def person(self, tracklet: TrackletId, at: float = math.inf) -> int | None:
        """By default, as last decided."""
        person = next((who for time, who in reversed(self._assignments.get(tracklet, ())) if time <= at), None)
        while person and person in self._merges and self._merges[person][0] <= at:
            person = self._merges[person][1]
        return person
