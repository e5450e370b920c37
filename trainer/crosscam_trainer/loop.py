"""The training loop: seeded, resumable, and the same for every model."""

import csv
import math
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from tqdm import trange

STEPS_PER_CHECKPOINT = 100


class Task(nn.Module, ABC):
    """A network, with the data and the extra heads that train it."""

    net: nn.Module

    @abstractmethod
    def losses(self, rng: np.random.Generator, progress: float) -> dict[str, Tensor]:
        """The weighted losses of one random batch, at `progress` from 0 to 1 through the training."""

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(next(self.parameters()).device)


@dataclass(frozen=True)
class Schedule:
    """AdamW with a linear warm-up and a cosine decay."""

    steps: int
    rate: float
    weight_decay: float = 0.05
    seed: int = 0

    def rate_at(self, step: int) -> float:
        return self.rate * min((step + 1) / (0.05 * self.steps), 1) * (1 + math.cos(math.pi * step / self.steps)) / 2


def fit(task: Task, schedule: Schedule, folder: Path) -> None:
    """Train, or carry on from the folder's checkpoint."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    task.to(device)
    learned = [p for p in task.parameters() if p.requires_grad]
    groups = [
        {"params": [p for p in learned if p.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [p for p in learned if p.ndim <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    decay = max(0, 1 - 40 / schedule.steps)
    average = AveragedModel(task.net, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    state: dict[str, nn.Module | torch.optim.Optimizer] = {"task": task, "optimiser": optimiser, "average": average}

    checkpoint, start = folder / "checkpoint.pt", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device)
        start = saved["step"]
        for name, part in state.items():
            part.load_state_dict(saved[name])

    recent: Counter[str] = Counter()
    bar = trange(start, schedule.steps, initial=start, total=schedule.steps, unit="step", mininterval=2)
    for step in bar:
        # Seeding each step makes a resumed training the same as an unbroken one.
        rng = np.random.default_rng([schedule.seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            losses = task.losses(rng, step / schedule.steps)
        optimiser.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        nn.utils.clip_grad_norm_(learned, 10, foreach=True)
        for group in optimiser.param_groups:
            group["lr"] = schedule.rate_at(step)
        optimiser.step()
        average.update_parameters(task.net)

        recent.update({name: loss.item() for name, loss in losses.items()} | {"steps": 1})
        if (step + 1) % STEPS_PER_CHECKPOINT == 0 or step + 1 == schedule.steps:
            means = {name: round(recent[name] / recent["steps"], 4) for name in losses}
            recent.clear()
            bar.set_postfix(means)
            _append_row(folder / "losses.csv", {"step": step + 1} | means)
            partial = checkpoint.with_suffix(".partial")
            parts = {name: part.state_dict() for name, part in state.items()}
            torch.save(parts | {"step": step + 1}, partial)
            partial.replace(checkpoint)


def averaged_weights(folder: Path) -> dict[str, Tensor]:
    """The moving average of the network's weights at the last checkpoint, which scores better than the last step's."""
    saved = torch.load(folder / "checkpoint.pt", map_location="cpu")["average"]
    return {name.removeprefix("module."): weight for name, weight in saved.items() if name.startswith("module.")}


def _append_row(path: Path, row: dict[str, float]) -> None:
    with path.open("a", newline="") as file:
        writer = csv.DictWriter(file, list(row))
        if not file.tell():
            writer.writeheader()
        writer.writerow(row)
