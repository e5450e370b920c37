"""Average-link clustering that never joins two things which must stay apart."""

from dataclasses import dataclass

import numpy as np

from crosscam_engines.arrays import Bools, Floats, Ints

DOUBT, DOUBT_WEIGHT = 0.1, 0.3  # with little evidence, a pair's margin tends to -DOUBT


@dataclass
class Evidence:
    """What speaks for and against each pair of n items. Clustering uses the arrays up."""

    likeness: Floats  # (n, n): cosine times the weights of both
    weights: Floats  # (n,)
    needed: Floats  # (n, n): the cosine at which the two are as likely one person as not
    bonus: Floats  # (n, n): other evidence, in units of cosine
    apart: Bools  # (n, n)

    def margins(self, rows: Ints) -> Floats:
        """By how much each of `rows` is likely enough to be each other item."""
        weight = self.weights[rows, None] * self.weights
        excess = self.likeness[rows] - self.needed[rows] * weight - DOUBT * DOUBT_WEIGHT
        return np.where(self.apart[rows], -np.inf, excess / (weight + DOUBT_WEIGHT) + self.bonus[rows])

    def join(self, kept: int, gone: int) -> None:
        self.weights[kept] += self.weights[gone]
        for table, combine in (
            (self.likeness, np.add),
            (self.needed, np.minimum),
            (self.bonus, np.maximum),
            (self.apart, np.logical_or),
        ):
            table[kept] = table[:, kept] = combine(table[kept], table[gone])
        self.apart[gone] = self.apart[:, gone] = True


def cluster(evidence: Evidence) -> list[list[int]]:
    """Joins the likeliest pair for as long as any has a positive margin."""
    count = len(evidence.weights)
    groups = {item: [item] for item in range(count)}
    if not count:
        return []
    np.fill_diagonal(evidence.apart, True)
    margins = evidence.margins(np.arange(count))
    # Each row's best partner is kept, so that a join costs a few rows and not the whole table.
    partners, items = margins.argmax(1), np.arange(count)
    while (best := margins[items, partners]).max() > 0:
        kept = int(best.argmax())
        gone = int(partners[kept])
        groups[kept] += groups.pop(gone)
        evidence.join(kept, gone)
        margins[kept] = margins[:, kept] = evidence.margins(items[kept : kept + 1])[0]
        margins[gone] = margins[:, gone] = -np.inf
        stale = np.flatnonzero((partners == kept) | (partners == gone))
        partners[stale] = margins[stale].argmax(1)
    return list(groups.values())
