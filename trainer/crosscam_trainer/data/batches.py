"""Batches of augmented crops, on the device that trains."""

import numpy as np
import torch
from torch import Tensor, nn

from crosscam_engines.arrays import Ints
from crosscam_trainer.data.people import People


class DeviceCrops(nn.Module):
    """All crops in the device's memory, mirrored and shifted there, so that a GPU never waits for the CPU."""

    images: Tensor

    def __init__(self, people: People, shift: float) -> None:
        """`shift` is the most that a crop moves, as a share of its width."""
        super().__init__()
        self.register_buffer("images", torch.from_numpy(people.images), persistent=False)
        self.reach = round(shift * people.images.shape[2])

    def forward(self, picks: Ints, rng: np.random.Generator) -> Tensor:
        height, width = self.images.shape[1:3]
        down, across = rng.integers(-self.reach, self.reach + 1, (2, len(picks), 1))
        columns = np.where(rng.random((len(picks), 1)) < 0.5, np.arange(width), np.arange(width)[::-1]) + across
        rows = np.arange(height) + down
        places = picks[:, None, None], rows.clip(0, height - 1)[:, :, None], columns.clip(0, width - 1)[:, None]
        return self.images[tuple(torch.from_numpy(place).to(self.images.device) for place in places)]
