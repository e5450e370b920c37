"""Keeps what each camera showed during a run, for the files that need the final ids."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from crosscam.camera.observer import Observation
from crosscam.identity.ledger import Ledger
from crosscam.output.mosaic import Recording, View
from crosscam.output.spool import Spool
from crosscam.output.tracks import TrackLog
from crosscam.site.settings import CameraSettings
from crosscam.video.frames import Frame
from crosscam.video.opening import open_sources
from crosscam.video.source import Source


class Recorder:
    def __init__(self, folder: Path, sources: Sequence[Source], ledger: Ledger, for_video: bool) -> None:
        self._folder, self._sources, self._spools = folder, sources, ExitStack()
        for name in ("tracks", "live"):
            (folder / name).mkdir(parents=True)
        self._tracks = {source.camera: TrackLog(source.camera, ledger, self._spool()) for source in sources}
        self._recordings = {s.camera: Recording(s.camera, self._spool()) for s in sources if for_video and s.live}

    def add(self, frame: Frame, seen: Observation, tracklets: Mapping[int, int]) -> None:
        self._tracks[frame.camera].add(seen, tracklets)
        if frame.camera in self._recordings:
            self._recordings[frame.camera].add(frame)

    def write_tracks(self) -> None:
        for camera, log in self._tracks.items():
            log.write(self._folder / "tracks" / f"{camera}.txt", self._folder / "live" / f"{camera}.txt")

    @contextmanager
    def replay(self, cameras: Mapping[str, CameraSettings]) -> Iterator[list[View]]:
        """Each camera's frames once more, with their boxes."""
        with open_sources({name: cameras[name] for name in cameras if name not in self._recordings}) as files:
            frames = {file.camera: file.frames() for file in files}
            frames |= {camera: recording.frames() for camera, recording in self._recordings.items()}
            yield [
                View(s.width, s.height, s.fps, frames[s.camera], self._tracks[s.camera].rows()) for s in self._sources
            ]

    def close(self) -> None:
        self._spools.close()

    def _spool(self) -> Spool:
        return self._spools.enter_context(closing(Spool(self._folder)))
