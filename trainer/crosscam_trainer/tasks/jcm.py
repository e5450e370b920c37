"""JCM learns from the three losses of its paper's Eq. 8."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crosscam_engines.arrays import Bools, Floats, Image, Ints
from crosscam_engines.model import CropModel
from crosscam_engines.nets.jcm import Jcm
from crosscam_engines.vocabulary import Vocabulary, spans
from crosscam_trainer.data.augment import invent, vary_crops
from crosscam_trainer.data.batches import DeviceCrops
from crosscam_trainer.data.people import NOBODY, People
from crosscam_trainer.loop import Task
from crosscam_trainer.losses import attribute_loss
from crosscam_trainer.teacher import AttributeTeacher

TEACHER_WEIGHT = 3


@dataclass(frozen=True)
class JcmRecipe:
    """The defaults are the paper's."""

    batch: int = 64
    attribute_weight: float = 1
    identity_weight: float = 4  # the paper's lambda
    identity_size: int = 1024
    word_noise: float = 0.0  # the share of the decoder's inputs made random, so that it trusts the picture more
    other_cameras: bool = False  # augment as other cameras would, on the CPU; otherwise only mirror
    balance: float = 0  # from 0, every crop as likely, to 1, every person


class JcmTask(Task):
    net: Jcm

    def __init__(
        self,
        net: Jcm,
        recipe: JcmRecipe,
        data: People,
        earlier: CropModel | None,
        teacher: AttributeTeacher | None = None,
    ) -> None:
        """`earlier` labels the attributes that it knows and the data does not, so that they are not forgotten."""
        super().__init__()
        self.net, self.recipe, self.data, self.earlier, self.teacher = net, recipe, data, earlier, teacher
        self.chances = _chances(data, recipe.balance)
        self.crops = None if recipe.other_cameras or earlier or teacher else DeviceCrops(data, shift=0)
        self.to_ctc = nn.Linear(net.size, net.start + 1)  # the last class is CTC's blank
        self.identity = nn.Sequential(
            nn.Flatten(),
            nn.Linear(net.settings.steps * net.step_size, recipe.identity_size, bias=False),
            nn.BatchNorm1d(recipe.identity_size),
            nn.Linear(recipe.identity_size, len(data.crops_of)),
        )

    def losses(self, rng: np.random.Generator, progress: float) -> dict[str, Tensor]:
        picks = rng.choice(len(self.chances), self.recipe.batch, p=self.chances)
        images, possible, ids = self._batch(picks, rng)
        steps, sequence = self.net.encode(images)

        # Where a label leaves a choice, the decoder is fed one of its values, and CTC's sentence skips the attribute.
        sentence, certain = _sentences(possible, self.data.vocabulary, rng)
        noise = rng.random(sentence.shape) < self.recipe.word_noise
        fed = np.where(noise, sentence[rng.permutation(len(ids))], sentence)
        ctc = F.ctc_loss(
            self.to_ctc(sequence).float().log_softmax(2).transpose(0, 1),
            self.tensor(sentence[certain]),
            torch.full((len(ids),), sequence.shape[1]),
            torch.from_numpy(certain.sum(1)),
            blank=self.net.start,
        )
        identity = F.cross_entropy(self.identity(steps), self.tensor(ids), ignore_index=NOBODY, reduction="sum")
        logits = self.net.logits_given(sequence, self.tensor(fed))
        losses = {
            "identity": self.recipe.identity_weight * identity / len(ids),
            "ctc": self.recipe.attribute_weight * ctc,
            "attention": self.recipe.attribute_weight
            * attribute_loss(logits, self.tensor(possible), self.data.vocabulary),
        }
        if self.teacher:
            target = self.teacher.probabilities(images.cpu().numpy()).to(logits.device)
            own = torch.cat(
                [logits[:, span].float().log_softmax(1) for span in spans(self.data.vocabulary).values()], 1
            )
            losses["teacher"] = TEACHER_WEIGHT * F.kl_div(own, target, reduction="batchmean")
        return losses

    def outputs(self, images: Tensor) -> dict[str, Tensor]:
        steps = self.net.encode(images)[0].flatten(1)
        features = steps, self.identity[:-1](steps)
        return {f"{feature.shape[1]:,}-d": feature for feature in features} | {"attributes": self.net(images)}

    def _batch(self, picks: Ints, rng: np.random.Generator) -> tuple[Tensor, Bools, Ints]:
        possible, ids = self.data.labels[picks], self.data.ids[picks]
        if self.crops:
            return self.crops(picks, rng), possible, ids
        images = self.data.images[picks]
        if self.earlier or self.teacher:
            # Made-up people in other colours keep alive the values that the data lacks.
            for index in range(len(picks) // 4):
                images[index] = invent(images[index], images[-1 - index], rng)
                possible[index], ids[index] = True, NOBODY
        if self.earlier:
            _fill_in(possible, self.data.vocabulary, self.earlier, images, rng)
        return self.tensor(vary_crops(images, rng, light=0.7, occluded=0.1)), possible, ids


def _fill_in(
    possible: Bools, vocabulary: Vocabulary, model: CropModel, images: Image, rng: np.random.Generator
) -> None:
    """Where nothing is known, draws a value by the model's probabilities, which on average teaches those."""
    chances, places = model(list(images)), spans(vocabulary)
    for name, span in spans(model.manifest.vocabulary).items():
        if name in places and vocabulary[name] == model.manifest.vocabulary[name]:
            drawn = (chances[:, span] / rng.exponential(size=chances[:, span].shape)).argmax(1)
            labels = possible[:, places[name]]
            unknown = labels.all(1)
            labels[unknown] = np.eye(labels.shape[1], dtype=bool)[drawn[unknown]]


def _sentences(possible: Bools, vocabulary: Vocabulary, rng: np.random.Generator) -> tuple[np.ndarray, Bools]:
    lots = possible * (1 + rng.random(possible.shape))
    places = spans(vocabulary).values()
    sentence = np.column_stack([span.start + lots[:, span].argmax(1) for span in places])
    return sentence, np.column_stack([possible[:, span].sum(1) == 1 for span in places])


def _chances(data: People, balance: float) -> Floats:
    """Labels belong to people, so one with many crops teaches little more than one with a single crop."""
    crops = np.bincount(data.ids - NOBODY)[data.ids - NOBODY]
    weights: Floats = np.where(data.ids == NOBODY, 1, crops) ** -float(balance)
    chances: Floats = weights / weights.sum()
    return chances
