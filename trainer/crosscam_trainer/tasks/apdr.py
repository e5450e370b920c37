"""APDR learns identities and attributes, and from a teacher if there is one."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crosscam_engines.arrays import Floats, Ints
from crosscam_engines.nets.apdr import Apdr
from crosscam_trainer.data.augment import vary_crops
from crosscam_trainer.data.batches import DeviceCrops
from crosscam_trainer.data.people import People
from crosscam_trainer.loop import Task
from crosscam_trainer.losses import attribute_loss, batch_hard_triplet, similarity_distillation
from crosscam_trainer.schedule import Stage
from crosscam_trainer.teacher import Teacher

MARGIN = 0.2  # the paper's m


@dataclass(frozen=True)
class ApdrRecipe:
    """The defaults are the paper's, where it says."""

    people: int = 16
    crops_each: int = 4
    unlinked: int = 0  # crops of no known person in a batch: they teach attributes, and what the teacher sees
    invented: int = 0  # made-up people in a batch, who show the teacher's ways beyond the training people
    first_stage: float = 0.5  # the share of the training before the part feature joins in
    triplet_weight: float = 1
    attribute_weight: float = 0.1  # the paper's lambda
    smoothing: float = 0
    other_cameras: bool = False  # augment as other cameras would, on the CPU; otherwise mirror and shift


class ApdrTask(Task):
    net: Apdr

    def __init__(self, net: Apdr, recipe: ApdrRecipe, data: People, teacher: Teacher | None) -> None:
        super().__init__()
        self.net, self.recipe, self.data, self.teacher = net, recipe, data, teacher
        size = net.settings.feature_size
        self.whole_classifier = nn.Linear(size, len(data.crops_of), bias=False)
        self.part_classifier = nn.Linear(size, len(data.crops_of), bias=False)
        self.attribute_classifiers = nn.ModuleList(
            nn.Linear(net.settings.attribute_size, len(values)) for values in data.vocabulary.values()
        )
        embedding_size = size * (2 if net.settings.feature == "both" else 1)
        self.to_teacher = None if teacher is None else nn.Linear(embedding_size, teacher.size, bias=False)
        self.crops = None if recipe.other_cameras or teacher else DeviceCrops(data, shift=0.08)

    def stages(self) -> list[Stage]:
        (everything,) = super().stages()
        net, switch = self.net, self.recipe.first_stage
        if switch in (0, 1):
            return [everything]
        later = set(nn.ModuleList([*net.tails[2:], net.branches[2], net.refinement, self.part_classifier]).parameters())
        return [
            Stage([p for p in everything.parameters if p not in later], 0, switch),
            Stage([p for p in everything.parameters if p in later], switch, 1),
        ]

    def losses(self, rng: np.random.Generator, progress: float) -> dict[str, Tensor]:
        recipe, data = self.recipe, self.data
        linked = data.sample_people(rng, recipe.people, recipe.crops_each)
        picks = np.concatenate([linked, rng.choice(data.unlinked, min(recipe.unlinked, len(data.unlinked)))])
        images, lessons = self._batch(picks, rng)
        features = self.net.features(images)
        ids, known = self.tensor(data.ids[linked]), slice(len(linked))

        def identity(logits: Tensor) -> Tensor:
            return F.cross_entropy(logits[known], ids, label_smoothing=recipe.smoothing)

        attributes = features.attributes[: len(picks)]
        logits = torch.cat([head(attributes[:, index]) for index, head in enumerate(self.attribute_classifiers)], 1)
        with_parts = progress >= recipe.first_stage
        feature = features.embedding if with_parts else features.whole
        losses = {
            "identity": identity(self.whole_classifier(features.whole)),
            "part_identity": identity(self.part_classifier(features.parts)) if with_parts else ids.new_zeros(()),
            "triplet": recipe.triplet_weight * batch_hard_triplet(feature[known], ids, MARGIN),
            "attributes": recipe.attribute_weight
            * attribute_loss(logits, self.tensor(data.labels[picks]), data.vocabulary),
        }
        if lessons is not None and self.to_teacher is not None:
            target = self.tensor(lessons)
            losses["teacher_ranks"] = similarity_distillation(feature, target)
            losses["teacher"] = 4 * (1 - F.cosine_similarity(self.to_teacher(features.embedding), target)).mean()
        return losses

    def _batch(self, picks: Ints, rng: np.random.Generator) -> tuple[Tensor, Floats | None]:
        if self.crops:
            return self.crops(picks, rng), None
        images, lessons = self.data.images[picks], None
        if self.teacher:
            images, lessons = self.teacher.lesson(picks, self.recipe.invented, rng)
        return self.tensor(vary_crops(images, rng, light=0.8, occluded=0.2, harsh=0.5)), lessons
