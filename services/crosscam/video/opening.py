"""Opens sources, which proves that each gives a picture."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from crosscam.addresses import is_url
from crosscam.site import CameraSettings
from crosscam.video.decoding import Video
from crosscam.video.folders import ImageFolder
from crosscam.video.source import Source

FOLDER_FPS = 5.0  # slow enough that every image is looked at


def open_source(camera: str, location: str, fps: float | None = None) -> Source:
    """`fps` overrides the source's own timing."""
    if not is_url(location) and Path(location).is_dir():
        return ImageFolder(camera, location, fps or FOLDER_FPS)
    return Video(camera, location, fps)


@contextmanager
def open_sources(cameras: Mapping[str, CameraSettings]) -> Iterator[list[Source]]:
    """All at once: a stream takes seconds to give its first picture, and meanwhile those already open fall behind."""
    with ThreadPoolExecutor(len(cameras) or 1) as pool:
        openings = [pool.submit(open_source, name, camera.source, camera.fps) for name, camera in cameras.items()]
    try:
        yield [opening.result() for opening in openings]
    finally:
        for opening in openings:
            if not opening.exception():
                opening.result().close()
