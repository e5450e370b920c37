"""The PyTorch back end, on the CPU: all its steps but the CUDA graph itself."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from crosscam.photos import PhotoReader
from crosscam_engines.arrays import unit
from crosscam_engines.backends.pytorch import TorchBackend
from crosscam_engines.bundle import KINDS, Bundle
from crosscam_engines.detector import Detector
from crosscam_engines.images import encode_jpeg
from crosscam_engines.model import CropModel
from crosscam_engines.nets.stored import load_net


@pytest.mark.parametrize(("kind", "name"), [("apdr", "reid"), ("jcm", "attributes")])
def test_fp16_agrees_with_fp32_on_real_black_and_white_crops(kind, name, models, pictures):
    crops = PhotoReader(models.detector, models.reid).people_in(encode_jpeg(pictures[20]))[:3]
    crops += [np.full((128, 64, 3), level, np.uint8) for level in (0, 255)]
    half, full = CropModel(Bundle.open(None, kind), TorchBackend("cpu"))(crops), getattr(models, name)(crops)
    assert (unit(half) * unit(full)).sum(1).min() > 0.999


def test_padding_moves_no_box(models, pictures):
    found = Detector(Bundle.open(None, "detector"), TorchBackend("cpu"))(pictures[20], 0.55)[0]
    expected = models.detector(pictures[20], 0.45)[0]
    assert len(found) >= 2
    assert abs(found[:, None] - expected).max(2).min(1).max() < 3


@pytest.mark.parametrize("kind", KINDS)
def test_no_network_talks_to_the_host_as_a_graph_could_not_record_that(kind):
    used = set()

    class Noting(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            used.add(operation.overloadpacket.__name__)
            return operation(*args, **kwargs or {})

    net, images = load_net(Bundle.open(None, kind)), torch.zeros(2, 128, 64, 3, dtype=torch.uint8)
    with torch.no_grad(), Noting():
        net(images)
    assert "convolution" in used
    assert not used & {"lift_fresh", "_local_scalar_dense", "nonzero"}
