"""Average-link clustering that never joins two things which must stay apart."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from crosscam_engines.arrays import Bools, Floats, Ints

DOUBT, DOUBT_WEIGHT = 0.1, 0.3  # with little evidence, a pair's margin tends to -DOUBT
SURE_WEIGHT = 2.2  # lighter items wait: a glimpse that is joined wrongly could keep two parts of a person apart
FLOOR_WORTH, FLOOR_SECONDS = 0.5, 1.0  # what standing together adds at most, and after how long it adds half


@dataclass
class Evidence:
    """What speaks for and against each pair of n items. Clustering uses the arrays up."""

    likeness: Floats  # (n, n): cosine times the weights of both
    weights: Floats  # (n,)
    needed: Floats  # (n, n): the cosine at which the two are as likely one person as not
    bonus: Floats  # (n, n): other evidence, in units of cosine
    together: Floats  # (n, n): seconds in one place, less those in two
    compared: Floats  # (n, n): all those seconds
    apart: Bools  # (n, n)

    def margins(self, rows: int | slice, slack: float = 0) -> Floats:
        """By how much each of `rows` is likely enough to be each other item, given `slack` more in cosine."""
        weight = self.weights[rows, None] * self.weights
        excess = self.likeness[rows] - self.needed[rows] * weight - DOUBT * DOUBT_WEIGHT
        floor = FLOOR_WORTH * self.together[rows] / (self.compared[rows] + FLOOR_SECONDS)
        margins = excess / (weight + DOUBT_WEIGHT) + self.bonus[rows] + floor + slack
        lighter = np.minimum(self.weights[rows, None], self.weights).clip(DOUBT_WEIGHT, SURE_WEIGHT)
        return np.where(self.apart[rows], -np.inf, margins * lighter**2)

    def join(self, kept: int, gone: int) -> None:
        self.weights[kept] += self.weights[gone]
        for table, combine in (
            (self.likeness, np.add),
            (self.needed, np.minimum),
            (self.bonus, np.maximum),
            (self.together, np.add),
            (self.compared, np.add),
            (self.apart, np.logical_or),
        ):
            table[kept] = table[:, kept] = combine(table[kept], table[gone])
        self.apart[gone] = self.apart[:, gone] = True


def cluster(evidence: Evidence, pinned: Iterable[tuple[int, int]] = ()) -> list[list[int]]:
    """Joins the second of each `pinned` pair to the first, and then the likeliest pair while its margin is positive.

    Afterwards a group's first item stands for it in `evidence`.
    """
    count = len(evidence.weights)
    groups = {item: [item] for item in range(count)}
    if not count:
        return []
    np.fill_diagonal(evidence.apart, True)
    for kept, gone in pinned:
        groups[kept] += groups.pop(gone)
        evidence.join(kept, gone)
    margins = evidence.margins(slice(None))
    # Each row's best partner is kept, so that a join costs a few rows and not the whole table.
    partners: Ints = margins.argmax(1)
    items = np.arange(count)
    while (best := margins[items, partners]).max() > 0:
        kept = int(best.argmax())
        gone = int(partners[kept])
        groups[kept] += groups.pop(gone)
        evidence.join(kept, gone)
        margins[kept] = margins[:, kept] = evidence.margins(kept)
        margins[gone] = margins[:, gone] = -np.inf
        stale = np.flatnonzero((partners == kept) | (partners == gone))
        partners[stale] = margins[stale].argmax(1)
    return list(groups.values())
