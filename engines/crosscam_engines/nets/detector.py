"""A small anchor-free person detector with outputs at strides 8, 16 and 32."""

import msgspec
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crosscam_engines.nets.backbones import MOBILENET, Normalise, Pretrained, cells, projection, stages

STRIDES = (8, 16, 32)


class DetectorSettings(msgspec.Struct, frozen=True, tag="detector"):
    backbone: str = MOBILENET
    channels: int = 64


def _separable(channels: int) -> nn.Module:
    spatial = nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)
    return nn.Sequential(spatial, projection(channels, channels))


def _centres(level: Tensor, stride: int) -> Tensor:
    rows, columns = (torch.arange(size, device=level.device).float() for size in level.shape[2:])
    y, x = torch.meshgrid(rows, columns, indexing="ij")
    return (torch.stack([x, y], 2).flatten(0, 1) + 0.5) * stride


class DetectorNet(nn.Module):
    def __init__(self, settings: DetectorSettings, pretrained: Pretrained = False) -> None:
        super().__init__()
        self.settings = settings
        (early, *later), channels = stages(settings.backbone, pretrained)
        width = settings.channels
        self.early = nn.Sequential(Normalise(), early)
        self.stages = nn.ModuleList(later)
        self.laterals = nn.ModuleList(projection(inputs, width) for inputs in channels[1:])
        self.mixers = nn.ModuleList(_separable(width) for _ in STRIDES)
        self.towers = nn.ModuleList(nn.Sequential(_separable(width), _separable(width)) for _ in STRIDES)
        self.outputs = nn.ModuleList(nn.Conv2d(width, 5, 1) for _ in STRIDES)
        for name, parameter in self.outputs.named_parameters():
            # Start with every cell empty, and with boxes in the shape of someone standing.
            start = torch.tensor([-4.0, 0.0, 1.0, 0.0, 1.0]) if name.endswith("bias") else parameter.data * 0.1
            parameter.data.copy_(start)

    def predict(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each cell's logit (n, cells), box (n, cells, 4) and centre (cells, 2). Sides are multiples of 32."""
        features, levels = self.early(images), []
        for stage, lateral in zip(self.stages, self.laterals, strict=True):
            features = stage(features)
            levels.append(lateral(features))
        for index in reversed(range(len(levels))):
            above = F.interpolate(levels[index + 1], scale_factor=2) if index + 1 < len(levels) else None
            levels[index] = self.mixers[index](levels[index] if above is None else levels[index] + above)

        logits, reaches = [], []
        for level, tower, output, stride in zip(levels, self.towers, self.outputs, STRIDES, strict=True):
            raw = cells(output(tower(level) + level)).float()
            logits.append(raw[..., 0])
            reaches.append(raw[..., 1:].clamp(max=5).exp() * stride)
        centres = torch.cat([_centres(level, stride) for level, stride in zip(levels, STRIDES, strict=True)])
        reach = torch.cat(reaches, 1)
        return torch.cat(logits, 1), torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], 2), centres

    def forward(self, images: Tensor) -> Tensor:
        """(n, cells, 5): left, top, right, bottom, confidence."""
        logits, boxes, _ = self.predict(images)
        return torch.cat([boxes, logits.sigmoid()[..., None]], 2)
