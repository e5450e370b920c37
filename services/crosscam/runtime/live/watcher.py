"""Applies a site's file, and applies it again whenever it changes."""

from pathlib import Path

import redis

from crosscam.alerts.rules import parse_rules
from crosscam.runtime.live.background import Background, Trouble
from crosscam.site.reading import read_site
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
        seen, site = None, None
        while not self._stop.wait(LOOK_SECONDS):
            try:
                about = self._path.stat()
                if seen != (version := (about.st_mtime_ns, about.st_size)):
                    seen, site = version, None  # it may be half written: wait for it to stand still
                    continue
                site = site or read_site(self._path)
                if vocabulary := self._settings.vocabulary:
                    parse_rules(site, vocabulary)
                self._settings.apply(site)
                self._trouble.note(None)
            except (CrosscamError, OSError) as error:
                self._trouble.note(f"{error}; its earlier settings stay in force")
            except redis.RedisError:
                continue
