"""APDR learns identities and attributes, and from a teacher if there is one."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crosscam_engines.arrays import Floats, unit
from crosscam_engines.nets.apdr import Apdr
from crosscam_engines.vocabulary import STANDARD
from crosscam_trainer.data.augment import vary_crops
from crosscam_trainer.data.people import People
from crosscam_trainer.loop import Task
from crosscam_trainer.losses import attribute_loss, batch_hard_triplet, similarity_distillation

MARGIN, ATTRIBUTE_WEIGHT = 0.2, 0.1  # the paper's m and lambda


@dataclass(frozen=True)
class ApdrRecipe:
    people: int = 16
    crops_each: int = 4
    unlinked: int = 0  # crops of no known person in a batch: they teach attributes, and what the teacher sees
    first_stage: float = 0.5  # the share of the training before the part feature joins in


class ApdrTask(Task):
    net: Apdr

    def __init__(self, net: Apdr, recipe: ApdrRecipe, data: People, teacher: Floats | None) -> None:
        """`teacher` holds another model's embedding of each crop."""
        super().__init__()
        self.net, self.recipe, self.data = net, recipe, data
        size = net.settings.feature_size
        self.whole_classifier = nn.Linear(size, len(data.crops_of), bias=False)
        self.part_classifier = nn.Linear(size, len(data.crops_of), bias=False)
        self.attribute_classifiers = nn.ModuleList(
            nn.Linear(net.settings.attribute_size, len(values)) for values in STANDARD.values()
        )
        self.teacher = None if teacher is None else unit(teacher - teacher.mean(0))
        self.to_teacher = None if teacher is None else nn.Linear(2 * size, teacher.shape[1], bias=False)

    def losses(self, rng: np.random.Generator, progress: float) -> dict[str, Tensor]:
        linked = self.data.sample_people(rng, self.recipe.people, self.recipe.crops_each)
        picks = np.concatenate([linked, rng.choice(np.flatnonzero(self.data.ids < 0), self.recipe.unlinked)])
        features = self.net.features(self.tensor(vary_crops(self.data.images[picks], rng, light=1, occluded=0.25)))
        ids, known = self.tensor(self.data.ids[linked]), slice(len(linked))

        logits = [head(features.attributes[:, index]) for index, head in enumerate(self.attribute_classifiers)]
        labels = self.tensor(self.data.labels[picks])
        with_parts = progress >= self.recipe.first_stage
        feature = features.embedding if with_parts else F.normalize(features.whole)
        part_identity = F.cross_entropy(self.part_classifier(features.parts[known]), ids, label_smoothing=0.1)
        losses = {
            "identity": F.cross_entropy(self.whole_classifier(features.whole[known]), ids, label_smoothing=0.1),
            "part_identity": with_parts * part_identity,
            "triplet": batch_hard_triplet(feature[known], ids, MARGIN),
            "attributes": ATTRIBUTE_WEIGHT * attribute_loss(torch.cat(logits, 1), labels, STANDARD),
        }
        if self.teacher is not None and self.to_teacher is not None:
            target = self.tensor(self.teacher[picks])
            losses["teacher_ranks"] = 2 * similarity_distillation(feature, target)
            losses["teacher"] = 8 * (1 - F.cosine_similarity(self.to_teacher(features.embedding), target)).mean()
        return losses
