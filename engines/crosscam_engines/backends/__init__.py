"""What runs a bundle: TensorRT or else PyTorch where there is an NVIDIA GPU, ONNX Runtime on the CPU elsewhere."""

import ctypes
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol, TypeAlias

from crosscam_engines.arrays import Floats
from crosscam_engines.bundle import Bundle
from crosscam_engines.collage import Collage
from crosscam_engines.errors import CrosscamError

if TYPE_CHECKING:
    from crosscam_engines.backends.gpu import TensorRtBackend

Engine: TypeAlias = Callable[[Collage], Floats]  # takes 1 to max_batch images, from any thread


class Backend(Protocol):
    description: str

    def load(self, bundle: Bundle) -> Engine: ...


@cache
def choose_backend() -> Backend:
    if has_gpu_extra() and has_gpu():
        return gpu_backend()
    if uses_gpu():
        backend: Backend = import_module("crosscam_engines.backends.pytorch").TorchBackend()
        return backend
    return cpu_backend()


def uses_gpu() -> bool:
    if not has_gpu():
        return False
    return has_gpu_extra() or (
        all(map(find_spec, ("torch", "timm", "cuda"))) and import_module("torch").cuda.is_available()
    )


def cpu_backend() -> Backend:
    from crosscam_engines.backends.cpu import OnnxRuntimeBackend

    return OnnxRuntimeBackend()


def gpu_backend() -> "TensorRtBackend":
    if not has_gpu():
        raise CrosscamError("no NVIDIA GPU found; on the CPU the models run as they are, with nothing to build")
    if not has_gpu_extra():
        raise CrosscamError("TensorRT is not installed; install crosscam with its gpu extra")
    from crosscam_engines.backends.gpu import TensorRtBackend

    return TensorRtBackend.for_this_machine()


def has_gpu() -> bool:
    """Asks NVIDIA's driver directly, so that it works without the `gpu` extra."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    return bool(driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value)


def has_gpu_extra() -> bool:
    return all(map(find_spec, ("tensorrt", "cuda")))
