"""Two sets from cameras that no model is trained on. Each gives queries and a gallery, or nothing if it is absent."""

from pathlib import Path

from crosscam_engines.images import image_files
from crosscam_trainer.data.people import Crop

PRID_MATCHES = 200  # only the first people of its two cameras are the same


def read_viper(data: Path) -> tuple[list[Crop], list[Crop]]:
    folder = data / "PETA_dataset" / "VIPeR" / "archive"
    paths = image_files(folder) if folder.is_dir() else []
    crops = [Crop(path, path.name.split("_")[0], int(path.stem[-1])) for path in paths]
    return [crop for crop in crops if crop.camera == 1], [crop for crop in crops if crop.camera == 2]


def read_prid(data: Path) -> tuple[list[Crop], list[Crop]]:
    if not (data / "prid").is_dir():
        return [], []
    first, second = (
        [Crop(path, path.stem, camera) for path in image_files(data / "prid" / folder)]
        for camera, folder in enumerate(("cam_a", "cam_b"))
    )
    return first[:PRID_MATCHES], second
