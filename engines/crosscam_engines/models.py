"""The three models as the pipeline uses them: pictures of any size in, results out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from crosscam_engines.arrays import Boxes, Floats, Image
from crosscam_engines.backends import Backend, choose_backend
from crosscam_engines.bundle import DETECTOR_STRIDE, Bundle, Kind, Location
from crosscam_engines.errors import CrosscamError
from crosscam_engines.hub import is_hub_name, open_from_hub
from crosscam_engines.images import resize, stack_resized
from crosscam_engines.stopwatch import Stopwatch

SAME_PERSON_IOU = 0.5
MAX_ENLARGEMENT = 2


def open_model(location: Location | None, kind: Kind) -> Bundle:
    """A bundle's folder, another project's ONNX file, a detector's name on Hugging Face, or None for the shipped."""
    if kind == "detector" and location is not None and is_hub_name(Path(location)):
        return open_from_hub(Path(location).as_posix())
    if location is None or Path(location).suffix.lower() != ".onnx":
        return Bundle.open(location, kind)
    from crosscam_engines.importing import import_onnx  # slow to import, and seldom needed

    return import_onnx(Path(location), kind)


class Model:
    def __init__(self, bundle: Bundle, backend: Backend | None = None) -> None:
        self.manifest, self.stopwatch = bundle.manifest, Stopwatch()
        # One trial run shows that the manifest describes the graph, before any work depends on it.
        size = self.manifest.input
        shape = (DETECTOR_STRIDE,) * 2 if self.manifest.kind == "detector" else (size.height, size.width)
        try:
            self._engine = (backend or choose_backend()).load(bundle)
            self._none = self._engine(np.zeros((1, *shape, 3), np.uint8))[:0]
            if self._none.shape[-1] != self.manifest.output_size:
                raise ValueError(f"it gives {self._none.shape[-1]} values, not {self.manifest.output_size}")
        except CrosscamError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise CrosscamError(f"{bundle.folder}: damaged: the model does not fit its manifest: {error}") from None

    def run(self, images: Image) -> Floats:
        """The graph's output for a batch of any size."""
        if not len(images):
            return self._none
        limit = self.manifest.input.max_batch
        with self.stopwatch.timing():
            return np.concatenate([self._engine(images[at : at + limit]) for at in range(0, len(images), limit)])


class CropModel(Model):
    """APDR or JCM: one row of output for each crop of a person."""

    def __call__(self, crops: Sequence[Image]) -> Floats:
        size = self.manifest.input
        return self.run(stack_resized(crops, size.height, size.width))


class Detector(Model):
    def input_size(self, height: int, width: int) -> tuple[int, int]:
        """The frame's shape at between half and all of the manifest's area, each side a multiple of the stride."""
        size = self.manifest.input
        by_area = math.sqrt(size.height * size.width / (height * width))
        enlarged = min(max(by_area / math.sqrt(2), 1), MAX_ENLARGEMENT)
        scale = min(by_area, enlarged, size.max_size[0] / height, size.max_size[1] / width)
        rows, columns = (max(round(side * scale / DETECTOR_STRIDE), 1) * DETECTOR_STRIDE for side in (height, width))
        return rows, columns

    def __call__(self, image: Image, min_confidence: float) -> tuple[Boxes, Floats]:
        """Each person's box, in the picture's pixels and within it, and confidence."""
        height, width = image.shape[:2]
        rows, columns = self.input_size(height, width)
        cells = self.run(resize(image, rows, columns)[None])[0]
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
        return cls(Detector(open_model(detector, "detector")), *load_crop_models(reid, attributes))


def load_crop_models(reid: Location | None, attributes: Location | None) -> tuple[CropModel, CropModel]:
    return CropModel(open_model(reid, "apdr")), CropModel(open_model(attributes, "jcm"))
