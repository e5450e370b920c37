"""Array types, and the little geometry that every package needs."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Image: TypeAlias = NDArray[Any]  # uint8 RGB: (height, width, 3), or a batch of those
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Boxes: TypeAlias = Floats  # (n, 4): left, top, right, bottom


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


def area(boxes: Boxes) -> Floats:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def shared_area(a: Boxes, b: Boxes) -> Floats:
    """The area that each box of `a` (rows) has in common with each of `b` (columns)."""
    sides = np.maximum(np.minimum(a[:, None, 2:], b[None, :, 2:]) - np.maximum(a[:, None, :2], b[None, :, :2]), 0)
    shared: Floats = sides[..., 0] * sides[..., 1]
    return shared


def iou(a: Boxes, b: Boxes) -> Floats:
    shared = shared_area(a, b)
    return shared / np.maximum(area(a)[:, None] + area(b)[None] - shared, 1e-9)
