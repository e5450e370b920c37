"""NVIDIA's real parser and builder need no GPU. Running an engine does, so that part meets a stand-in for CUDA."""

import gc
from types import SimpleNamespace

import av
import cv2
import msgspec
import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosscam.photos import PhotoReader
from crosscam.video import hardware
from crosscam.video.opening import open_source
from crosscam.video.pixels import pixels
from crosscam_engines import backends
from crosscam_engines.backends.cpu import open_session
from crosscam_engines.bundle import KINDS, Bundle
from crosscam_engines.collage import Collage, Piece
from crosscam_engines.detector import Detector
from crosscam_engines.images import encode_jpeg, rescale, stack_resized
from crosscam_engines.model import CropModel

trt = pytest.importorskip("tensorrt_rtx")
pytest.importorskip("cuda.bindings.runtime")

from crosscam_engines.backends import device, gpu  # noqa: E402
from crosscam_engines.backends.plans import Plans, half_precision  # noqa: E402
from cuda_stand_in import Cuda, kernel_for_the_cpu  # noqa: E402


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


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return kernel_for_the_cpu(tmp_path_factory.mktemp("kernel"))


def test_the_kernel_compiles_for_an_h100():
    assert device.compiled_kernel(9, 0).startswith(b"\x7fELF")


@given(st.lists(st.tuples(*[st.integers(1, 300)] * 2, *[st.integers(1, 64)] * 2), min_size=1, max_size=6))
def test_the_kernel_draws_what_the_cpu_draws(kernel, pictures, sizes):
    smooth, pieces = cv2.GaussianBlur(pictures[10], (0, 0), 3), []
    for n, (rows, columns, height, width) in enumerate(sizes):
        pieces.append(Piece(smooth[n : n + rows, 9 : 9 + columns], n // 2, 5, 64 * (n % 2), height, width))
    collage = Collage((3, 70, 128), pieces)
    with pytest.MonkeyPatch.context() as monkeypatch:
        cuda = Cuda(kernel, monkeypatch)
        easel, batch = device.DeviceEasel(), device.Memory(3 * 70 * 128 * 3)
        easel.draw(collage, batch.address)
        easel.wait()
    drawn = np.frombuffer(cuda.memory[batch.address], np.uint8).reshape(3, 70, 128, 3)
    errors = abs(drawn - collage.draw().astype(int))
    halved = any(rows >= 2 * height and columns >= 2 * width for rows, columns, height, width in sizes)
    assert errors.mean() < 0.5 if halved else errors.max() <= 1


class Context:
    """TensorRT's execution context, with ONNX Runtime doing the sums."""

    def __init__(self, session, cuda):
        self._session, self._cuda, self._addresses = session, cuda, {}

    def set_tensor_address(self, name, address):
        self._addresses[name] = address

    def set_device_memory(self, address, size):
        assert len(self._cuda.memory[address]) == size

    def set_input_shape(self, name, shape):
        self._shape = shape
        return name == "images"

    def get_tensor_shape(self, name):
        return self._session.run(None, {"images": np.zeros(self._shape, np.uint8)})[0].shape

    def execute_async_v3(self, stream_handle):
        def compute():
            images, output = (self._cuda.memory[self._addresses[name]] for name in ("images", "output"))
            batch = np.frombuffer(images, np.uint8).reshape(self._shape)
            np.frombuffer(output, np.float32)[:] = self._session.run(None, {"images": batch})[0].ravel()

        self._cuda.enqueue(compute)
        return stream_handle == int(self._cuda)


@pytest.fixture
def stand_in(kernel, tmp_path, monkeypatch):
    """Gives a back end for one bundle, and the CUDA that it runs on."""
    assert all(hasattr(trt.IExecutionContext, name) for name in vars(Context) if not name.startswith("_"))

    def make(bundle):
        cuda, session = Cuda(kernel, monkeypatch), open_session(bundle.onnx)
        engine = SimpleNamespace(create_execution_context=lambda _: Context(session, cuda), device_memory_size_v2=64)
        assert all(hasattr(trt.ICudaEngine, name) for name in vars(engine))
        runtime = SimpleNamespace(deserialize_cuda_engine=lambda plan: None if plan == b"damaged" else engine)
        monkeypatch.setattr(trt, "Runtime", lambda logger: runtime)
        monkeypatch.setattr(Plans, "_build", lambda *_: b"a plan")
        plans = Plans(trt, "some GPU", tmp_path)
        plans.path(bundle.manifest).write_bytes(b"damaged")
        return gpu.TensorRtBackend(plans), cuda

    return make


def test_crops_travel_through_the_device_and_a_damaged_plan_is_rebuilt(stand_in, models, pictures):
    backend, cuda = stand_in(bundle := Bundle.open(None, "apdr"))
    crops = PhotoReader(models.detector, models.reid).people_in(encode_jpeg(pictures[20]))[:2]
    crops += [rescale(crop, scale) for crop in crops for scale in (3.3, 9)]  # more than the first buffer holds
    model = CropModel(bundle, backend)
    found = np.concatenate([model(crops[:1]), model(crops[1:]), model(crops[::-1])[::-1]])
    assert (found * models.reid(crops * 2)).sum(1).min() > 0.999
    del model
    gc.collect()
    assert cuda.memory == {}


def test_the_detector_finds_the_same_people_through_the_device(stand_in, models, pictures):
    bundle = Bundle.open(None, "detector")
    found = Detector(bundle, stand_in(bundle)[0])(pictures[20], 0.55)[0]
    assert len(found) >= 2
    assert abs(found[:, None] - models.detector(pictures[20], 0.45)[0]).max(2).min(1).max() < 3


def test_video_is_decoded_on_the_cpu_where_the_gpu_cannot(clip, monkeypatch):
    if backends.has_gpu():
        pytest.skip("needs a machine without a GPU")
    expected = next(open_source("a", str(clip)).frames()).picture()
    monkeypatch.setattr(hardware, "uses_gpu", lambda: True)
    monkeypatch.setattr(device, "enter_context", lambda: None)
    np.testing.assert_array_equal(next(open_source("a", str(clip)).frames()).picture(), expected)


@pytest.mark.parametrize("levels", ["MPEG", "JPEG"])
@pytest.mark.parametrize("colours", ["ITU601", "ITU709"])
def test_the_layout_of_a_gpus_frames_keeps_its_colours(levels, colours, pictures):
    frame = av.VideoFrame.from_ndarray(pictures[10]).reformat(
        format="nv12", dst_color_range=levels, dst_colorspace=colours
    )
    picture, luma = pixels(frame)
    assert abs(picture() - pictures[10].astype(int)).mean() < 2
    np.testing.assert_array_equal(luma(), frame.to_ndarray()[: frame.height])


@pytest.mark.parametrize(("present", "installed"), [(True, True), (True, False), (False, True)])
def test_tensorrt_is_chosen_with_a_gpu_and_the_extra(present, installed, monkeypatch):
    monkeypatch.setattr(backends, "has_gpu", lambda: present)
    monkeypatch.setattr(backends, "has_gpu_extra", lambda: installed)
    monkeypatch.setattr(gpu.TensorRtBackend, "for_this_machine", lambda: "TensorRT")
    assert (backends.choose_backend.__wrapped__() == "TensorRT") == (present and installed)
