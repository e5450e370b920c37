"""Photos that users bring, and the people in them."""

import io
import warnings
from pathlib import Path
from typing import Self

import numpy as np

from crosscam_engines.arrays import Floats, Image, area, unit
from crosscam_engines.bundle import Location
from crosscam_engines.detector import Detector
from crosscam_engines.errors import CrosscamError
from crosscam_engines.images import encode_jpeg, rescale
from crosscam_engines.model import CropModel
from crosscam_engines.models import open_model

MAX_BYTES, MAX_PIXELS = 25_000_000, 120_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF", "TIFF")
SEARCHED_SIDE, KEPT_SIDE = 2000, 800
CROP_ASPECT, CROP_HEIGHT = 1.5, 512  # a picture so upright and so small is one person
MIN_CONFIDENCE, MAX_PEOPLE, CLOSE_SCALE = 0.5, 30, 0.5


def read_photo(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise CrosscamError(f"{path}: {error.strerror}") from None


def decode_photo(data: bytes, longest_side: int = SEARCHED_SIDE) -> Image:
    """Upright, in RGB, and on grey where it is transparent."""
    from PIL import Image as Pillow  # most runs have no photo
    from PIL import ImageOps

    if len(data) > MAX_BYTES:
        raise CrosscamError(f"a photo has at most {MAX_BYTES:,} bytes")
    try:
        with warnings.catch_warnings(action="ignore"):
            photo: Pillow.Image = Pillow.open(io.BytesIO(data), formats=FORMATS)
        if photo.width * photo.height > MAX_PIXELS:
            raise Pillow.DecompressionBombError
        if photo.mode.startswith("I"):  # 16 bits of grey
            photo = photo.convert("I").point(lambda value: value / 256)
        photo.thumbnail((longest_side, longest_side), reducing_gap=1)
        photo = ImageOps.exif_transpose(photo)
        if photo.has_transparency_data:
            photo = Pillow.alpha_composite(Pillow.new("RGBA", photo.size, "gray"), photo.convert("RGBA"))
        return np.asarray(photo.convert("RGB"))
    except Pillow.DecompressionBombError:
        raise CrosscamError(f"a photo has at most {MAX_PIXELS:,} pixels") from None
    except (OSError, ValueError, SyntaxError):
        raise CrosscamError(f"the photo cannot be read; save it as one of {', '.join(FORMATS)}") from None


def normalised(data: bytes) -> bytes:
    """A small JPEG, without the place and the time that a phone notes in it."""
    return encode_jpeg(decode_photo(data, KEPT_SIDE), 92)


def picked(crops: list[Image], number: int) -> Image:
    if number >= len(crops):
        raise CrosscamError(f"the photo shows {len(crops)} people, who are counted from 0")
    return crops[number]


class PhotoReader:
    def __init__(self, detector: Detector, reid: CropModel) -> None:
        self._detector, self._reid = detector, reid
        self.embedder = reid.manifest.fingerprint

    @classmethod
    def load(cls, detector: Location | None, reid: Location | None) -> Self:
        return cls(Detector(open_model(detector, "detector")), CropModel(open_model(reid, "apdr")))

    def people_in(self, data: bytes) -> list[Image]:
        """Their crops, the largest first."""
        photo = decode_photo(data)
        height, width = photo.shape[:2]
        upright = height >= CROP_ASPECT * width
        if upright and height <= CROP_HEIGHT:
            return [photo]
        whole = self._detector.whole(height, width)
        windows = [whole, *[whole._replace(scale=CLOSE_SCALE)] * (whole.scale < 0.8 * CLOSE_SCALE)]  # near and far
        boxes, _, cut = self._detector.within(photo, windows, MIN_CONFIDENCE)
        boxes = boxes[~cut][np.argsort(-area(boxes[~cut]))][:MAX_PEOPLE].round().astype(int)
        if not len(boxes) and not upright and max(height, width) > CROP_HEIGHT / 2:
            raise CrosscamError("nobody was found in the photo; cut it down to the person")
        crops = [photo[top:bottom, left:right] for left, top, right, bottom in boxes] or [photo]
        return [rescale(crop, min(CROP_HEIGHT / 2 / len(crop), 1)) for crop in crops]

    def look_of(self, crop: Image) -> Floats:
        """Of it and its mirror image, as a search has only this one view to go by."""
        return unit(self._reid([crop, crop[:, ::-1]]).mean(0) - self._reid.manifest.calibration.mean_embedding)

    def look_in(self, data: bytes) -> Floats:
        return self.look_of(self.people_in(data)[0])
