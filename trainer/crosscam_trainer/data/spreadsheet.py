"""People's attributes from a CSV file, as any spreadsheet saves it."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import charset_normalizer

from crosscam_engines.errors import CrosscamError
from crosscam_engines.vocabulary import UNKNOWN, Vocabulary, plain
from crosscam_trainer.data.people import Label

MAX_BYTES, MAX_VALUES = 50_000_000, 32
KEY = "person"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
BLANKS = ("", UNKNOWN, "n_a", "na", "null", "nan")
ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "x"), "yes") | dict.fromkeys(("no", "n", "false", "0"), "no")
RESERVED = re.compile("names|embeddings|file|allow_pickle|.*_confidence")  # by the file that `describe` writes


def read_attributes(path: Path, people: Sequence[str]) -> tuple[Vocabulary, dict[str, Label]]:
    """The columns and their values, and the label of each of `people` who has a row."""
    header, rows = _table(path)
    exact = {_tidy(person): person for person in people}
    loose: dict[str, list[str]] = {}
    for person in people:
        loose.setdefault(_value(person), []).append(person)

    cells: dict[str, dict[str, str]] = {}
    for line, row in rows:
        if unnamed := [cell for index, cell in enumerate(row) if cell and not "".join(header[index : index + 1])]:
            raise CrosscamError(f"{path}, line {line}: {unnamed[0]!r} is in a column with no name")
        named = dict(zip(header, row, strict=False))
        key = named.pop(KEY, "")
        found = [exact[key]] if key in exact else loose.get(_value(key), [])
        if len(found) != 1:
            problem = f"could be the folder {' or '.join(found)}" if found else "has no folder beside this file"
            raise CrosscamError(f"{path}, line {line}: the person {key!r} {problem}")
        known = {name: value for name, cell in named.items() if (value := _value(cell)) not in BLANKS}
        if cells.setdefault(found[0], known) != known:
            raise CrosscamError(f"{path}, line {line}: the person {key!r} already has another row")

    vocabulary: Vocabulary = {}
    for name in header:
        column = [known for known in cells.values() if name in known]
        if all(known[name] in ANSWERS for known in column):
            for known in column:
                known[name] = ANSWERS[known[name]]
        if values := tuple(sorted({known[name] for known in column})):
            vocabulary[name] = values
        if len(values) > MAX_VALUES:
            raise CrosscamError(f"{path}: the column {name} has {len(values)} values; the limit is {MAX_VALUES}")
    return vocabulary, {person: {name: [value] for name, value in known.items()} for person, known in cells.items()}


def _table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header is the first row with a cell `person`, which also shows the separator."""
    if path.stat().st_size > MAX_BYTES:
        raise CrosscamError(f"{path}: has more than {MAX_BYTES:,} bytes")
    text = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=1).best()
    if text is None:
        raise CrosscamError(f"{path}: not text; save it as CSV in UTF-8")
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(str(text), newline=None), delimiter=separator, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [_tidy(cell) for cell in row]) for row in reader]
        except csv.Error as error:
            raise CrosscamError(f"{path}, line {reader.line_num}: {error}") from None
        for index, (line, row) in enumerate(rows):
            header = [plain(cell) for cell in row]
            if KEY in header and len(names := [name for name in header if name]) > 1:
                if bad := [name for name in names if names.count(name) > 1 or RESERVED.fullmatch(name)]:
                    raise CrosscamError(f"{path}, line {line}: the name {bad[0]} is taken; rename that column")
                return header, [(at, cells) for at, cells in rows[index + 1 :] if any(cells) and cells != row]
    raise CrosscamError(f"{path}: needs a header row, with a column called {KEY} and one for each attribute")


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).strip()


def _value(cell: str) -> str:
    """Spreadsheets turn 007 into 7, and 1 into 1.0."""
    number = re.fullmatch(r"0*(\d+)([.,]0{1,2})?", cell)
    return number[1] if number else plain(cell)
