"""Opens the three models."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from crosscam_engines.backends import choose_backend
from crosscam_engines.bundle import Bundle, Kind, Location
from crosscam_engines.detector import Detector
from crosscam_engines.hub import is_hub_name, open_from_hub
from crosscam_engines.model import CropModel


def open_model(location: Location | None, kind: Kind) -> Bundle:
    """A bundle's folder, another project's ONNX file, a detector's name on Hugging Face, or None for the shipped."""
    if kind == "detector" and location is not None and is_hub_name(Path(location)):
        return open_from_hub(Path(location).as_posix())
    if location is None or Path(location).suffix.lower() != ".onnx":
        return Bundle.open(location, kind)
    from crosscam_engines.importing import import_onnx  # slow to import, and seldom needed

    return import_onnx(Path(location), kind)


@dataclass(frozen=True)
class Models:
    detector: Detector
    reid: CropModel
    attributes: CropModel

    @classmethod
    def load(
        cls, detector: Location | None = None, reid: Location | None = None, attributes: Location | None = None
    ) -> Self:
        with ThreadPoolExecutor(1) as pool:
            choose_backend()  # once, before two threads ask
            crop_models = pool.submit(load_crop_models, reid, attributes)
            return cls(Detector(open_model(detector, "detector")), *crop_models.result())


def load_crop_models(reid: Location | None, attributes: Location | None) -> tuple[CropModel, CropModel]:
    return CropModel(open_model(reid, "apdr")), CropModel(open_model(attributes, "jcm"))
