"""Another model, whose embeddings APDR also learns."""

from pathlib import Path

import numpy as np
from tqdm import trange

from crosscam_engines.arrays import Floats, Image, Ints, unit
from crosscam_engines.bundle import fingerprint
from crosscam_engines.models import CropModel, open_model
from crosscam_trainer.data.augment import invent
from crosscam_trainer.data.people import People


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
        self.embeddings: Floats = np.load(path)
        self.crops_on = [np.flatnonzero(people.cameras == camera) for camera in np.unique(people.cameras)]
        self.styles = np.array([self.embeddings[crops].mean(0) for crops in self.crops_on])

    def lesson(self, picks: Ints, invented: int, rng: np.random.Generator) -> tuple[Image, Floats]:
        """The picked crops and then some made-up ones, with their embeddings less their camera's style."""
        images, cameras = self.people.images, rng.integers(len(self.crops_on), size=invented)
        pairs = (rng.choice(self.crops_on[camera], 2) for camera in cameras)
        new = [invent(images[top], images[bottom], rng) for top, bottom in pairs]
        embeddings = np.concatenate([self.embeddings[picks], self.model(new)])
        styles = self.styles[np.concatenate([self.people.cameras[picks], cameras])]
        return np.stack([*images[picks], *new]), unit(embeddings - styles)
