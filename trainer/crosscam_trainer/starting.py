"""The weights that a training starts from."""

import logging
from pathlib import Path

import torch

from crosscam_engines.bundle import Bundle
from crosscam_engines.errors import CrosscamError
from crosscam_engines.nets.apdr import Apdr
from crosscam_engines.nets.jcm import Jcm
from crosscam_engines.nets.stored import Net, Settings, build_net, load_net
from crosscam_engines.vocabulary import Vocabulary
from crosscam_trainer.request import Training

log = logging.getLogger(__name__)

BY_TOKEN = ("tokens.weight", "to_values.1.weight", "to_values.1.bias")  # JCM's weights with a row for each value


def earlier_bundle(training: Training) -> Bundle | None:
    if training.start_from == "shipped":
        return Bundle.open(None, training.model)
    if training.start_from is None or Path(training.start_from).is_file():
        return None
    return Bundle.open(training.start_from, None)


def starting_net(training: Training, settings: Settings, vocabulary: Vocabulary, earlier: Bundle | None) -> Net:
    if earlier is None:
        if not training.start_from:
            log.warning("Starting from timm/%s, downloaded from huggingface.co unless it is cached", settings.backbone)
        return build_net(settings, pretrained=training.start_from or True)
    net, old = build_net(settings), load_net(earlier)
    try:
        if isinstance(net, Jcm) and isinstance(old, Apdr):
            for part, source in ((net.early, old.early), (net.trunk, old.trunk), (net.tail, old.tails[-1])):
                part.load_state_dict(source.state_dict())
        elif isinstance(net, Jcm) and isinstance(old, Jcm):
            _carry_over(old, earlier.manifest.vocabulary, net, vocabulary)
        else:
            net.load_state_dict(old.state_dict())
    except RuntimeError:
        wanted = f"{training.model}'s {training.preset} preset"
        raise CrosscamError(f"{training.start_from}: not a bundle of {wanted}") from None
    return net


@torch.no_grad()
def _carry_over(old: Jcm, old_vocabulary: Vocabulary, net: Jcm, vocabulary: Vocabulary) -> None:
    """Values that both know keep their weights, and new ones start afresh."""
    before, after = (
        [*((name, value) for name, values in known.items() for value in values), "start"]
        for known in (old_vocabulary, vocabulary)
    )
    weights, fresh = old.state_dict(), net.state_dict()
    for name in BY_TOKEN:
        for row, token in zip(weights[name], before, strict=False):  # only `tokens` has a row for the start
            if token in after:
                fresh[name][after.index(token)] = row
    net.load_state_dict(weights | {name: fresh[name] for name in (*BY_TOKEN, "temperatures")})
