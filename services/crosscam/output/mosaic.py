"""The annotated video: all cameras side by side, one colour a person."""

import math
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np

from crosscam.colors import person_color
from crosscam.output.spool import Spool
from crosscam.output.tracks import Row
from crosscam.video.frames import Frame
from crosscam_engines.arrays import Image
from crosscam_engines.images import decode_image, encode_jpeg, rescale

MAX_WIDTH, MAX_HEIGHT, MAX_FPS = 1920, 1080, 30
MAX_PAUSE = 5.0  # seconds; a longer time without a frame from any camera is left out
FONT = cv2.FONT_HERSHEY_SIMPLEX


class Recording:
    """The frames of a live camera that were looked at, since a stream cannot be read twice."""

    def __init__(self, camera: str, spool: Spool) -> None:
        self._camera, self._spool = camera, spool

    def add(self, frame: Frame) -> None:
        self._spool.append((frame.number, frame.time, encode_jpeg(frame.picture())))

    def frames(self) -> Iterator[Frame]:
        for number, time, jpeg in self._spool:
            yield Frame(self._camera, number, time, partial(_decoded, jpeg))


@dataclass(frozen=True)
class View:
    width: int
    height: int
    fps: float
    frames: Iterable[Frame]
    rows: Iterable[Row]


def write_mosaic(
    path: Path, views: list[View], duration: float, alerted: Container[int], keep_going: Callable[[float], bool]
) -> None:
    """`keep_going` hears how many seconds are written."""
    columns = math.ceil(math.sqrt(len(views)))
    rows = math.ceil(len(views) / columns)
    width, height = max(view.width for view in views), max(view.height for view in views)
    scale = min(MAX_WIDTH / (columns * width), MAX_HEIGHT / (rows * height), 1)
    width, height = (2 * math.ceil(side * scale / 2) for side in (width, height))
    canvas = np.zeros((rows * height, columns * width, 3), np.uint8)
    cells = [canvas[y * height : (y + 1) * height, x * width : (x + 1) * width] for y, x in np.ndindex(rows, columns)]
    tiles = [_Tile(view, cell, alerted) for view, cell in zip(views, cells, strict=False)]
    rate = Fraction(min(max(1, *(view.fps for view in views)), MAX_FPS)).limit_denominator(1001)

    with av.open(path.absolute(), "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("libx264", rate, options={"preset": "veryfast", "crf": "23"})
        stream.cctx.height, stream.cctx.width = canvas.shape[:2]
        time, step = 0.0, float(1 / rate)
        while time <= duration + step / 2 and keep_going(time):
            upcoming = min(tile.advance(time + step / 2) for tile in tiles)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(canvas, "rgb24")))
            time = upcoming if upcoming - time > MAX_PAUSE else time + step
        container.mux(stream.encode())


class _Tile:
    def __init__(self, view: View, cell: Image, alerted: Container[int]) -> None:
        self._cell, self._alerted = cell, alerted
        self._frames, self._rows = iter(view.frames), iter(view.rows)
        self._next_frame, self._next_row = next(self._frames, None), next(self._rows, None)

    def advance(self, time: float) -> float:
        """Shows the last frame before `time`, and gives the time of the next."""
        frame = None
        while self._next_frame and self._next_frame.time < time:
            frame, self._next_frame = self._next_frame, next(self._frames, None)
        if frame:
            self._draw(frame)
        return self._next_frame.time if self._next_frame else math.inf

    def _draw(self, frame: Frame) -> None:
        image = frame.picture()
        scale = min(np.divide(self._cell.shape[:2], image.shape[:2]))
        image = rescale(image, scale)
        while (row := self._next_row) and row.frame <= frame.number:
            if row.frame == frame.number:
                left, top, right, bottom = (round(value * scale) for value in row.values[:4])
                color = person_color(row.person)
                cv2.rectangle(image, (left, top), (right, bottom), color, 2)
                _label(image, f"{row.person}{' ALERT' * (row.person in self._alerted)}", left - 1, top, color)
            self._next_row = next(self._rows, None)
        _label(image, frame.camera, 0, 0, (255, 255, 255))
        self._cell[: image.shape[0], : image.shape[1]] = image


def _label(image: Image, text: str, left: int, bottom: int, color: tuple[int, int, int]) -> None:
    width, bottom = cv2.getTextSize(text, FONT, 0.45, 1)[0][0], max(bottom, 16)
    cv2.rectangle(image, (left, bottom - 16), (left + width + 6, bottom), color, cv2.FILLED)
    cv2.putText(image, text, (left + 3, bottom - 4), FONT, 0.45, (0, 0, 0), 1, cv2.LINE_AA)


def _decoded(jpeg: bytes) -> Image:
    image = decode_image(jpeg)
    assert image is not None
    return image
