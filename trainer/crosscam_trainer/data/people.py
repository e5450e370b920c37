"""Crops of people, with whatever is known of their identity and attributes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import trange

from crosscam_engines.arrays import Bools, Floats, Image, Ints
from crosscam_engines.errors import CrosscamError
from crosscam_engines.images import read_image, stack_resized
from crosscam_engines.models import CropModel
from crosscam_engines.vocabulary import STANDARD

NOBODY = -1


@dataclass(frozen=True)
class Crop:
    path: Path
    person: str | None  # unique over all data sets; None where a set does not link its crops
    camera: int
    label: Bools


def label(known: Mapping[str, Iterable[str]]) -> Bools:
    """Marks every value that may be the true one: all of them, for an attribute of which nothing is known."""
    possible = {name: set(known.get(name, ())) or set(values) for name, values in STANDARD.items()}
    return np.array([value in possible[name] for name, values in STANDARD.items() for value in values])


def need_folder(path: Path) -> Path:
    if not path.is_dir():
        raise CrosscamError(f"{path}: no such folder (docs/training.md shows how to lay out the data)")
    return path


def need_image(path: Path) -> Image:
    image = read_image(path)
    if image is None:
        raise CrosscamError(f"{path}: not a readable image")
    return image


def outputs(model: CropModel, crops: Sequence[Crop]) -> Floats:
    starts = trange(0, len(crops), 64, leave=False, disable=None)
    return np.concatenate([model([need_image(crop.path) for crop in crops[start : start + 64]]) for start in starts])


class People:
    """Crops held in memory at one size."""

    def __init__(self, crops: Sequence[Crop], height: int, width: int) -> None:
        self.images = stack_resized([need_image(crop.path) for crop in crops], height, width)
        self.labels = np.array([crop.label for crop in crops])
        names = sorted({crop.person for crop in crops if crop.person is not None})
        numbers: dict[str | None, int] = {name: number for number, name in enumerate(names)}
        self.ids = np.array([numbers.get(crop.person, NOBODY) for crop in crops])
        self.crops_of = [np.flatnonzero(self.ids == number) for number in range(len(names))]

    def sample_people(self, rng: np.random.Generator, people: int, each: int) -> Ints:
        """Up to `each` crops of as many people as it takes to reach `people * each`; the often seen come up more."""
        weights = np.sqrt([len(crops) for crops in self.crops_of])
        order = rng.choice(len(weights), min(people * each, len(weights)), replace=False, p=weights / weights.sum())
        picks = np.concatenate([rng.permutation(self.crops_of[person])[:each] for person in order])
        return picks[: people * each]
