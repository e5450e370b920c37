"""The HTTP interface, on a real Redis."""

import pytest
from fastapi.testclient import TestClient

from crosscam.api.app import make_app
from crosscam.photos import PhotoReader
from crosscam.site.settings import CameraSettings, RuleSettings, Site
from crosscam.store.connection import client_of
from crosscam.store.settings import Settings
from crosscam.store.site import SiteStore
from crosscam_engines.vocabulary import STANDARD
from matched import Matched
from support import RED, look, sighting


@pytest.fixture
def api(store, models):
    Settings(store).write_vocabulary(store.client, STANDARD)
    return TestClient(
        make_app(store, "secret", lambda: PhotoReader(models.detector, models.reid)),
        headers={"Authorization": "Bearer secret"},
    )


@pytest.fixture
def crowd(store):
    """250 people, of whom every tenth is in red."""
    colors = ["red", *["blue"] * 9] * 25
    Matched(store).tell(2, *(sighting("a", n, 0, 2, look(n), upper_color=c) for n, c in enumerate(colors)))


def every(api, path, **query):
    page = api.get(path, params=query).json()
    return page["items"] + (every(api, path, **query | {"cursor": page["next"]}) if page["next"] else [])


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Basic secret", "Bearer sécret".encode()])
def test_only_health_readiness_and_the_login_are_open(header, api):
    paths = [
        *api.get("/openapi.json").json()["paths"],
        "/openapi.json",
        "/",
        "/login",
        "/dashboard/main.js",
        "/healthz/../api/people",
    ]
    answered = {path for path in paths if api.get(path, headers={"Authorization": header}).status_code != 401}
    assert answered == {"/healthz", "/readyz", "/login"}


def test_people_and_alerts_are_paged_and_filtered(api, crowd):
    assert [person["id"] for person in every(api, "/api/people", limit=125)] == list(range(250, 0, -1))
    red, alerts = every(api, "/api/people", filter=RED, limit=7), every(api, "/api/alerts", limit=7)
    assert len(red) == 25
    assert {person["id"] for person in red} == {alert["person"] for alert in alerts}
    assert list(red[0]) == ["id", "cameras", "first_seen", "last_seen", "attributes"]
    assert list(alerts[0]) == ["id", "rule", "person", "camera", "time", "frame", "reason"]
    assert api.get(f"/api/people/{red[0]['id']}").json() == red[0]
    assert api.get("/api/people/251").status_code == 404


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("GET", "/api/people?filter=hat=red", None, 400, "use one of yes, no"),
        ("GET", "/api/people?limit=0", None, 422, "limit"),
        ("PUT", "/api/cameras/a", '{"sorce": "rtsp://me:hunter2@127.0.0.1"}', 400, "unknown key `sorce`"),
        ("PUT", "/api/cameras/a", '{"source": "ftp://me:hunter2@127.0.0.1"}', 400, "use one of rtsp"),
        ("PUT", "/api/cameras/a", '{"source": "a.mp4"}', 400, "an absolute path"),
        ("PUT", "/api/cameras/.a", '{"source": "/a.mp4"}', 400, "no leading dot"),
        ("PUT", "/api/cameras/a", "[" * 16_000, 400, "not JSON"),
        ("PUT", "/api/cameras/a", " " * 1_000_001, 413, "at most 1,000,000"),
        ("PUT", "/api/rules/a", '{"when": "cape=yes"}', 400, "unknown attribute"),
        ("PUT", "/api/rules/a", "{}", 400, "at least one condition"),
        ("PUT", "/api/rules/a", '{"zones": ["till"]}', 400, "unknown zone"),
        ("PUT", "/api/rules/a", '{"direction": "in"}', 400, "needs `line`"),
        ("PUT", "/api/rules/a", '{"photo": "AAAA"}', 400, "cannot be read"),
        ("PUT", "/api/rules/a", '{"person": 7}', 404, "no such person"),
        ("GET", "/api/search?filter=" + "x" * 2001, None, 400, "the limit is 2000"),
        ("GET", "/api/search?since=yesterday", None, 400, "a time such as"),
        ("GET", "/api/search?camera=nowhere", None, 400, "unknown camera"),
        ("GET", "/api/search?colour=red", None, 400, "unknown key `colour`"),
        ("DELETE", "/api/rules/a", None, 404, "none of this name"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_names_the_cause(method, path, body, status, cause, api):
    reply = api.request(method, path, content=body)
    assert (reply.status_code, cause in reply.text, "hunter2" in reply.text) == (status, True, False)


def test_addresses_come_out_without_secrets_and_names_stay_text(api):
    api.put('/api/cameras/a"} 1 é', json={"source": "rtsp://me:hunter2@127.0.0.1:554/x?key=hunter2"})
    api.put("/api/rules/a/b", json={"when": RED, "webhook": "https://127.0.0.1/hunter2"})
    assert api.get("/api/cameras").json()["items"][0]["source"] == "rtsp://127.0.0.1:554"
    assert api.get("/api/rules").json()["items"] == [{"name": "a/b", "when": RED, "webhook": "https://127.0.0.1"}]
    assert 'crosscam_camera_online{camera="a\\"} 1 é"} 0.0' in api.get("/metrics").text


def test_the_file_changes_only_what_has_changed_in_it(api, store):
    settings, (a, b, c) = Settings(store), (CameraSettings(f"/{name}") for name in "abc")
    settings.apply(Site({"kept": a, "changed": a, "removed": a, "deleted": a}, {"red": RuleSettings(RED)}))
    for name in ("kept", "changed", "added"):
        api.put(f"/api/cameras/{name}", json={"source": b.source})
    api.delete("/api/cameras/deleted")
    settings.apply(Site({"kept": a, "changed": c, "deleted": a}))
    assert (settings.cameras.all(), settings.rules.all()) == ({"kept": b, "changed": c, "added": b}, {})


def test_without_redis_it_is_healthy_but_not_ready(tmp_path):
    api = TestClient(make_app(SiteStore(client_of(f"unix://{tmp_path}/none"), "site"), "secret", pytest.fail))
    assert [api.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
