"""From JCM's probabilities to what is said of a person."""

from collections.abc import Container, Sequence

import cv2
import msgspec
import numpy as np

from crosscam_engines.arrays import Floats, Image
from crosscam_engines.model import CropModel
from crosscam_engines.vocabulary import UNKNOWN, Vocabulary, spans

MIN_CONFIDENCE = 0.6
MIN_DESCRIBED = 2  # crops that an alert needs: one is too easily wrong
MIN_HEIGHT_FOR_COLOR, MIN_BRIGHTNESS, MIN_CHROMA = 24, 40, 4


class Reading(msgspec.Struct, frozen=True):
    value: str
    confidence: float  # the probability of the likeliest value, also where that is too low to name it


def attribute_probabilities(model: CropModel, crops: Sequence[Image], without: Container[str] = ()) -> Floats:
    """A row for each crop. One that cannot show colour gets nearly even odds on all of them."""
    rows = model(crops)
    colorless = [not _shows_color(crop) for crop in crops]
    for name, span in spans(model.manifest.vocabulary).items():
        if name in without:
            rows[:, span] = 1 / (span.stop - span.start)
        elif name.endswith("_color"):
            rows[colorless, span] = 0.1 * rows[colorless, span] + 0.9 / (span.stop - span.start)
    return rows


def readings(vocabulary: Vocabulary, probabilities: Floats) -> dict[str, Reading]:
    found = {}
    for name, span in spans(vocabulary).items():
        best, value = max(zip(probabilities[span].tolist(), vocabulary[name], strict=True))
        found[name] = Reading(value if best >= MIN_CONFIDENCE else UNKNOWN, round(best, 3))
    return found


def _shows_color(crop: Image) -> bool:
    """False for tiny or dark crops, and those of a grey or infrared camera."""
    pixels = cv2.resize(crop, (8, 16), interpolation=cv2.INTER_NEAREST).reshape(-1, 3)
    return bool(
        len(crop) >= MIN_HEIGHT_FOR_COLOR and pixels.max() >= MIN_BRIGHTNESS and np.ptp(pixels, 1).max() >= MIN_CHROMA
    )
