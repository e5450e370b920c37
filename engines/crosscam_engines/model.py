"""A bundle, loaded on a back end."""

from collections.abc import Sequence

import numpy as np

from crosscam_engines.arrays import Floats, Image
from crosscam_engines.backends import Backend, choose_backend
from crosscam_engines.bundle import DETECTOR_STRIDE, Bundle
from crosscam_engines.collage import Collage
from crosscam_engines.errors import CrosscamError
from crosscam_engines.stopwatch import Stopwatch


class Model:
    def __init__(self, bundle: Bundle, backend: Backend | None = None) -> None:
        self.manifest, self.stopwatch = bundle.manifest, Stopwatch()
        # One trial run shows that the manifest describes the graph, before any work depends on it.
        size = self.manifest.input
        shape = (DETECTOR_STRIDE,) * 2 if self.manifest.kind == "detector" else (size.height, size.width)
        try:
            self._engine = (backend or choose_backend()).load(bundle)
            self._none = self._engine(Collage.of(np.zeros((1, *shape, 3), np.uint8), *shape))[:0]
            if self._none.shape[-1] != self.manifest.output_size:
                raise ValueError(f"it gives {self._none.shape[-1]} values, not {self.manifest.output_size}")
        except CrosscamError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise CrosscamError(f"{bundle.folder}: damaged: the model does not fit its manifest: {error}") from None

    def run(self, images: Image) -> Floats:
        """The graph's output for a batch of any size."""
        return self._run_resized(images, *images.shape[1:3])

    def _run_resized(self, images: Sequence[Image] | Image, height: int, width: int) -> Floats:
        limit = self.manifest.input.max_batch
        batches = (Collage.of(images[at : at + limit], height, width) for at in range(0, len(images), limit))
        return np.concatenate([*map(self._run, batches)] or [self._none])

    def _run(self, collage: Collage) -> Floats:
        with self.stopwatch.timing():
            return self._engine(collage)


class CropModel(Model):
    """APDR or JCM: one row of output for each crop of a person."""

    def __call__(self, crops: Sequence[Image]) -> Floats:
        size = self.manifest.input
        return self._run_resized(crops, size.height, size.width)
