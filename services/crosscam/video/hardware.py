"""Decoding on the GPU that runs the models. Its frames stay there, and only those that are looked at are fetched."""

from functools import cache

import av
from av.codec.hwaccel import HWAccel

from crosscam_engines.backends import uses_gpu


def accelerator() -> HWAccel | None:
    """For a video that this thread is about to open. What the GPU cannot decode, FFmpeg leaves to the CPU."""
    if not uses_gpu():
        return None
    from crosscam_engines.backends.device import enter_context

    enter_context()
    return _nvdec()


@cache
def _nvdec() -> HWAccel | None:
    # A context for each camera would cost hundreds of megabytes, and FFmpeg refuses a primary one that is in use.
    nvdec = HWAccel("cuda", options={"primary_ctx": "0", "current_ctx": "1"}, is_hw_owned=True)
    try:
        nvdec.create(av.Codec("h264", "r"))
    except (av.FFmpegError, NotImplementedError):  # a build of FFmpeg without it
        return None
    return nvdec
