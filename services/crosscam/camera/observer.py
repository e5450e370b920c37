"""Looks at one frame: who is there, and how well each can be seen."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from crosscam.camera.pace import Pace
from crosscam.camera.scout import SURE, Scout
from crosscam.video.frames import Frame
from crosscam_engines.arrays import Boxes, Floats, Image, area, shared_area
from crosscam_engines.detector import Detector

MIN_HEIGHT, FULL_HEIGHT = 24, 64
MAX_COVERED = 0.5
USUAL_ASPECT = 2.7  # height over width; how far a box at the frame's edge is from it tells how much is cut off
MIN_IN_FRAME = 0.6


@dataclass(frozen=True)
class Observation:
    """Parallel arrays, with a row for each person in the frame."""

    number: int
    time: float
    size: tuple[int, int]  # width and height
    boxes: Boxes
    confidences: Floats
    qualities: Floats  # from 0, not worth embedding, to 1
    embeddings: Floats  # zeros for those who were not embedded
    crops: list[Image]


class Observer:
    def __init__(self, detector: Detector, embedding_size: int) -> None:
        self._scout, self._pace, self._embedding_size = Scout(detector), Pace(), embedding_size

    def observe(self, frame: Frame) -> Observation | None:
        """Nobody is embedded yet. None if the frame is not worth a look."""
        if not self._pace.due(frame.time, frame.wanted):
            return None
        picture = cache(frame.picture)
        boxes, confidences, size = self._scout.find(frame, picture)
        self._pace.note(frame.time, int((confidences >= SURE).sum()))
        crops = [picture()[top:bottom, left:right].copy() for left, top, right, bottom in boxes.round().astype(int)]
        qualities = crop_qualities(boxes, confidences, *size[::-1]) if crops else confidences
        embeddings = np.zeros((len(boxes), self._embedding_size), np.float32)
        return Observation(frame.number, frame.time, size, boxes, confidences, qualities, embeddings, crops)


def crop_qualities(boxes: Boxes, confidences: Floats, frame_height: int, frame_width: int) -> Floats:
    """How much each crop says about its person: nothing if it is small, overlapped or cut off."""
    left, top, right, bottom = boxes.T
    height = bottom - top
    aspect = height / (right - left)
    overlap = shared_area(boxes, boxes) / area(boxes)[:, None]
    np.fill_diagonal(overlap, 0)
    # Whoever stands clearly higher in the picture is behind, and hides nothing.
    behind = bottom[None] < (bottom - 0.05 * height)[:, None]
    covered = (overlap * np.where(behind, 0.3, 1)).sum(1)
    margin = 0.03 * height
    in_frame = np.where((left < margin) | (right > frame_width - margin), np.minimum(USUAL_ASPECT / aspect, 1), 1)
    in_frame *= np.where((top < margin) | (bottom > frame_height - margin), np.minimum(aspect / USUAL_ASPECT, 1), 1)
    quality = confidences * (1 - covered) * in_frame**2 * np.minimum(height / FULL_HEIGHT, 1)
    return np.where((height < MIN_HEIGHT) | (covered > MAX_COVERED) | (in_frame < MIN_IN_FRAME), 0, quality)
