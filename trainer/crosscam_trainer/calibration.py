"""Makes JCM's probabilities as often right as they claim, on people that it has not learned."""

import torch

from crosscam_engines.nets.jcm import Jcm
from crosscam_engines.vocabulary import spans
from crosscam_trainer.data.people import People
from crosscam_trainer.losses import attribute_loss

TEMPERATURES = torch.logspace(-1, 2, 31, base=2)


@torch.no_grad()
def calibrate(net: Jcm, held_back: People) -> None:
    """Gives each attribute the temperature at which its labels are likeliest (Guo et al. 2017)."""
    chances = torch.cat([net(batch) for batch in torch.from_numpy(held_back.images).split(64)])
    logits, possible = chances.clamp(min=1e-30).log(), torch.from_numpy(held_back.labels)
    for name, span in spans(held_back.vocabulary).items():
        if not possible[:, span].all():
            one = {name: held_back.vocabulary[name]}
            losses = [attribute_loss(logits[:, span] / t, possible[:, span], one) for t in TEMPERATURES]
            net.temperatures[span] *= TEMPERATURES[torch.stack(losses).argmin()]
