"""The detector: pictures of any size in, people's boxes out."""

import math
from collections.abc import Sequence

import numpy as np

from crosscam_engines.arrays import Bools, Boxes, Floats, Image, iou
from crosscam_engines.model import Model
from crosscam_engines.windows import Window, pack

SAME_PERSON_IOU, SOFTNESS = 0.7, 0.5
MAX_ENLARGEMENT = 2
MAX_CELLS = 20_000


class Detector(Model):
    def __call__(self, image: Image, min_confidence: float) -> tuple[Boxes, Floats]:
        """Each person's box, in the picture's pixels and within it, and confidence."""
        return self.within(image, [self.whole(*image.shape[:2])], min_confidence)[:2]

    def whole(self, height: int, width: int) -> Window:
        """A picture at between half and all of the manifest's area, on one input."""
        size = self.manifest.input
        by_area = math.sqrt(size.height * size.width / (height * width))
        enlarged = min(max(by_area / math.sqrt(2), 1), MAX_ENLARGEMENT)
        return Window(0, 0, width, height, min(by_area, enlarged, size.max_size[0] / height, size.max_size[1] / width))

    def within(self, image: Image, windows: Sequence[Window], min_confidence: float) -> tuple[Boxes, Floats, Bools]:
        """Also whether a window's side cuts the person off."""
        found: list[Floats] = [np.empty((0, 6))]
        for sheet in pack(windows, self.manifest.input.max_size):
            cells = self._run(sheet.collage(image))[0]
            found += sheet.read(cells[cells[:, 4] >= min_confidence], *image.shape[:2])
        cells = np.concatenate(found)
        cells = cells[(cells[:, 2:4] - cells[:, :2]).min(1) >= 2]
        people = _one_each(cells[np.argsort(-cells[:, 4], kind="stable")[:MAX_CELLS]], min_confidence)
        return people[:, :4], people[:, 4], people[:, 5] > 0


def _one_each(cells: Floats, min_confidence: float) -> Floats:
    """Soft suppression (Bodla et al. 2017), which spares someone half hidden by another. Like boxes are averaged."""
    boxes, whole, people = cells[:, :4], cells[:, 5] == 0, []
    left = cells[:, 4].copy()
    while left.max(initial=0) >= min_confidence:
        best = int(np.where(left >= min_confidence, left + whole, 0).argmax())
        overlap = iou(boxes[best : best + 1], boxes)[0]
        votes = (overlap > SAME_PERSON_IOU) * (whole == whole[best]) * cells[:, 4] ** 2
        people.append([*(votes @ boxes / votes.sum()), left[best], not whole[best]])
        left *= np.where(overlap > SAME_PERSON_IOU, 0, np.exp(-(overlap**2) / SOFTNESS))
    return np.array(people, np.float32).reshape(-1, 6)
