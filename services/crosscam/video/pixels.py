"""A decoded frame's pixels, converted only when they are asked for."""

from collections.abc import Callable
from functools import cache, partial

import cv2
import numpy as np
from av.video.frame import VideoFrame

from crosscam_engines.arrays import Image

LUMA_FIRST = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12", "gray", "cuda"}
TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


def pixels(frame: VideoFrame) -> tuple[Callable[[], Image], Callable[[], Image] | None]:
    """What gives its upright picture, and its brightness if that comes at no cost."""
    source = cache(partial(_planar, frame))

    def picture() -> Image:
        image, turn = source().to_ndarray(format="rgb24", threads=1), TURNS.get(round(frame.rotation) % 360)
        return image if turn is None else cv2.rotate(image, turn)

    def luma() -> Image:
        plane = source().planes[0]
        return np.asarray(memoryview(plane)).reshape(-1, plane.line_size)[: frame.height, : frame.width]

    return picture, luma if frame.format.name in LUMA_FIRST and not frame.rotation else None


def _planar(frame: VideoFrame) -> VideoFrame:
    """Fetches it if it is on the GPU. FFmpeg turns NV12, which a GPU gives, into RGB five times as fast this way."""
    if frame.format.name not in ("cuda", "nv12"):
        return frame
    levels = frame.color_range
    return frame.reformat(format="yuv420p", src_color_range=levels, dst_color_range=levels, threads=1)
