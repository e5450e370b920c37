"""NVIDIA's real parser and builder need no GPU. Running an engine does, so that part meets a stand-in for CUDA."""

import ctypes
from types import SimpleNamespace

import msgspec
import numpy as np
import onnx
import pytest

from crosscam_engines import backends
from crosscam_engines.backends.cpu import open_session
from crosscam_engines.bundle import KINDS, Bundle
from crosscam_engines.images import stack_resized

trt = pytest.importorskip("tensorrt_rtx")
cudart = pytest.importorskip("cuda.bindings.runtime")

from crosscam_engines.backends import gpu  # noqa: E402
from crosscam_engines.backends.plans import Plans, half_precision  # noqa: E402


@pytest.mark.parametrize("kind", KINDS)
def test_each_model_builds_once(kind, tmp_path, caplog):
    plans, bundle = Plans(trt, "some GPU", tmp_path), Bundle.open(None, kind)
    assert plans.get(bundle) == plans.get(bundle)
    assert plans.get(bundle).stat().st_size > len(bundle.onnx) / 2
    assert caplog.text.count("Building") == 1


def test_another_model_gpu_or_version_needs_another_plan(tmp_path, monkeypatch):
    manifest = Bundle.open(None, "apdr").manifest
    paths = {Plans(trt, name, tmp_path).path(manifest) for name in ("one GPU", "another")}
    paths.add(Plans(trt, "one GPU", tmp_path).path(msgspec.structs.replace(manifest, fingerprint="other")))
    monkeypatch.setattr(trt, "__version__", "99")
    assert len(paths | {Plans(trt, "one GPU", tmp_path).path(manifest)}) == 4


@pytest.mark.parametrize("kind", KINDS)
def test_the_fp16_graph_gives_the_same_answers(kind, pictures):
    bundle = Bundle.open(None, kind)
    half = half_precision(bundle.onnx)
    assert onnx.TensorProto.FLOAT not in {tensor.data_type for tensor in onnx.load_from_string(half).graph.initializer}
    images = stack_resized([pictures[10], pictures[10][170:290, 200:260]], 128, 64)
    found, expected = (open_session(model).run(None, {"images": images})[0] for model in (half, bundle.onnx))
    tolerance = [3, 3, 3, 3, 0.02] if kind == "detector" else 0.02  # pixels, then confidence
    assert found.shape == expected.shape
    assert (abs(found - expected) <= tolerance).all()


class Stream:
    """Does nothing until it is synchronised, as a real one may."""

    def __init__(self):
        self.pending, self.memory = [], {}

    def __int__(self):
        return 1

    def cuda(self):
        ok = cudart.cudaError_t.cudaSuccess

        def allocate(size):
            block = ctypes.create_string_buffer(size)
            self.memory[ctypes.addressof(block)] = block
            return ok, ctypes.addressof(block)

        def copy(target, source, size, kind, stream):
            assert size <= min(len(self.memory[target]), len(self.memory[source]))
            return ok, stream.pending.append(lambda: ctypes.memmove(target, source, size))

        def synchronise(stream):
            while stream.pending:
                stream.pending.pop(0)()
            return (ok,)

        calls = {
            **dict.fromkeys(["cudaMalloc", "cudaMallocHost"], allocate),
            **dict.fromkeys(["cudaFree", "cudaFreeHost"], self.memory.pop),
            "cudaStreamCreate": lambda: (ok, self),
            "cudaStreamDestroy": synchronise,
            "cudaStreamSynchronize": synchronise,
            "cudaMemcpyAsync": copy,
        }
        assert all(hasattr(cudart, name) for name in calls)
        return SimpleNamespace(**calls, cudaError_t=cudart.cudaError_t, cudaMemcpyKind=cudart.cudaMemcpyKind)


class Context:
    """TensorRT's execution context, with ONNX Runtime doing the sums."""

    def __init__(self, bundle, stream):
        self._session, self._stream, self._addresses = open_session(bundle.onnx), stream, {}

    def set_tensor_address(self, name, address):
        self._addresses[name] = address

    def set_input_shape(self, name, shape):
        self._shape = shape
        return name == "images"

    def get_tensor_shape(self, name):
        return self._shape[0], 512

    def execute_async_v3(self, stream_handle):
        def compute():
            images, output = (self._stream.memory[self._addresses[name]] for name in ("images", "output"))
            batch = np.frombuffer(images, np.uint8, np.prod(self._shape)).reshape(self._shape)
            result = self._session.run(None, {"images": batch})[0].ravel()
            np.frombuffer(output, np.float32)[: len(result)] = result

        self._stream.pending.append(compute)
        return stream_handle == int(self._stream)


def test_batches_travel_through_the_buffers_and_a_damaged_plan_is_rebuilt(models, pictures, tmp_path, monkeypatch):
    assert all(hasattr(trt.IExecutionContext, name) for name in vars(Context) if not name.startswith("_"))
    bundle, stream = Bundle.open(None, "apdr"), Stream()
    engine = SimpleNamespace(create_execution_context=lambda: Context(bundle, stream))
    runtime = SimpleNamespace(deserialize_cuda_engine=lambda plan: None if plan == b"damaged" else engine)
    monkeypatch.setattr(gpu, "cudart", stream.cuda())
    monkeypatch.setattr(trt, "Runtime", lambda logger: runtime)
    plans = Plans(trt, "some GPU", tmp_path)
    plans.path(bundle.manifest).write_bytes(b"damaged")

    run = gpu.TensorRtBackend(plans).load(bundle)
    results = [run(stack_resized(some, 128, 64)) for some in (pictures[:5], pictures[5:6])]
    np.testing.assert_allclose(np.concatenate(results), models.reid(pictures[:6]), atol=2e-3)
    del run
    assert stream.memory == {}


@pytest.mark.parametrize(("present", "installed"), [(True, True), (True, False), (False, True)])
def test_tensorrt_is_chosen_with_a_gpu_and_the_extra(present, installed, monkeypatch):
    monkeypatch.setattr(backends, "has_gpu", lambda: present)
    monkeypatch.setattr(backends, "has_gpu_extra", lambda: installed)
    monkeypatch.setattr(gpu.TensorRtBackend, "for_this_machine", lambda: "TensorRT")
    assert (backends.choose_backend.__wrapped__() == "TensorRT") == (present and installed)
