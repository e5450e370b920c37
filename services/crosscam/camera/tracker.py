"""Links boxes from frame to frame into tracklets, and ends one as soon as its next box is in doubt."""

from dataclasses import dataclass, field

import numpy as np

from crosscam.camera.observer import Observation
from crosscam.motion import closeness, moved
from crosscam_engines.arrays import Bools, Boxes, Floats, unit

START_CONFIDENCE = 0.4
MIN_FIT, MIN_LEAD = 0.2, 0.5
LOOK_WEIGHT, USUAL_LIKENESS = 1.0, 0.7
COAST_SECONDS = 0.5  # how long a track waits for someone whom the detector has lost
NEAR, RIVAL = 0.05, 0.2
EAGER_LOOKS, LOOK_SECONDS = 2, 0.95  # a track that is in no doubt is embedded so often at first, and then so seldom
LONGEST_STEP_SECONDS = 1.5  # no track outlasts a longer pause between frames


@dataclass(eq=False)
class Track:
    number: int
    time: float  # when it was last seen
    box: Boxes
    look: Floats  # its recent embeddings; zeros until it has one
    velocity: Floats = field(default_factory=lambda: np.zeros(2))  # pixels a second
    hits: int = 1
    looks: int = 0
    look_at: float = 0

    def extend(self, time: float, box: Boxes, embedding: Floats) -> None:
        step = box - self.box
        velocity = (step[:2] + step[2:]) / 2 / max(time - self.time, 0.1)
        self.velocity += (velocity - self.velocity) * (0.8 if self.hits == 1 else 0.5)
        self.time, self.box, self.look, self.hits = time, box, unit(self.look + embedding), self.hits + 1
        if embedding.any():
            self.looks += 1
            self.look_at = time + LOOK_SECONDS * (self.looks >= EAGER_LOOKS)


class Tracker:
    def __init__(self, count: int = 0) -> None:
        self._tracks: list[Track] = []
        self._count = count

    def update(self, seen: Observation) -> tuple[dict[int, Track], list[Track]]:
        """The track of each of the observation's rows that has one, and the tracks that have ended."""
        ended = self.end_before(seen.time - LONGEST_STEP_SECONDS)
        fit = self._fit(seen)
        assigned: dict[int, Track] = {}
        for index, (track, fits) in enumerate(zip(self._tracks, fit, strict=True)):
            if fits.max(initial=0) < MIN_FIT:
                if seen.time - track.time > COAST_SECONDS:
                    ended.append(track)
            elif _leads(fits, row := int(fits.argmax())) and _leads(fit[:, row], index):
                track.extend(seen.time, seen.boxes[row], seen.embeddings[row])
                assigned[row] = track
            else:
                ended.append(track)
        self._tracks = [track for track in self._tracks if track not in ended]
        for row, confidence in enumerate(seen.confidences):
            if row not in assigned and confidence >= START_CONFIDENCE:
                self._count += 1
                assigned[row] = Track(self._count, seen.time, seen.boxes[row], seen.embeddings[row])
                self._tracks.append(assigned[row])
        return assigned, ended

    def in_doubt(self, time: float, boxes: Boxes) -> Bools:
        """Which boxes are worth embedding: all but those that plainly continue a track whose look is fresh."""
        near = self._near(time, boxes)
        rivals = near > RIVAL
        alone = (rivals.sum(0) == 1) & (rivals.sum(1, keepdims=True) == 1)
        fresh = np.array([time < track.look_at for track in self._tracks], bool)[:, None]
        doubt: Bools = ~(alone & fresh & (near >= MIN_LEAD)).any(0)
        return doubt

    def end_before(self, time: float) -> list[Track]:
        ended = [track for track in self._tracks if track.time < time]
        self._tracks = [track for track in self._tracks if track.time >= time]
        return ended

    def _fit(self, seen: Observation) -> Floats:
        """How well each box (columns) continues each track (rows), in place and in looks."""
        if not self._tracks:
            return np.zeros((0, len(seen.boxes)))
        near = self._near(seen.time, seen.boxes)
        likeness = np.array([track.look for track in self._tracks]) @ seen.embeddings.T
        return np.where((near > NEAR) & (likeness != 0), near + LOOK_WEIGHT * (likeness - USUAL_LIKENESS), near)

    def _near(self, time: float, boxes: Boxes) -> Floats:
        expected = [moved(track.box, track.velocity, time - track.time) for track in self._tracks]
        return closeness(np.reshape(expected, (-1, 1, 4)), boxes[None])


def _leads(fits: Floats, index: int) -> bool:
    return bool(fits[index] - np.delete(fits, index).max(initial=0) >= MIN_LEAD)
