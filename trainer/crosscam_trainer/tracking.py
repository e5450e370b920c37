"""Scores a run against ground truth in MOTChallenge's format. It needs no torch."""

import math
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import motrics

from crosscam_engines.errors import CrosscamError

MIN_IOU = 0.5
Row = tuple[int, tuple[float, float, float, float], bool]  # the id, the box, and whether it counts


def score_run(run: Path, truth: Path) -> dict[str, dict[str, float]]:
    """For the final and the live ids. The cameras are scored as one sequence, so an id must hold across them."""
    cameras = sorted(path.name for path in truth.glob("*.txt") if not path.name.startswith("."))
    if not cameras:
        raise CrosscamError(f"{truth}: holds no <camera>.txt of ground truth")
    if missing := [name for name in cameras if not (run / "tracks" / name).is_file()]:
        raise CrosscamError(f"{run}: has no tracks/{missing[0]}; name each file of ground truth after its camera")
    true = [_frames(truth / name, flagged=True) for name in cameras]
    if not any(true):
        raise CrosscamError(f"{truth}: its files are empty")
    return {ids: _score(true, [_frames(run / ids / name) for name in cameras]) for ids in ("tracks", "live")}


def _score(truth: list[dict[int, list[Row]]], found: list[dict[int, list[Row]]]) -> dict[str, float]:
    sides: tuple[list[list[Row]], list[list[Row]]] = [], []
    for true_frames, found_frames in zip(truth, found, strict=True):
        for frame in sorted(true_frames.keys() | found_frames.keys()):
            true, ours = true_frames[frame], found_frames[frame]
            matches = motrics.match_boxes([row[1] for row in true], [row[1] for row in ours], MIN_IOU).matches
            excused = {b for a, b in matches if not true[a][2]}
            sides[0].append([row for row in true if row[2]])
            sides[1].append([row for index, row in enumerate(ours) if index not in excused])

    def column(side: list[list[Row]], index: int) -> list[list[Any]]:
        return [[row[index] for row in rows] for rows in side]

    result = motrics.evaluate(*(motrics.Frames(ids=column(side, 0), boxes=column(side, 1)) for side in sides))
    return {"IDF1": 100 * result.identity.idf1, "HOTA": 100 * result.hota.hota, "MOTA": 100 * result.clear.mota}


def _frames(path: Path, flagged: bool = False) -> dict[int, list[Row]]:
    """With `flagged`, a 0 in the seventh column marks someone whom it costs nothing to find or to miss."""
    frames: dict[int, list[Row]] = defaultdict(list)
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        separator = ";" if ";" in line else r"\s*,\s*|\s+"
        if (cells := re.split(separator, line.replace('"', "").strip(",; \t"))[:7]) == [""]:
            continue
        try:
            frame, id, left, top, width, height, *flag = map(float, cells)
            if not math.isfinite(left + top + width + height):
                raise ValueError
            row = int(id), (left, top, left + width, top + height), not (flagged and flag == [0])
            if any(other[0] == row[0] for other in frames[int(frame)]):
                raise CrosscamError(f"{path}, line {number}: id {row[0]} is in frame {int(frame)} twice")
        except (ValueError, OverflowError):
            raise CrosscamError(
                f"{path}, line {number}: write only the numbers frame,id,left,top,width,height"
            ) from None
        frames[int(frame)].append(row)
    return frames
