"""The training loop: seeded, resumable, and the same for every model."""

from abc import ABC, abstractmethod
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from tqdm import trange

from crosscam_trainer.curves import Curves
from crosscam_trainer.precision import mixed_precision, quicken_depthwise
from crosscam_trainer.schedule import Schedule, Stage

CHECKPOINT = "checkpoint.pt"
STEPS_PER_CHECKPOINT = {"cpu": 100, "cuda": 1000}


class Task(nn.Module, ABC):
    """A network, with the data and the extra heads that train it."""

    net: nn.Module

    @abstractmethod
    def losses(self, rng: np.random.Generator, progress: float) -> dict[str, Tensor]:
        """The weighted losses of one random batch, at `progress` from 0 to 1 through the training."""

    def stages(self) -> list[Stage]:
        return [Stage([p for p in self.parameters() if p.requires_grad])]

    def outputs(self, images: Tensor) -> dict[str, Tensor]:
        """What `eval` scores: features by name, and probabilities as "attributes"."""
        return {"embedding": self.net(images)}

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(next(self.parameters()).device)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fit(task: Task, schedule: Schedule, folder: Path) -> None:
    """Train, or carry on from the folder's checkpoint."""
    task.to(device := best_device())
    if device.type == "cpu":
        quicken_depthwise(task)
    stages = task.stages()
    optimiser = schedule.optimiser(stages)
    decay = max(0, 1 - 40 / schedule.steps)
    average = AveragedModel(task.net, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    state: dict[str, nn.Module | torch.optim.Optimizer] = {"task": task, "optimiser": optimiser, "average": average}

    checkpoint, start = folder / CHECKPOINT, 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device)
        start = saved["step"]
        for name, part in state.items():
            part.load_state_dict(saved[name])

    curves, recent = Curves(folder, start), Counter[str]()
    bar = trange(start, schedule.steps, initial=start, total=schedule.steps, unit="step", mininterval=2)
    for step in bar:
        # Seeding each step makes a resumed training the same as an unbroken one.
        rng = np.random.default_rng([schedule.seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        with mixed_precision(device):
            losses = task.losses(rng, step / schedule.steps)
        optimiser.zero_grad()
        terms = torch.stack([loss.float() for loss in losses.values()])
        terms.sum().backward()
        nn.utils.clip_grad_norm_([p for stage in stages for p in stage.parameters], 10, foreach=True)
        for index, group in enumerate(optimiser.param_groups):
            group["lr"] = schedule.rate_at(step, *stages[index // 2][1:])
        optimiser.step()
        average.update_parameters(task.net)

        recent.update(dict(zip(losses, terms.tolist(), strict=True)) | {"steps": 1})
        if (step + 1) % STEPS_PER_CHECKPOINT[device.type] == 0 or step + 1 == schedule.steps:
            means = {name: round(recent[name] / recent["steps"], 4) for name in losses}
            recent.clear()
            bar.set_postfix(means)
            curves.add(step + 1, means)
            partial = checkpoint.with_suffix(".partial")
            torch.save({name: part.state_dict() for name, part in state.items()} | {"step": step + 1}, partial)
            partial.replace(checkpoint)
    curves.draw()


def restore(task: Task, folder: Path) -> None:
    """Loads the last checkpoint. The network gets the moving average of its weights, which scores better."""
    saved = torch.load(folder / CHECKPOINT, map_location="cpu")
    task.load_state_dict(saved["task"])
    averaged = {name.removeprefix("module."): w for name, w in saved["average"].items() if name.startswith("module.")}
    task.net.load_state_dict(averaged)
    task.eval()
