"""Memory, streams and the drawing kernel on an NVIDIA GPU."""

import ctypes
import math
import weakref
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from cuda.bindings import driver, nvrtc
from cuda.bindings import runtime as cudart

from crosscam_engines.backends.replay import EXCLUSIVE
from crosscam_engines.collage import PADDING, Collage
from crosscam_engines.errors import CrosscamError

KERNEL = Path(__file__).with_name("draw.cu")
THREADS, VALUES_A_THREAD = 256, 4
PIECE_BYTES = 32  # a row of the kernel's table


def checked(result: tuple[Any, ...]) -> Any:
    """CUDA's calls return a status, and then their value if they have one."""
    status, *values = result
    if status:
        raise CrosscamError(f"CUDA failed with {status.name}; set CUDA_VISIBLE_DEVICES= to use the CPU")
    return values[0] if values else None


def enter_context() -> None:
    """Makes the models' CUDA context the calling thread's."""
    checked(cudart.cudaSetDevice(0))


def properties() -> Any:
    return checked(cudart.cudaGetDeviceProperties(0))


def compiled_kernel(major: int, minor: int) -> bytes:
    """As machine code, which a driver older than the compiler can load too."""
    program = checked(nvrtc.nvrtcCreateProgram(KERNEL.read_bytes(), KERNEL.name.encode(), 0, [], []))
    checked(nvrtc.nvrtcCompileProgram(program, 1, [f"--gpu-architecture=sm_{major}{minor}".encode()]))
    code = bytearray(checked(nvrtc.nvrtcGetCUBINSize(program)))
    checked(nvrtc.nvrtcGetCUBIN(program, code))
    checked(nvrtc.nvrtcDestroyProgram(program))
    return bytes(code)


@cache
def _kernel() -> Any:
    enter_context()
    gpu = properties()
    code = np.frombuffer(compiled_kernel(gpu.major, gpu.minor), np.uint8)
    return checked(driver.cuModuleGetFunction(checked(driver.cuModuleLoadData(code.ctypes.data)), b"draw"))


class Memory:
    """On the device."""

    def __init__(self, size: int) -> None:
        self.address, self.size = int(checked(cudart.cudaMalloc(size))), size
        weakref.finalize(self, cudart.cudaFree, self.address)


class Buffer(Memory):
    """With pinned memory on the host to copy through."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self._pinned = int(checked(cudart.cudaMallocHost(size)))
        weakref.finalize(self, cudart.cudaFreeHost, self._pinned)
        self.host: np.ndarray = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(self._pinned))

    def send(self, size: int, stream: Any) -> None:
        kind = cudart.cudaMemcpyKind.cudaMemcpyHostToDevice
        checked(cudart.cudaMemcpyAsync(self.address, self._pinned, size, kind, stream))

    def fetch(self, stream: Any) -> None:
        kind = cudart.cudaMemcpyKind.cudaMemcpyDeviceToHost
        checked(cudart.cudaMemcpyAsync(self._pinned, self.address, self.size, kind, stream))


class DeviceEasel:
    """Draws collages on a stream of its own, so that one model's copies overlap another's work."""

    def __init__(self) -> None:
        self._kernel, self._sent = _kernel(), Buffer(1 << 20)
        self.stream = checked(cudart.cudaStreamCreateWithFlags(cudart.cudaStreamNonBlocking))

    def draw(self, collage: Collage, address: int) -> None:
        """Only the pieces' own pixels travel, in one copy."""
        pieces, stream = collage.pieces, self.stream
        starts = np.cumsum([PIECE_BYTES * len(pieces), *(piece.image.size for piece in pieces)]).tolist()
        if starts[-1] > self._sent.size:
            with EXCLUSIVE:
                self._sent = Buffer(2 * starts[-1])
        host, table = self._sent.host, []
        for (image, *place), start in zip(pieces, starts, strict=False):
            host[start : start + image.size].reshape(image.shape)[:] = image
            table += [start, *image.shape[:2], *place]
        host[: starts[0]].view(np.int32)[:] = table
        self._sent.send(starts[-1], stream)  # which also gives this thread the context that the launch needs
        checked(cudart.cudaMemsetAsync(address, PADDING, 3 * math.prod(collage.shape), stream))

        blocks = math.ceil(3 * max(piece.height * piece.width for piece in pieces) / (THREADS * VALUES_A_THREAD))
        values = self._sent.address, address, *collage.shape[1:]
        arguments = values, (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int, ctypes.c_int)
        checked(
            driver.cuLaunchKernel(self._kernel, blocks, len(pieces), 1, THREADS, 1, 1, 0, int(stream), arguments, 0)
        )

    def wait(self) -> None:
        checked(cudart.cudaStreamSynchronize(self.stream))
