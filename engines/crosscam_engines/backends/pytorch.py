"""PyTorch on an NVIDIA GPU, for those who have no TensorRT: FP16, replayed as CUDA graphs."""

import math
import threading
from collections.abc import Callable

import torch
from torch import Tensor, nn

from crosscam_engines.arrays import Floats, Image
from crosscam_engines.backends import Engine, cpu_backend
from crosscam_engines.bundle import Bundle
from crosscam_engines.nets.stored import load_net
from crosscam_engines.windows import PADDING

SIDE_STEP = 128  # a graph has one shape, so a detector's inputs are padded to few


class _Shape:
    """The network for inputs of one shape, with pinned memory to copy through."""

    def __init__(self, forward: Callable[[Tensor], Tensor], shape: tuple[int, ...], device: torch.device) -> None:
        self._forward, self._graph, on_gpu = forward, None, device.type == "cuda"
        self._input = torch.zeros(shape, dtype=torch.uint8, device=device)
        self._output = forward(self._input)  # cuDNN chooses its kernels now, which it cannot while it is recorded
        if on_gpu:
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=torch.cuda.current_stream(), capture_error_mode="thread_local"):
                self._output = forward(self._input)
        self._sent, self._received = (
            torch.empty(one.shape, dtype=one.dtype, pin_memory=on_gpu) for one in (self._input, self._output)
        )

    def __call__(self, images: Image) -> Floats:
        (count, height, width, _), staged = images.shape, self._sent.numpy()
        staged[:count, height:] = staged[:count, :, width:] = PADDING
        staged[:count, :height, :width] = images
        self._input.copy_(self._sent, non_blocking=True)
        if self._graph:
            self._graph.replay()
            self._received.copy_(self._output, non_blocking=True)
            torch.cuda.current_stream().synchronize()
        else:
            self._received.copy_(self._forward(self._input))
        return self._received.numpy()[:count].copy()


class TorchEngine:
    """Each has a stream of its own, so one model's copies overlap another's work."""

    _recording = threading.Lock()  # a process records one graph at a time

    def __init__(self, net: nn.Module, any_size: bool, device: torch.device) -> None:
        self._net = net.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        self._any_size, self._device, self._lock = any_size, device, threading.Lock()
        self._stream = torch.cuda.Stream() if device.type == "cuda" else None
        self._shapes: dict[tuple[int, ...], _Shape] = {}
        if self._stream:
            torch.cuda.synchronize()  # the weights came by another stream

    def __call__(self, images: Image) -> Floats:
        sides = [math.ceil(side / SIDE_STEP) * SIDE_STEP if self._any_size else side for side in images.shape[1:3]]
        shape = (1 << (len(images) - 1).bit_length(), *sides, 3)
        with self._lock, torch.no_grad(), torch.cuda.stream(self._stream):
            if shape not in self._shapes:
                with self._recording:
                    self._shapes[shape] = _Shape(self._forward, shape, self._device)
            return self._shapes[shape](images)

    def _forward(self, images: Tensor) -> Tensor:
        with torch.autocast(self._device.type, torch.float16, cache_enabled=False):
            output: Tensor = self._net(images)
        return output.float()


class TorchBackend:
    def __init__(self, device: str = "cuda") -> None:
        """On "cpu" it takes the same steps without a graph, which is how it is tested."""
        self._device = torch.device(device)
        where = torch.cuda.get_device_name() if self._device.type == "cuda" else "the CPU"
        self.description = f"PyTorch {torch.__version__} in FP16 on {where}"

    def load(self, bundle: Bundle) -> Engine:
        if not bundle.manifest.net:  # another project's graph, of which there is no torch network
            return cpu_backend().load(bundle)
        return TorchEngine(load_net(bundle), bundle.manifest.kind == "detector", self._device)
