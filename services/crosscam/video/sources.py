"""Video files, network streams and folders of images. Opening one proves that it gives a picture."""

import re
import ssl
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path

import av
import cv2
from av.video.frame import VideoFrame

from crosscam.addresses import is_url, public_form
from crosscam.site import CameraSettings
from crosscam.video.frames import Clock, Frame
from crosscam_engines.arrays import Image
from crosscam_engines.errors import CrosscamError
from crosscam_engines.images import image_files, read_image

FOLDER_FPS = 5.0  # slow enough that every image is looked at
FALLBACK_FPS = 25.0
NETWORK_TIMEOUT = 10.0
MAX_PIXELS = 8192 * 8192
TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


class Source(ABC):
    width: int
    height: int
    fps: float
    duration: float | None  # seconds, if known
    live = False
    ended = False

    def __init__(self, camera: str, location: str) -> None:
        self.camera, self.location = camera, location
        self.shown = public_form(location)
        self.opened_at = time.monotonic()
        self.frames_read = 0
        self.damage: str | None = None  # the first thing that went wrong after opening

    @abstractmethod
    def frames(self) -> Iterator[Frame]:
        """Every frame, once. Damage is skipped and noted."""

    def close(self) -> None:  # noqa: B027
        pass

    def warnings(self) -> Iterator[str]:
        if self.damage:
            yield f"{self.shown} is damaged ({self.damage}); all that could be read is in the results"
        if self.live and self.ended:
            yield f"camera {self.camera}: the stream ended after frame {self.frames_read}"

    def _note_damage(self, what: str) -> None:
        self.damage = self.damage or f"{what} after frame {self.frames_read}"


def open_source(camera: str, location: str, fps: float | None = None) -> Source:
    """`fps` overrides the source's own timing."""
    if not is_url(location) and Path(location).is_dir():
        return ImageFolder(camera, location, fps or FOLDER_FPS)
    return Video(camera, location, fps)


@contextmanager
def open_sources(cameras: Mapping[str, CameraSettings]) -> Iterator[list[Source]]:
    """All at once: a stream takes seconds to give its first picture, and meanwhile those already open fall behind."""
    with ThreadPoolExecutor(len(cameras)) as pool:
        openings = [pool.submit(open_source, name, camera.source, camera.fps) for name, camera in cameras.items()]
    try:
        yield [opening.result() for opening in openings]
    finally:
        for opening in openings:
            if not opening.exception():
                opening.result().close()


class Video(Source):
    def __init__(self, camera: str, location: str, fps: float | None) -> None:
        super().__init__(camera, location)
        # An absolute path keeps FFmpeg from reading "12:30.mp4" as a protocol.
        target = location if is_url(location) else str(Path(location).absolute())
        if not is_url(location) and Path(target).is_file() and not Path(target).stat().st_size:
            raise CrosscamError(f"{self.shown}: the file is empty")
        try:
            self._container = av.open(
                target,
                container_options=_network_options() if is_url(location) else {},
                timeout=NETWORK_TIMEOUT if is_url(location) else None,
                metadata_errors="ignore",
            )
        except av.FFmpegError as error:
            raise CrosscamError(f"{self.shown}: cannot be opened as video: {_reason(error)}") from None
        try:
            self._start(fps)
        except CrosscamError:
            self.close()
            raise

    def _start(self, fps: float | None) -> None:
        container = self._container
        # FFmpeg offers an album's cover, and a text file, as video.
        streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        if not streams or container.format.name == "tty":
            raise CrosscamError(f"{self.shown}: holds no video" + ", only audio" * bool(container.streams.audio))
        self._stream = stream = streams[0]
        if stream.codec_context is None:
            raise CrosscamError(f"{self.shown}: FFmpeg has no decoder for its video")
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        stream.codec_context.thread_count = 1  # the cores are busy with the models
        self.live = is_url(self.location) and (container.duration is None or container.format.name == "rtsp")

        decoded = self._decode()
        head = list(islice(decoded, 1))
        if not head:
            raise CrosscamError(f"{self.shown}: no frame can be decoded ({self.damage or 'the video is empty'})")
        if self.live:
            self.damage = None  # joining between two key frames is none
        self._decoded = chain(iter(head), decoded)
        self.height, self.width = _upright(head[0]).shape[:2]
        self._own_timing = fps is None
        self.fps = fps or float(stream.guessed_rate or stream.average_rate or FALLBACK_FPS)
        self.duration = container.duration / av.time_base if container.duration and self._own_timing else None

    def _decode(self) -> Iterator[VideoFrame]:
        try:
            for packet in self._container.demux(self._stream):
                try:
                    frames = self._stream.decode(packet)
                except av.FFmpegError as error:
                    self._note_damage(_reason(error))
                    continue
                for frame in frames:
                    if frame.is_corrupt or packet.is_corrupt:
                        self._note_damage("a corrupt picture")
                    yield frame
        except av.FFmpegError as error:
            self._note_damage(_reason(error))

    def frames(self) -> Iterator[Frame]:
        clock, seconds = Clock(1 / self.fps), 0.0
        steady = self._stream.average_rate == self._stream.guessed_rate and not self.live
        for frame in self._decoded:
            self.frames_read += 1
            seconds = clock.tick(self._stamp(frame))
            if self.damage and steady:  # frames after those that were lost keep their numbers
                self.frames_read = max(self.frames_read, round(seconds * self.fps) + 1)
            yield Frame(self.camera, self.frames_read, seconds, partial(_upright, frame))
        if self._declared_end() > seconds + max(1, 2 / self.fps):
            self._note_damage("the video ends early")
        self.ended = True

    def _stamp(self, frame: VideoFrame) -> float | None:
        if self.live and av.format.Flags.no_timestamps in av.format.Flags(self._container.format.flags):
            return time.monotonic()  # FFmpeg would make up 25 frames a second
        # AVI stores no presentation times, and those that FFmpeg makes up are out of order around B-frames.
        ticks = frame.dts if self._container.format.name == "avi" else frame.pts
        if ticks is None or self._stream.time_base is None or not self._own_timing:
            return None
        return float(ticks * self._stream.time_base)

    def _declared_end(self) -> float:
        """How long the file says that its video is; the container's own duration may be that of its audio."""
        stream, container = self._stream, self._container
        if not self._own_timing or self.live:
            return 0
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        if len(container.streams) == 1 and container.duration:
            return (container.duration - (container.start_time or 0)) / av.time_base
        return 0

    def close(self) -> None:
        self._container.close()


class ImageFolder(Source):
    def __init__(self, camera: str, location: str, fps: float) -> None:
        super().__init__(camera, location)
        self._paths = sorted(image_files(Path(location)), key=_natural_order)
        first = next((image for image in map(read_image, self._paths) if image is not None), None)
        if first is None:
            raise CrosscamError(f"{self.shown}: the folder holds no readable images")
        self.height, self.width = first.shape[:2]
        self.fps, self.duration = fps, len(self._paths) / fps

    def frames(self) -> Iterator[Frame]:
        for index, path in enumerate(self._paths):
            image = read_image(path)
            if image is None:
                self._note_damage(f"{path.name} is unreadable")
            self.frames_read += 1
            if image is not None:
                yield Frame(self.camera, self.frames_read, round(index / self.fps, 3), image.view)


def _network_options() -> dict[str, str]:
    options = {"rtsp_transport": "tcp", "fpsprobesize": "0", "tls_verify": "1"}
    authorities = ssl.get_default_verify_paths().cafile
    return options | ({"ca_file": authorities} if authorities else {})


def _upright(frame: VideoFrame) -> Image:
    image = frame.to_ndarray(format="rgb24", threads=1)
    turn = TURNS.get(round(frame.rotation) % 360)
    return image if turn is None else cv2.rotate(image, turn)


def _reason(error: av.FFmpegError) -> str:
    """Without the file name, which for a stream may hold a password."""
    return "timed out" if isinstance(error, av.ExitError) else str(error.strerror)


def _natural_order(path: Path) -> list[str | int]:
    """Puts frame2 before frame10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", path.name))]
