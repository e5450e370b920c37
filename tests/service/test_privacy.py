"""Erasure, masks, switched-off attributes and crops; roles, sessions and the audit log."""

import json
import time
from contextlib import closing

import httpx
import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

import crosscam
from crosscam.api.guard import WRONG_TOKENS
from crosscam.api.pages import WRONG_LOGINS
from crosscam.sightings import Portrait, pack
from crosscam.site.settings import CameraSettings, Site
from crosscam.store.connection import connect
from crosscam.store.server import persistent_server
from crosscam.store.site import SiteStore
from crosscam_engines.images import decode_image
from hosted import hosted
from serving import TOKEN
from support import RED, look, read_pictures, sighting, track_rows, wait_until

OWN_PAGE = {"X-Requested-With": "test"}
LEFT_HALF = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]


def test_nothing_is_left_of_an_erased_person_in_redis_or_its_files(models, tmp_path, monkeypatch):
    monkeypatch.setattr("crosscam.store.purging.SOONEST_SECONDS", 0)
    crops, now = {who: np.random.default_rng(who).bytes(3000) for who in (1, 2, 3)}, time.time()

    def seen(who, camera, ago):
        one = sighting(camera, who, now - ago - 2, now - ago, look(who), upper_color="red")
        return replace(one, portrait=Portrait(camera, one.end, 1, crops[who]))

    def left(data):
        traces = {who: (crops[who][:40], pack(5 * look(who))[:40]) for who in crops}
        return {who for who in crops if any(trace in data for trace in traces[who])}

    def on_disk():
        try:
            return b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
        except FileNotFoundError:  # a rewrite has just ended
            return on_disk()

    with persistent_server(tmp_path, 1) as url, connect(url) as client:
        client.config_set("rdbcompression", "no")
        with hosted(store := SiteStore(client, "site"), models) as host:
            host.put("rules/red", when=RED, webhook="http://127.0.0.1:9")
            time.sleep(1.2)
            host.tell(seen(1, "a", 500), seen(2, "a", 490), seen(3, "a", 490))
            host.tell(seen(1, "b", 0), seen(2, "b", 0))
            ids = {host.gallery.whole(id).portraits[0].jpeg: id for id, _ in store.people.scan()}
            first, second, kept = (ids[crops[who]] for who in crops)
            host.put("rules/watch", person=second)
            host.http.post(f"/api/people/{first}/merge", json={"person": second}).raise_for_status()
            host.http.post("/api/alerts/1/acknowledge").raise_for_status()
            assert left(on_disk()) == {1, 2, 3}

            host.delete(f"people/{second}")
            for path in (first, second, f"{first}/crop", f"{second}/path"):
                assert host.http.get(f"/api/people/{path}").status_code == 404
            assert [one["id"] for one in host.items("people") + host.items("search")] == [kept, kept]
            assert [alert["person"] for alert in host.items("alerts", superseded=True)] == [kept]
            assert [rule["name"] for rule in host.items("rules")] == ["red"]
            assert [*host.gallery.nearest([look(1)], 5)[0]] == [kept]
            assert {person for _, person in host.gallery.styles()} == {kept}
            assert left(b"".join(client.dump(key) or b"" for key in client.scan_iter())) == {3}
            wait_until(lambda: left(on_disk()) == {3} and not client.exists(store.key("erasures")), pause=0.3)


def test_a_run_keeps_to_its_masks_attributes_and_crops(clip, tmp_path):
    cameras = {"open": {"source": str(clip)}, "half": {"source": str(clip), "masks": [LEFT_HALF, LEFT_HALF]}}
    site = {
        "cameras": cameras,
        "alerts": {"red": {"when": RED}},
        "without_attributes": ["Gender", "age"],
        "store_crops": "no",
    }
    (tmp_path / "site.yaml").write_text(json.dumps(site))
    result = crosscam.run(tmp_path / "site.yaml", out=tmp_path / "out", video=True)
    rights = {name: track_rows(result.out / f"tracks/{name}.txt")[:, [2, 4]].sum(1) for name in cameras}
    assert rights["open"].min() < 176 < rights["half"].min()
    assert read_pictures(result.out / "video.mp4")[9][30:, 356:520].max() < 12
    for name in ("people.jsonl", "report.html"):
        text = (result.out / name).read_text()
        assert ("hat" in text, "gender" in text, "image/jpeg" in text) == (True, False, False)
    with pytest.raises(crosscam.CrosscamError, match="unknown attribute: 'gender'"):
        crosscam.run(tmp_path / "site.yaml", out=tmp_path / "other", alerts="gender=male")


def test_a_service_keeps_to_them_too(store, models, clip):
    camera = msgspec.convert({"source": str(clip), "masks": [LEFT_HALF], "loop": True}, CameraSettings)
    with hosted(store, models, Site({"hall": camera}, without_attributes=["gender"], store_crops=False)) as host:
        person = wait_until(lambda: [one for one in host.items("search") if one["attributes"]["hat"]["confidence"]])[0]
        picture = decode_image(
            wait_until(lambda: [one.content for one in [host.http.get("/api/cameras/hall/picture")] if one.is_success])[
                0
            ]
        )
        assert picture[:, :165].max() < 12 < picture[:, 185:].mean()
        assert "gender" not in {*person["attributes"], *host.http.get("/api/site").json()["attributes"]}
        assert host.http.get(f"/api/people/{person['id']}/crop").status_code == 404
        assert host.http.get("/api/search?filter=gender=male").status_code == 400
        for recent in host.gallery.recent():
            male, female = np.frombuffer(recent.sighting.attributes, "<f4")[24:26]
            assert (recent.sighting.portrait.jpeg, male) == (b"", female)


def test_what_each_role_may_do(host):
    host.put("cameras/a", source="rtsp://127.0.0.1:9/hunter2")
    host.put("rules/hooked", when=RED, webhook="http://127.0.0.1:9/hunter2")
    needs = {
        ("GET", "search", None): "viewer",
        ("GET", "counts/flows.csv", None): "viewer",
        ("POST", "alerts/1/acknowledge", None): "operator",
        ("POST", "people/1/merge", '{"person": 2}'): "operator",
        ("POST", "people/1/split", "{}"): "operator",
        ("PUT", "rules/red", '{"when": "hat=yes"}'): "operator",
        ("PATCH", "rules/hooked", '{"when": "hat=yes"}'): "operator",
        ("DELETE", "rules/red", None): "operator",
        ("PATCH", "cameras/a", '{"lines": {"door": [[0, 0], [1, 1]]}}'): "operator",
        ("PATCH", "cameras/a", '{"masks": []}'): "admin",
        ("PATCH", "cameras/a", '{"source": "/a.mp4"}'): "admin",
        ("PUT", "cameras/b", '{"source": "/a.mp4"}'): "admin",
        ("DELETE", "cameras/b", None): "admin",
        ("PATCH", "rules/hooked", '{"secret": "s"}'): "admin",
        ("PUT", "rules/hooked", '{"when": "hat=yes"}'): "admin",
        ("PUT", "rules/b", '{"when": "hat=yes", "mqtt": "mqtt://127.0.0.1:9"}'): "admin",
        ("DELETE", "people/1", None): "admin",
        ("GET", "tokens", None): "admin",
        ("POST", "tokens", "{}"): "admin",
        ("DELETE", "tokens/x", None): "admin",
        ("GET", "audit", None): "admin",
    }
    clients = {role: host.as_a(role).http for role in ("viewer", "operator", "admin")}

    def least_role(method, path, body):
        return next(
            r for r, http in clients.items() if http.request(method, f"/api/{path}", content=body).status_code != 403
        )

    assert {request: least_role(*request) for request in needs} == needs
    log = [(entry["who"], entry["action"]) for entry in host.items("audit")]
    assert {("viewer", "search"), ("viewer", "export"), ("operator", "watch"), ("owner", "create token")} <= set(log)
    assert "hunter2" not in str(host.items("audit"))
    page = host.http.get("/api/audit?limit=3").json()
    assert page["items"] + host.items("audit", cursor=page["next"]) == host.items("audit")


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_behind_a_tls_proxy_the_cookie_is_for_https_only(host, scheme):
    reply = host.http.post("/login", json={"token": TOKEN}, headers=OWN_PAGE | {"X-Forwarded-Proto": scheme})
    assert ("Secure" in reply.headers["set-cookie"]) == (scheme == "https")


def test_a_token_is_stored_hashed_and_its_revocation_ends_sessions_and_streams(host):
    token = host.http.post("/api/tokens", json={"name": "a/b", "role": "operator"}).json()["token"]
    with closing(httpx.Client(base_url=host.url, trust_env=False)) as browser:
        cookie = browser.post("/login", json={"token": token}, headers=OWN_PAGE).headers["set-cookie"]
        assert ("HttpOnly" in cookie, "SameSite=strict" in cookie) == (True, True)
        client = host.store.client
        stored = str([client.hgetall(host.store.key(name)) for name in ("tokens", "sessions")])
        assert ("operator" in stored, token in stored, next(iter(browser.cookies.values())) in stored) == (
            True,
            False,
            False,
        )

        rule = {"url": "/api/rules/a", "json": {"when": RED}}
        assert [browser.put(**rule, headers=headers).status_code for headers in ({}, OWN_PAGE)] == [403, 204]
        assert browser.get("/api/search", headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
        assert browser.post("/login", json={"token": token}).status_code == 403
        with browser.stream("GET", "/api/events?seconds=60") as stream:
            host.delete("tokens/a/b")
            assert stream.read().count(b":\n") < 10
        assert browser.get("/api/people").status_code == 401


def test_wrong_tokens_are_limited(host):
    def log_in(token):
        return host.http.post("/login", json={"token": token}, headers=OWN_PAGE).status_code

    assert {log_in(TOKEN) for _ in range(2 * WRONG_LOGINS)} == {204}
    assert [log_in("guess") for _ in range(WRONG_LOGINS)] + [log_in(TOKEN)] == [401] * WRONG_LOGINS + [429]
    guesses = (host.http.get("/api/site", headers={"Authorization": "Bearer no"}) for _ in range(WRONG_TOKENS + 1))
    assert [reply.status_code for reply in guesses][-2:] == [401, 429]
