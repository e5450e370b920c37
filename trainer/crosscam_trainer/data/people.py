"""Crops of people, with whatever is known of their identity and attributes."""

import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from tqdm import trange

from crosscam_engines.arrays import Bools, Floats, Image, Ints
from crosscam_engines.errors import CrosscamError
from crosscam_engines.images import read_image, resize
from crosscam_engines.vocabulary import Vocabulary, value_count

Split: TypeAlias = Literal["train", "query", "gallery"]
Label: TypeAlias = Mapping[str, Collection[str]]  # for each attribute of which something is known, what may be true
NOBODY = -1
HELD_BACK_SHARE = 16  # one person in so many


@dataclass(frozen=True)
class Crop:
    path: Path
    person: str | None  # unique over all data sets; None where a set does not link its crops
    camera: int
    label: Label = field(default_factory=dict)

    @property
    def held_back(self) -> bool:
        """Whether this person's attributes are kept out of training, to calibrate the probabilities on."""
        return zlib.crc32((self.person or self.path.name).encode(errors="replace")) % HELD_BACK_SHARE == 0


class DataSet(NamedTuple):
    crops: list[Crop]
    vocabulary: Vocabulary
    titles: tuple[str, ...]


def possible_values(crops: Sequence[Crop], vocabulary: Vocabulary) -> Bools:
    """Marks every value that may be the true one: all of them, for an attribute of which nothing is known."""
    rows = np.zeros((len(crops), value_count(vocabulary)), bool)
    for row, crop in zip(rows, crops, strict=True):
        marks = ([value in crop.label.get(name, ()) for value in values] for name, values in vocabulary.items())
        row[:] = [mark or not any(attribute) for attribute in marks for mark in attribute]
    return rows


def need_folder(path: Path) -> Path:
    if not path.is_dir():
        raise CrosscamError(f"{path}: no such folder (docs/training.md shows the layout for each --set)")
    return path


def need_image(path: Path) -> Image:
    image = read_image(path)
    if image is None:
        raise CrosscamError(f"{path}: not a readable image")
    return image


def batches(crops: Sequence[Crop]) -> Iterator[list[Image]]:
    for start in trange(0, len(crops), 64, leave=False, disable=None):
        yield [need_image(crop.path) for crop in crops[start : start + 64]]


def outputs(model: Callable[[Sequence[Image]], Floats], crops: Sequence[Crop]) -> Floats:
    return np.concatenate([model(batch) for batch in batches(crops)])


class People:
    """Crops held in memory at one size."""

    def __init__(self, crops: Sequence[Crop], vocabulary: Vocabulary, height: int, width: int) -> None:
        self.vocabulary = vocabulary
        self.images: Image = np.empty((len(crops), height, width, 3), np.uint8)
        for image, crop in zip(self.images, crops, strict=True):
            image[:] = resize(need_image(crop.path), height, width)
        self.labels = possible_values(crops, vocabulary)
        names = sorted({crop.person for crop in crops if crop.person is not None})
        numbers: dict[str | None, int] = {name: number for number, name in enumerate(names)}
        self.ids = np.array([numbers.get(crop.person, NOBODY) for crop in crops])
        sources = [f"{crop.path.parent} {crop.camera}" if crop.camera >= 0 else "" for crop in crops]
        self.cameras: Ints = np.unique(sources, return_inverse=True)[1]
        self.crops_of = [np.flatnonzero(self.ids == number) for number in range(len(names))]
        self.unlinked = np.flatnonzero(self.ids == NOBODY)

    def sample_people(self, rng: np.random.Generator, people: int, each: int) -> Ints:
        """Up to `each` crops of as many people as it takes to reach `people * each`; the often seen come up more."""
        weights = np.sqrt([len(crops) for crops in self.crops_of])
        order = rng.choice(len(weights), min(people * each, len(weights)), replace=False, p=weights / weights.sum())
        picks = np.concatenate([rng.permutation(self.crops_of[person])[:each] for person in order])
        return picks[: people * each]
