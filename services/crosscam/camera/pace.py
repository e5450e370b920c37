"""Which frames are worth a look: all while someone is new or has just been lost, and fewer otherwise."""

import math

REST_SECONDS, NEW_SECONDS = 0.23, 0.9
MEMORY_SECONDS = 2.0  # whoever is missed for longer has left


class Pace:
    def __init__(self) -> None:
        self._most, self._most_at, self._came_at = 0, -math.inf, -math.inf
        self._looked_at = self._rests_until = -math.inf

    def due(self, time: float, wanted: bool) -> bool:
        return time > (self._looked_at if wanted else self._rests_until)

    def note(self, time: float, people: int) -> None:
        """Of a look, and how many it found."""
        if people > self._most:
            self._came_at = time
        if people >= self._most or time > self._most_at + MEMORY_SECONDS:
            self._most, self._most_at = people, time
        resting = 0 < people == self._most and time >= self._came_at + NEW_SECONDS
        self._looked_at, self._rests_until = time, time + REST_SECONDS * resting
