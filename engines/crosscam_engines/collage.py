"""What a model is given: pictures, and where on its input each is to be drawn. The back end draws them."""

from collections.abc import Sequence
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from crosscam_engines.arrays import Image
from crosscam_engines.images import resize

Shape: TypeAlias = tuple[int, int, int]  # batch, height, width
PADDING = 114


class Piece(NamedTuple):
    image: Image  # at its own size
    slot: int  # in the batch
    top: int
    left: int
    height: int
    width: int


class Collage(NamedTuple):
    shape: Shape
    pieces: list[Piece]

    @classmethod
    def of(cls, images: Sequence[Image] | Image, height: int, width: int) -> Self:
        """Each image fills a slot."""
        return cls((len(images), height, width), [Piece(one, n, 0, 0, height, width) for n, one in enumerate(images)])

    def draw(self) -> Image:
        batch = np.full((*self.shape, 3), PADDING, np.uint8)
        for image, slot, top, left, height, width in self.pieces:
            batch[slot, top : top + height, left : left + width] = resize(image, height, width)
        return batch
