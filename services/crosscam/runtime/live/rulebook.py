"""A running site's rules. One that cannot work is reported, and the others go on."""

from collections.abc import Callable
from functools import cache, lru_cache

from crosscam.alerts.rules import Rule, Watched
from crosscam.photos import PhotoReader
from crosscam.site.settings import MAX_RULES, Site
from crosscam.store.gallery import Generation
from crosscam_engines.errors import CrosscamError


class Rulebook:
    def __init__(self, photo_reader: Callable[[], PhotoReader]) -> None:
        self._reader = cache(photo_reader)  # its models are loaded only if a rule has a photo
        self._watched = lru_cache(MAX_RULES)(self._read)

    def rules(self, site: Site, generation: Generation) -> tuple[dict[str, Rule], dict[str, str]]:
        """The rules, and the problems of those that have one."""
        rules, problems = {}, {}
        for name, settings in sorted(site.alerts.items()):
            try:
                rules[name] = rule = Rule(name, settings, site, generation.vocabulary)
                if settings.photo and self._reader().embedder == generation.embedder:
                    if isinstance(found := self._watched(settings.photo), str):
                        raise CrosscamError(f"alert {name[:60]!r}: {found}")
                    rule.watched = found
                rule.check_places()
            except CrosscamError as error:
                problems[name] = str(error)
        return rules, problems

    def _read(self, photo: bytes) -> Watched | str:
        try:
            return Watched(self._reader().look_in(photo))
        except CrosscamError as error:
            return str(error)
