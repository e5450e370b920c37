"""TensorRT on an NVIDIA GPU."""

import ctypes
import math
import threading
import weakref
from importlib import import_module
from typing import Any, Self

import numpy as np
from cuda.bindings import runtime as cudart

from crosscam_engines import cache_folder
from crosscam_engines.arrays import Floats, Image
from crosscam_engines.backends import Engine
from crosscam_engines.backends.plans import Plans, shape_range
from crosscam_engines.bundle import Bundle
from crosscam_engines.errors import CrosscamError


def checked(result: tuple[Any, ...]) -> Any:
    """CUDA's calls return a status, and then their value if they have one."""
    status, *values = result
    if status != cudart.cudaError_t.cudaSuccess:
        raise CrosscamError(f"CUDA failed with {status.name}; set CUDA_VISIBLE_DEVICES= to use the CPU")
    return values[0] if values else None


class Buffer:
    """Device memory, and pinned host memory of the same size to copy through."""

    def __init__(self, shape: tuple[int, ...], dtype: type[np.generic]) -> None:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        self.device, self.host = checked(cudart.cudaMalloc(size)), checked(cudart.cudaMallocHost(size))
        weakref.finalize(self, cudart.cudaFree, self.device)
        weakref.finalize(self, cudart.cudaFreeHost, self.host)
        self._values: np.ndarray = np.ctypeslib.as_array((ctypes.c_byte * size).from_address(self.host)).view(dtype)

    def view(self, shape: tuple[int, ...]) -> np.ndarray:
        return self._values[: math.prod(shape)].reshape(shape)


class TensorRtEngine:
    def __init__(self, engine: Any, largest: tuple[int, ...]) -> None:
        self._engine, self._context = engine, engine.create_execution_context()
        if self._context is None:
            raise CrosscamError("TensorRT cannot start an engine; the GPU may be out of memory")
        self._lock = threading.Lock()  # a context runs one batch at a time
        self._stream = checked(cudart.cudaStreamCreate())
        weakref.finalize(self, cudart.cudaStreamDestroy, self._stream)
        self._input, self._output = Buffer(largest, np.uint8), Buffer(self._prepare(largest), np.float32)
        self._context.set_tensor_address("images", self._input.device)
        self._context.set_tensor_address("output", self._output.device)

    def _prepare(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Sets the input's shape and gives the output's."""
        if not self._context.set_input_shape("images", shape):
            raise ValueError(f"the engine takes no input of shape {shape}")
        return tuple(self._context.get_tensor_shape("output"))

    def __call__(self, images: Image) -> Floats:
        copy, kinds, stream = cudart.cudaMemcpyAsync, cudart.cudaMemcpyKind, self._stream
        with self._lock:
            output = self._output.view(self._prepare(images.shape))
            self._input.view(images.shape)[:] = images
            checked(copy(self._input.device, self._input.host, images.nbytes, kinds.cudaMemcpyHostToDevice, stream))
            if not self._context.execute_async_v3(int(stream)):
                raise CrosscamError("TensorRT failed to run an engine; its reason is above")
            checked(copy(self._output.host, self._output.device, output.nbytes, kinds.cudaMemcpyDeviceToHost, stream))
            checked(cudart.cudaStreamSynchronize(stream))
            return output.copy()


class TensorRtBackend:
    def __init__(self, plans: Plans) -> None:
        self.plans = plans
        self.description = f"TensorRT {plans.trt.__version__} on {plans.gpu}"
        self._runtime = plans.trt.Runtime(plans.logger)

    @classmethod
    def for_this_machine(cls) -> Self:
        device = checked(cudart.cudaGetDeviceProperties(0))
        name = bytes(device.name).partition(b"\0")[0].decode()
        gpu = f"{name} (compute capability {device.major}.{device.minor})"
        return cls(Plans(import_module("tensorrt"), gpu, cache_folder() / "engines"))

    def load(self, bundle: Bundle) -> Engine:
        for _ in range(2):
            path = self.plans.get(bundle)
            engine = self._runtime.deserialize_cuda_engine(path.read_bytes())
            if engine is not None:
                return TensorRtEngine(engine, shape_range(bundle.manifest)[-1])
            path.unlink(missing_ok=True)  # damaged in the cache, so build it again
        raise CrosscamError(f"{bundle.folder}: TensorRT cannot load the engine that it built; its reason is above")
