"""TensorRT on an NVIDIA GPU."""

import math
import weakref
from functools import partial
from importlib import import_module
from typing import Any, Self

import numpy as np
from cuda.bindings import runtime as cudart

from crosscam_engines import cache_folder
from crosscam_engines.arrays import Floats
from crosscam_engines.backends import Engine
from crosscam_engines.backends.device import Buffer, DeviceEasel, Memory, checked, properties
from crosscam_engines.backends.plans import Plans
from crosscam_engines.backends.replay import EXCLUSIVE, ReplayingEngine
from crosscam_engines.bundle import Bundle
from crosscam_engines.collage import Shape
from crosscam_engines.errors import CrosscamError


class TensorRtRecording:
    """A graph holds its context's state, so each shape has a context. They run in turn, and share `scratch`."""

    def __init__(self, engine: Any, strategy: Any, scratch: Memory, stream: Any, shape: Shape) -> None:
        self._engine, self._scratch, self._stream = engine, scratch, stream
        self._context = context = engine.create_execution_context(strategy)
        if context is None:
            raise CrosscamError("TensorRT cannot start an engine; the GPU may be out of memory")
        if not context.set_input_shape("images", (*shape, 3)):
            raise ValueError(f"the engine takes no input of shape {shape}")
        sides = tuple(context.get_tensor_shape("output"))
        self._input, self._output = Memory(3 * math.prod(shape)), Buffer(4 * math.prod(sides))
        self.input = self._input.address
        self.output: Floats = self._output.host.view(np.float32).reshape(sides)
        context.set_device_memory(scratch.address, scratch.size)
        context.set_tensor_address("images", self._input.address)
        context.set_tensor_address("output", self._output.address)

        self._enqueue()  # the first run of a shape does work that cannot be recorded
        checked(cudart.cudaStreamSynchronize(stream))
        checked(cudart.cudaStreamBeginCapture(stream, cudart.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal))
        try:
            self._enqueue()
        finally:
            graph = checked(cudart.cudaStreamEndCapture(stream))
        self._graph = checked(cudart.cudaGraphInstantiate(graph, 0))
        checked(cudart.cudaGraphDestroy(graph))
        weakref.finalize(self, cudart.cudaGraphExecDestroy, self._graph)

    def launch(self) -> None:
        checked(cudart.cudaGraphLaunch(self._graph, self._stream))

    def _enqueue(self) -> None:
        if not self._context.execute_async_v3(int(self._stream)):
            raise CrosscamError("TensorRT failed to run an engine; its reason is above")
        self._output.fetch(self._stream)


class TensorRtBackend:
    def __init__(self, plans: Plans) -> None:
        self.plans = plans
        self.description = f"TensorRT {plans.trt.__version__} on {plans.gpu}"
        self._runtime = plans.trt.Runtime(plans.logger)

    @classmethod
    def for_this_machine(cls) -> Self:
        device = properties()
        name = bytes(device.name).partition(b"\0")[0].decode()
        gpu = f"{name} (compute capability {device.major}.{device.minor})"
        return cls(Plans(import_module("tensorrt"), gpu, cache_folder() / "engines"))

    def load(self, bundle: Bundle) -> Engine:
        with EXCLUSIVE:
            engine, easel = self._engine(bundle), DeviceEasel()
            scratch = Memory(max(engine.device_memory_size_v2, 1))
        strategy = self.plans.trt.ExecutionContextAllocationStrategy.USER_MANAGED
        return ReplayingEngine(
            bundle.manifest, easel, partial(TensorRtRecording, engine, strategy, scratch, easel.stream)
        )

    def _engine(self, bundle: Bundle) -> Any:
        for _ in range(2):
            path = self.plans.get(bundle)
            if (engine := self._runtime.deserialize_cuda_engine(path.read_bytes())) is not None:
                return engine
            path.unlink(missing_ok=True)  # damaged in the cache, so build it again
        raise CrosscamError(f"{bundle.folder}: TensorRT cannot load the engine that it built; its reason is above")
