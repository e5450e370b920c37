"""Blacks out the parts of a camera's picture that nobody may look at."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from crosscam.site.settings import Point
from crosscam.video.frames import Frame
from crosscam_engines.arrays import Image


def masked(frame: Frame, masks: Sequence[Sequence[Point]]) -> Frame:
    def covered(source: Callable[[], Image]) -> Image:
        image = source().copy()  # a decoder still needs its own
        for mask in masks:  # one at a time, or they would cancel where they overlap
            cv2.fillPoly(image, [np.round(np.multiply(mask, image.shape[1::-1])).astype(np.int32)], (0, 0, 0))
        return image

    if not masks:
        return frame
    brightness = partial(covered, frame.brightness) if frame.brightness else None
    return replace(frame, picture=partial(covered, frame.picture), brightness=brightness)
