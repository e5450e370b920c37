"""A running site's catalogues, kept in step with Redis."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from crosscam.search.catalogue import Catalogue, Places
from crosscam.store.site import SiteStore


class Library:
    def __init__(self, store: SiteStore) -> None:
        self._store, self._lock, self.places = store, threading.Lock(), Places()
        self._copies: dict[str, tuple[bytes | None, Catalogue]] = {}

    @contextmanager
    def current(self) -> Iterator[list[Catalogue]]:
        """They hold still until the block ends."""
        with self._lock:
            for id, generation in self._store.generations.all().items():
                version, catalogue = self._copies.get(id, (None, None))
                version, afresh, cards = self._store.gallery(generation).cards.changes(version)
                if afresh or catalogue is None:
                    self._copies.pop(id, None)
                    catalogue = Catalogue(generation, self.places)
                for person, card in cards:
                    catalogue.put(person, card)
                self._copies[id] = version, catalogue
            yield [catalogue for _, catalogue in self._copies.values()]

    def refresh(self) -> None:
        with self.current():
            pass
