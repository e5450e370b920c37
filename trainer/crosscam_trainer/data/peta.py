"""PETA (Deng et al. 2014), translated into the standard vocabulary."""

from pathlib import Path

from crosscam_engines.arrays import Bools
from crosscam_engines.images import image_files
from crosscam_engines.vocabulary import COLORS
from crosscam_trainer.data.people import Crop, label, need_folder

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


def read_peta(data: Path, sets: tuple[str, ...] = TRAINING_SETS) -> list[Crop]:
    crops = []
    for name in sets:
        folder = need_folder(data / "PETA_dataset" / name / "archive")
        lines = map(str.split, (folder / "Label.txt").read_text().splitlines())
        labels = {words[0]: _label(set(words[1:])) for words in lines if words}
        for path in image_files(folder):
            key = path.name.split("_")[0]
            if key in labels:
                crops.append(Crop(path, None if name in UNLINKED_SETS else f"{name}/{key}", 0, labels[key]))
    return crops


def _label(tags: set[str]) -> Bools:
    known = {
        name: [value for value, signs in values.items() if not tags.isdisjoint(signs.split())]
        for name, values in TAGS.items()
    }
    for name in ("backpack", "bag", "handbag"):
        # "Other" often is a bag of one of the last two kinds.
        if not known[name] and (name == "backpack" or "carryingOther" not in tags):
            known[name] = ["no"]
    return label(known)
