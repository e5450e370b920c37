"""k-reciprocal re-ranking (Zhong et al. 2017), on sparse rows so that Market's 19,000 crops fit in memory."""

from typing import Any

import numpy as np
from scipy import sparse

from crosscam_engines.arrays import Bools, Floats, Ints

NEIGHBOURS, AVERAGED, ORIGINAL_SHARE = 20, 6, 0.3  # the paper's k1, k2 and lambda
CHUNK = 512


def reranked(queries: Floats, gallery: Floats) -> Floats:
    """How alike each query and each crop of the gallery are, judged also by their neighbours. Rows are unit vectors."""
    everyone = np.concatenate([queries, gallery])
    count = len(everyone)
    nearest, farthest = np.empty((count, min(NEIGHBOURS + 1, count)), int), np.empty(count)
    for start in range(0, count, CHUNK):
        distances = 2 - 2 * everyone[start : start + CHUNK] @ everyone.T
        closest = np.argpartition(distances, nearest.shape[1] - 1)[:, : nearest.shape[1]]
        order = np.take_along_axis(distances, closest, 1).argsort(1)
        nearest[start : start + CHUNK] = np.take_along_axis(closest, order, 1)
        farthest[start : start + CHUNK] = distances.max(1).clip(1e-9)

    near = nearest[:, : NEIGHBOURS // 2 + 1]
    mutual, closely_mutual = _mutual(nearest), _mutual(near)
    weights = sparse.lil_array((count, count), dtype=np.float32)
    for crop in range(count):
        core = {crop, *nearest[crop, mutual[crop]].tolist()}
        circles = (set(near[other, closely_mutual[other]].tolist()) for other in core)
        members = sorted(core.union(*(circle for circle in circles if len(circle & core) > 2 / 3 * len(circle))))
        closeness = np.exp(-(2 - 2 * everyone[members] @ everyone[crop]) / farthest[crop])
        weights[crop, members] = closeness / closeness.sum()
    alone = weights.tocsr()
    rows: Any = sum(alone[column] for column in nearest.T[:AVERAGED]) / len(nearest.T[:AVERAGED])

    columns = rows[len(queries) :].tocsc()
    likeness: Floats = -ORIGINAL_SHARE * (2 - 2 * queries @ gallery.T) / farthest[: len(queries), None]
    for query in range(len(queries)):
        own = rows[[query]]
        others = columns[:, own.indices]
        least = np.minimum(others.data, np.repeat(own.data, np.diff(others.indptr)))
        shared = np.bincount(others.indices, least, len(gallery))
        likeness[query] -= (1 - ORIGINAL_SHARE) * (1 - shared / (2 - shared))
    return likeness


def _mutual(nearest: Ints) -> Bools:
    """Which of each crop's neighbours have it among theirs."""
    found: Bools = (nearest[nearest] == np.arange(len(nearest))[:, None, None]).any(2)
    return found
