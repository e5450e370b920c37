"""The networks and losses against their definitions."""

import copy
from itertools import product
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
import torch

from crosscam_engines.model import CropModel
from crosscam_engines.nets.apdr import ApdrSettings, PartRefinement, masked_average
from crosscam_engines.nets.jcm import Jcm
from crosscam_engines.nets.stored import build_net, load_net
from crosscam_engines.vocabulary import STANDARD
from crosscam_trainer.calibration import calibrate
from crosscam_trainer.export import export
from crosscam_trainer.losses import attribute_loss, batch_hard_triplet
from crosscam_trainer.precision import quicken_depthwise
from crosscam_trainer.presets import PRESETS
from crosscam_trainer.tasks.detector import assign


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def images(count, settings):
    return torch.randint(256, (count, settings.height, settings.width, 3), dtype=torch.uint8)


def test_masked_average_is_equation_4():
    features, masks = torch.rand(1, 3, 4, 2), torch.rand(1, 2, 4, 2)
    expected = sum(features[0, :, y, x] * masks[0, 1, y, x] for y, x in np.ndindex(4, 2)) / 8
    torch.testing.assert_close(masked_average(features, masks)[0, 1], expected)


def test_part_refinement_is_equations_10_and_12():
    module = PartRefinement(ApdrSettings((0, 1, 1), attribute_size=2, fused_size=4, gate_size=3), parts=2, channels=5)
    parts, attributes = torch.rand(1, 2, 5), torch.rand(1, 3, 2)
    fused = module.fuse(attributes.flatten())
    hidden = (
        parts[0, 1] @ module.from_part.weight[1] + module.from_fused.weight[3:] @ fused + module.from_fused.bias[3:]
    )
    expected = parts[0, 1] * torch.sigmoid(torch.tanh(hidden) @ module.to_gate.weight[1])
    torch.testing.assert_close(module.gated(parts, attributes)[0, 1], expected)


def test_the_paper_apdr_has_the_papers_shapes():
    net = build_net(settings := PRESETS["apdr", "paper"].net_for(STANDARD)).eval()
    features = net.features(images(1, settings))
    assert (features.embedding.shape, features.masks.shape) == ((1, 512), (1, 8, 16, 8))
    assert [tail(torch.zeros(1, 1024, 16, 8)).shape[2] for tail in net.tails] == [8, 16, 16]


def test_the_paper_jcm_has_the_shapes_of_table_1():
    net = build_net(settings := PRESETS["jcm", "paper"].net_for(STANDARD)).eval()
    steps, sequence = net.encode(images(1, settings))
    assert (steps.shape, sequence.shape, len(net.decoder)) == ((1, 28, 2048), (1, 28, 1024), 6)


def test_a_beam_wide_enough_for_every_sentence_gives_the_exact_marginals():
    settings = msgspec.structs.replace(PRESETS["jcm", "compact"].net, value_counts=(3, 2, 2), layers=2, beams=12)
    net, crop = Jcm(settings).eval(), images(1, settings)
    sentences = torch.tensor(list(product(range(3), (3, 4), (5, 6))))
    logits = net.logits_given(net.encode(crop)[1].expand(12, -1, -1), sentences)
    chances = torch.cat([logits[:, start:end].softmax(1) for start, end in net.spans], 1).gather(1, sentences).prod(1)
    expected = torch.stack([chances[(sentences == value).any(1)].sum() for value in range(7)])
    torch.testing.assert_close(net(crop)[0], expected)


def test_beam_search_survives_export_and_loading(tmp_path):
    settings = msgspec.structs.replace(PRESETS["jcm", "compact"].net_for(STANDARD), beams=3)
    net, crops = Jcm(settings), images(3, settings)
    bundle = export(net, tmp_path, STANDARD, ("nothing",))
    np.testing.assert_allclose(CropModel(bundle)(list(crops.numpy())), load_net(bundle)(crops), atol=1e-4)
    np.testing.assert_allclose(load_net(bundle)(crops), net(crops), atol=5e-3)


def test_calibration_makes_an_overconfident_model_as_sure_as_it_is_right():
    settings = msgspec.structs.replace(PRESETS["jcm", "compact"].net, value_counts=(2,))
    net, crops = Jcm(settings).eval(), images(10, settings)
    net.to_values[1].weight.zero_()
    net.to_values[1].bias.copy_(torch.tensor([4.0, 0]))
    labels = np.eye(2, dtype=bool)[[0] * 8 + [1] * 2]
    calibrate(net, SimpleNamespace(images=crops.numpy(), labels=labels, vocabulary={"hat": ("yes", "no")}))
    assert net(crops[:1])[0, 0] == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize(("side", "stride"), list(product((3, 5), (1, 2))))
def test_the_quicker_depthwise_layer_has_torchs_gradients(side, stride):
    usual = torch.nn.Conv2d(8, 8, side, stride, side // 2, groups=8, bias=False)
    quicken_depthwise(quick := copy.deepcopy(usual))
    maps = torch.rand(2, 8, 9, 6, requires_grad=True)
    with torch.enable_grad():
        gradients = [torch.autograd.grad(layer(maps).square().sum(), (maps, layer.weight)) for layer in (usual, quick)]
    assert type(quick) is not type(usual)
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_triplet_loss_takes_the_hardest_pairs():
    features, ids = torch.tensor([[1.0, 0], [0, 1], [-1, 0], [-1, 0]]), torch.tensor([0, 0, 1, 1])
    assert batch_hard_triplet(features, ids, margin=0.2) == pytest.approx((2 - 2 + 0.2) / 4)


@pytest.mark.parametrize(("possible", "chance"), [([1, 0, 0], 0.5), ([0, 1, 1], 0.5), ([0, 0, 1], 0.2), ([1, 1, 1], 1)])
def test_a_label_is_a_set_of_possible_values(possible, chance):
    loss = attribute_loss(torch.tensor([[0.5, 0.3, 0.2]]).log(), torch.tensor([possible]).bool(), {"a": "xyz"})
    assert loss == pytest.approx(-np.log(chance), abs=1e-6)


def test_each_person_gets_the_cells_that_fit_them():
    centres = torch.tensor([[5.0 + 10 * n, 10] for n in range(10)])
    boxes = torch.cat([centres - torch.tensor([5, 10]), centres + torch.tensor([5, 10])], 1)
    people = torch.tensor([[0.0, 0, 10, 20], [70, 0, 80, 40]])
    owners, target = assign(torch.full((10,), 0.5), boxes, centres, people)
    assert target.tolist() == [1, 0, 0, 0, 0, 0, 0, 0.5, 0, 0]
    assert torch.equal(owners[[0, 7]], people)
