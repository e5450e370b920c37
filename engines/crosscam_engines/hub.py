"""Detectors from Hugging Face, by name. Each is made into a bundle once, and then runs like any other."""

import logging
import re
from importlib import import_module
from pathlib import Path

from filelock import FileLock

from crosscam_engines import cache_folder
from crosscam_engines.bundle import FORMAT, MANIFEST, Bundle
from crosscam_engines.errors import CrosscamError

log = logging.getLogger(__name__)


def is_hub_name(location: Path) -> bool:
    """`owner/model`, where no such owner's folder is here: a slip in a local path must not go out to the network."""
    named = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(?<!\.onnx)", location.as_posix(), re.ASCII | re.IGNORECASE)
    return bool(named) and not location.parent.exists()


def open_from_hub(name: str) -> Bundle:
    folder = cache_folder() / f"hub-{FORMAT}" / name
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / MANIFEST).exists():
            try:
                converter = import_module("crosscam_engines.nets.transformers")  # it needs torch
            except ModuleNotFoundError:
                problem = "no such bundle; for a Hugging Face model, install crosscam with its hub extra"
                raise CrosscamError(f"{name}: {problem}") from None
            log.warning("Downloading %s from huggingface.co, and converting it once into %s", name, folder)
            converter.convert(name, folder).save()
    return Bundle.open(folder, "detector")
