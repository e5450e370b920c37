"""How live cameras share the models."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from crosscam.video.frames import Frame


class Turns:
    """Holds each camera's newest frame. Cameras take turns, and none has two frames in work at once."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: dict[str, Frame] = {}
        self._in_work: set[str] = set()

    def offer(self, frame: Frame) -> bool:
        """Whether it replaced an older frame, whose place in the queue it then has."""
        with self._changed:
            replaced = self._waiting.get(frame.camera, frame).number != frame.number
            self._waiting[frame.camera] = frame
            self._changed.notify_all()
        return replaced

    @contextmanager
    def take(self, timeout: float) -> Iterator[Frame | None]:
        with self._changed:
            camera = self._changed.wait_for(self._next, timeout)
            frame = self._waiting.pop(camera) if camera else None
            self._in_work.update([camera] if camera else [])
        try:
            yield frame
        finally:
            with self._changed:
                self._in_work.discard(camera or "")
                self._changed.notify_all()

    def done_with(self, camera: str, timeout: float) -> bool:
        """Waits until none of the camera's frames is left."""
        with self._changed:
            return self._changed.wait_for(lambda: camera not in self._waiting and camera not in self._in_work, timeout)

    def _next(self) -> str | None:
        return next((camera for camera in self._waiting if camera not in self._in_work), None)

    def __len__(self) -> int:
        return len(self._waiting)
