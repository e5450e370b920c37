"""A training's losses over time, as a table and as a chart."""

import csv
import math
from pathlib import Path

from matplotlib.figure import Figure

from crosscam_engines.errors import CrosscamError


class Curves:
    def __init__(self, folder: Path, step: int) -> None:
        """Carries on from `step`; rows after it are from work that a kill undid."""
        self._table = folder / "losses.csv"
        lines = self._table.read_text().splitlines() if step and self._table.exists() else []
        self._rows = [row for row in csv.DictReader(lines) if int(row["step"]) <= step]

    def add(self, step: int, losses: dict[str, float]) -> None:
        if not math.isfinite(sum(losses.values())):
            raise CrosscamError(f"the training diverged before step {step}; start a new one with a lower --rate")
        self._rows.append({"step": step, **losses})
        with self._table.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(self._rows[-1]))
            writer.writeheader()
            writer.writerows(self._rows)

    def draw(self) -> None:
        figure = Figure(figsize=(8, 4.5), layout="constrained")
        axes = figure.subplots()
        steps = [int(row["step"]) for row in self._rows]
        for name in list(self._rows[-1])[1:] if self._rows else ():
            axes.plot(steps, [float(row[name]) for row in self._rows], ".-", label=name)
        axes.set(xlabel="step", ylabel="loss", yscale="symlog")
        figure.legend(loc="outside right upper")
        figure.savefig(self._table.with_suffix(".png"))
