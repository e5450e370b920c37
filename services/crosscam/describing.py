"""`describe`: embeddings and attributes for a folder of crops."""

import logging
import os
from pathlib import Path

import numpy as np
from tqdm import tqdm

from crosscam.attributes import attribute_probabilities
from crosscam.runtime.threads import one_thread_each, ordered_map
from crosscam_engines.arrays import Floats, Image
from crosscam_engines.bundle import Location
from crosscam_engines.errors import CrosscamError
from crosscam_engines.images import image_files, read_image, rescale
from crosscam_engines.models import load_crop_models
from crosscam_engines.vocabulary import spans

log = logging.getLogger(__name__)

BATCH = 32
MAX_SIDE = 1024


def describe(
    folder: Location,
    *,
    out: Location | None = None,
    reid: Location | None = None,
    attributes: Location | None = None,
    progress: bool = False,
) -> dict[str, np.ndarray]:
    """Arrays with a row for each image in `folder`, also written to the .npz file `out` if that is given."""
    if not Path(folder).is_dir():
        raise CrosscamError(f"{folder}: no such folder")
    if out is not None:
        out = Path(out)
        if out.suffix != ".npz":
            raise CrosscamError(f"{out}: the output's name must end in .npz")
        out.parent.mkdir(parents=True, exist_ok=True)
    embedder, describer = load_crop_models(reid, attributes)

    def work(paths: list[Path]) -> tuple[list[str], Floats, Floats]:
        crops = {path.name: _small(crop) for path in paths if (crop := read_image(path)) is not None}
        images = list(crops.values())
        return list(crops), embedder(images), attribute_probabilities(describer, images)

    paths, results = image_files(Path(folder)), [work([])]
    with one_thread_each(), tqdm(total=len(paths), unit=" images", disable=not progress, leave=False) as bar:
        for batch, result in ordered_map(work, (paths[i : i + BATCH] for i in range(0, len(paths), BATCH))):
            results.append(result)
            bar.update(len(batch))
    names, embeddings, probabilities = (np.concatenate(column) for column in zip(*results, strict=True))
    if unreadable := sorted({path.name for path in paths}.difference(names)):
        log.warning("Skipped %d files that are not readable images, such as %s", len(unreadable), unreadable[0])

    arrays = {"names": names.astype(str), "embeddings": embeddings}
    vocabulary = describer.manifest.vocabulary
    for name, span in spans(vocabulary).items():
        arrays[name] = np.array(vocabulary[name])[probabilities[:, span].argmax(1)]
        arrays[f"{name}_confidence"] = probabilities[:, span].max(1)
    if out is not None:
        partial = out.with_suffix(f".{os.getpid()}.npz")
        np.savez(partial, allow_pickle=False, **arrays)
        partial.replace(out)
    return arrays


def _small(image: Image) -> Image:
    """Keeps a batch of whole photos from filling the memory."""
    return rescale(image, MAX_SIDE / max(image.shape)) if max(image.shape) > MAX_SIDE else image
