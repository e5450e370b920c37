"""Builds TensorRT engines ("plans") from bundles, and caches them."""

import hashlib
import logging
from pathlib import Path
from typing import Any

import onnx
from filelock import FileLock
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel

from crosscam_engines.bundle import DETECTOR_STRIDE, Bundle, Manifest
from crosscam_engines.errors import CrosscamError

log = logging.getLogger(__name__)


def half_precision(model: bytes) -> bytes:
    """The graph in FP16, with its input and output types kept. TensorRT 11 takes precision from the graph alone."""
    converted = convert_float_to_float16(onnx.load_from_string(model), keep_io_types=True)
    # The converter appends its casts, and a parser wants every node after its inputs.
    OnnxModel(converted).topological_sort()
    serialised: bytes = converted.SerializeToString()
    return serialised


def shape_range(manifest: Manifest) -> list[tuple[int, int, int, int]]:
    """The smallest, the usual and the largest input."""
    height, width, batch = manifest.input.height, manifest.input.width, manifest.input.max_batch
    if manifest.kind == "detector":
        return [(1, DETECTOR_STRIDE, DETECTOR_STRIDE, 3), (1, height, width, 3), (batch, *manifest.input.max_size, 3)]
    return [(size, height, width, 3) for size in (1, min(8, batch), batch)]


class Plans:
    def __init__(self, trt: Any, gpu: str, folder: Path) -> None:
        """`trt` is the `tensorrt` module, or `tensorrt_rtx`, which has the same builder."""
        self.trt, self.gpu, self.folder = trt, gpu, folder
        self.logger = trt.Logger(trt.Logger.ERROR)

    def path(self, manifest: Manifest) -> Path:
        """A plan only works on the GPU model and the TensorRT version that built it."""
        key = repr((manifest.fingerprint, shape_range(manifest), self.gpu, self.trt.__name__, self.trt.__version__))
        return self.folder / f"{manifest.kind}-{hashlib.sha256(key.encode()).hexdigest()[:20]}.plan"

    def get(self, bundle: Bundle) -> Path:
        path = self.path(bundle.manifest)
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                log.warning("Building the %s engine for %s; this can take minutes", bundle.manifest.kind, self.gpu)
                partial = path.with_suffix(".partial")
                partial.write_bytes(self._build(bundle))
                partial.replace(path)
        return path

    def _build(self, bundle: Bundle) -> bytes:
        trt = self.trt
        builder = trt.Builder(self.logger)
        network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = trt.OnnxParser(network, self.logger)
        if not parser.parse(half_precision(bundle.onnx)):
            raise CrosscamError(f"{bundle.folder}: TensorRT cannot parse the model: {parser.get_error(0).desc()}")
        profile, config = builder.create_optimization_profile(), builder.create_builder_config()
        profile.set_shape("images", *shape_range(bundle.manifest))
        config.add_optimization_profile(profile)
        plan = builder.build_serialized_network(network, config)
        if plan is None:
            raise CrosscamError(f"{bundle.folder}: TensorRT cannot build the model; its reason is above")
        return bytes(plan)
