"""The cards of one generation as arrays. A search reads them all, so it is exact under any filter."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosscam.identity.person import Card
from crosscam.sightings import unpack
from crosscam.store.gallery import Generation
from crosscam_engines.vocabulary import value_count

VISIT = np.dtype([("row", "i4"), ("place", "i4"), ("start", "f8"), ("end", "f8")])
GONE = -1


class Places:
    """Numbers the cameras and zones."""

    def __init__(self) -> None:
        self.numbers: dict[tuple[str, str], int] = {}

    def __call__(self, kind: str, name: str) -> int:
        return self.numbers.setdefault((kind, name), len(self.numbers))

    def of_kind(self, kind: str) -> dict[str, int]:
        return {name: number for (own, name), number in self.numbers.items() if own == kind}


class Catalogue:
    def __init__(self, generation: Generation, places: Places) -> None:
        self.generation, self.places = generation, places
        self.rows: dict[int, int] = {}
        self.ids, self.last_seen = np.zeros(0, np.int64), np.zeros(0)  # a row that is free has the id 0
        self.looks = np.zeros((0, len(unpack(generation.prior))), np.float32)
        self.probabilities = np.zeros((0, value_count(generation.vocabulary)), np.float32)
        self._visits, self._used = np.zeros(0, VISIT), 0
        self._spans: dict[int, slice] = {}
        self._free: list[int] = []

    @property
    def visits(self) -> NDArray[Any]:
        """A person's lie together: those of cameras in order of their start, then those of zones. Some are GONE."""
        return self._visits[: self._used]

    def put(self, id: int, card: Card | None) -> None:
        if (row := self.rows.pop(id, None)) is not None:
            span = self._spans.pop(row)
            self._visits[span], self.ids[row], self.looks[row], self.probabilities[row] = (GONE, 0, 0, 0), 0, 0, 0
            self._free.append(row)
        if card is None:
            return
        if not self._free:
            self._add_rows()
        self.rows[id] = row = self._free.pop()
        self.ids[row], self.looks[row], self.probabilities[row] = id, card.look, unpack(card.probabilities)
        self.last_seen[row] = max(visit.end for visit in card.visits)
        kinds = ("camera", card.visits), ("zone", card.stays)
        visits = [(row, self.places(kind, one.place), one.start, one.end) for kind, own in kinds for one in own]
        if self._used + len(visits) > len(self._visits):
            self._make_room(len(visits))
        self._spans[row] = span = slice(self._used, self._used + len(visits))
        self._visits[span], self._used = visits, span.stop

    def _add_rows(self) -> None:
        before = len(self.ids)
        after = before + before // 8 + 256
        for table in (self.ids, self.last_seen, self.looks, self.probabilities):
            table.resize((after, *table.shape[1:]), refcheck=False)  # in place: the looks are too large to copy
        self._free = list(range(after - 1, before - 1, -1))

    def _make_room(self, wanted: int) -> None:
        kept = self.visits[self.visits["row"] != GONE]
        starts = np.flatnonzero(np.diff(kept["row"], prepend=GONE, append=GONE)).tolist()
        self._spans = dict(zip(kept["row"][starts[:-1]].tolist(), map(slice, starts, starts[1:]), strict=False))
        self._visits = np.concatenate([kept, np.zeros(len(kept) + wanted + 1024, VISIT)])
        self._used = len(kept)
