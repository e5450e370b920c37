from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from crosscam.identity.clustering import DOUBT, DOUBT_WEIGHT, FLOOR_SECONDS, FLOOR_WORTH, SURE_WEIGHT, Evidence, cluster


@given(st.integers(0, 14), st.integers(0, 1000))
def test_clustering_agrees_with_its_definition(count, seed):
    rng = np.random.default_rng(seed)

    def symmetric():
        table = rng.random((count, count))
        return (table + table.T) / 2

    weights = rng.uniform(0.2, 3, count)
    likeness = symmetric() * weights * weights[:, None]
    needed, bonus, apart = 0.4 + symmetric() / 5, symmetric() ** 8, symmetric() < 0.25

    together, compared = symmetric() - 0.5, symmetric()

    def margin(pair):
        cells, weight = np.ix_(*pair), weights[pair[0]].sum() * weights[pair[1]].sum()
        excess = likeness[cells].sum() - needed[cells].min() * weight - DOUBT * DOUBT_WEIGHT
        floor = FLOOR_WORTH * together[cells].sum() / (compared[cells].sum() + FLOOR_SECONDS)
        plain = excess / (weight + DOUBT_WEIGHT) + bonus[cells].max() + floor
        lighter = np.clip(min(weights[group].sum() for group in pair), DOUBT_WEIGHT, SURE_WEIGHT)
        return -1 if apart[cells].any() else plain * lighter**2

    expected = [[item] for item in range(count)]
    while (pair := max(combinations(expected, 2), key=margin, default=None)) and margin(pair) > 0:
        expected = [group for group in expected if group not in pair] + [pair[0] + pair[1]]

    found = cluster(
        Evidence(*(table.copy() for table in (likeness, weights, needed, bonus, together, compared, apart)))
    )
    assert sorted(map(sorted, found)) == sorted(map(sorted, expected))
