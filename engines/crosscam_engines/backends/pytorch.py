"""PyTorch on an NVIDIA GPU, for those who have no TensorRT: FP16, replayed as CUDA graphs."""

import ctypes
from functools import partial

import torch
from torch import Tensor, nn

from crosscam_engines.arrays import Floats
from crosscam_engines.backends import Engine, cpu_backend
from crosscam_engines.backends.replay import EXCLUSIVE, ReplayingEngine
from crosscam_engines.bundle import Bundle
from crosscam_engines.collage import Collage, Shape
from crosscam_engines.nets.stored import load_net


class TorchRecording:
    """Without a stream it is on the CPU, and runs the network each time."""

    def __init__(self, net: nn.Module, stream: torch.cuda.Stream | None, shape: Shape) -> None:
        self._net, self._stream, self._graph = net, stream, None
        with torch.cuda.stream(stream):
            self._input = torch.zeros((*shape, 3), dtype=torch.uint8, device="cuda" if stream else "cpu")
            self._output = self._forward()  # cuDNN chooses its kernels now, which it cannot while it is recorded
            if stream:
                self._graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
                    self._output = self._forward()
        self._fetched = torch.empty(self._output.shape, pin_memory=bool(stream))
        self.input = self._input.data_ptr()
        self.output: Floats = self._fetched.numpy()

    def launch(self) -> None:
        with torch.cuda.stream(self._stream):
            if self._graph:
                self._graph.replay()
            self._fetched.copy_(self._output if self._graph else self._forward(), non_blocking=True)

    def _forward(self) -> Tensor:
        with torch.no_grad(), torch.autocast(self._input.device.type, torch.float16, cache_enabled=False):
            output: Tensor = self._net(self._input)
        return output.float()


class HostEasel:
    def draw(self, collage: Collage, address: int) -> None:
        batch = collage.draw()
        ctypes.memmove(address, batch.ctypes.data, batch.size)

    def wait(self) -> None:
        pass


class TorchBackend:
    def __init__(self, device: str = "cuda") -> None:
        """On "cpu" it takes the same steps without a graph, which is how it is tested."""
        self._on_gpu = device == "cuda"
        where = torch.cuda.get_device_name() if self._on_gpu else "the CPU"
        self.description = f"PyTorch {torch.__version__} in FP16 on {where}"

    def load(self, bundle: Bundle) -> Engine:
        if not bundle.manifest.net:  # another project's graph, of which there is no torch network
            return cpu_backend().load(bundle)
        net = load_net(bundle).to(memory_format=torch.channels_last)
        if not self._on_gpu:
            return ReplayingEngine(bundle.manifest, HostEasel(), partial(TorchRecording, net, None))
        from crosscam_engines.backends.device import DeviceEasel

        with EXCLUSIVE:
            net, easel = net.cuda(), DeviceEasel()
            torch.cuda.synchronize()  # the weights came by another stream
        stream = torch.cuda.ExternalStream(int(easel.stream))
        return ReplayingEngine(bundle.manifest, easel, partial(TorchRecording, net, stream))
