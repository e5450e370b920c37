"""Trains and scores a paper preset on a GPU with no network, on a schedule shortened to fit a few minutes.

python benchmarks/paper.py pack DATA_DIR PARTS_DIR     (where there is a network)
python benchmarks/paper.py apdr|jcm PARTS_DIR OUT_DIR [TRAINING_SECONDS]
"""

import io
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np
import safetensors.torch
import timm
import torch

from crosscam_engines.nets.backbones import RESNET50
from crosscam_trainer.data.market import FOLDERS, MARKET
from crosscam_trainer.evaluation import Subject, evaluate, shown
from crosscam_trainer.loop import best_device, fit
from crosscam_trainer.precision import mixed_precision
from crosscam_trainer.request import Training
from crosscam_trainer.training import Job

PART_BYTES = 32 * 2**20
WEIGHTS = "resnet50.safetensors"
TRIAL_SECONDS = 6
PAPERS = {"apdr": "93.1 / 80.1", "jcm": "91.3 / 81.2 with the 57,344-d feature, and 89.7 for attributes"}


def pack(data, parts):
    weights = timm.create_model(RESNET50, pretrained=True).half().state_dict()
    with (
        tempfile.TemporaryDirectory() as folder,
        tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive,
    ):
        safetensors.torch.save_file(weights, Path(folder, WEIGHTS))
        archive.add(Path(folder, WEIGHTS), WEIGHTS)
        crops = [crop.path for split in FOLDERS for crop in MARKET.read(data, split).crops]
        for path in (data / "market_attribute.mat", *crops):
            archive.add(path, path.relative_to(data))
    parts.mkdir(parents=True)
    for number, start in enumerate(range(0, packed.tell(), PART_BYTES)):
        (parts / f"part-{number:02}").write_bytes(packed.getbuffer()[start : start + PART_BYTES])


def seconds_a_step(job):
    """The median of a trial, in which the first steps are slow."""
    task, times = job.task.to(device := best_device()), []
    optimiser = job.preset.schedule.optimiser(task.stages())
    while sum(times[1:]) < TRIAL_SECONDS:
        started = time.perf_counter()
        with mixed_precision(device):
            loss = sum(task.losses(np.random.default_rng(len(times)), 0.99).values())
        loss.backward()
        torch.nn.utils.clip_grad_norm_(task.parameters(), 10)
        optimiser.step()
        loss.item()
        times.append(time.perf_counter() - started)
    return float(np.median(times[1:]))


def run(model, parts, out, seconds):
    torch.backends.cudnn.benchmark = True
    with tempfile.TemporaryDirectory() as folder:
        data, packed = Path(folder), b"".join(part.read_bytes() for part in sorted(parts.glob("part-*")))
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(data, filter="data")
        training = Training(model, "paper", start_from=str(data / WEIGHTS))
        steps = max(int(seconds / seconds_a_step(Job(training, data, out))), 2)
        print(f"{steps} of the paper's {training.resolved().schedule.steps} steps, on {best_device()}", flush=True)
        (training := msgspec.structs.replace(training, steps=steps)).check_folder(out)
        training.record(out)
        fit((job := Job(training, data, out)).task, job.preset.schedule, out)
        print("\n\n".join(map(shown, evaluate(Subject.of_training(out, model, data), data))))
        print(f"\nThe paper, rank-1 / mAP: {PAPERS[model]}")


if __name__ == "__main__":
    command, source, target, *seconds = sys.argv[1:]
    if command == "pack":
        pack(Path(source), Path(target))
    else:
        run(command, Path(source), Path(target), float(seconds[0]) if seconds else 330)
