"""The three models as the pipeline uses them: pictures of any size in, results out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from crosscam_engines.arrays import Boxes, Floats, Image
from crosscam_engines.backends import choose_backend
from crosscam_engines.bundle import DETECTOR_MAX_SIDE, DETECTOR_STRIDE, Bundle, Location
from crosscam_engines.images import resize, stack_resized

SAME_PERSON_IOU = 0.5
MAX_UPSCALING = 1.0


class Model:
    def __init__(self, bundle: Bundle) -> None:
        self.manifest = bundle.manifest
        self._engine = choose_backend().load(bundle)


class CropModel(Model):
    """APDR or JCM: one row of output for each crop of a person."""

    def __call__(self, crops: Sequence[Image]) -> Floats:
        size = self.manifest.input
        rows = np.empty((len(crops), self.manifest.output_size), np.float32)
        for start in range(0, len(crops), size.max_batch):
            batch = slice(start, start + size.max_batch)
            rows[batch] = self._engine(stack_resized(crops[batch], size.height, size.width))
        return rows


class Detector(Model):
    def input_size(self, height: int, width: int) -> tuple[int, int]:
        """The frame's shape at no more than the manifest's area, each side a multiple of the stride."""
        size = self.manifest.input
        scale = min(math.sqrt(size.height * size.width / (height * width)), MAX_UPSCALING)
        scale = min(scale, DETECTOR_MAX_SIDE / max(height, width))
        rows, columns = (max(round(side * scale / DETECTOR_STRIDE), 1) * DETECTOR_STRIDE for side in (height, width))
        return rows, columns

    def __call__(self, image: Image, min_confidence: float) -> tuple[Boxes, Floats]:
        """Each person's box, in the picture's pixels and within it, and confidence."""
        height, width = image.shape[:2]
        rows, columns = self.input_size(height, width)
        cells = self._engine(resize(image, rows, columns)[None])[0]
        cells = cells[cells[:, 4] >= min_confidence]
        limits = np.array([width, height] * 2, np.float32)
        boxes = (cells[:, :4] / np.array([columns, rows] * 2, np.float32)).clip(0, 1) * limits
        sides = boxes[:, 2:] - boxes[:, :2]
        best = cv2.dnn.NMSBoxes(np.hstack([boxes[:, :2], sides]).tolist(), cells[:, 4].tolist(), 0, SAME_PERSON_IOU)
        kept = [index for index in best if sides[index].min() >= 2]
        return boxes[kept], cells[kept, 4]


@dataclass(frozen=True)
class Models:
    detector: Detector
    reid: CropModel
    attributes: CropModel

    @classmethod
    def load(
        cls, detector: Location | None = None, reid: Location | None = None, attributes: Location | None = None
    ) -> Self:
        """The bundles in these folders; for None, the shipped one."""
        return cls(Detector(Bundle.open(detector, "detector")), *load_crop_models(reid, attributes))


def load_crop_models(reid: Location | None, attributes: Location | None) -> tuple[CropModel, CropModel]:
    return CropModel(Bundle.open(reid, "apdr")), CropModel(Bundle.open(attributes, "jcm"))
