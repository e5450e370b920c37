"""Losses of the two person models."""

import torch
from torch import Tensor
from torch.nn import functional as F

from crosscam_engines.vocabulary import Vocabulary, spans


def _cosines(features: Tensor) -> Tensor:
    with torch.autocast(features.device.type, enabled=False):  # bfloat16 has two digits
        rows = F.normalize(features.float())
        return rows @ rows.T


def batch_hard_triplet(features: Tensor, ids: Tensor, margin: float) -> Tensor:
    """APDR's Eq. 8 at unit length, on each crop's farthest match and nearest stranger."""
    squared = 2 - 2 * _cosines(features)
    same = ids[:, None] == ids[None]
    return F.relu((squared * same).amax(1) - (squared + 4 * same).amin(1) + margin).mean()


def attribute_loss(logits: Tensor, possible: Tensor, vocabulary: Vocabulary) -> Tensor:
    """Cross-entropy, summed over attributes, where a label is a set of possible values.

    It is the usual loss for a set of one, and zero for an attribute of which nothing is known.
    """
    logits = logits.float()
    allowed = logits.masked_fill(~possible, -1e4)
    losses = [logits[:, span].logsumexp(1) - allowed[:, span].logsumexp(1) for span in spans(vocabulary).values()]
    return torch.stack(losses).sum(0).mean()


def similarity_distillation(student: Tensor, teacher: Tensor, temperature: float = 0.1) -> Tensor:
    """How differently the student ranks the batch around each crop."""
    itself = 1e4 * torch.eye(len(student), device=student.device)
    ranks, target = ((_cosines(rows) / temperature - itself).log_softmax(1) for rows in (student, teacher))
    return F.kl_div(ranks, target, log_target=True, reduction="batchmean")
