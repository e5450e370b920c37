"""What the long-running parts share."""

import logging
import threading
import uuid
from collections.abc import Callable

log = logging.getLogger(__name__)


class Background:
    """A part that works on threads of its own until it is closed."""

    def __init__(self) -> None:
        self.id = uuid.uuid4().hex[:12]
        self._stop = threading.Event()
        self._threads: list[threading.Thread] = []

    def start(self, *jobs: Callable[[], None]) -> None:
        self._threads = [threading.Thread(target=job, name=job.__name__, daemon=True) for job in jobs]
        for thread in self._threads:
            thread.start()

    def check_health(self) -> None:
        for thread in self._threads:
            if not thread.is_alive() and not self._stop.is_set():
                raise RuntimeError(f"the thread {thread.name} has failed")

    def close(self, timeout: float = 2) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join(timeout)


class Trouble:
    """Logs a problem when it starts, changes and ends, however often it is met."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self.problem: str | None = None

    def note(self, problem: object | None) -> None:
        problem = None if problem is None else str(problem) or type(problem).__name__
        if problem != self.problem:
            log.warning("%s: %s", self._subject, problem or "working again")
        self.problem = problem
