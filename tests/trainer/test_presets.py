"""Every preset and ablation learns, on its own schedule."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest
import torch

from crosscam_engines.nets.stored import build_net
from crosscam_trainer.data.people import People
from crosscam_trainer.data.sets import read_set
from crosscam_trainer.presets import MARKET_EPOCH, PRESETS, VARIANTS
from crosscam_trainer.tasks.apdr import ApdrTask
from crosscam_trainer.tasks.jcm import JcmTask

# The papers' layers on smaller pictures, which a CPU can train.
SMALLER = {"apdr": {"height": 64, "width": 32, "people": 4, "crops_each": 2}, "jcm": {"batch": 8}}
SMALLER_PAPER_JCM = {"width": 56, "batch": 4}


def make_task(kind, preset, data):
    torch.manual_seed(0)
    crops, vocabulary, _ = read_set("market", data, "train")
    net = build_net(settings := preset.net_for(vocabulary))
    people = People(crops, vocabulary, settings.height, settings.width)
    return (ApdrTask if kind == "apdr" else JcmTask)(net, preset.recipe, people, None)


def one_batch(task):
    return task.losses(np.random.default_rng(0), 0.99)


@pytest.mark.parametrize("kind", ["apdr", "jcm"])
@pytest.mark.parametrize("name", ["compact", "paper"])
def test_each_preset_overfits_a_small_batch(kind, name, data):
    changes = SMALLER_PAPER_JCM if (kind, name) == ("jcm", "paper") else SMALLER[kind]
    task = make_task(kind, PRESETS[kind, name].varied(changes), data)
    optimiser = torch.optim.Adam(task.parameters(), {"compact": 2e-3, "paper": 2e-4}[name], fused=True)
    totals = []
    while len(totals) < 2 or totals[-1] > 0.3 * totals[0]:
        assert len(totals) < 60, totals
        optimiser.zero_grad()
        (total := sum(one_batch(task).values())).backward()
        optimiser.step()
        totals.append(total.item())


@pytest.mark.parametrize(
    ("kind", "variant", "active", "masks", "size"),
    [
        ("apdr", "baseline", "identity", 8, 256),
        ("apdr", "triplet", "identity triplet", 8, 256),
        ("apdr", "one-mask", "identity triplet attributes", 1, 256),
        ("apdr", "mask-each", "identity triplet attributes", 12, 256),
        ("apdr", "attributes", "identity triplet attributes", 8, 256),
        ("apdr", "parts", "identity part_identity triplet attributes", 8, 256),
        ("apdr", "refined-parts", "identity part_identity triplet attributes", 8, 256),
        ("jcm", "attributes-only", "ctc attention", None, None),
        ("jcm", "identity-only", "identity", None, None),
    ],
)
@torch.no_grad()
def test_each_ablation_has_its_losses_and_feature(kind, variant, active, masks, size, data, monkeypatch):
    monkeypatch.setattr("crosscam_trainer.tasks.apdr.MARGIN", 4)  # so that no triplet is satisfied
    task = make_task(kind, PRESETS[kind, "compact"].varied(SMALLER[kind] | VARIANTS[kind][variant]), data)
    assert [name for name, loss in one_batch(task).items() if loss] == active.split()
    if kind == "apdr":
        features = task.net.features(task.tensor(task.data.images))
        assert (features.masks.shape[1], features.embedding.shape[1]) == (masks, size)


def test_apdrs_second_stage_trains_the_part_branch_and_slows_the_rest(data):
    preset = PRESETS["apdr", "paper"]
    preset = replace(preset, net=msgspec.structs.replace(preset.net, backbone=PRESETS["apdr", "compact"].net.backbone))
    task = make_task("apdr", preset, data)
    first, second = task.stages()
    assert set(first.parameters) | set(second.parameters) == set(task.parameters())
    assert set(task.net.refinement.parameters()) <= set(second.parameters) - set(first.parameters)
    steps = [epoch * MARKET_EPOCH + 1 for epoch in range(0, 300, 50)]
    rates = [[preset.schedule.rate_at(step, *stage[1:]) for step in steps] for stage in (first, second)]
    np.testing.assert_allclose(rates, [[0.01, 2e-3, 4e-4, 1e-4, 1e-4, 1e-4], [0, 0, 0, 0.01, 2e-3, 4e-4]])
