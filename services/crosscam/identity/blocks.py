"""Clustering costs the square of its items, so a large site's are first dealt into blocks of likely partners."""

from collections.abc import Sequence

import numpy as np

from crosscam.identity.evidence import continuations
from crosscam.identity.profile import Profile
from crosscam.sightings import Sighting
from crosscam_engines.arrays import unit

BLOCK, PARTNERS = 300, 3


def blocks(tracklets: Sequence[Sighting], profiles: Sequence[Profile], people: Sequence[int | None]) -> list[list[int]]:
    """`profiles` start with the tracklets'. Items that are one of `people` stay together, however many they are."""
    if len(profiles) <= BLOCK:
        return [list(range(len(profiles)))]
    by_person: dict[int | None, list[int]] = {}
    block_of = [by_person.setdefault(person, []) if person else [] for person in people]
    for item, block in enumerate(block_of):
        block.append(item)
    for a, b in _likeliest_pairs(tracklets, profiles):
        small, large = sorted((block_of[a], block_of[b]), key=len)
        if small is not large and len(small) + len(large) <= BLOCK:
            large += small
            for item in small:
                block_of[item] = large
    dealt: list[list[int]] = [[]]
    for block in sorted({id(block): block for block in block_of}.values(), key=len):
        if dealt[-1] and len(dealt[-1]) + len(block) > BLOCK:
            dealt.append([])
        dealt[-1] += block
    return [sorted(block) for block in dealt]


def _likeliest_pairs(tracklets: Sequence[Sighting], profiles: Sequence[Profile]) -> list[list[int]]:
    """Each tracklet with its few likeliest partners, the likeliest of all first."""
    looks, rows = unit(np.array([profile.look for profile in profiles])), np.arange(len(tracklets))
    fit = looks[: len(rows)] @ looks.T
    fit[:, : len(rows)] += continuations(tracklets)
    fit[rows, rows] = -np.inf
    pairs, fits = [], []
    for _ in range(PARTNERS):
        pairs.append(np.column_stack([rows, best := fit.argmax(1)]))
        fits.append(fit[rows, best])
        fit[rows, best] = -np.inf
    ordered: list[list[int]] = np.concatenate(pairs)[np.argsort(-np.concatenate(fits))].tolist()
    return ordered
