"""The shipped bundles, and that they compute what their torch networks do."""

import subprocess
import sys

import numpy as np
import pytest

from crosscam_engines.bundle import KINDS, Bundle
from crosscam_engines.images import resize, stack_resized
from crosscam_engines.vocabulary import STANDARD, spans


@pytest.fixture(scope="module")
def crops(models, pictures):
    found = [
        picture[top:bottom, left:right]
        for picture in pictures[::4]
        for left, top, right, bottom in models.detector(picture, 0.5)[0].astype(int)
    ]
    return ([np.zeros((9, 5, 3), np.uint8), np.full((900, 300, 3), 255, np.uint8), *found] * 70)[:70]


def in_torch(kind, images):
    torch = pytest.importorskip("torch")
    from crosscam_engines.nets.stored import load_net

    with torch.no_grad():
        return load_net(Bundle.open(None, kind))(torch.from_numpy(images)).numpy()


@pytest.mark.parametrize("kind", KINDS)
def test_a_shipped_model_is_small_and_names_its_data(kind):
    bundle = Bundle.open(None, kind)
    assert len(bundle.onnx) <= 16 * 2**20
    assert len(bundle.manifest.training_data) > 1


@pytest.mark.parametrize("name", ["reid", "attributes"])
def test_crop_models_agree_with_torch_at_any_batch_size(name, models, crops):
    model = getattr(models, name)
    size = model.manifest.input
    expected = in_torch(model.manifest.kind, stack_resized(crops, size.height, size.width))
    assert len(crops) > size.max_batch
    for count in (0, 1, len(crops)):
        np.testing.assert_allclose(model(crops[:count]), expected[:count], atol=2e-4, strict=True)


@pytest.mark.parametrize("shape", [(32, 32), (192, 320), (384, 352)])
def test_the_detector_agrees_with_torch_at_any_batch_and_picture_size(shape, models, pictures):
    images = stack_resized(pictures[:6], *shape)
    expected = in_torch("detector", images)
    assert len(images) > models.detector.manifest.input.max_batch
    assert len(models.detector.run(images[:0])) == 0
    for count in (1, len(images)):
        np.testing.assert_allclose(models.detector.run(images[:count]), expected[:count], atol=0.02, strict=True)


def test_each_attributes_probabilities_add_up_to_one(models, crops):
    rows = models.attributes(crops[:8])
    for span in spans(STANDARD).values():
        assert rows[:, span].sum(1) == pytest.approx(1, abs=1e-4)


def test_boxes_come_in_the_pixels_of_the_picture(models, pictures):
    small, large = (
        models.detector(resize(pictures[10], 352 * n, 352 * n), sure)[0] for n, sure in ((1, 0.65), (4, 0.3))
    )
    assert len(small)
    assert abs(large[:, None] / 4 - small).max(2).min(0).max() < 8


def test_running_needs_no_torch_and_reports_no_usage():
    code = "import crosscam, os, sys; crosscam.run; print('torch' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "1"]
