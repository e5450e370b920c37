"""Made-up models in other projects' styles, whose answers show what they were fed."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from crosscam import CrosscamError
from crosscam_engines.arrays import iou
from crosscam_engines.bundle import MEAN, STD
from crosscam_engines.detector import Detector
from crosscam_engines.model import CropModel
from crosscam_engines.models import open_model

CELLS = 8 * 8 + 4 * 4 + 2 * 2
RED = np.full((64, 128, 3), (204, 0, 0), np.uint8)


def save(path, signature, body, **constants):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 12]> net {signature} {{ {body} }}')
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    onnx.save(model, path)
    return path


def detector(path, rows, confidence):
    """Answers `rows`, plus `confidence` times the first channel of the first pixel."""
    signature = f"(float[1,3,64,64] images) => (float{list(rows.shape)} output)"
    body = (
        "flat = Reshape(images, line)\nfirst = Gather(flat, zero)\nsure = Mul(first, where)\noutput = Add(rows, sure)"
    )
    constants = {"line": np.int64([-1]), "zero": np.int64([0]), "rows": rows, "where": confidence}
    return Detector(open_model(save(path, signature, body, **constants), "detector"))


def test_yolox_gets_bgr_and_its_cells_are_decoded(tmp_path):
    rows, confidence = np.zeros((2, 1, CELLS, 85), np.float32)
    rows[0, 64 + 4 + 1, :5], confidence[0, 64 + 4 + 1, 5] = (0.5, 0, 0, np.log(2), 0.5), 1 / 255
    boxes, confidences = detector(tmp_path / "yolox.onnx", rows, confidence)(RED[..., ::-1].copy(), 0.3)
    np.testing.assert_allclose(boxes, [[32, 0, 64, 64]], atol=1e-3)
    assert confidences == pytest.approx([0.4])


def test_a_yolox_that_works_at_any_size_is_run_at_the_pictures_own(tmp_path):
    levels = "\n".join(
        f"p{s} = MaxPool<kernel_shape=[{s},{s}], strides=[{s},{s}]>(images)\nf{s} = Reshape(p{s}, flat)"
        for s in (8, 16, 32)
    )
    body = f"{levels} all = Concat<axis=2>(f8, f16, f32) row = Transpose<perm=[0,2,1]>(all) output = MatMul(row, mix)"
    mix = np.zeros((3, 6), np.float32)
    mix[2, 4:] = 1 / 255  # red is a person, as large as the cell and around its corner
    signature = "(float[1,3,256,256] images) => (float[1,1344,6] output)"
    model = Detector(
        open_model(save(tmp_path / "m.onnx", signature, body, flat=np.int64([1, 3, -1]), mix=mix), "detector")
    )
    picture = np.zeros((1, 64, 96, 3), np.uint8)
    picture[0, 40, 70, 0] = 255
    (cells,) = model.run(picture)
    assert len(cells) == 8 * 12 + 4 * 6 + 2 * 3
    np.testing.assert_allclose(cells[cells[:, 4] > 0.5, :4], [[60, 36, 68, 44], [56, 24, 72, 40], [48, 16, 80, 48]])


def test_yolov8_gets_rgb_from_0_to_1(tmp_path):
    rows, confidence = np.zeros((2, 1, 6, CELLS), np.float32)
    rows[0, :4, 3], confidence[0, 4, 3] = (24, 16, 16, 32), 1
    boxes, confidences = detector(tmp_path / "yolov8.onnx", rows, confidence)(RED, 0.3)
    np.testing.assert_allclose(boxes, [[32, 0, 64, 64]], atol=1e-3)
    assert confidences == pytest.approx([0.8])


@pytest.mark.parametrize("batch", ["N", "1"])
def test_a_torchreid_model_gets_normalised_crops(batch, tmp_path):
    signature = f"(float[{batch},3,16,8] images) => (float[{batch},3] output)"
    path = save(tmp_path / "reid.onnx", signature, "output = ReduceMean<axes=[2,3], keepdims=0>(images)")
    expected = (RED[0, 0] - MEAN) / STD
    found = CropModel(open_model(path, "apdr"))([RED] * 3)
    np.testing.assert_allclose(found, [expected / np.linalg.norm(expected)] * 3, atol=1e-5)
    with pytest.raises(CrosscamError, match=r"reid\.onnx: not an ONNX model in the style of YOLOX or YOLOv8"):
        open_model(path, "detector")


@pytest.mark.parametrize("content", [b"", b"no model", None])
def test_a_file_that_is_no_model_is_named(content, tmp_path):
    if content is not None:
        (tmp_path / "mine.onnx").write_bytes(content)
    with pytest.raises(CrosscamError, match=r"mine\.onnx: "):
        open_model(tmp_path / "mine.onnx", "apdr")


def test_a_detector_from_hugging_face_is_announced_and_finds_the_same_people(
    models, pictures, tmp_path, monkeypatch, caplog
):
    hub, name = pytest.importorskip("huggingface_hub"), "facebook/detr-resnet-50"
    try:
        hub.hf_hub_download(name, "config.json")
    except OSError:
        pytest.skip(f"needs {name} from huggingface.co")
    monkeypatch.setenv("CROSSCAM_CACHE", str(tmp_path))
    for picture in (pictures[10], pictures[10][:, :250]):
        found, ours = Detector(open_model(name, "detector"))(picture, 0.9)[0], models.detector(picture, 0.3)[0]
        assert len(found) >= 2
        assert iou(found, ours).max(1).min() > 0.5
    assert caplog.text.count("Downloading facebook/detr-resnet-50 from huggingface.co") == 1


def test_a_slip_in_a_local_path_does_not_go_to_the_network(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    with pytest.raises(CrosscamError, match="not a model bundle"):
        open_model("runs/detctor", "detector")
