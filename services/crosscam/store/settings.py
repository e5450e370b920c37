"""The cameras and rules of a running site. Its file and its API both change them."""

from typing import Any

from msgspec.structs import replace

from crosscam.site.settings import CameraSettings, RuleSettings, Site
from crosscam.store.records import Named
from crosscam.store.site import SiteStore
from crosscam.store.status import Status
from crosscam_engines.vocabulary import Vocabulary


class Settings:
    def __init__(self, store: SiteStore) -> None:
        client, key = store.client, store.key
        self._client, self._status = client, Status(store)
        self.cameras = Named(client, key("cameras"), CameraSettings)
        self.rules = Named(client, key("rules"), RuleSettings)
        self._file = Named(client, key("file"), Site)
        self._vocabulary = Named(client, key("vocabulary"), Vocabulary)

    @property
    def file(self) -> Site:
        """The site file as it was last applied."""
        return self._file.get("") or Site({})

    @property
    def site(self) -> Site:
        """As it is now."""
        return replace(self.file, cameras=self.cameras.all(), alerts=self.rules.all())

    @property
    def vocabulary(self) -> Vocabulary | None:
        """That of the attribute model in use, once a worker has loaded it."""
        return self._vocabulary.get("")

    def write_vocabulary(self, batch: Any, vocabulary: Vocabulary) -> None:
        self._vocabulary.write(batch, {"": vocabulary})

    def apply(self, site: Site) -> None:
        """Takes over what has changed in the file. Whatever else the API has done stays."""
        before, site = self.file, replace(site, redis=None, name=None)
        if site != before:
            batch = self._client.pipeline()
            self._write_cameras(batch, _changes(before.cameras, site.cameras))
            self.rules.write(batch, _changes(before.alerts, site.alerts))
            self._file.write(batch, {"": site})
            batch.execute()

    def set_camera(self, name: str, camera: CameraSettings | None) -> None:
        if camera != self.cameras.get(name):
            self._write_cameras(batch := self._client.pipeline(), {name: camera})
            batch.execute()

    def set_rule(self, name: str, rule: RuleSettings | None) -> None:
        self.rules.write(self._client, {name: rule})

    def _write_cameras(self, batch: Any, cameras: dict[str, CameraSettings | None]) -> None:
        self.cameras.write(batch, cameras)
        same = [name for name, old in self.cameras.all().items() if (new := cameras.get(name)) and new.feed == old.feed]
        self._status.cameras.write(batch, dict.fromkeys(cameras.keys() - same))


def _changes(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    return {name: after.get(name) for name in before | after if before.get(name) != after.get(name)}
