"""Market-1501 (Zheng et al. 2015) with the attributes of Lin et al. 2019."""

from pathlib import Path
from typing import Any, Literal

from scipy.io import loadmat

from crosscam_engines.arrays import Bools
from crosscam_engines.errors import CrosscamError
from crosscam_engines.images import image_files
from crosscam_engines.vocabulary import COLORS
from crosscam_trainer.data.people import Crop, label, need_folder

FOLDERS = {"train": "bounding_box_train", "query": "query", "gallery": "bounding_box_test"}
JUNK, DISTRACTOR = "-1", "0000"
# The file's field, and the meanings of its codes 1, 2, ...
FIELDS = {
    "gender": ("gender", ("male", "female")),
    "age": ("age", ("child", "teenager", "adult", "senior")),
    "hair": ("hair", ("short", "long")),
    "sleeves": ("up", ("long", "short")),
    "lower_length": ("down", ("long", "short")),
    "lower_type": ("clothes", ("dress", "pants")),
    **{name: (name, ("no", "yes")) for name in ("hat", "backpack", "bag", "handbag")},
}


def read_market(data: Path, split: Literal["train", "query", "gallery"]) -> list[Crop]:
    folder = need_folder(data / "Market-1501-v15.09.15" / FOLDERS[split])
    labels = _labels(data / "market_attribute.mat", "train" if split == "train" else "test")
    crops = []
    for path in image_files(folder):
        person, place = path.name.split("_")[:2]
        if person == DISTRACTOR:
            crops.append(Crop(path, None, int(place[1]), label({})))
        elif person != JUNK:
            crops.append(Crop(path, f"market/{person}", int(place[1]), labels[person]))
    return crops


def _labels(path: Path, split: str) -> dict[str, Bools]:
    if not path.is_file():
        raise CrosscamError(f"{path}: no such file")
    # Fields are read by name: the two splits store them in different orders.
    table: dict[str, Any] = loadmat(path, simplify_cells=True)["market_attribute"][split]
    labels = {}
    for row, person in enumerate(table["image_index"]):
        known = {name: [values[table[field][row] - 1]] for name, (field, values) in FIELDS.items()}
        for name, prefix in (("upper_color", "up"), ("lower_color", "down")):
            worn = [color for color in COLORS if prefix + color in table and table[prefix + color][row] == 2]
            known[name] = worn or [color for color in COLORS if prefix + color not in table]
        labels[str(person)] = label(known)
    return labels
