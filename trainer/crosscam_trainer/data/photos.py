"""Photos with a box around each person, from three public sets."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from crosscam_engines.arrays import Boxes, Image
from crosscam_engines.images import image_files, resize
from crosscam_trainer.data.people import need_folder, need_image

VOC_PERSON = 2


@dataclass(frozen=True)
class Photo:
    image: Image
    boxes: Boxes


def read_voc(data: Path) -> list[Photo]:
    """Pascal VOC 2007 with YOLO labels. The few pictures with people outside the frame are mislabelled."""
    photos = []
    for path in image_files(need_folder(data / "voc" / "images")):
        rows = _yolo_rows(path)
        people = rows[rows[:, 0] == VOC_PERSON, 1:]
        if (abs(people - 0.5) < 0.52).all():
            photos.append(_photo(need_image(path), people))
    return photos


def read_capston(data: Path) -> list[Photo]:
    """Roboflow's capston2: one copy of each picture, unsheared where there is one, stretched back to 4:3."""
    root = need_folder(data / "Capston2-11")
    paths = [path for split in ("train", "valid", "test") for path in image_files(root / split / "images")]
    distinct = {path.name.split(".rf.")[0]: path for path in paths}
    return [_photo(resize(need_image(path), 420, 560), _yolo_rows(path)[:, 1:]) for path in distinct.values()]


def read_penn_fudan(data: Path) -> tuple[list[Photo], list[Image]]:
    """Penn-Fudan (Wang et al. 2007): its photos, and its whole, unhidden people cut out as RGBA."""
    photos, cutouts = [], []
    for path in image_files(need_folder(data / "PennFudanPed" / "PNGImages")):
        image = need_image(path)
        owners = need_image(path.parent.with_name("PedMasks") / f"{path.stem}_mask.png")[..., 0]
        boxes = []
        for person in np.unique(owners[owners > 0]):
            mask = (owners == person).astype(np.uint8) * 255
            x, y, width, height = cv2.boundingRect(mask)
            boxes.append((x, y, x + width, y + height))
            if height > 150 and np.count_nonzero(mask) > 0.15 * height**2:
                cutouts.append(np.dstack([image, mask])[y : y + height, x : x + width].copy())
        photos.append(Photo(image, np.array(boxes, np.float32)))
    return photos, cutouts


def _yolo_rows(image: Path) -> Boxes:
    """Class, left, top, right and bottom, as shares of the picture."""
    lines = (image.parent.with_name("labels") / f"{image.stem}.txt").read_text().splitlines()
    rows = np.array([words for words in map(str.split, lines) if len(words) == 5], np.float32).reshape(-1, 5)
    return np.hstack([rows[:, :1], rows[:, 1:3] - rows[:, 3:] / 2, rows[:, 1:3] + rows[:, 3:] / 2])


def _photo(image: Image, shares: Boxes) -> Photo:
    return Photo(image, shares * np.tile(image.shape[1::-1], 2).astype(np.float32))
