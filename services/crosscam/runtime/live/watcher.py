"""Applies a site's file, and applies it again whenever it changes."""

from pathlib import Path

import redis

from crosscam.alerts.filters import parse_rules
from crosscam.runtime.live.background import Background, Trouble
from crosscam.site import Site, read_site
from crosscam.store.settings import Settings
from crosscam_engines.errors import CrosscamError

LOOK_SECONDS = 1.0


class Watcher(Background):
    def __init__(self, path: Path, settings: Settings) -> None:
        super().__init__()
        self._path, self._settings = path, settings
        self._trouble = Trouble("Site file")
        self.start(self._watch)

    def _watch(self) -> None:
        seen, parsed = None, Site({})
        while not self._stop.wait(LOOK_SECONDS):
            try:
                earlier, seen = seen, (about := self._path.stat()).st_mtime_ns + about.st_size
                if seen != earlier:  # it may be half written: wait for it to stand still
                    parsed = Site({})
                    continue
                parsed = parsed if parsed.cameras else read_site(self._path)
                if vocabulary := self._settings.vocabulary:
                    parse_rules(parsed.alerts, vocabulary)
                self._settings.apply(parsed)
                self._trouble.note(None)
            except (CrosscamError, OSError) as error:
                self._trouble.note(f"{error}; its earlier settings stay in force")
            except redis.RedisError:
                continue
