"""A running site's rules. One that cannot work is reported, and the others go on."""

from collections.abc import Callable
from functools import cache, lru_cache

from crosscam.alerts.rules import Rule, Watched
from crosscam.photos import PhotoReader
from crosscam.runtime.matching import Matching
from crosscam.site.settings import MAX_RULES, Site
from crosscam_engines.errors import CrosscamError


class Rulebook:
    def __init__(self, photo_reader: Callable[[], PhotoReader]) -> None:
        self._reader = cache(photo_reader)  # its models are loaded only if a rule needs them
        self._watched = lru_cache(MAX_RULES)(self._read)

    def rules(self, site: Site, matching: Matching) -> tuple[dict[str, Rule], dict[str, str]]:
        """The rules, and the problems of those that have one."""
        rules, problems, generation = {}, {}, matching.gallery.generation
        for name, settings in sorted(site.alerts.items()):
            try:
                rules[name] = rule = Rule(name, settings, site, generation.vocabulary)
                if settings.photo and self._reader().embedder == generation.embedder:
                    if isinstance(found := self._watched(settings.photo), str):
                        raise CrosscamError(f"alert {name[:60]!r}: {found}")
                    rule.watched = found
                lost = settings.person and not matching.alerting.watched(settings.person)
                if lost and self._reader().embedder == generation.embedder:
                    reason = "has expired, or was seen by another model; watch a photo of them"
                    raise CrosscamError(f"alert {name[:60]!r}: person {settings.person} {reason}")
                rule.check_places()
            except CrosscamError as error:
                problems[name] = str(error)
        return rules, problems

    def _read(self, photo: bytes) -> Watched | str:
        try:
            return Watched(self._reader().look_in(photo))
        except CrosscamError as error:
            return str(error)
