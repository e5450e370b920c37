"""CUDA without a GPU: memory is the host's, a stream is a list of work, and the real kernel is compiled for the CPU."""

import ctypes
import subprocess
from types import SimpleNamespace

from cuda.bindings import driver, runtime

from crosscam_engines.backends import device, gpu
from support import program

OK = runtime.cudaError_t.cudaSuccess
HARNESS = """
#include <math.h>
#define __global__
#define __device__
struct { int x, y; } blockIdx, threadIdx, blockDim, gridDim;
#include "%s"
extern "C" void launch(int blocks, int rows, int threads, unsigned char *sent, unsigned char *batch, int h, int w) {
    gridDim = {blocks, rows}, blockDim = {threads, 1};
    for (blockIdx.y = 0; blockIdx.y < rows; blockIdx.y++)
        for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
            for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++) draw(sent, batch, h, w);
}
"""


def kernel_for_the_cpu(folder):
    command = [program("g++"), "-O2", "-shared", "-fPIC", "-x", "c++", "-", "-o", folder / "draw.so"]
    subprocess.run(command, input=HARNESS % device.KERNEL, text=True, check=True)
    return ctypes.CDLL(folder / "draw.so").launch


class Cuda:
    """Its one stream does nothing until it is synchronised, as a real one may."""

    def __init__(self, kernel, monkeypatch):
        self.memory, self.pending, self.recorded = {}, [], None
        calls = {name: getattr(self, name) for name in vars(Cuda) if name.startswith("cuda")}
        assert all(hasattr(runtime, name) for name in calls)
        cudart = SimpleNamespace(**vars(runtime) | calls)
        for module in (device, gpu):
            monkeypatch.setattr(module, "cudart", cudart)
        monkeypatch.setattr(driver, "cuLaunchKernel", self.launch)
        monkeypatch.setattr(device, "_kernel", lambda: kernel)

    def __int__(self):
        return 1

    def enqueue(self, work):
        (self.pending if self.recorded is None else self.recorded).append(work)
        return (OK,)

    def launch(self, kernel, blocks, rows, _1, threads, _2, _3, shared, stream, arguments, extra):
        values = [kind(value) for value, kind in zip(*arguments, strict=True)]
        return self.enqueue(lambda: kernel(blocks, rows, threads, *values))

    def cudaMalloc(self, size):
        block = ctypes.create_string_buffer(size)
        self.memory[ctypes.addressof(block)] = block
        return OK, ctypes.addressof(block)

    def cudaFree(self, address):
        del self.memory[address]

    cudaMallocHost, cudaFreeHost = cudaMalloc, cudaFree

    def cudaMemcpyAsync(self, target, source, size, kind, stream):
        assert size <= min(len(self.memory[target]), len(self.memory[source]))
        return self.enqueue(lambda: ctypes.memmove(target, source, size))

    def cudaMemsetAsync(self, target, value, size, stream):
        assert size <= len(self.memory[target])
        return self.enqueue(lambda: ctypes.memset(target, value, size))

    def cudaStreamCreateWithFlags(self, flags):
        return OK, self

    def cudaStreamSynchronize(self, stream):
        assert self.recorded is None
        while self.pending:
            self.pending.pop(0)()
        return (OK,)

    def cudaStreamBeginCapture(self, stream, mode):
        self.recorded = []
        return (OK,)

    def cudaStreamEndCapture(self, stream):
        graph, self.recorded = self.recorded, None
        return OK, graph

    def cudaGraphInstantiate(self, graph, flags):
        return OK, list(graph)

    def cudaGraphLaunch(self, graph, stream):
        self.pending += graph
        return (OK,)

    def cudaGraphDestroy(self, graph):
        return OK, graph.clear()

    cudaGraphExecDestroy = cudaGraphDestroy
