"""Market-1501 (Zheng et al. 2015) and sets laid out like DukeMTMC-reID, with the attributes of Lin et al. 2019."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scipy.io import loadmat

from crosscam_engines.errors import CrosscamError
from crosscam_engines.images import image_files
from crosscam_engines.vocabulary import COLORS, STANDARD, Vocabulary
from crosscam_trainer.data.people import Crop, DataSet, Label, Split, need_folder

FOLDERS = {"train": "bounding_box_train", "query": "query", "gallery": "bounding_box_test"}
JUNK, DISTRACTOR = "-1", "0000"
COLOR_PREFIXES = {"upper_color": "up", "lower_color": "down"}
WORN = {name: (name, ("no", "yes")) for name in ("hat", "backpack", "bag", "handbag")}


@dataclass(frozen=True)
class Layout:
    name: str
    folder: str
    fields: dict[str, tuple[str, tuple[str, ...]]]  # the file's field, and the meanings of its codes 1, 2, ...

    def read(self, data: Path, split: Split) -> DataSet:
        folder = need_folder(data / self.folder / FOLDERS[split])
        table = self._table(data, "train" if split == "train" else "test")
        labels = {str(person): self._label(table, row) for row, person in enumerate(table["image_index"])}
        crops = []
        for path in image_files(folder):
            person, _, place = path.name.partition("_c")
            if not place[:1].isdigit():
                raise CrosscamError(f"{path}: not named like 0001_c2_..., with the person and the camera")
            if person != JUNK:
                known = None if person == DISTRACTOR else f"{self.name}/{person}"
                crops.append(Crop(path, known, int(place[0]), labels.get(person, {})))
        return DataSet(crops, self._vocabulary(table), (f"{self.folder.partition('-v')[0]} (training people)",))

    def _table(self, data: Path, split: str) -> dict[str, Any]:
        """Fields are read by name: the two splits store them in different orders."""
        path = data / f"{self.name}_attribute.mat"
        if not path.is_file():
            raise CrosscamError(f"{path}: no such file")
        table: dict[str, Any] = loadmat(path, simplify_cells=True)[path.stem][split]
        return table

    def _vocabulary(self, table: dict[str, Any]) -> Vocabulary:
        colors = {
            name: (*(color for color in COLORS if prefix + color in table), "other")
            for name, prefix in COLOR_PREFIXES.items()
        }
        return colors | {name: STANDARD.get(name, values) for name, (_, values) in self.fields.items()}

    def _label(self, table: dict[str, Any], row: int) -> Label:
        known = {name: [values[table[field][row] - 1]] for name, (field, values) in self.fields.items()}
        for name, prefix in COLOR_PREFIXES.items():
            worn = [color for color in COLORS if prefix + color in table and table[prefix + color][row] == 2]
            known[name] = worn or [color for color in COLORS if prefix + color not in table]
        return known


MARKET = Layout(
    "market",
    "Market-1501-v15.09.15",
    {
        "gender": ("gender", ("male", "female")),
        "age": ("age", ("child", "teenager", "adult", "senior")),
        "hair": ("hair", ("short", "long")),
        "sleeves": ("up", ("long", "short")),
        "lower_length": ("down", ("long", "short")),
        "lower_type": ("clothes", ("dress", "pants")),
        **WORN,
    },
)
DUKE = Layout(
    "duke",
    "DukeMTMC-reID",
    {
        "gender": ("gender", ("male", "female")),
        "upper_length": ("top", ("short", "long")),
        "boots": ("boots", ("no", "yes")),
        "shoes": ("shoes", ("dark", "light")),
        **WORN,
    },
)
