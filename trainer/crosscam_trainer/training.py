"""`train` and `export`: from a preset and the data sets to a bundle."""

import logging
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import torch

from crosscam_engines.arrays import Floats
from crosscam_engines.bundle import Bundle, Kind
from crosscam_engines.errors import CrosscamError
from crosscam_engines.models import CropModel, open_model
from crosscam_engines.nets.apdr import Apdr
from crosscam_engines.nets.detector import DetectorNet
from crosscam_engines.nets.jcm import Jcm
from crosscam_engines.nets.stored import Net, build_net, load_net
from crosscam_trainer.data.market import read_market
from crosscam_trainer.data.mosaics import Mosaics
from crosscam_trainer.data.people import Crop, People, outputs
from crosscam_trainer.data.peta import TRAINING_SETS, read_peta
from crosscam_trainer.data.photos import read_capston, read_penn_fudan, read_voc
from crosscam_trainer.export import export
from crosscam_trainer.loop import Task, averaged_weights, fit
from crosscam_trainer.presets import PRESETS, Preset
from crosscam_trainer.tasks.apdr import ApdrRecipe, ApdrTask
from crosscam_trainer.tasks.detector import DetectorRecipe, DetectorTask
from crosscam_trainer.tasks.jcm import JcmRecipe, JcmTask

log = logging.getLogger(__name__)

PERSON_SETS = ("Market-1501 (training people)", f"PETA ({', '.join(TRAINING_SETS)})")
PHOTO_SETS = ("Pascal VOC 2007 (part)", "Roboflow capston2 v11", "Penn-Fudan")
CALIBRATION_CROPS = 1500


class Training(msgspec.Struct, frozen=True):
    """What was asked for. It is kept beside the checkpoint, so that no other training carries on from it."""

    model: Kind
    preset: str = "compact"
    start_from: str | None = None
    teacher: str | None = None
    steps: int | None = None
    rate: float | None = None
    seed: int = 0

    def resolved(self) -> Preset:
        if (self.model, self.preset) not in PRESETS:
            raise CrosscamError(f"{self.model} has no preset called {self.preset}")
        if self.teacher and self.model != "apdr":
            raise CrosscamError("only apdr learns from a teacher")
        preset = PRESETS[self.model, self.preset]
        given = {name: value for name in ("steps", "rate", "seed") if (value := getattr(self, name)) is not None}
        schedule = replace(preset.schedule, **given)
        if schedule.steps <= 0 or not schedule.rate > 0 or schedule.seed < 0:
            raise CrosscamError("steps and rate must be above 0, and the seed not below it")
        return replace(preset, schedule=schedule)


def train(training: Training, data: Path, out: Path) -> Bundle:
    preset, record = training.resolved(), out / "training.json"
    if record.exists() and (earlier := _recorded(out)) != training and (out / "checkpoint.pt").exists():
        raise CrosscamError(f"{out} holds another training, {earlier}: repeat its options, or use a new folder")
    torch.manual_seed(training.seed)
    net = _starting_net(training, preset)
    for part in preset.frozen:
        net.get_submodule(part).requires_grad_(False).eval()
    out.mkdir(parents=True, exist_ok=True)
    record.write_bytes(msgspec.json.encode(training))
    fit(_task(net, preset, training, data, out), preset.schedule, out)
    return export_checkpoint(out, data)


def export_checkpoint(out: Path, data: Path) -> Bundle:
    """The bundle of a training as it stands, finished or not."""
    training = _recorded(out)
    net = build_net(training.resolved().net)
    net.load_state_dict(averaged_weights(out))
    sources: tuple[str, ...] = ("ImageNet (backbone)", *(PHOTO_SETS if isinstance(net, DetectorNet) else PERSON_SETS))
    if training.teacher:
        sources += (f"embeddings from {Path(training.teacher).name}",)
    if not isinstance(net, Apdr):
        return export(net, out / "bundle", sources)
    crops = _crops(data)
    sample = People(crops[:: 1 + len(crops) // CALIBRATION_CROPS], net.settings.height, net.settings.width)
    return export(net, out / "bundle", sources, sample.images)


def _recorded(out: Path) -> Training:
    return msgspec.json.decode((out / "training.json").read_bytes(), type=Training)


def _starting_net(training: Training, preset: Preset) -> Net:
    if training.start_from is None:
        log.warning("Starting from timm/%s, downloaded from huggingface.co unless it is cached", preset.net.backbone)
        return build_net(preset.net, pretrained=True)
    net = build_net(preset.net)
    location = None if training.start_from == "shipped" else training.start_from
    earlier = load_net(Bundle.open(location, None if location else training.model))
    if isinstance(net, Jcm) and isinstance(earlier, Apdr) and net.settings.backbone == earlier.settings.backbone:
        for part, source in ((net.early, earlier.early), (net.trunk, earlier.trunk), (net.tail, earlier.tails[-1])):
            part.load_state_dict(source.state_dict())
    elif earlier.settings == net.settings:
        net.load_state_dict(earlier.state_dict())
    else:
        raise CrosscamError(f"{training.start_from}: not a bundle of {training.model}'s {training.preset} preset")
    return net


def _crops(data: Path) -> list[Crop]:
    return read_market(data, "train") + read_peta(data)


def _teacher_embeddings(teacher: str, crops: list[Crop], out: Path) -> Floats:
    """Each crop is embedded once, without augmentation, and kept for when the training resumes."""
    bundle = open_model(teacher, "apdr")
    path = out / f"teacher-{bundle.manifest.fingerprint[:12]}-{len(crops)}.npy"
    if not path.exists():
        np.save(partial := path.with_suffix(".partial.npy"), outputs(CropModel(bundle), crops))
        partial.replace(path)
    embeddings: Floats = np.load(path)
    return embeddings


def _task(net: Net, preset: Preset, training: Training, data: Path, out: Path) -> Task:
    match net, preset.recipe:
        case DetectorNet() as detector, DetectorRecipe() as photos:
            pedestrians, cutouts = read_penn_fudan(data)
            mosaics = Mosaics(read_voc(data) + read_capston(data) + pedestrians, cutouts)
            return DetectorTask(detector, photos, mosaics)
        case Apdr() as apdr, ApdrRecipe() as recipe:
            crops = _crops(data)
            teacher = _teacher_embeddings(training.teacher, crops, out) if training.teacher else None
            return ApdrTask(apdr, recipe, People(crops, apdr.settings.height, apdr.settings.width), teacher)
        case Jcm() as jcm, JcmRecipe() as sentences:
            return JcmTask(jcm, sentences, People(_crops(data), jcm.settings.height, jcm.settings.width))
    raise TypeError("the preset's recipe is for another network")
