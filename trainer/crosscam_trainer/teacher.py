"""Another model, whose embeddings APDR or JCM also learns from."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import trange

from crosscam_engines.arrays import Floats, Image, Ints, unit
from crosscam_engines.bundle import fingerprint
from crosscam_engines.model import CropModel
from crosscam_engines.models import open_model
from crosscam_engines.vocabulary import spans
from crosscam_trainer.data.augment import invent
from crosscam_trainer.data.people import People
from crosscam_trainer.losses import attribute_loss

VIEWS = 2  # of each made-up person
READER_DECAY = 1.5e-4


def _embedded(model: CropModel, people: People, cache: Path) -> Floats:
    """Each crop, without augmentation. The result is kept for when the training resumes."""
    path = cache / f"teacher-{model.manifest.fingerprint[:12]}-{fingerprint(people.images.tobytes())[:12]}.npy"
    if not path.exists():
        starts = trange(0, len(people.images), 64, leave=False, disable=None)
        batches = [model(list(people.images[start : start + 64])) for start in starts]
        np.save(partial := path.with_suffix(".partial.npy"), np.concatenate(batches))
        partial.replace(path)
    embeddings: Floats = np.load(path)
    return embeddings


class Teacher:
    """Shows APDR its embeddings."""

    def __init__(self, location: str, people: People, cache: Path) -> None:
        self.model, self.people = CropModel(open_model(location, "apdr")), people
        self.size, embeddings = self.model.manifest.output_size, _embedded(self.model, people, cache)
        means = [embeddings[people.cameras == camera].mean(0) for camera in np.unique(people.cameras)]
        self.styles = np.array(means)[people.cameras]
        # Across cameras the teacher often fails to know a person, which the student must not learn from it.
        self.targets = embeddings - self.styles
        for crops in people.crops_of:
            self.targets[crops] = self.targets[crops].mean(0)

    def lesson(self, picks: Ints, invented: int, rng: np.random.Generator) -> tuple[Image, Floats]:
        """The picked crops and then views of some made-up people, each with its person's mean embedding."""
        people, new = self.people, []
        halves = rng.integers(len(people.crops_of), size=(invented, 2))
        tops, bottoms = np.array([[rng.choice(people.crops_of[half], VIEWS) for half in row] for row in halves.T])
        for upper, lower, seed in zip(tops, bottoms, rng.integers(2**31, size=invented), strict=True):
            views = zip(people.images[upper], people.images[lower], strict=True)
            new += [invent(top, bottom, np.random.default_rng(seed)) for top, bottom in views]
        seen = self.model(new).reshape(invented, VIEWS, -1) - (self.styles[tops] + self.styles[bottoms]) / 2
        targets = np.concatenate([self.targets[picks], seen.mean(1).repeat(VIEWS, 0)])
        return np.stack([*people.images[picks], *new]), unit(targets)


class AttributeTeacher:
    """Shows JCM what a linear model reads from the embeddings. It is too simple to learn the labels by heart."""

    def __init__(self, location: str, people: People, cache: Path) -> None:
        self._model, self._vocabulary = CropModel(open_model(location, "apdr")), people.vocabulary
        embeddings, labels = torch.from_numpy(_embedded(self._model, people, cache)), torch.from_numpy(people.labels)
        self._reader = nn.Linear(embeddings.shape[1], labels.shape[1])
        optimiser = torch.optim.LBFGS(self._reader.parameters(), max_iter=150, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimiser.zero_grad()
            value = attribute_loss(self._reader(embeddings), labels, self._vocabulary)
            (value := value + READER_DECAY * self._reader.weight.square().sum()).backward()
            return value

        optimiser.step(loss)

    @torch.no_grad()
    def probabilities(self, images: Image) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            logits = self._reader(torch.from_numpy(self._model(list(images))))
        return torch.cat([logits[:, span].softmax(1) for span in spans(self._vocabulary).values()], 1)
