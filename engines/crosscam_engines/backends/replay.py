"""The steps that both GPU back ends take: draw the input, replay the CUDA graph of its shape, and wait."""

import math
import threading
from collections.abc import Callable
from typing import Protocol

from crosscam_engines.arrays import Floats
from crosscam_engines.bundle import Manifest
from crosscam_engines.collage import Collage, Shape

SIDE_STEP = 128  # a graph has one shape, so a detector's inputs are padded to few
# A call that waits for the whole device, as freeing memory or loading code does, spoils another thread's recording.
EXCLUSIVE = threading.RLock()


class Recording(Protocol):
    """The network for inputs of one shape."""

    input: int  # its address
    output: Floats  # on the host, once the work is done

    def launch(self) -> None: ...


class Easel(Protocol):
    def draw(self, collage: Collage, address: int) -> None: ...
    def wait(self) -> None: ...


class ReplayingEngine:
    def __init__(self, manifest: Manifest, easel: Easel, record: Callable[[Shape], Recording]) -> None:
        self._manifest, self._easel, self._record = manifest, easel, record
        self._recordings: dict[Shape, Recording] = {}
        self._lock = threading.Lock()

    def __call__(self, collage: Collage) -> Floats:
        shape = self._padded(*collage.shape)
        with self._lock:
            if shape not in self._recordings:
                with EXCLUSIVE:
                    self._recordings[shape] = self._record(shape)
            recording = self._recordings[shape]
            self._easel.draw(collage._replace(shape=shape), recording.input)
            recording.launch()
            self._easel.wait()
            return recording.output[: collage.shape[0]].copy()

    def _padded(self, count: int, height: int, width: int) -> Shape:
        size = self._manifest.input
        if self._manifest.kind == "detector":
            sides = zip((height, width), size.max_size, strict=True)
            height, width = (min(math.ceil(side / SIDE_STEP) * SIDE_STEP, most) for side, most in sides)
        return min(1 << (count - 1).bit_length(), size.max_batch), height, width
