"""`eval`: scores a bundle, or a training's checkpoint, on people that it was not trained on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch

from crosscam_engines.arrays import Floats, Image, unit
from crosscam_engines.bundle import Kind
from crosscam_engines.errors import CrosscamError
from crosscam_engines.images import stack_resized
from crosscam_engines.model import CropModel
from crosscam_engines.models import open_model
from crosscam_engines.nets.detector import DetectorNet
from crosscam_engines.vocabulary import Vocabulary
from crosscam_trainer.data.people import Crop, batches
from crosscam_trainer.data.sets import read_set
from crosscam_trainer.data.unseen import read_prid, read_viper
from crosscam_trainer.loop import best_device, restore
from crosscam_trainer.metrics import Table, attribute_scores, retrieval_scores
from crosscam_trainer.request import Training
from crosscam_trainer.reranking import reranked
from crosscam_trainer.training import Job

ATTRIBUTES = "attributes"


@dataclass(frozen=True)
class Subject:
    """A model to score, and the set that it is meant for."""

    describe: Callable[[Sequence[Image]], dict[str, Floats]]
    vocabulary: Vocabulary
    has_features: bool = True
    set: str = "market"
    seed: int = 0

    @classmethod
    def of_bundle(cls, location: Path | None, kind: Kind) -> Self:
        model, name = CropModel(open_model(location, kind)), ATTRIBUTES if kind == "jcm" else "embedding"
        return cls(lambda images: {name: model(images)}, model.manifest.vocabulary, has_features=kind != "jcm")

    @classmethod
    def of_training(cls, out: Path, kind: Kind, data: Path) -> Self:
        """In torch, so on a GPU if there is one, and with JCM's identity features, which no bundle holds."""
        if (training := Training.recorded(out)).model != kind:
            raise CrosscamError(f"{out}: holds a training of {training.model}, not {kind}")
        job = Job(training, data, out)
        assert not isinstance(job.net, DetectorNet)
        task, size = job.task, job.net.settings
        restore(task, out)
        task.to(best_device())

        @torch.no_grad()
        def describe(images: Sequence[Image]) -> dict[str, Floats]:
            found = task.outputs(task.tensor(stack_resized(images, size.height, size.width)))
            return {name: rows.cpu().numpy() for name, rows in found.items()}

        return cls(describe, job.vocabulary, set=job.preset.set, seed=training.seed)

    def outputs(self, crops: Sequence[Crop]) -> dict[str, Floats]:
        parts = [self.describe(batch) for batch in batches(crops)]
        return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def evaluate(subject: Subject, data: Path, rerank: bool = False) -> list[Table]:
    name = subject.set.removesuffix("+peta")
    gallery, labelled_in, _ = read_set(name, data, "gallery", subject.seed)
    if not subject.has_features:
        gallery = [crop for crop in gallery if crop.label]
    if not gallery:
        raise CrosscamError(f"{data}: holds no test crops" + " with attributes" * (not subject.has_features))
    tables, found = [], subject.outputs(gallery)
    if ATTRIBUTES in found:
        tables.append(attribute_scores(found[ATTRIBUTES], subject.vocabulary, gallery, labelled_in))
    if subject.has_features:
        queries = read_set(name, data, "query", subject.seed).crops
        retrieval = _retrieval(name, queries, subject.outputs(queries), gallery, found, rerank)
        for title, (first, second) in {"VIPeR": read_viper(data), "PRID": read_prid(data)}.items():
            if first and name in ("market", "duke"):  # PETA's protocol trains on these
                retrieval |= _retrieval(title, first, subject.outputs(first), second, subject.outputs(second), False)
        tables.append(retrieval)
    return tables


def _retrieval(
    title: str,
    queries: list[Crop],
    asked: dict[str, Floats],
    gallery: list[Crop],
    found: dict[str, Floats],
    rerank: bool,
) -> Table:
    table = {}
    for feature in (name for name in found if name != ATTRIBUTES):
        row, first, second = f"{title} {feature}".removesuffix(" embedding"), unit(asked[feature]), unit(found[feature])
        table[row] = retrieval_scores(first @ second.T, queries, gallery)
        if rerank:
            table[f"{row}, re-ranked"] = retrieval_scores(reranked(first, second), queries, gallery)
    return table


def shown(table: Table) -> str:
    columns = list(dict.fromkeys(column for row in table.values() for column in row))
    lines = [
        ["", *columns],
        *([name, *(f"{row[c]:.1f}" if c in row else "" for c in columns)] for name, row in table.items()),
    ]
    width = max(len(line[0]) for line in lines)
    return "\n".join((line[0].ljust(width) + "".join(f"{cell:>11}" for cell in line[1:])).rstrip() for line in lines)
