"""Another model, whose embeddings APDR also learns."""

from pathlib import Path

import numpy as np
from tqdm import trange

from crosscam_engines.arrays import Floats, Image, Ints, unit
from crosscam_engines.bundle import fingerprint
from crosscam_engines.model import CropModel
from crosscam_engines.models import open_model
from crosscam_trainer.data.augment import invent
from crosscam_trainer.data.people import People

VIEWS = 2  # of each made-up person


class Teacher:
    def __init__(self, location: str, people: People, cache: Path) -> None:
        """Embeds each crop once, without augmentation, and keeps the result for when the training resumes."""
        self.model, self.people = CropModel(open_model(location, "apdr")), people
        self.size = self.model.manifest.output_size
        path = cache / f"teacher-{self.model.manifest.fingerprint[:12]}-{fingerprint(people.images.tobytes())[:12]}.npy"
        if not path.exists():
            starts = trange(0, len(people.images), 64, leave=False, disable=None)
            batches = [self.model(list(people.images[start : start + 64])) for start in starts]
            np.save(partial := path.with_suffix(".partial.npy"), np.concatenate(batches))
            partial.replace(path)
        embeddings: Floats = np.load(path)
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
