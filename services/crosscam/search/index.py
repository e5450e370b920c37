"""search.msgpack: what a finished run is searched by."""

from pathlib import Path

import msgspec

from crosscam.identity.person import Card, Person
from crosscam.search.catalogue import Catalogue, Places
from crosscam.site.settings import CameraSettings, Site
from crosscam.store.gallery import Gallery, Generation
from crosscam.store.records import decoder, encode
from crosscam_engines.errors import CrosscamError

NAME, FORMAT = "search.msgpack", 1


class Index(msgspec.Struct):
    format: int
    generation: Generation
    site: Site  # without its addresses
    cards: dict[int, Card]

    def catalogue(self) -> Catalogue:
        catalogue = Catalogue(self.generation, Places())
        for id, card in self.cards.items():
            catalogue.put(id, card)
        return catalogue


def write_index(folder: Path, site: Site, gallery: Gallery) -> None:
    cameras = {name: CameraSettings("-", zones=camera.zones) for name, camera in site.cameras.items()}
    public = Site(cameras, without_attributes=site.without_attributes)
    (folder / NAME).write_bytes(encode(Index(FORMAT, gallery.generation, public, dict(gallery.cards.scan()))))


def read_index(folder: Path) -> tuple[Index, dict[int, Person]]:
    try:
        index = decoder(Index)((folder / NAME).read_bytes())
        people = msgspec.json.Decoder(Person).decode_lines((folder / "people.jsonl").read_bytes())
    except (FileNotFoundError, NotADirectoryError) as error:
        missing = Path(error.filename).name
        raise CrosscamError(f"{folder}: holds no {missing}; give the --out folder of a finished run") from None
    except msgspec.DecodeError as error:
        raise CrosscamError(f"{folder}: damaged, or from a later crosscam: {error}") from None
    if index.format != FORMAT:
        raise CrosscamError(f"{folder / NAME}: format {index.format}; this crosscam reads format {FORMAT}")
    return index, {person.id: person for person in people}
