"""APDR: attributes-aided part detection and refinement (arXiv 1902.10528). Equation numbers are the paper's."""

import copy
from typing import Literal, NamedTuple

import msgspec
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crosscam_engines.nets.backbones import RESNET50, Normalise, Pretrained, cells, projection, restride, stages


class ApdrSettings(msgspec.Struct, frozen=True, tag="apdr"):
    """The defaults are the paper's, where it gives a size."""

    mask_of_attribute: tuple[int, ...]
    backbone: str = RESNET50
    height: int = 256
    width: int = 128
    shared_tail: bool = False  # one last stage serves all three branches
    branch_channels: int | None = None  # each branch ends in a pointwise layer of this width
    mask_rows: tuple[tuple[float, float], ...] = ()  # where each mask starts out, as shares of the height
    attribute_size: int = 256
    fused_size: int = 256
    gate_size: int = 256
    feature_size: int = 256  # of the global and of the part feature
    feature: Literal["both", "whole", "parts"] = "both"  # what the embedding is made of
    refined: bool = True  # whether the attributes gate the parts


class ApdrFeatures(NamedTuple):
    whole: Tensor  # g
    parts: Tensor  # f_p
    attributes: Tensor  # a_i: (n, attributes, attribute_size)
    masks: Tensor  # M_i: (n, masks, rows, columns)
    embedding: Tensor  # f of Eq. 14, at unit length


class LinearEach(nn.Module):
    """A linear layer of its own for each of the k rows of (n, k, inputs)."""

    def __init__(self, k: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(k, inputs, outputs).uniform_(-1, 1) / inputs**0.5)

    def forward(self, rows: Tensor) -> Tensor:
        return (rows.transpose(0, 1) @ self.weight).transpose(0, 1)


def masked_average(features: Tensor, masks: Tensor) -> Tensor:
    """Eq. 4 and 11: (n, channels, h, w) and (n, k, h, w) to (n, k, channels)."""
    return masks.flatten(2) @ cells(features) / (masks.shape[2] * masks.shape[3])


class PartRefinement(nn.Module):
    """Eq. 10, 12 and 13: the fused attributes gate each part's channels."""

    def __init__(self, settings: ApdrSettings, parts: int, channels: int) -> None:
        super().__init__()
        self.refined = settings.refined
        self.fuse = nn.Linear(len(settings.mask_of_attribute) * settings.attribute_size, settings.fused_size)
        self.from_part = LinearEach(parts, channels, settings.gate_size)
        self.from_fused = nn.Linear(settings.fused_size, parts * settings.gate_size)
        self.to_gate = LinearEach(parts, settings.gate_size, channels)
        self.reduce = _reduction(parts * channels, settings.feature_size)

    def gated(self, parts: Tensor, attributes: Tensor) -> Tensor:
        guidance = self.from_fused(self.fuse(attributes.flatten(1))).unflatten(1, (parts.shape[1], -1))
        return parts * torch.sigmoid(self.to_gate(torch.tanh(self.from_part(parts) + guidance)))

    def forward(self, parts: Tensor, attributes: Tensor) -> Tensor:
        feature: Tensor = self.reduce((self.gated(parts, attributes) if self.refined else parts).flatten(1))
        return feature


class Apdr(nn.Module):
    def __init__(self, settings: ApdrSettings, pretrained: Pretrained = False) -> None:
        super().__init__()
        self.settings = settings
        (early, *middle, tail), channels = stages(settings.backbone, pretrained)
        self.early = nn.Sequential(Normalise(), early)
        self.trunk = nn.Sequential(*middle)
        # The global branch keeps the backbone's last stride; the attribute and part branches drop it.
        self.tails = nn.ModuleList(copy.deepcopy(tail) for _ in range(1 if settings.shared_tail else 3))
        restride(self.tails[-2:], (1, 1))
        self.branches = nn.ModuleList(projection(channels[-1], settings.branch_channels) for _ in range(3))
        width = settings.branch_channels or channels[-1]

        attributes, masks = len(settings.mask_of_attribute), max(settings.mask_of_attribute) + 1
        self.whole = _reduction(width, settings.feature_size)
        self.mask_detectors = nn.Conv2d(width, masks, 1)
        self.row_bias = nn.Parameter(_row_bias(settings, masks))
        self.attribute_features = LinearEach(attributes, width, settings.attribute_size)
        self.attribute_norm = nn.BatchNorm1d(attributes * settings.attribute_size)
        self.refinement = PartRefinement(settings, masks, width)

    def features(self, images: Tensor) -> ApdrFeatures:
        trunk = self.trunk(self.early(images))
        maps = [tail(trunk) for tail in self.tails]
        whole_map, attribute_map, part_map = (branch(maps[i % len(maps)]) for i, branch in enumerate(self.branches))

        masks = torch.sigmoid(self.mask_detectors(attribute_map) + self.row_bias)
        # Indexing by a list would copy it to the device, which a CUDA graph cannot record.
        by_mask = masked_average(attribute_map, masks).split(1, 1)
        pooled = torch.cat([by_mask[mask] for mask in self.settings.mask_of_attribute], 1)
        attributes = self.attribute_norm(self.attribute_features(pooled).flatten(1))
        attributes = attributes.unflatten(1, (-1, self.settings.attribute_size))
        parts = self.refinement(masked_average(part_map, masks), attributes)
        whole = self.whole(cells(whole_map).mean(1))
        chosen = {"both": [parts, whole], "whole": [whole], "parts": [parts]}[self.settings.feature]
        return ApdrFeatures(whole, parts, attributes, masks, F.normalize(torch.cat(chosen, 1)))

    def forward(self, images: Tensor) -> Tensor:
        return self.features(images).embedding


def _reduction(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs))


def _row_bias(settings: ApdrSettings, masks: int) -> Tensor:
    """A short training cannot find the body's parts from attribute labels alone, so masks can start out on them."""
    rows = settings.height // 16
    centres = (torch.arange(rows) + 0.5) / rows
    bias = torch.zeros(masks, rows, 1)
    for mask, (top, bottom) in enumerate(settings.mask_rows):
        bias[mask, :, 0] = torch.where((centres > top) & (centres < bottom), 1.0, -3.0)
    return bias
