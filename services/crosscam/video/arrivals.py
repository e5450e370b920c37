"""Receives a live stream's packets as they come, so that a slow decoder cannot fall behind unnoticed."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

import av

LATE_SECONDS = 1.0  # a key frame replaces whatever has waited longer
MAX_WAITING = 1000  # packets, for a stream without key frames


class Arrivals:
    def __init__(self, packets: Iterator[Any]) -> None:
        self._changed = threading.Condition()
        self._waiting: deque[tuple[float, Any]] = deque()
        self._over = False
        self._error: av.FFmpegError | None = None
        self.skipped = 0
        self.latest = time.monotonic()  # when the packet that was last given out came
        self._receiver = threading.Thread(target=self._receive, args=(packets,), daemon=True)
        self._receiver.start()

    def __iter__(self) -> Iterator[Any]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._over)
                if not self._waiting:
                    break
                self.latest, packet = self._waiting.popleft()
            yield packet
        if self._error:
            raise self._error

    def close(self) -> None:
        """Returns once the stream is no longer being read, at the latest after its timeout."""
        self._over = True
        self._receiver.join()

    def _receive(self, packets: Iterator[Any]) -> None:
        try:
            for packet in packets:
                with self._changed:
                    late = self._waiting and time.monotonic() - self._waiting[0][0] > LATE_SECONDS
                    if (late and packet.is_keyframe) or len(self._waiting) >= MAX_WAITING:
                        self.skipped += len(self._waiting)
                        self._waiting.clear()
                    self._waiting.append((time.monotonic(), packet))
                    self._changed.notify()
                if self._over:
                    return
        except av.FFmpegError as error:
            self._error = error
        finally:
            with self._changed:
                self._over = True
                self._changed.notify()
