"""A Transformer (Vaswani et al. 2017) whose decoder can run one step at a time, so that it exports as one graph."""

from typing import TypeAlias

import torch
from torch import Tensor, nn

KeysValues: TypeAlias = tuple[Tensor, Tensor]  # each (n, heads, length, size)


class Attention(nn.Module):
    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.heads, self.head_size = heads, size // heads
        self.query, self.key, self.value, self.out = (nn.Linear(size, size) for _ in range(4))

    def _split(self, rows: Tensor) -> Tensor:
        # Only the batch varies. With plain numbers for the rest, an export does no sums on shapes.
        return rows.reshape(-1, int(rows.shape[1]), self.heads, self.head_size).transpose(1, 2)

    def remember(self, rows: Tensor) -> KeysValues:
        return self._split(self.key(rows)), self._split(self.value(rows))

    def forward(self, rows: Tensor, memory: KeysValues, bias: Tensor | None = None) -> Tensor:
        keys, values = memory
        scores = self._split(self.query(rows)) @ keys.transpose(2, 3) * self.head_size**-0.5
        weights = (scores if bias is None else scores + bias).softmax(3)
        attended: Tensor = self.out((weights @ values).transpose(1, 2).reshape(-1, *map(int, rows.shape[1:])))
        return attended


def _feed_forward(size: int) -> nn.Module:
    return nn.Sequential(nn.LayerNorm(size), nn.Linear(size, 2 * size), nn.ReLU(), nn.Linear(2 * size, size))


class EncoderLayer(nn.Module):
    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.norm, self.attention, self.feed_forward = nn.LayerNorm(size), Attention(size, heads), _feed_forward(size)

    def forward(self, rows: Tensor) -> Tensor:
        normed = self.norm(rows)
        rows = rows + self.attention(normed, self.attention.remember(normed))
        encoded: Tensor = rows + self.feed_forward(rows)
        return encoded


class DecoderLayer(nn.Module):
    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.own_norm, self.own = nn.LayerNorm(size), Attention(size, heads)
        self.image_norm, self.image = nn.LayerNorm(size), Attention(size, heads)
        self.feed_forward = _feed_forward(size)

    def forward(
        self, rows: Tensor, image: KeysValues, past: KeysValues | None, bias: Tensor | None
    ) -> tuple[Tensor, KeysValues]:
        """Decodes `rows`, which follow `past`. `bias` hides the tokens that a row may not see."""
        normed = self.own_norm(rows)
        keys, values = self.own.remember(normed)
        if past is not None:
            keys, values = torch.cat([past[0], keys], 2), torch.cat([past[1], values], 2)
        rows = rows + self.own(normed, (keys, values), bias)
        rows = rows + self.image(self.image_norm(rows), image)
        return rows + self.feed_forward(rows), (keys, values)
