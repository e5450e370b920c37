"""The scores of re-identification and of attributes, as percentages."""

from collections.abc import Sequence

import numpy as np

from crosscam_engines.arrays import Floats
from crosscam_engines.vocabulary import Vocabulary, spans
from crosscam_trainer.data.people import Crop

Table = dict[str, dict[str, float]]  # rows of named scores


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
    if not firsts:
        return {}
    cmc = {f"rank-{rank}": 100 * float(np.mean(np.array(firsts) <= rank)) for rank in (1, 5, 10)}
    return cmc | {"mAP": 100 * float(np.mean(precisions))}


def attribute_scores(
    probabilities: Floats, said_in: Vocabulary, crops: Sequence[Crop], labelled_in: Vocabulary
) -> Table:
    """A value that the labels' vocabulary lacks counts as its "other", which is Market's "none"."""
    table: Table = {}
    of_values: Table = {}
    for name, span in spans(said_in).items():
        rows = [index for index, crop in enumerate(crops) if crop.label.get(name)]
        if not rows:
            continue
        classes = list(dict.fromkeys((*labelled_in[name], "other")))
        number = {value: index for index, value in enumerate(classes)}
        true = np.zeros((len(rows), len(classes)), bool)
        for marks, row in zip(true, rows, strict=True):
            marks[[number.get(value, number["other"]) for value in crops[row].label[name]]] = True
        class_of = np.array([number.get(value, number["other"]) for value in said_in[name]])
        said = np.eye(len(classes), dtype=bool)[class_of[probabilities[rows, span].argmax(1)]]

        f1 = 2 * (said & true).sum(0) / np.maximum(said.sum(0) + true.sum(0), 1)
        accuracy, named = (said & true).any(1).mean(), np.array(classes) != "other"
        one_choice = not name.endswith("_color") and true.sum(1).max() == 1
        scores = {
            "accuracy": accuracy,
            "yes/no": accuracy if one_choice else (said == true)[:, named].mean(),
            "macro-F1": f1[true.any(0)].mean(),
            "commonest": true.mean(0).max(),
        }
        table[name] = {measure: 100 * float(score) for measure, score in scores.items()}
        if name == "upper_color" and "red" in number and true[:, number["red"]].any():
            of_values["upper_color=red"] = {"macro-F1": 100 * float(f1[number["red"]])}
    means = {m: float(np.mean([row[m] for row in table.values()])) for m in next(iter(table.values()), ())}
    return table | {"mean": means} | of_values
