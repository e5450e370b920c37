"""Parts of a picture, each at a scale of its own, packed onto as few of a detector's inputs as will hold them."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from crosscam_engines.arrays import Floats, Image
from crosscam_engines.bundle import DETECTOR_STRIDE
from crosscam_engines.collage import Collage, Piece

TILE_OVERLAP = 0.2
CUT_MARGIN = 3  # pixels of the input


class Window(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int
    scale: float

    @property
    def size(self) -> tuple[int, int]:
        """Its height and width once it is scaled."""
        sides = self.bottom - self.top, self.right - self.left
        return max(int(sides[0] * self.scale), 1), max(int(sides[1] * self.scale), 1)

    def tiles(self, largest: tuple[int, int]) -> Iterator["Window"]:
        def spans(start: int, end: int, limit: int) -> list[tuple[int, int]]:
            room = int(limit / self.scale)
            overlap = int(TILE_OVERLAP * room)
            count = max(math.ceil((end - start - overlap) / (room - overlap)), 1)
            cuts = [start + (end - start - overlap) * n // count for n in range(count + 1)]
            return [(cuts[n], cuts[n + 1] + overlap) for n in range(count)]

        for (top, bottom), (left, right) in product(
            spans(self.top, self.bottom, largest[0]), spans(self.left, self.right, largest[1])
        ):
            yield Window(left, top, right, bottom, self.scale)


class Sheet(NamedTuple):
    height: int
    width: int
    places: list[tuple[Window, int, int]]  # each with its left and top on the sheet

    def collage(self, image: Image) -> Collage:
        pieces = [Piece(image[w.top : w.bottom, w.left : w.right], 0, y, x, *w.size) for w, x, y in self.places]
        return Collage((1, self.height, self.width), pieces)

    def read(self, cells: Floats, height: int, width: int) -> Iterator[Floats]:
        """Each window's cells, in the pixels of a picture of this size, and with whether the window cuts them off."""
        centres = (cells[:, :2] + cells[:, 2:4]) / 2
        for window, x, y in self.places:
            size = np.array(window.size[::-1] * 2)
            own = cells[((centres >= (x, y)) & (centres < size[:2] + np.array([x, y]))).all(1)]
            boxes, sides = (own[:, :4] - (x, y, x, y)).clip(0, size), np.array(window[:4])
            at_side = np.hstack([boxes[:, :2], size[2:] - boxes[:, 2:]]) < CUT_MARGIN
            cut = (at_side & (sides != (0, 0, width, height))).any(1)
            boxes = boxes / size * np.tile(sides[2:] - sides[:2], 2) + np.tile(sides[:2], 2)
            yield np.column_stack([boxes, own[:, 4], cut])


def pack(windows: Sequence[Window], largest: tuple[int, int]) -> list[Sheet]:
    """On shelves, the tallest first, at whichever width wastes the least."""
    tiles = sorted(((*tile.size, tile) for window in windows for tile in window.tiles(largest)), reverse=True)
    if not tiles:
        return []
    widths = [width for _, width, _ in tiles]
    choices = range(_whole_strides(max(widths)), min(_whole_strides(sum(widths)), largest[1]) + 1, DETECTOR_STRIDE)
    layouts = (_shelve(tiles, largest[0], width) for width in choices[:: -1 - len(choices) // 8])
    return min(layouts, key=lambda sheets: (len(sheets), sum(sheet.height * sheet.width for sheet in sheets)))


def _shelve(tiles: Sequence[tuple[int, int, Window]], tallest: int, widest: int) -> list[Sheet]:
    sheets, places = [], list[tuple[Window, int, int]]()
    x = y = right = bottom = 0
    for height, width, tile in tiles:
        if x + width > widest:
            x, y = 0, bottom
        if y + height > tallest:
            sheets.append(Sheet(_whole_strides(bottom), _whole_strides(right), places))
            places, x, y, right, bottom = [], 0, 0, 0, 0
        places.append((tile, x, y))
        x, right, bottom = x + width, max(right, x + width), max(bottom, y + height)
    return [*sheets, Sheet(_whole_strides(bottom), _whole_strides(right), places)]


def _whole_strides(side: int) -> int:
    return math.ceil(side / DETECTOR_STRIDE) * DETECTOR_STRIDE
