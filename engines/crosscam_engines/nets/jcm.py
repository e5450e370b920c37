"""JCM: the joint CTC-attention model (arXiv 1811.08115), which reads a crop as a sentence of attribute values."""

from itertools import accumulate, pairwise
from typing import Any

import msgspec
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crosscam_engines.nets.attention import DecoderLayer, EncoderLayer, KeysValues
from crosscam_engines.nets.backbones import RESNET50, Normalise, Pretrained, cells, projection, restride, stages

HIDDEN = -1e4  # an attention bias that FP16 can hold


class JcmSettings(msgspec.Struct, frozen=True, tag="jcm"):
    """The defaults are the paper's, where it gives a size."""

    value_counts: tuple[int, ...]  # of each attribute, in the order of the sentence
    backbone: str = RESNET50
    height: int = 224
    width: int = 112
    columns_as_steps: bool = True  # Table I; otherwise each cell of a stride-16 map is a step
    step_channels: int | None = None
    rnn_sizes: tuple[int, int] = (1024, 512)
    layers: int = 6
    heads: int = 8
    beams: int = 3

    @property
    def steps(self) -> int:
        return self.width // 4 if self.columns_as_steps else self.height // 16 * (self.width // 16)


class Jcm(nn.Module):
    temperatures: Tensor

    def __init__(self, settings: JcmSettings, pretrained: Pretrained = False) -> None:
        super().__init__()
        self.settings = settings
        (early, *middle, tail), channels = stages(settings.backbone, pretrained)
        self.early, self.trunk, self.tail = nn.Sequential(Normalise(), early), nn.Sequential(*middle), tail
        if settings.columns_as_steps:
            first: Any = early[-1]
            first[0].conv2.stride = first[0].downsample[0].stride = (2, 1)
            restride(self.trunk, (2, 1))
        restride(tail, (2, 1) if settings.columns_as_steps else (1, 1))
        self.to_steps = projection(channels[-1], settings.step_channels)
        self.step_size = settings.step_channels or channels[-1]

        first_size, second_size = settings.rnn_sizes
        self.rnns = nn.ModuleList(
            nn.GRU(inputs, outputs, batch_first=True, bidirectional=True)
            for inputs, outputs in ((self.step_size, first_size), (2 * first_size, second_size))
        )
        self.size = size = 2 * second_size
        self.step_positions = nn.Parameter(0.02 * torch.randn(settings.steps, size))
        layers = (EncoderLayer(size, settings.heads) for _ in range(settings.layers))
        self.encoder = nn.Sequential(*layers, nn.LayerNorm(size))

        # A value belongs to one attribute, so its token also says where in the sentence it stands.
        self.spans = list(pairwise(accumulate(settings.value_counts, initial=0)))
        self.start = sum(settings.value_counts)
        self.tokens = nn.Embedding(self.start + 1, size)
        nn.init.normal_(self.tokens.weight, std=0.3)
        self.decoder = nn.ModuleList(DecoderLayer(size, settings.heads) for _ in range(settings.layers))
        self.to_values = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, self.start))
        self.register_buffer("temperatures", torch.ones(self.start))  # set by calibration, alike within an attribute

    def encode(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The CNN's steps, from which identities are learned, and the RNN's, from which attributes are."""
        features = self.to_steps(self.tail(self.trunk(self.early(images))))
        sequence = steps = cells(F.max_pool2d(features, (3, 1)) if self.settings.columns_as_steps else features)
        for rnn in self.rnns:
            sequence = rnn(sequence)[0]
        return steps, sequence

    def _remember(self, sequence: Tensor) -> list[KeysValues]:
        memory = self.encoder(sequence + self.step_positions)
        layers: Any = self.decoder
        return [layer.image.remember(memory) for layer in layers]

    def _decode(
        self, tokens: Tensor, image: list[KeysValues], past: list[KeysValues | None], bias: Tensor | None
    ) -> Tensor:
        """The logits that follow each token. Extends `past` with the tokens."""
        rows = self.tokens(tokens)
        for index, layer in enumerate(self.decoder):
            rows, past[index] = layer(rows, image[index], past[index], bias)
        logits: Tensor = self.to_values(rows) / self.temperatures
        return logits

    def logits_given(self, sequence: Tensor, sentence: Tensor) -> Tensor:
        """Teacher forcing: each value's logit (n, values), given the sentence's earlier values."""
        tokens = F.pad(sentence[:, :-1], (1, 0), value=self.start)
        future = torch.full((len(self.spans),) * 2, HIDDEN, device=tokens.device).triu(1)
        logits = self._decode(tokens, self._remember(sequence), [None] * len(self.decoder), future)
        return torch.cat([logits[:, place, start:end] for place, (start, end) in enumerate(self.spans)], 1)

    def forward(self, images: Tensor) -> Tensor:
        """Each value's probability (n, values), by a beam search over valid sentences only.

        An attribute's probabilities are the mean over the beams that lead up to it, weighted by their likelihood.
        """
        image = self._remember(self.encode(images)[1])
        past: list[KeysValues | None] = [None] * len(self.decoder)
        tokens = torch.full((images.shape[0], 1), self.start, dtype=torch.long, device=images.device)
        likelihood, seen, bias, probabilities = None, None, None, []
        for start, end in self.spans:
            chances = self._decode(tokens, image, past, bias)[..., start:end].softmax(2)
            joint = chances if likelihood is None else chances * likelihood[..., None]
            probabilities.append(joint.sum(1))
            if self.settings.beams == 1:
                tokens = start + joint.argmax(2)
                continue
            likelihood, best = joint.flatten(1).topk(min(self.settings.beams, joint.shape[1] * (end - start)))
            likelihood = likelihood / likelihood.sum(1, keepdim=True)
            tokens = start + best % (end - start)
            # The beams' tokens pile up in one sequence, of which each beam sees its own ancestors.
            own = torch.eye(tokens.shape[1], device=images.device).expand(images.shape[0], -1, -1)
            parents = (best[..., None] // (end - start) == torch.arange(joint.shape[1], device=images.device)).float()
            seen = torch.cat([parents if seen is None else parents @ seen, own], 2)
            bias = (1 - seen[:, None]) * HIDDEN
        return torch.cat(probabilities, 1)
