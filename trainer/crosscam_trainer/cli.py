"""The trainer's commands. They join `crosscam` through an entry point, and import torch only when run."""

from argparse import Namespace
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from crosscam_engines.errors import CrosscamError

SETS = ("market+peta", "market", "peta", "3dpes", "duke", "own")


def add_commands(commands: Any) -> None:
    train = commands.add_parser("train", help="train a model and export it as a bundle (needs the train extra)")
    train.add_argument("model", choices=("detector", "apdr", "jcm"))
    train.add_argument("--out", type=Path, required=True, metavar="DIR", help="for checkpoints and the bundle")
    train.add_argument("--preset", choices=("compact", "paper"), default="compact")
    train.add_argument("--variant", help="one of the paper's ablations")
    train.add_argument("--without", metavar="ATTRIBUTE", help="leave this attribute out")
    train.add_argument("--start-from", metavar="WEIGHTS", help="'shipped', a bundle, or a file of ImageNet weights")
    train.add_argument("--teacher", metavar="MODEL", help="a bundle or Torchreid-style ONNX file to learn from")
    train.add_argument("--steps", type=int, help="in place of the preset's")
    train.add_argument("--rate", type=float, help="peak learning rate, in place of the preset's")
    train.add_argument("--seed", type=int, default=0)
    train.set_defaults(command=_train)

    export = commands.add_parser("export", help="make a bundle of an unfinished training (needs the train extra)")
    export.add_argument("out", type=Path, metavar="DIR", help="the training's --out folder")
    export.add_argument("--mean-with", type=Path, nargs="+", default=[], metavar="BUNDLE", help="average the weights")
    export.set_defaults(command=_export)

    evaluate = commands.add_parser("eval", help="score a run against ground truth; or APDR or JCM on a test set")
    evaluate.add_argument("model", metavar="RUN_DIR|apdr|jcm", help="a model needs the train extra, and --data")
    evaluate.add_argument("--truth", type=Path, metavar="DIR", help="for a run: a MOTChallenge <camera>.txt for each")
    subject = evaluate.add_mutually_exclusive_group()
    subject.add_argument("--bundle", type=Path, help="or a Torchreid-style ONNX file (default: the shipped one)")
    subject.add_argument("--training", type=Path, metavar="DIR", help="a training's --out folder, scored in torch")
    evaluate.add_argument("--rerank", action="store_true", help="also score with k-reciprocal re-ranking")
    evaluate.set_defaults(command=_evaluate)

    masks = commands.add_parser("masks", help="draw APDR's attribute masks over crops (needs the train extra)")
    masks.add_argument("crops", type=Path, nargs="+", metavar="IMAGE")
    masks.add_argument("--out", type=Path, required=True, metavar="FILE.png")
    masks.add_argument("--bundle", type=Path, help="default: the shipped one")
    masks.set_defaults(command=_masks)

    for command in (train, export, evaluate):
        command.add_argument(
            "--data", type=Path, required=command is not evaluate, metavar="DIR", help="the folder of data sets"
        )
    for command in (train, evaluate):
        command.add_argument(
            "--set", choices=SETS, help="own: --data has a folder for each person (default: the preset's)"
        )


def _module(name: str) -> Any:
    try:
        return import_module(f"crosscam_trainer.{name}")
    except ModuleNotFoundError as error:
        raise CrosscamError(f"{error.name} is not installed; install crosscam with its train extra") from None


def _train(arguments: Namespace) -> None:
    training = _module("training")
    wanted = training.Training(**{name: getattr(arguments, name) for name in training.Training.__struct_fields__})
    print(f"Bundle: {training.train(wanted, arguments.data, arguments.out).folder}")


def _export(arguments: Namespace) -> None:
    training = _module("training")
    job = training.Job(training.Training.recorded(arguments.out), arguments.data, arguments.out)
    print(f"Bundle: {job.export(arguments.mean_with).folder}")


def _evaluate(arguments: Namespace) -> None:
    if arguments.truth:
        print(f"{'':<8}{'IDF1':>7}{'HOTA':>7}{'MOTA':>7}")
        for ids, scores in _module("tracking").score_run(Path(arguments.model), arguments.truth).items():
            print(f"{ids:<8}" + "".join(f"{score:7.1f}" for score in scores.values()))
        return
    if arguments.model not in ("apdr", "jcm") or not arguments.data:
        raise CrosscamError("eval takes a run's folder with --truth DIR, or apdr or jcm with --data DIR")
    evaluation = _module("evaluation")
    if arguments.training:
        subject = evaluation.Subject.of_training(arguments.training, arguments.model, arguments.data)
    else:
        subject = evaluation.Subject.of_bundle(arguments.bundle, arguments.model)
    tables = evaluation.evaluate(replace(subject, set=arguments.set or subject.set), arguments.data, arguments.rerank)
    print("\n\n".join(map(evaluation.shown, tables)))


def _masks(arguments: Namespace) -> None:
    _module("masks").draw_masks(arguments.crops, arguments.bundle, arguments.out)
    print(f"Masks: {arguments.out}")
