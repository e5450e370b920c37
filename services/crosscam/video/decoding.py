"""Video files and network streams, through FFmpeg."""

import math
import ssl
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import av
from av.video.frame import VideoFrame

from crosscam.addresses import is_url
from crosscam.video.arrivals import Arrivals
from crosscam.video.frames import Clock, Frame
from crosscam.video.hardware import accelerator
from crosscam.video.pixels import pixels
from crosscam.video.source import Source
from crosscam_engines.errors import CrosscamError

# Each protocol takes only some of our options.
warnings.filterwarnings("ignore", category=av.UnusedOptionWarning, module=__name__)

FALLBACK_FPS, MAX_FPS = 25.0, 240
NETWORK_TIMEOUT = 6.0
MAX_PIXELS = 8192 * 8192
MAX_STRAYS = 4


class Video(Source):
    def __init__(self, camera: str, location: str, fps: float | None) -> None:
        super().__init__(camera, location)
        self._arrivals: Arrivals | None = None
        # An absolute path keeps FFmpeg from reading "12:30.mp4" as a protocol.
        target = location if is_url(location) else str(Path(location).absolute())
        if not is_url(location) and Path(target).is_file() and not Path(target).stat().st_size:
            raise CrosscamError(f"{self.shown}: the file is empty")
        try:
            self._container = av.open(
                target,
                container_options=_network_options() if is_url(location) else {},
                timeout=NETWORK_TIMEOUT if is_url(location) else None,
                hwaccel=accelerator(),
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
        if stream.cctx is None:
            raise CrosscamError(f"{self.shown}: FFmpeg has no decoder for its video")
        stream.cctx.options = {"max_pixels": str(MAX_PIXELS)}
        stream.cctx.thread_count = 1  # the cores are busy with the models
        self.live = is_url(self.location) and (container.duration is None or container.format.name == "rtsp")

        decoded = self._decode()
        head = list(islice(decoded, 1))
        if not head:
            raise CrosscamError(f"{self.shown}: no frame can be decoded ({self.damage or 'the video is empty'})")
        if self.live:
            self.damage = None  # joining between two key frames is none
        self._decoded = chain(iter(head), decoded)
        self.height, self.width = pixels(head[0])[0]().shape[:2]
        self._own_timing = fps is None
        self._untimed = av.format.Flags.no_timestamps in av.format.Flags(container.format.flags)
        # Raw video of an uneven rate may declare the rate of its clock, a thousand or more.
        rates = (rate for rate in (stream.guessed_rate, stream.average_rate) if rate and rate <= MAX_FPS)
        self.fps = fps or float(next(rates, FALLBACK_FPS))
        self.duration = container.duration / av.time_base if container.duration and self._own_timing else None

    @property
    def arrived_at(self) -> float:
        return self._arrivals.latest if self._arrivals else super().arrived_at

    def _decode(self) -> Iterator[VideoFrame]:
        try:
            packets = self._container.demux(self._stream)
            self._arrivals = Arrivals(packets) if self.live else None
            for packet in self._arrivals or packets:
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

    def _frames(self) -> Iterator[Frame]:
        clock, end = Clock(1 / self.fps), 0.0
        steady = self._stream.average_rate == self._stream.guessed_rate and not self.live
        for stamp, frame in self._without_strays():
            skipped, self.skipped = self.skipped, self._arrivals.skipped if self._arrivals else 0
            self.frames_read += 1 + self.skipped - skipped
            seconds = clock.tick(stamp)
            if self.damage and steady:  # frames after those that were lost keep their numbers
                self.frames_read = max(self.frames_read, round(seconds * self.fps) + 1)
            end = seconds + float(frame.duration * (self._stream.time_base or 0))
            yield Frame(self.camera, self.frames_read, seconds, *pixels(frame))
        if self._declared_end() > end + max(1, 2 / self.fps):
            self._note_damage("the video ends early")
        self.ended = True

    def _without_strays(self) -> Iterator[tuple[float | None, VideoFrame]]:
        """After damage, a decoder gives out a few old frames late. They must not pass for a reset of the clock."""
        latest, held = -math.inf, []
        for frame in self._decoded:
            stamp = self._stamp(frame)
            held.append((stamp, frame))
            if stamp is None or stamp >= latest or not self.damage:
                held = held[-1:]
            elif len(held) <= MAX_STRAYS:
                continue
            yield from held
            latest, held = latest if stamp is None else stamp, []

    def _stamp(self, frame: VideoFrame) -> float | None:
        if self.live and self._untimed:
            return self.arrived_at  # FFmpeg would make up 25 frames a second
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

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        if self._untimed and self._own_timing and not self.live:
            yield f"{self.shown} has no timestamps and was taken as {self.fps:.4g} frames/s; --fps changes that"

    def close(self) -> None:
        if self._arrivals:
            self._arrivals.close()
        self._container.close()


def _network_options() -> dict[str, str]:
    options = {"rtsp_transport": "tcp", "fpsprobesize": "0", "analyzeduration": "2000000", "tls_verify": "1"}
    authorities = ssl.get_default_verify_paths().cafile
    return options | ({"ca_file": authorities} if authorities else {})


def _reason(error: av.FFmpegError) -> str:
    """Without the file name, which for a stream may hold a password."""
    if isinstance(error, av.HTTPUnauthorizedError):
        return "it refuses the login (in a URL, write a password's % as %25)"
    return "timed out" if isinstance(error, av.ExitError) else str(error.strerror)
