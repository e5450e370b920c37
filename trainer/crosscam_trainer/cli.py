"""The trainer's commands. They join `crosscam` through an entry point, and import torch only when run."""

from argparse import Namespace
from importlib import import_module
from pathlib import Path
from typing import Any

from crosscam_engines.errors import CrosscamError


def add_commands(commands: Any) -> None:
    train = commands.add_parser("train", help="train a model and export it as a bundle (needs the train extra)")
    train.add_argument("model", choices=("detector", "apdr", "jcm"))
    train.add_argument("--out", type=Path, required=True, metavar="DIR", help="for checkpoints and the bundle")
    train.add_argument("--preset", choices=("compact", "paper"), default="compact")
    train.add_argument("--start-from", metavar="BUNDLE", help="a bundle's folder, or 'shipped' (default: ImageNet)")
    train.add_argument(
        "--teacher", metavar="MODEL", help="a bundle or Torchreid-style ONNX file for APDR to learn from"
    )
    train.add_argument("--steps", type=int, help="in place of the preset's")
    train.add_argument("--rate", type=float, help="peak learning rate, in place of the preset's")
    train.add_argument("--seed", type=int, default=0)
    train.set_defaults(command=_train)

    export = commands.add_parser("export", help="make a bundle of an unfinished training (needs the train extra)")
    export.add_argument("out", type=Path, metavar="DIR", help="the training's --out folder")
    export.set_defaults(command=_export)

    evaluate = commands.add_parser("eval", help="score APDR or JCM on Market-1501 (needs the train extra)")
    evaluate.add_argument("model", choices=("apdr", "jcm"))
    evaluate.add_argument("--bundle", type=Path, help="or a Torchreid-style ONNX file (default: the shipped one)")
    evaluate.set_defaults(command=_evaluate)

    for command in (train, export, evaluate):
        command.add_argument("--data", type=Path, required=True, metavar="DIR", help="the folder of data sets")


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
    print(f"Bundle: {_module('training').export_checkpoint(arguments.out, arguments.data).folder}")


def _evaluate(arguments: Namespace) -> None:
    for name, score in _module("evaluation").evaluate(arguments.model, arguments.data, arguments.bundle).items():
        print(f"{name:<36}{score:5.1f}")
