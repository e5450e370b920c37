"""Where a camera's picture has changed."""

import cv2
import numpy as np

from crosscam_engines.arrays import Boxes, Image

CELL = 4  # pixels
FAINTEST, STRONGEST, NOISE_FACTOR = 12, 30, 4  # the change of brightness that counts lies between the first two
MIN_CELLS = 6
JOINING = np.ones((5, 3), np.uint8)


class Changes:
    def __init__(self) -> None:
        self._known: Image = np.empty((0, 0), np.uint8)

    def since_last(self, brightness: Image) -> Boxes | None:
        """A box around each patch; None for a first picture, or one of another size."""
        height, width = brightness.shape
        now = cv2.resize(brightness, (max(width // CELL, 1), max(height // CELL, 1)))
        if now.shape != self._known.shape:
            self._known = now
            return None
        difference = cv2.absdiff(now, self._known)
        least = min(max(NOISE_FACTOR * cv2.mean(difference)[0], FAINTEST), STRONGEST)
        changed = cv2.threshold(difference, least, 1, cv2.THRESH_BINARY)[1]
        if cv2.countNonZero(changed) < MIN_CELLS:
            return np.empty((0, 4))
        # A cell is compared with its last change, and not with the last frame, so that slow movement adds up.
        cv2.copyTo(now, changed, self._known)
        outlines, _ = cv2.findContours(cv2.dilate(changed, JOINING), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        patches = [
            (x, y, x + w, y + h)
            for x, y, w, h in map(cv2.boundingRect, outlines)
            if h > len(JOINING) + 1 and cv2.countNonZero(changed[y : y + h, x : x + w]) >= MIN_CELLS
        ]
        return np.reshape(np.multiply(patches, CELL, dtype=float), (-1, 4))
