"""The links between cameras, as a person would tell them."""

from collections.abc import Mapping
from itertools import combinations

import msgspec
import numpy as np

from crosscam.identity.floor import TICK, FloorMap
from crosscam.identity.links import EDGES, SIDES, Pair, Way, overlap
from crosscam.site.settings import Site


class Link(msgspec.Struct, omit_defaults=True):
    source: str
    target: str
    passages: int  # of people from the source to the target
    overlap: bool | None  # None while that is not known
    given: bool = False  # by site.yaml
    seconds: tuple[float, float] | None = None  # out of sight: the middle half of the passages lie between these
    exit: str | None = None  # the usual sides of the two pictures
    entrance: str | None = None
    clock_lag: float | None = None  # seconds by which the target's clock is ahead, where their floors are mapped


def chart(site: Site, ways: Mapping[Pair, Way], floors: Mapping[Pair, FloorMap]) -> list[Link]:
    given = {pair: link for link in site.links for pair in (link.between, link.between[::-1])}
    placed = combinations(sorted(name for name, camera in site.cameras.items() if camera.homography), 2)
    lags = dict.fromkeys(placed, 0.0) | {pair: round(floor.lag * TICK, 1) for pair, floor in floors.items()}
    lags |= {(b, a): -lag + 0 for (a, b), lag in lags.items()}
    links = []
    for pair in sorted({*ways, *given, *lags}):
        if pair[0] == pair[1] or not site.cameras.keys() >= set(pair):
            continue
        both = [ways[one] for one in (pair, pair[::-1]) if one in ways]
        known = overlap(np.array(sum(sum(way.gaps[1:]) for way in both)), np.array(sum(way.together for way in both)))
        link = Link(*pair, 0, True if pair in floors else bool(known > 0) if known else None, clock_lag=lags.get(pair))
        if (way := ways.get(pair)) and (passages := round(sum(way.gaps))):
            low, high = np.searchsorted(np.cumsum(way.gaps) / sum(way.gaps), [0.25, 0.75])
            link.passages, link.seconds = passages, (int(EDGES[max(low - 1, 0)]), int(EDGES[min(high, len(EDGES) - 1)]))
            if any(way.gates):
                link.exit, link.entrance = (SIDES[side] for side in divmod(int(np.argmax(way.gates)), len(SIDES)))
        if said := given.get(pair):
            link.given, link.seconds = True, said.seconds or link.seconds
            link.overlap = said.overlap if said.overlap is not None else False if said.seconds else link.overlap
        links.append(link)
    return links
