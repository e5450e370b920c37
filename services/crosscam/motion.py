"""Where a box goes, and how near another one is to it."""

import numpy as np

from crosscam_engines.arrays import Boxes, Floats

# How far off a prediction usually is, in body heights: sideways, up or down, and in height itself.
SPREAD = np.array([0.25, 0.15, 0.2])


def moved(boxes: Boxes, velocities: Floats, seconds: Floats | float) -> Boxes:
    shift = velocities * seconds
    there: Boxes = boxes + np.concatenate([shift, shift], -1)
    return there


def closeness(a: Boxes, b: Boxes) -> Floats:
    """From 1 for the same place and size down to 0. Unlike IoU it is blind to width, which changes with each step."""
    heights = a[..., 3] - a[..., 1], b[..., 3] - b[..., 1]
    step = a - b
    offsets = np.stack([step[..., 0] + step[..., 2], step[..., 1] + step[..., 3], 2 * (heights[0] - heights[1])], -1)
    near: Floats = np.exp(-0.5 * ((offsets / (heights[0] + heights[1])[..., None] / SPREAD) ** 2).sum(-1))
    return near
