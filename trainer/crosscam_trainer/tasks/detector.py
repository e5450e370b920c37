"""The detector learns boxes from its best-fitting cells, and a confidence that estimates each box's IoU."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import box_iou, generalized_box_iou_loss

from crosscam_engines.nets.detector import DetectorNet
from crosscam_trainer.data.mosaics import Mosaics
from crosscam_trainer.loop import Task

CELLS_PER_PERSON = 8


@dataclass(frozen=True)
class DetectorRecipe:
    batch: int = 12
    side: int = 256
    # Small pictures learn faster, but cannot hold someone near the camera. So late on, every other batch is large.
    large_side: int = 384
    large_from: float = 0.65


@torch.no_grad()
def assign(confidence: Tensor, boxes: Tensor, centres: Tensor, people: Tensor) -> tuple[Tensor, Tensor]:
    """Task-aligned assignment (Feng et al. 2021): each cell's person, and the confidence it should have."""
    if not len(people):
        return torch.zeros_like(boxes), torch.zeros_like(confidence)
    overlap = box_iou(people, boxes)
    # The margin gives a cell to people who are narrower than the finest stride.
    inside = ((centres > people[:, None, :2] - 1) & (centres < people[:, None, 2:] + 1)).all(2)
    fit = confidence.sqrt() * overlap**6 * inside
    chosen = (fit >= fit.topk(CELLS_PER_PERSON).values[:, -1:]) & (fit > 0)
    owner = (overlap * chosen).argmax(0)
    chosen &= owner == torch.arange(len(people), device=owner.device)[:, None]
    fit *= chosen
    target = fit / fit.amax(1, keepdim=True).clamp(min=1e-30) * (overlap * chosen).amax(1, keepdim=True)
    return people[owner], target.amax(0)


class DetectorTask(Task):
    net: DetectorNet

    def __init__(self, net: DetectorNet, recipe: DetectorRecipe, mosaics: Mosaics) -> None:
        super().__init__()
        self.net, self.recipe, self.mosaics = net, recipe, mosaics

    def losses(self, rng: np.random.Generator, progress: float) -> dict[str, Tensor]:
        recipe = self.recipe
        side = recipe.large_side if progress >= recipe.large_from and rng.random() < 0.5 else recipe.side
        samples = [self.mosaics.sample(rng, side) for _ in range(math.ceil(recipe.batch * (recipe.side / side) ** 2))]
        logits, boxes, centres = self.net.predict(self.tensor(np.stack([image for image, _, _ in samples])))
        confidence = logits.sigmoid()
        true_boxes, target = torch.empty_like(boxes), torch.empty_like(logits)
        judged = torch.ones_like(logits, dtype=torch.bool)
        for index, (_, people, counted) in enumerate(samples):
            true_boxes[index], target[index] = assign(
                confidence[index], boxes[index], centres, self.tensor(people[counted])
            )
            doubtful = (box_iou(self.tensor(people[~counted]), boxes[index].detach()) > 0.4).any(0)
            judged[index] = ~doubtful | (target[index] > 0)

        total, positive = target.sum().clamp(min=1), target > 0
        entropy = F.binary_cross_entropy_with_logits(logits, target, reduction="none")
        misfit = generalized_box_iou_loss(boxes[positive], true_boxes[positive])
        return {
            "confidence": (entropy * judged).sum() / total,
            "box": 4 * (misfit * target[positive]).sum() / total,
        }
