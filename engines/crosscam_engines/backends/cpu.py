"""ONNX Runtime on the CPU."""

import numpy as np
import onnxruntime

from crosscam_engines.arrays import Floats
from crosscam_engines.backends import Engine
from crosscam_engines.bundle import Bundle
from crosscam_engines.collage import Collage

CACHE_SIZED_BATCH = 4


def open_session(onnx: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Networks this small scale badly over threads, so callers run one call on each core instead.
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])


class OnnxRuntimeBackend:
    description = f"ONNX Runtime {onnxruntime.__version__} on the CPU"

    def load(self, bundle: Bundle) -> Engine:
        session = open_session(bundle.onnx)

        def run(collage: Collage) -> Floats:
            images = collage.draw()
            batches = (images[start : start + CACHE_SIZED_BATCH] for start in range(0, len(images), CACHE_SIZED_BATCH))
            return np.concatenate([session.run(None, {"images": batch})[0] for batch in batches])

        return run
