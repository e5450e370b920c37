"""PETA (Deng et al. 2014), in the standard vocabulary or in its own."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from crosscam_engines.images import image_files
from crosscam_engines.vocabulary import COLORS, STANDARD, plain
from crosscam_trainer.data.people import Crop, DataSet, Label, Split, need_folder

# VIPeR, PRID and CAVIAR4REID are kept for testing; TownCentre was withdrawn by its authors.
TRAINING_SETS = ("3DPeS", "CUHK", "GRID", "MIT", "SARC3D", "i-LID")
UNLINKED_SETS = ("CUHK", "MIT")
COLOR_TAGS = {color: "Grey" if color == "gray" else color.title() for color in COLORS}
# For each attribute, the tags that make each value possible.
TAGS = {
    "upper_color": {color: f"upperBody{tag}" for color, tag in COLOR_TAGS.items() if color != "other"},
    "lower_color": {color: f"lowerBody{tag}" for color, tag in COLOR_TAGS.items() if color != "other"},
    "gender": {"male": "personalMale", "female": "personalFemale"},
    "age": {
        "child": "personalLess15",
        "teenager": "personalLess30",
        "adult": "personalLess30 personalLess45 personalLess60",
        "senior": "personalLarger60",
    },
    "hair": {"short": "hairShort hairBald", "long": "hairLong"},
    "sleeves": {"short": "upperBodyShortSleeve upperBodyNoSleeve", "long": "upperBodyLongSleeve"},
    "lower_length": {
        "short": "lowerBodyShorts lowerBodyShortSkirt lowerBodyHotPants lowerBodyCapri",
        "long": "lowerBodyTrousers lowerBodyJeans lowerBodySuits lowerBodyLongSkirt",
    },
    "lower_type": {
        "dress": "lowerBodyShortSkirt lowerBodyLongSkirt",
        "pants": "lowerBodyTrousers lowerBodyJeans lowerBodySuits lowerBodyShorts lowerBodyHotPants lowerBodyCapri",
    },
    "hat": {"yes": "accessoryHat", "no": "accessoryNothing"},
    "backpack": {"yes": "carryingBackpack"},
    "bag": {"yes": "carryingMessengerBag"},
    "handbag": {"yes": "carryingPlasticBags carryingSuitcase"},
}
# JCM's Table IV. Its protocol takes the sets that link their crops; ours also leaves out TownCentre and CAVIAR4REID.
PROTOCOL_SETS = ("3DPeS", "GRID", "PRID", "SARC3D", "VIPeR", "i-LID")
_COLORS = " ".join(tag for color, tag in COLOR_TAGS.items() if color != "other")
CATEGORIES = {
    "gender": ("personal", "Male Female"),
    "age": ("personal", "Less15 Less30 Less45 Less60 Larger60"),
    "hair_color": ("hair", "Black White Grey Red Orange Yellow Green Purple Brown"),
    "hair": ("hair", "Short Long Bald"),
    "shoes_color": ("footwear", _COLORS),
    "carrying": ("carrying", "Nothing BabyBuggy Backpack Folder LuggageCase MessengerBag Other PlasticBags ShoppingTro Suitcase Umbrella"),  # noqa: E501
    "accessory": ("accessory", "Nothing HairBand Hat Headphone Kerchief Muffler Sunglasses"),
    "upper_type": ("upperBody", "Casual Formal Jacket Logo LongSleeve NoSleeve Other Plaid ShortSleeve Suit Sweater ThickStripes ThinStripes Tshirt VNeck"),  # noqa: E501
    "lower_type": ("lowerBody", "Capri Casual Formal HotPants Jeans LongSkirt Plaid ShortSkirt Shorts Suits ThinStripes Trousers"),  # noqa: E501
    "shoes": ("footwear", "Boots LeatherShoes Sandals Shoes Sneakers Stocking"),
    "upper_color": ("upperBody", _COLORS),
    "lower_color": ("lowerBody", _COLORS),
}  # fmt: skip


def read_peta(data: Path) -> DataSet:
    """The sets that the shipped models may learn from, in the standard vocabulary."""
    crops = [crop for name in TRAINING_SETS for crop in _read_set(data, name, _standard_label)]
    return DataSet(crops, STANDARD, (f"PETA ({', '.join(TRAINING_SETS)})",))


def read_half(data: Path, split: Split, seed: int, sets: tuple[str, ...] = PROTOCOL_SETS) -> DataSet:
    """JCM's protocol: a random half of each set's people trains. One crop of each of the others is a query."""
    chosen = []
    for name in sets:
        crops_of: dict[str | None, list[Crop]] = {}
        for crop in _read_set(data, name, _own_label):
            crops_of.setdefault(crop.person, []).append(crop)
        people, rng = list(crops_of.values()), np.random.default_rng(seed)
        for place, index in enumerate(rng.permutation(len(people))):
            query = rng.integers(len(people[index]))
            for number, crop in enumerate(people[index]):
                if split == ("train" if place % 2 == 0 else "query" if number == query else "gallery"):
                    chosen.append(replace(crop, camera=int(split == "query")))
    vocabulary = {name: tuple(map(plain, tags.split())) for name, (_, tags) in CATEGORIES.items()}
    return DataSet(chosen, vocabulary, (f"PETA (half of {', '.join(sets)})",))


def _read_set(data: Path, name: str, label: Callable[[set[str]], Label]) -> list[Crop]:
    folder = need_folder(data / "PETA_dataset" / name / "archive")
    lines = map(str.split, (folder / "Label.txt").read_text().splitlines())
    labels = {words[0]: label(set(words[1:])) for words in lines if words}
    keys = {path: path.name.split("_")[0] for path in image_files(folder)}
    linked = name not in UNLINKED_SETS
    return [
        Crop(path, f"{name}/{key}" if linked else None, 0, labels[key]) for path, key in keys.items() if key in labels
    ]


def _own_label(tags: set[str]) -> Label:
    return {
        name: [plain(tag) for tag in values.split() if prefix + tag in tags]
        for name, (prefix, values) in CATEGORIES.items()
    }


def _standard_label(tags: set[str]) -> Label:
    known = {
        name: [value for value, signs in values.items() if not tags.isdisjoint(signs.split())]
        for name, values in TAGS.items()
    }
    for name in ("backpack", "bag", "handbag"):
        # "Other" often is a bag of one of the last two kinds.
        if not known[name] and (name == "backpack" or "carryingOther" not in tags):
            known[name] = ["no"]
    return known
