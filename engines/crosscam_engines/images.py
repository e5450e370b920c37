"""The preprocessing that training and inference share. Normalisation is inside the exported graphs."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from crosscam_engines.arrays import Image

IMAGE_SUFFIXES = {f".{kind}" for kind in "avif bmp gif heic jfif jpeg jpg pgm png ppm tif tiff webp".split()}  # noqa: SIM905
SMALL_HEIGHT = 128  # the standard coding tables would be a sixth of such a JPEG


def image_files(folder: Path) -> list[Path]:
    """The images of a folder, by name. Hidden files are the likes of macOS's `._name.jpg`."""
    named = (p for p in folder.iterdir() if p.suffix.lower() in IMAGE_SUFFIXES and not p.name.startswith("."))
    return sorted(filter(Path.is_file, named), key=lambda path: path.name)


def read_image(path: Path) -> Image | None:
    """The picture, upright and in RGB, or None if the file holds none."""
    return decode_image(path.read_bytes())


def decode_image(data: bytes) -> Image | None:
    try:
        return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)
    except cv2.error:  # no bytes at all, or more than OpenCV's limit of 2**30 pixels
        return None


def encode_jpeg(image: Image, quality: int = 85) -> bytes:
    settings = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, len(image) <= SMALL_HEIGHT]
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), list(map(int, settings)))[1].tobytes()


def resize(image: Image, height: int, width: int) -> Image:
    # Bilinear sampling skips pixels once an image shrinks by more than half. Halving first is exact and quick.
    while image.shape[0] >= 2 * height and image.shape[1] >= 2 * width:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return cv2.resize(image, (width, height))


def rescale(image: Image, scale: float) -> Image:
    return resize(image, max(round(image.shape[0] * scale), 1), max(round(image.shape[1] * scale), 1))


def stack_resized(images: Sequence[Image], height: int, width: int) -> Image:
    batch = np.empty((len(images), height, width, 3), np.uint8)
    for index, image in enumerate(images):
        batch[index] = resize(image, height, width)
    return batch
