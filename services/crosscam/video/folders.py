"""A folder of images as a video."""

import re
from collections.abc import Iterator
from pathlib import Path

from crosscam.video.frames import Frame
from crosscam.video.source import Source
from crosscam_engines.errors import CrosscamError
from crosscam_engines.images import image_files, read_image


class ImageFolder(Source):
    def __init__(self, camera: str, location: str, fps: float) -> None:
        super().__init__(camera, location)
        self._paths = sorted(image_files(Path(location)), key=_natural_order)
        first = next((image for image in map(read_image, self._paths) if image is not None), None)
        if first is None:
            raise CrosscamError(f"{self.shown}: the folder holds no readable images")
        self.height, self.width = first.shape[:2]
        self.fps, self.duration = fps, len(self._paths) / fps

    def _frames(self) -> Iterator[Frame]:
        for index, path in enumerate(self._paths):
            image = read_image(path)
            if image is None:
                self._note_damage(f"{path.name} is unreadable")
            self.frames_read += 1
            if image is not None:
                yield Frame(self.camera, self.frames_read, round(index / self.fps, 3), image.view, wanted=True)


def _natural_order(path: Path) -> list[str | int]:
    """Puts frame2 before frame10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", path.name))]
