"""Opens sources, which proves that each gives a picture."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from crosscam.addresses import is_url
from crosscam.site.settings import CameraSettings
from crosscam.video.decoding import Video
from crosscam.video.folders import ImageFolder
from crosscam.video.source import Source

FOLDER_FPS = 5.0  # slow enough that every image is looked at


def open_source(camera: str, location: str, fps: float | None = None) -> Source:
    """`fps` overrides the source's own timing."""
    if not is_url(location) and Path(location).is_dir():
        return ImageFolder(camera, location, fps or FOLDER_FPS)
    return Video(camera, location, fps)


def open_camera(name: str, camera: CameraSettings) -> Source:
    source = open_source(name, camera.source, camera.fps)
    source.masks = camera.masks
    return source


@contextmanager
def open_sources(cameras: Mapping[str, CameraSettings]) -> Iterator[list[Source]]:
    """All at once: a stream takes seconds to give its first picture, and meanwhile those already open fall behind."""
    with ThreadPoolExecutor(len(cameras) or 1) as pool:
        openings = [pool.submit(open_camera, name, camera) for name, camera in cameras.items()]
    try:
        sources = [opening.result() for opening in openings]
        for source, camera in zip(sources, cameras.values(), strict=True):
            source.start = 0 if source.live else camera.start or 0
        yield sources
    finally:
        for opening in openings:
            if not opening.exception():
                opening.result().close()
