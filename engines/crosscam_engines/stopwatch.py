"""How often a stage has run, and for how long."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Stopwatch:
    calls: int = 0
    seconds: float = 0

    @contextmanager
    def timing(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        elapsed = time.perf_counter() - started
        self.calls += 1
        self.seconds += elapsed
