"""A user's own data: a folder of crops for each person, and perhaps a CSV file of their attributes."""

from pathlib import Path

from crosscam_engines.errors import CrosscamError
from crosscam_engines.images import image_files
from crosscam_trainer.data.people import Crop, DataSet, need_folder
from crosscam_trainer.data.spreadsheet import read_attributes


def read_own(data: Path) -> DataSet:
    """Cameras are not known, so each crop gets a negative number of its own: any other crop of the person counts."""
    visible = sorted(path for path in need_folder(data).iterdir() if not path.name.startswith((".", "__MACOSX")))
    people = {path.name: image_files(path) for path in visible if path.is_dir()}
    if sum(map(bool, people.values())) < 2:
        raise CrosscamError(f"{data}: needs a folder of images for each person, and at least two people")
    tables = [path for path in visible if path.suffix.lower() in (".csv", ".tsv")]
    if len(tables) > 1:
        raise CrosscamError(f"{data}: holds {' and '.join(table.name for table in tables)}; keep one")
    if not tables and (books := [path for path in visible if path.suffix.lower() in (".xlsx", ".xls", ".ods")]):
        raise CrosscamError(f"{books[0]}: save it as CSV")
    vocabulary, labels = read_attributes(tables[0], list(people)) if tables else ({}, {})
    owned = ((person, path) for person, paths in people.items() for path in paths)
    crops = [Crop(path, person, -number, labels.get(person, {})) for number, (person, path) in enumerate(owned, 1)]
    return DataSet(crops, vocabulary, (f"own data ({len(people)} people)",))
