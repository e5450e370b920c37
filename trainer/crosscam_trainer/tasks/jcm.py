"""JCM learns from the three losses of its paper's Eq. 8."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crosscam_engines.arrays import Bools, Floats
from crosscam_engines.nets.jcm import Jcm
from crosscam_engines.vocabulary import STANDARD, spans
from crosscam_trainer.data.augment import vary_crops
from crosscam_trainer.data.people import NOBODY, People
from crosscam_trainer.loop import Task
from crosscam_trainer.losses import attribute_loss


@dataclass(frozen=True)
class JcmRecipe:
    batch: int = 64
    identity_weight: float = 4  # the paper's lambda
    identity_size: int = 1024
    word_noise: float = 0.0  # the share of the decoder's inputs made random, so that it trusts the picture more


class JcmTask(Task):
    net: Jcm

    def __init__(self, net: Jcm, recipe: JcmRecipe, data: People) -> None:
        super().__init__()
        self.net, self.recipe, self.data = net, recipe, data
        self.chances = _chances(data)
        self.to_ctc = nn.Linear(net.size, net.start + 1)  # the last class is CTC's blank
        self.identity = nn.Sequential(
            nn.Flatten(),
            nn.Linear(net.settings.steps * net.step_size, recipe.identity_size, bias=False),
            nn.BatchNorm1d(recipe.identity_size),
            nn.Linear(recipe.identity_size, len(data.crops_of)),
        )

    def losses(self, rng: np.random.Generator, progress: float) -> dict[str, Tensor]:
        picks = rng.choice(len(self.chances), self.recipe.batch, p=self.chances)
        images = vary_crops(self.data.images[picks], rng, light=0.7, occluded=0.1)
        steps, sequence = self.net.encode(self.tensor(images))
        possible, ids = self.data.labels[picks], self.tensor(self.data.ids[picks])

        # Where a label leaves a choice, the decoder is fed one of its values, and CTC's sentence skips the attribute.
        sentence, certain = _sentences(possible, rng)
        noise = rng.random(sentence.shape) < self.recipe.word_noise
        fed = np.where(noise, sentence[rng.permutation(len(picks))], sentence)
        ctc = F.ctc_loss(
            self.to_ctc(sequence).float().log_softmax(2).transpose(0, 1),
            self.tensor(sentence[certain]),
            torch.full((len(picks),), sequence.shape[1]),
            torch.from_numpy(certain.sum(1)),
            blank=self.net.start,
        )
        identity = F.cross_entropy(self.identity(steps), ids, ignore_index=NOBODY, reduction="sum") / len(picks)
        logits = self.net.logits_given(sequence, self.tensor(fed))
        return {
            "identity": self.recipe.identity_weight * identity,
            "ctc": ctc,
            "attention": attribute_loss(logits, self.tensor(possible), STANDARD),
        }


def _sentences(possible: Bools, rng: np.random.Generator) -> tuple[np.ndarray, Bools]:
    lots = possible * (1 + rng.random(possible.shape))
    places = spans(STANDARD).values()
    sentence = np.column_stack([span.start + lots[:, span].argmax(1) for span in places])
    return sentence, np.column_stack([possible[:, span].sum(1) == 1 for span in places])


def _chances(data: People) -> Floats:
    """Labels belong to people, so one with many crops is drawn only somewhat more often than one with a single crop."""
    crops = np.bincount(data.ids - NOBODY)[data.ids - NOBODY]
    weights: Floats = np.where(data.ids == NOBODY, 1, crops) ** -0.4
    chances: Floats = weights / weights.sum()
    return chances
