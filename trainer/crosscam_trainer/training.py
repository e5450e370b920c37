"""`train` and `export`: from a preset and a data set to a bundle."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from crosscam_engines.bundle import Bundle
from crosscam_engines.errors import CrosscamError
from crosscam_engines.model import CropModel
from crosscam_engines.nets.apdr import Apdr
from crosscam_engines.nets.detector import DetectorNet
from crosscam_engines.nets.jcm import Jcm
from crosscam_engines.nets.stored import load_net
from crosscam_engines.vocabulary import STANDARD, Vocabulary, joined, plain
from crosscam_trainer.calibration import calibrate
from crosscam_trainer.data.mosaics import Mosaics
from crosscam_trainer.data.people import Crop, DataSet, People
from crosscam_trainer.data.photos import read_capston, read_penn_fudan, read_voc
from crosscam_trainer.data.sets import read_set
from crosscam_trainer.export import export
from crosscam_trainer.loop import Task, fit, restore
from crosscam_trainer.request import Training
from crosscam_trainer.starting import earlier_bundle, starting_net
from crosscam_trainer.tasks.apdr import ApdrRecipe, ApdrTask
from crosscam_trainer.tasks.detector import DetectorRecipe, DetectorTask
from crosscam_trainer.tasks.jcm import JcmRecipe, JcmTask
from crosscam_trainer.teacher import AttributeTeacher, Teacher

PHOTOS = DataSet([], {}, ("Pascal VOC 2007 (part)", "Roboflow capston2 v11", "Penn-Fudan"))
MEAN_EMBEDDING_CROPS = 1500
MIN_HELD_BACK = 30  # people; fewer say too little about a temperature
MAX_ATTRIBUTES = 28  # CTC needs a step of the encoder for each


def train(training: Training, data: Path, out: Path) -> Bundle:
    training.check_folder(out)
    job = Job(training, data, out)
    training.record(out)
    fit(job.task, job.preset.schedule, out)
    return job.export()


class Job:
    """A training with its data loaded, and its network at the start."""

    def __init__(self, training: Training, data: Path, out: Path) -> None:
        self.training, self.preset, self._out = training, training.resolved(), out
        self._earlier = earlier_bundle(training)
        self._set = PHOTOS if training.model == "detector" else read_set(self.preset.set, data, "train", training.seed)
        self.vocabulary = self._vocabulary()
        held_back = [crop for crop in self._set.crops if crop.held_back and self.preset.calibrated]
        self._held_back = held_back if len({crop.person for crop in held_back}) >= MIN_HELD_BACK else []
        torch.manual_seed(training.seed)
        self.net = starting_net(training, self.preset.net_for(self.vocabulary), self.vocabulary, self._earlier)
        for part in self.preset.frozen:
            self.net.get_submodule(part).requires_grad_(False).eval()
        out.mkdir(parents=True, exist_ok=True)
        self.task = self._task(data)

    def export(self, mean_with: Sequence[Path] = ()) -> Bundle:
        """The bundle of the last checkpoint, or of the mean of its weights and these bundles'."""
        restore(self.task.cpu(), self._out)
        others = [load_net(Bundle.open(folder, self.training.model)) for folder in mean_with]
        if any(other.settings != self.net.settings for other in others):
            raise CrosscamError("--mean-with takes bundles of the same network")
        states = [net.state_dict() for net in (self.net, *others)]
        self.net.load_state_dict({name: sum(state[name] for state in states) / len(states) for name in states[0]})
        sources = (
            *(self._earlier.manifest.training_data if self._earlier else ["ImageNet (backbone)"]),
            *self._set.titles,
        )
        sources += (f"embeddings from {Path(self.training.teacher).name}",) if self.training.teacher else ()
        sample = None
        if isinstance(self.task, ApdrTask):
            sample = self.task.data.images[:: 1 + len(self.task.data.images) // MEAN_EMBEDDING_CROPS]
        if isinstance(self.net, Jcm) and self._held_back:
            calibrate(self.net, self._people(self._held_back))
        return export(self.net, self._out / "bundle", self.vocabulary, tuple(dict.fromkeys(sources)), sample)

    def _vocabulary(self) -> Vocabulary:
        model, vocabulary = self.training.model, self._set.vocabulary
        if self._earlier and self._earlier.manifest.kind == model:
            known = self._earlier.manifest.vocabulary
            vocabulary = joined(known, vocabulary) if model == "jcm" else known
        if model == "apdr":
            vocabulary = vocabulary or STANDARD  # with no labels its masks still serve the parts
        if self.training.without:
            if plain(self.training.without) not in vocabulary:
                raise CrosscamError(
                    f"--without: no attribute {self.training.without}; there are {', '.join(vocabulary)}"
                )
            vocabulary = {name: values for name, values in vocabulary.items() if name != plain(self.training.without)}
        if (
            model == "jcm"
            and not 1 <= len(self._set.vocabulary) <= len(self._set.vocabulary | vocabulary) <= MAX_ATTRIBUTES
        ):
            raise CrosscamError(f"jcm learns 1 to {MAX_ATTRIBUTES} attributes; own data gives them in a CSV file")
        for name, values in vocabulary.items():
            if len(values) < 2:
                raise CrosscamError(f"{name} is {values[0]} wherever it is given; an empty cell means unknown, not no")
        return vocabulary

    def _people(self, crops: list[Crop]) -> People:
        assert not isinstance(self.net, DetectorNet)
        return People(crops, self.vocabulary, self.net.settings.height, self.net.settings.width)

    def _task(self, data: Path) -> Task:
        crops, holding_back = self._set.crops, bool(self._held_back)
        match self.net, self.preset.recipe:
            case DetectorNet() as detector, DetectorRecipe() as photos:
                pedestrians, cutouts = read_penn_fudan(data)
                mosaics = Mosaics(read_voc(data) + read_capston(data) + pedestrians, cutouts)
                return DetectorTask(detector, photos, mosaics)
            case Apdr() as apdr, ApdrRecipe() as recipe:
                # JCM starts from this backbone, so it must not know the held-back attributes either.
                people = self._people([replace(c, label={}) if holding_back and c.held_back else c for c in crops])
                teacher = Teacher(self.training.teacher, people, self._out) if self.training.teacher else None
                return ApdrTask(apdr, recipe, people, teacher)
            case Jcm() as jcm, JcmRecipe() as sentences:
                people = self._people([crop for crop in crops if not (holding_back and crop.held_back)])
                earlier = CropModel(self._earlier) if self._earlier and self._earlier.manifest.kind == "jcm" else None
                reader = AttributeTeacher(self.training.teacher, people, self._out) if self.training.teacher else None
                return JcmTask(jcm, sentences, people, earlier, reader)
        raise TypeError("the preset's recipe is for another network")
