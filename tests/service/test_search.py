"""Search and counts."""

import csv
import io
import json
import struct
import time
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image

from crosscam.cli import main
from crosscam.identity.person import Card, Person
from crosscam.identity.visits import Visit
from crosscam.photos import MAX_BYTES, PhotoReader, decode_photo
from crosscam.search.catalogue import Catalogue, Places
from crosscam.search.library import Library
from crosscam.search.query import Query, search
from crosscam.sightings import pack
from crosscam.site.settings import CameraSettings, Site
from crosscam.store import cards
from crosscam_engines.vocabulary import STANDARD
from matched import Matched
from serving import TOKEN
from support import GENERATION, RED, json_lines, look, probabilities, sighting, track_rows

HOUR = time.time() // 3600 * 3600 - 3600
SQUARE = [[0.5, 0.5], [1, 0.5], [1, 1], [0.5, 1]]


def saved(picture, kind, **options):
    (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(
        file := io.BytesIO(), kind, **options
    )
    return file.getvalue()


def test_matches_come_first_and_then_near_misses_by_probability(host):
    def person(number, red, backpack):
        odds = red * probabilities(upper_color="red") + (1 - red) * probabilities(upper_color="pink")
        odds[-6:-4] = backpack, 1 - backpack
        return replace(sighting("a", number, HOUR, HOUR + 2, look(number)), attributes=pack(3 * odds))

    host.tell(person(1, 0.7, 0.7), person(2, 1, 0.55), person(3, 0, 1), person(4, 0.9, 0.9), person(5, 0.3, 0.9))
    first = host.http.get("/api/search", params={"filter": f"{RED} backpack=yes", "limit": 3}).json()
    hits = first["items"] + host.items("search", filter=f"{RED} backpack=yes", cursor=first["next"])
    assert [(hit["score"], hit["match"]) for hit in hits] == [(0.81, True), (0.49, True), (0.55, False), (0.27, False)]
    assert list(hits[0]) == ["id", "cameras", "first_seen", "last_seen", "attributes", "score", "match"]


@pytest.fixture
def visited(host):
    """Person 1 is on two cameras in turn, and in a zone; person 2 stays on the first."""
    host.put("cameras/=hall", source="/none", zones={"@till": SQUARE})
    time.sleep(1.2)  # the matcher reads the zones each second
    host.tell(sighting("=hall", 1, HOUR, HOUR + 20, look(1), lambda now: (0.7, 0.7 if now >= HOUR + 9.9 else 0.3)))
    host.tell(sighting("=hall", 2, HOUR + 10, HOUR + 70, look(2)), sighting("yard", 1, HOUR + 25, HOUR + 35, look(1)))
    return host


def test_by_place_and_time(visited):
    def found(**query):
        return [hit["id"] for hit in visited.items("search", **query)]

    assert (found(), found(camera="yard"), found(zone="@till"), found(like=1)) == ([2, 1], [1], [1], [2])
    assert (found(since=HOUR + 40), found(until=HOUR + 5), found(camera="=hall", since=HOUR + 22)) == ([2], [1], [2])
    assert found(zone="@till", until=HOUR + 5) == []
    assert found(since=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(HOUR + 40))) == [2]


def test_counts_and_their_csv(visited):
    counts = visited.http.get("/api/counts?step=60").json()
    assert counts["people"] == 2
    assert [[*row.values()] for row in counts["places"]] == [
        ["camera", "=hall", 2, 2, 40, 40],
        ["camera", "yard", 1, 1, 10, 10],
        ["zone", "@till", 1, 1, 10, 10],
    ]
    hall = [
        (row["time"] - HOUR, row["people"], row["occupancy"]) for row in counts["timeline"] if row["place"] == "=hall"
    ]
    assert hall == [(0, 2, 1.167), (60, 1, 0.167)]
    assert [[*row.values()] for row in counts["flows"]] == [["=hall", "yard", 1, 1, 5]]
    assert visited.http.get("/api/counts", params={"since": HOUR + 40}).json()["places"][0]["mean_dwell"] == 30
    table = csv.DictReader(visited.http.get("/api/counts/timeline.csv").content.decode("utf-8-sig").splitlines())
    assert {row["place"] for row in table} == {"'=hall", "yard", "'@till"}


@given(st.lists(st.tuples(st.integers(1, 12), st.integers(0, 300)), max_size=40))
def test_a_catalogue_answers_as_its_latest_cards_do(changes):
    catalogue, lengths = Catalogue(GENERATION, Places()), {}
    for id, length in changes:
        visits = [Visit(n, n + 0.5, "ab"[n % 2]) for n in range(length)]
        catalogue.put(id, Card(look(id), pack(probabilities()), visits, [], []) if length else None)
        lengths[id] = length
    site, query = Site({"b": CameraSettings("-")}), Query(camera="b", since="100")
    found = search([catalogue], query, None, site, STANDARD, lambda ids: {id: Person(id, [], 0, 0, {}) for id in ids})
    assert [hit.id for hit in found.items] == [
        id for length, id in sorted(zip(lengths.values(), lengths, strict=True))[::-1] if length > 101
    ]


def test_a_copy_that_has_missed_changes_starts_afresh(store, monkeypatch):
    monkeypatch.setattr(cards, "LOGGED_CHANGES", 1)
    site, library = Matched(store), Library(store)
    for number in range(1, 251):
        site.tell(number * 200, sighting("a", number, number * 200 - 1, number * 200, look(number)))
        if number in (1, 2, 250):
            with library.current() as (catalogue,):
                assert len(catalogue.rows) == number


@pytest.fixture(scope="module")
def in_red(demo, pictures):
    """The demo's person in red: their id, a frame that shows them, and their crop of it."""
    (alert,), rows = json_lines(demo[0] / "alerts.jsonl"), track_rows(demo[0] / "tracks/east.txt")
    left, top, width, height = rows[(rows[:, 0] == 41) & (rows[:, 1] == alert["person"])][0, 2:6].astype(int)
    return alert["person"], pictures[20], pictures[20][top : top + height, left : left + width]


def shell(capfd, *arguments):
    assert main(["search", *map(str, arguments)]) == 0
    return [json.loads(line) for line in capfd.readouterr().out.splitlines()]


def test_a_finished_run_is_searched_from_a_shell(demo, in_red, tmp_path, capfd):
    (tmp_path / "crop.png").write_bytes(saved(in_red[2], "PNG"))
    (tmp_path / "frame.jpg").write_bytes(saved(in_red[1], "JPEG"))
    for how in ([RED, "--camera", "west"], ["--photo", tmp_path / "crop.png"]):
        assert shell(capfd, demo[0], *how)[0]["id"] == in_red[0]
    picks = [shell(capfd, demo[0], "--photo", tmp_path / "frame.jpg", "--pick", n)[0]["id"] for n in range(2)]
    assert len(set(picks)) == 2
    assert main(["search", str(tmp_path)]) == 1
    assert "give the --out folder" in capfd.readouterr().err


def test_a_site_is_searched_by_photo_and_alerts_on_it(host, models, in_red, tmp_path, capfd, monkeypatch):
    (photo := tmp_path / "crop.jpg").write_bytes(saved(in_red[2], "JPEG"))
    (crop,) = host.http.post("/api/search", files={"image": photo.read_bytes()}).json()["photo_people"]
    host.put("rules/missing", photo=crop)
    host.http.patch("/api/rules/missing", json={"cooldown": 60}).raise_for_status()
    time.sleep(1.2)
    looks = models.reid(PhotoReader(models.detector, models.reid).people_in(saved(in_red[1], "PNG")))
    host.tell(
        *(sighting("a", n, time.time() - 2, time.time(), one, hat=("yes", "no")[n % 2]) for n, one in enumerate(looks))
    )
    monkeypatch.setenv("CROSSCAM_TOKEN", TOKEN)
    best, *others = shell(capfd, host.url, "--photo", photo)
    assert best["score"] > others[0]["score"] + 0.2
    assert [alert["person"] for alert in host.items("alerts")] == [best["id"]]
    filtered = host.http.post("/api/search", files={"image": photo.read_bytes()}, data={"filter": "hat=yes"}).json()
    assert [hit["id"] for hit in filtered["items"]] == [
        hit["id"] for hit in (best, *others) if hit["attributes"]["hat"]["value"] == "yes"
    ]


@pytest.mark.parametrize("form", ["turned", "alpha", "grey", "16 bits", "palette", "cmyk", "webp"])
def test_photos_as_phones_save_them(form, in_red):
    crop = in_red[2]
    grey, (exif := Image.Exif())[0x0112] = Image.fromarray(crop).convert("L"), 6
    alpha = np.dstack([crop, np.full(crop.shape[:2], 255, np.uint8)])
    alpha[:10], seen_through = (255, 0, 255, 0), np.vstack([np.full_like(crop[:10], 128), crop[10:]])
    data, expected = {
        "turned": (saved(np.rot90(crop), "JPEG", exif=exif, quality=95), crop),
        "alpha": (saved(alpha, "PNG"), seen_through),
        "grey": (saved(grey, "JPEG", quality=95), grey.convert("RGB")),
        "16 bits": (saved(np.asarray(grey, np.uint16) * 257, "PNG"), grey.convert("RGB")),
        "palette": (saved(Image.fromarray(crop).quantize(), "PNG"), crop),
        "cmyk": (saved(Image.fromarray(crop).convert("CMYK"), "JPEG", quality=95), crop),
        "webp": (saved(crop, "WEBP", quality=95), crop),
    }[form]
    assert np.abs(decode_photo(data).astype(int) - np.asarray(expected)).mean() < 4


def test_photos_that_are_refused(host):
    def claiming(side):
        png = bytearray(saved(np.zeros((8, 8), np.uint8), "PNG"))
        png[16:24] = struct.pack(">II", side, side)
        png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
        return bytes(png)

    empty = saved(np.full((480, 640, 3), 90, np.uint8), "JPEG")
    for data, cause in (
        (claiming(12_000), "at most 120,000,000 pixels"),
        (claiming(100_000), "at most 120,000,000 pixels"),
        (bytes(MAX_BYTES + 1), "at most 25,000,000 bytes"),
        (b"", "cannot be read"),
        (empty[:700], "cannot be read"),
        (empty, "nobody was found"),
    ):
        reply = host.http.post("/api/search", files={"image": data})
        assert (reply.status_code, cause in reply.text) == (400, True), reply.text
    endless = (bytes(100_000) for _ in range(11))
    assert host.http.put("/api/rules/a", content=endless).status_code == 413
