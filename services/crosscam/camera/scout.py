"""Finds a camera's people at little cost: it looks only where something moves, and only as closely as it must."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from crosscam.camera.changes import Changes
from crosscam.video.frames import Frame
from crosscam_engines.arrays import Boxes, Floats, Image, area, shared_area
from crosscam_engines.detector import Detector
from crosscam_engines.windows import Window

MIN_CONFIDENCE, SURE = 0.3, 0.4
# Taller people are shrunk toward this height by only a power of the ratio, as someone may be half behind them.
SEEN_HEIGHT, SHRINKING = 60, 0.45
LEAST_HEIGHT = 50  # smaller people are enlarged no more than these
LEAST_GUESS = 64  # the height of whoever has made a smaller patch move
MARGINS = np.array([-0.25, -0.15, 0.25, 0.15])  # in body heights
MEMORY_SECONDS = 1.0  # for how long someone who was missed is still looked for
SWEEP_SECONDS, CLOSE_SWEEP_SECONDS, CLOSE_SCALE = 12.0, 60.0, 0.6
JOINING_COST = 1.2
MAX_PATCHES, MAX_AREA = 150, 2_000_000  # for one frame; the area is in pixels of input


class Scout:
    def __init__(self, detector: Detector) -> None:
        self._detector, self._changes = detector, Changes()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._people: Floats = np.empty((0, 5), np.float32)  # boxes and confidences
        self._missed: Floats = np.empty((0, 5))  # boxes where someone has lately been, and when
        self._swept_at = self._swept_closely_at = -math.inf

    def find(self, frame: Frame, picture: Callable[[], Image]) -> tuple[Boxes, Floats, tuple[int, int]]:
        """The boxes, their confidences, and the frame's width and height."""
        brightness = frame.brightness() if frame.brightness else cv2.cvtColor(picture(), cv2.COLOR_RGB2GRAY)
        patches, (height, width) = self._changes.since_last(brightness), brightness.shape
        if patches is None:
            self._start_afresh()
            self._look(picture(), np.empty((0, 4)), frame.time)
        elif len(patches):
            self._look(picture(), patches[np.argsort(-area(patches))[:MAX_PATCHES]], frame.time)
        return self._people[:, :4], self._people[:, 4], (width, height)

    def _look(self, image: Image, patches: Boxes, time: float) -> None:
        """Whoever has no change near them is where they were."""
        whole, people = self._detector.whole(*image.shape[:2]), self._people
        stirring = shared_area(_around(people[:, :4]), patches).any(1)
        sure = people[stirring & (people[:, 4] >= SURE), :4]
        missed = self._missed[self._missed[:, 4] >= time - MEMORY_SECONDS]
        leads = np.vstack([missed, np.column_stack([sure, np.full(len(sure), time)])])
        windows = self._sweeps(whole, time)
        closest = max((window.scale for window in windows), default=0)
        windows += [window for window in _windows(leads[:, :4], patches, whole) if window.scale > 1.2 * closest]

        boxes, confidences, cut = self._detector.within(image, windows, MIN_CONFIDENCE)
        found = np.column_stack([boxes, confidences])[~cut]
        still = people[~stirring & (people[:, 4] >= SURE * bool(closest))]
        self._people = np.vstack([found, _apart_from(still, found)])
        halves = np.column_stack([boxes, np.full(len(boxes), time)])[cut & (confidences >= SURE)]
        self._missed = _apart_from(np.vstack([leads, halves]), self._people)

    def _sweeps(self, whole: Window, time: float) -> list[Window]:
        """Whoever stands still, or moves beside someone much taller, is found by a look at the whole picture."""
        if time < self._swept_at + SWEEP_SECONDS:
            return []
        self._swept_at = time
        if time < self._swept_closely_at + CLOSE_SWEEP_SECONDS or whole.scale >= CLOSE_SCALE:
            return [whole]
        self._swept_closely_at = time
        return [whole, whole._replace(scale=CLOSE_SCALE)]


def _windows(leads: Boxes, patches: Boxes, whole: Window) -> list[Window]:
    """A patch that touches people is taken for them. Any other may be someone new, who is at least as tall as it."""
    heights = np.maximum(leads[:, 3] - leads[:, 1], LEAST_HEIGHT)
    touched = np.where(shared_area(patches, leads) > 0, heights, np.inf).min(1, initial=np.inf)
    new = np.isinf(touched)
    guesses = np.where(new, np.maximum(patches[:, 3] - patches[:, 1], LEAST_GUESS), touched)
    boxes = np.vstack([_around(leads), patches + MARGINS * (guesses * np.where(new, 1.5, 0.3))[:, None]])
    # Of a large patch, such as a crowd or all that a turning camera sees, its height says nothing.
    guesses = np.where(new, np.minimum(guesses, SEEN_HEIGHT / whole.scale ** (1 / SHRINKING)), guesses)
    scales = (SEEN_HEIGHT / np.concatenate([heights, guesses])) ** SHRINKING
    rows = np.column_stack([boxes.clip(0, whole[2:4] * 2), scales])
    windows = _gathered([Window._make([*map(int, box), scale]) for *box, scale in rows.tolist()])
    shrink = min(math.sqrt(MAX_AREA / max(sum(map(_cost, windows)), 1)), 1)
    return [window._replace(scale=window.scale * shrink) for window in windows]


def _gathered(windows: list[Window]) -> list[Window]:
    """Two that overlap become one, unless that costs much more than both."""
    kept: list[Window] = []
    while windows:
        a = windows.pop()
        for b in kept:
            if a.left < b.right and b.left < a.right and a.top < b.bottom and b.top < a.bottom:
                both = Window._make([*map(min, a[:2], b[:2]), *map(max, a[2:], b[2:])])
                if _cost(both) <= JOINING_COST * (_cost(a) + _cost(b)):
                    kept.remove(b)
                    windows.append(both)
                    break
        else:
            kept.append(a)
    return kept


def _cost(window: Window) -> int:
    return math.prod(window.size)


def _around(boxes: Boxes) -> Boxes:
    wider: Boxes = boxes + MARGINS * (boxes[:, 3:4] - boxes[:, 1:2])
    return wider


def _apart_from(rows: Floats, people: Floats) -> Floats:
    covered = shared_area(rows[:, :4], people[:, :4]).max(1, initial=0)
    return rows[np.flatnonzero(covered < 0.4 * area(rows))]
