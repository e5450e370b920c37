"""`eval`: scores a bundle on people that it was not trained on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crosscam_engines.arrays import Bools, Floats
from crosscam_engines.bundle import Kind
from crosscam_engines.models import CropModel, open_model
from crosscam_engines.vocabulary import COLORS, STANDARD, spans
from crosscam_trainer.data.market import read_market
from crosscam_trainer.data.people import Crop, outputs
from crosscam_trainer.data.unseen import read_prid, read_viper


def evaluate(kind: Kind, data: Path, bundle: Path | None) -> dict[str, float]:
    """Percentages by name."""
    model = CropModel(open_model(bundle, kind))
    gallery = read_market(data, "gallery")
    if kind == "jcm":
        labelled = [crop for crop in gallery if crop.person]
        return attribute_scores(outputs(model, labelled), np.array([crop.label for crop in labelled]))
    sets = {"Market-1501": (read_market(data, "query"), gallery), "VIPeR": read_viper(data), "PRID": read_prid(data)}
    return {
        f"{name} {measure}": score
        for name, (queries, candidates) in sets.items()
        if queries
        for measure, score in retrieval_scores(
            outputs(model, queries) @ outputs(model, candidates).T, queries, candidates
        ).items()
    }


def retrieval_scores(likeness: Floats, queries: Sequence[Crop], gallery: Sequence[Crop]) -> dict[str, float]:
    """CMC and mAP by the standard protocol: a query's own person on its own camera does not count."""
    people, cameras = np.array([crop.person or "" for crop in gallery]), np.array([crop.camera for crop in gallery])
    firsts, precisions = [], []
    for query, row in zip(queries, likeness, strict=True):
        order, same = np.argsort(-row), people == query.person
        ranks = np.flatnonzero(same[order][~(same & (cameras == query.camera))[order]]) + 1
        if len(ranks):
            firsts.append(ranks[0])
            precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    cmc = {f"rank-{rank}": 100 * float(np.mean(np.array(firsts) <= rank)) for rank in (1, 5)}
    return cmc | {"mAP": 100 * float(np.mean(precisions))}


def attribute_scores(probabilities: Floats, possible: Bools) -> dict[str, float]:
    """Each attribute's accuracy as one choice. A colour that Market lacks is right where its label is "none"."""
    rows, places = np.arange(len(possible)), spans(STANDARD)
    chosen = {name: probabilities[:, span].argmax(1) for name, span in places.items()}
    accuracy = {name: 100 * float(possible[:, span][rows, chosen[name]].mean()) for name, span in places.items()}
    commonest = [100 * possible[:, span].mean(0).max() for span in places.values()]
    red = COLORS.index("red")
    said, true = chosen["upper_color"] == red, possible[:, places["upper_color"]][:, red]
    return accuracy | {
        "mean": float(np.mean(list(accuracy.values()))),
        "mean, always guessing the commonest": float(np.mean(commonest)),
        "F1 on red tops": 200 * float((said & true).sum() / max(said.sum() + true.sum(), 1)),
    }
