"""Looks at one frame: who is there, and what those who can be seen well look like. Keeps no state."""

from dataclasses import dataclass

import numpy as np

from crosscam.video.frames import Frame
from crosscam_engines.arrays import Boxes, Floats, Image, area, shared_area
from crosscam_engines.models import Models

MIN_CONFIDENCE = 0.3
MIN_HEIGHT, FULL_HEIGHT = 24, 64
MAX_COVERED = 0.5
USUAL_ASPECT = 2.7  # height over width; how far a box at the frame's edge is from it tells how much is cut off
MIN_IN_FRAME = 0.6


@dataclass(frozen=True)
class Observation:
    """Parallel arrays, with a row for each person in the frame."""

    number: int
    time: float
    boxes: Boxes
    confidences: Floats
    qualities: Floats  # from 0, not worth embedding, to 1
    embeddings: Floats  # zeros where the quality is 0
    crops: list[Image]


def observe(models: Models, frame: Frame) -> Observation:
    image = frame.picture()
    boxes, confidences = models.detector(image, MIN_CONFIDENCE)
    crops = [image[top:bottom, left:right].copy() for left, top, right, bottom in boxes.round().astype(int)]
    qualities = crop_qualities(boxes, confidences, *image.shape[:2])
    good = np.flatnonzero(qualities)
    embeddings = np.zeros((len(boxes), models.reid.manifest.output_size), np.float32)
    embeddings[good] = models.reid([crops[index] for index in good])
    return Observation(frame.number, frame.time, boxes, confidences, qualities, embeddings, crops)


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
