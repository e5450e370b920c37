"""How the weights are updated, and at what rate."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import nn

WARM_UP = 0.05


class Stage(NamedTuple):
    """Parameters, and the stretch of the training, from 0 to 1, in which they go through the schedule."""

    parameters: list[nn.Parameter]
    start: float = 0
    end: float = 1


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float
    method: Literal["adamw", "adam", "sgd"] = "adamw"
    weight_decay: float = 0.05
    periods: int = 0  # the rate is multiplied by `drop` after each; with none, it warms up and follows a cosine
    drop: float = 1
    settled: float = 0.01  # the share of the rate that is left to parameters whose stage is over
    seed: int = 0

    def rate_at(self, step: int, start: float = 0, end: float = 1) -> float:
        length = (end - start) * self.steps
        done = step - start * self.steps
        if not 0 <= done < length:
            return 0 if done < 0 else self.settled * self.rate
        if self.periods:
            return self.rate * self.drop ** int(self.periods * done / length)
        return self.rate * min((done + 1) / (WARM_UP * length), 1) * (1 + math.cos(math.pi * done / length)) / 2

    def optimiser(self, stages: list[Stage]) -> torch.optim.Optimizer:
        """Each stage has two groups: its matrices, whose weights decay, and its vectors."""
        groups = [
            {
                "params": [p for p in stage.parameters if (p.ndim > 1) == decays],
                "weight_decay": decays * self.weight_decay,
            }
            for stage in stages
            for decays in (True, False)
        ]
        if self.method == "sgd":
            return torch.optim.SGD(groups, momentum=0.9)
        return (torch.optim.AdamW if self.method == "adamw" else torch.optim.Adam)(groups, fused=True)
