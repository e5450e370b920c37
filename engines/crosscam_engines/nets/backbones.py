"""ImageNet backbones from timm, cut into stages."""

from typing import Any, TypeAlias

import timm
import torch
from timm.models._efficientnet_blocks import SqueezeExcite
from torch import Tensor, nn
from torch.nn import functional as F

from crosscam_engines.bundle import MEAN, STD

Pretrained: TypeAlias = bool | str  # whether to download ImageNet's weights, or the file that holds them
MOBILENET, RESNET50 = "mobilenetv3_large_100.ra_in1k", "resnet50.a1_in1k"


class Normalise(nn.Module):
    """uint8 (n, height, width, 3) to float (n, 3, height, width), which keeps the faster channels-last strides."""

    mean: Tensor
    scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(MEAN))
        self.register_buffer("scale", 1 / torch.tensor(STD))

    def forward(self, images: Tensor) -> Tensor:
        return (images.float().permute(0, 3, 1, 2) - self.mean[:, None, None]) * self.scale[:, None, None]


class _ChannelsLastExcite(SqueezeExcite):
    """The same function, with gradients that stay channels-last: a CPU trains a sixth faster."""

    def forward(self, x: Tensor) -> Tensor:
        mean = cells(x).mean(1)[:, :, None, None] if self.training else F.adaptive_avg_pool2d(x, 1)
        gate: Tensor = self.gate(self.conv_expand(self.act1(self.conv_reduce(mean))))
        return x * gate


def stages(name: str, pretrained: Pretrained) -> tuple[list[nn.Sequential], list[int]]:
    """The stages that end at strides 4, 8, 16 and 32, and their channel counts."""
    source = {"file": pretrained} if isinstance(pretrained, str) else None
    net: Any = timm.create_model(name, pretrained=bool(pretrained), pretrained_cfg_overlay=source)
    for layer in net.modules():
        if isinstance(layer, SqueezeExcite):
            layer.__class__ = _ChannelsLastExcite
    if hasattr(net, "layer1"):
        parts = [[net.conv1, net.bn1, net.act1, net.maxpool, net.layer1], [net.layer2], [net.layer3], [net.layer4]]
    else:
        parts = [[net.conv_stem, net.bn1, *net.blocks[:2]], net.blocks[2:3], net.blocks[3:5], net.blocks[5:6]]
    cut = [nn.Sequential(*part) for part in parts]
    return cut, [[layer for layer in stage.modules() if isinstance(layer, nn.Conv2d)][-1].out_channels for stage in cut]


def projection(inputs: int, outputs: int | None) -> nn.Module:
    """A pointwise layer to `outputs` channels, or nothing."""
    if outputs is None:
        return nn.Identity()
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


def cells(features: Tensor) -> Tensor:
    """(n, channels, h, w) to (n, h * w, channels), in reading order."""
    return features.permute(0, 2, 3, 1).flatten(1, 2)


def restride(stage: nn.Module, stride: tuple[int, int]) -> None:
    """Change how a stage shrinks its input."""
    for layer in stage.modules():
        if isinstance(layer, nn.Conv2d) and layer.stride == (2, 2):
            layer.stride = stride
