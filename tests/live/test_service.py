"""One `crosscam serve`, with its own Ray and Redis, goes through each fault in turn."""

import os
import signal
import statistics
import time
from urllib.parse import quote

import pytest

from crosscam_engines.images import resize
from rtsp import PASSWORD, STREAMING, Publisher
from serving import TOKEN, Service, kill, running
from support import RED, wait_until, write_video

RTP_CYCLE = 2**32 / 90_000  # seconds after which timestamps start again: to the receiver, a jump back


def url(port, name, password=None):
    return f"rtsp://viewer:{password or quote(PASSWORD, safe='')}@127.0.0.1:{port}/{name}"


@pytest.fixture(scope="module")
def service(rtsp_port, film, tmp_path_factory):
    site = {
        "cameras": {"hall": {"source": url(rtsp_port, "hall", "${HALL}")}, "yard": {"source": url(rtsp_port, "yard")}},
        "alerts": {"red": {"when": RED}},
    }
    hall = Publisher(rtsp_port, "hall", film)
    service = Service(tmp_path_factory.mktemp("service"), site, env={"HALL": PASSWORD})
    try:
        wait_until(lambda: service.items("alerts"), 120, pause=0.3)
        yield service
    finally:
        hall.stop()
        service.close()


@pytest.fixture
def yard(rtsp_port, film):
    yield (publisher := Publisher(rtsp_port, "yard", film))
    publisher.stop()


def is_(service, camera, state):
    return lambda: service.cameras()[camera]["state"] == state


def tracking(service):
    now = time.time()
    return lambda: service.ready() and service.saw_someone_since(now)


def alerts(service):
    return {alert["id"]: (alert["rule"], alert["time"]) for alert in service.items("alerts")}


@pytest.fixture
def nothing_lost(service):
    """Ids still lead to their people, and the person in red has still alerted just once."""
    people, before = service.items("people"), alerts(service)
    yield
    for person in people:
        if person["last_seen"] - person["first_seen"] > 10:  # a glimpse may yet turn out to be nobody
            assert service.http.get(f"/api/people/{person['id']}").json()["first_seen"] < person["last_seen"]
    assert alerts(service) == before


def test_a_camera_that_is_down_at_the_start_drops_or_goes_silent(service, rtsp_port, film, recovers):
    wait_until(is_(service, "hall", "online"), 5)  # its first alert may have come before its first report
    assert service.cameras()["yard"]["state"] == "offline"
    for silence in (0, 6):  # the second outlasts the connection
        yard = Publisher(rtsp_port, "yard", film)
        recovers("camera back", is_(service, "yard", "online"))
        yard.silent = True
        wait_until(is_(service, "yard", "offline"), pause=0.3)
        time.sleep(silence)
        yard.silent = False
        recovers("silent camera back", is_(service, "yard", "online"))
        yard.stop()
        wait_until(is_(service, "yard", "offline"), pause=0.3)
    assert service.metric("camera_reconnects_total", camera="yard") >= 2
    assert service.metric("camera_reconnects_total", camera="hall") == 0


def test_timestamps_jump_or_reset_and_the_resolution_changes(service, yard, pictures, tmp_path):
    larger = write_video(tmp_path / "larger.mp4", [resize(one, 480, 480) for one in pictures], options=STREAMING)
    with service.broadcasts() as heard:
        for change in ({}, {"jump": 3600}, {"jump": RTP_CYCLE}, {"film": larger}):
            vars(yard).update(change)
            seen = len(heard("yard"))
            wait_until(lambda: sum(bool(boxes.tracklets) for boxes in heard("yard")[seen:]) > 10)  # noqa: B023
        wait_until(lambda: any(max(box) > 352 for boxes in heard("yard") for _, box, _ in boxes.tracklets))
        times = [boxes.time for boxes in heard("yard")]
    assert times == sorted(set(times))
    assert times[-1] == pytest.approx(time.time(), abs=10)


def test_cameras_and_rules_change_while_it_runs(service, rtsp_port, yard):
    service.put("rules/anyone", when="hat=yes|no|unknown")
    service.put("cameras/gate", source=url(rtsp_port, "yard", PASSWORD.replace("#", "%23")))
    service.site["cameras"]["door"] = {"source": url(rtsp_port, "yard")}
    service.write_site()
    wait_until(lambda: sum(camera["state"] == "online" for camera in service.cameras().values()) == 4, pause=0.3)
    wait_until(lambda: any(alert["rule"] == "anyone" for alert in service.items("alerts")), pause=0.3)

    (service.folder / "site.yaml").write_text("cameras:\n  hall:\n    sorce: x\n")
    wait_until(lambda: "unknown key `sorce`" in service.log)
    assert len(service.cameras()) == 4
    del service.site["cameras"]["door"]
    service.write_site()
    service.delete("cameras/gate")
    service.delete("rules/anyone")
    wait_until(lambda: list(service.cameras()) == ["hall", "yard"], pause=0.3)
    assert service.metric("camera_reconnects_total", camera="hall") == 0


def test_too_many_cameras_drop_frames_fairly_and_do_not_lag(service, rtsp_port):
    names = [f"copy-{number}" for number in range(12 * len(os.sched_getaffinity(0)))][:200]
    for name in names:
        service.put(f"cameras/{name}", source=url(rtsp_port, "hall"))
    wait_until(
        lambda: all(camera["state"] == "online" for name, camera in service.cameras().items() if name in names), pause=1
    )
    before, lags = service.cameras(), []
    for _ in range(10):
        time.sleep(1)
        lags += [camera["lag"] for camera in service.cameras().values()]
    after = service.cameras()
    for name in names:
        service.delete(f"cameras/{name}")
    dropped = [after[name]["dropped"] - before[name]["dropped"] for name in names]
    print(f"lag: median {statistics.median(lags):.2f} s, at most {max(lags):.2f} s; dropped: {dropped}")
    assert max(dropped) - min(dropped) <= 5
    assert statistics.median(lags) < 2
    assert sum(dropped) > 0
    wait_until(lambda: service.metric("waiting_sightings") < 10, pause=0.3)
    time.sleep(5)  # the copies' last tracklets end


@pytest.mark.parametrize("part", ["cameras", "apdr", "jcm", "matcher", "api"])
def test_a_killed_replica_is_replaced(part, service, nothing_lost, recovers):
    victims = service.processes(f"ServeReplica:site:{part}")
    assert victims
    kill(victims)
    wait_until(lambda: not any(map(running, victims)))
    now = time.time()
    recovers(f"{part} killed", lambda: service.ready() and service.saw_someone_since(now + 3))


def test_redis_killed(service, nothing_lost, recovers):
    (redis,) = service.processes("redis-server unixsocket")
    redis.kill()
    recovers("Redis killed", tracking(service))


def test_redis_away_for_30_seconds(service, nothing_lost, recovers):
    (redis,) = service.processes("redis-server unixsocket")
    lost, started = service.metric("lost_sightings_total"), time.time()
    redis.suspend()
    try:
        assert (service.http.get("/healthz").status_code, service.http.get("/readyz").status_code) == (200, 503)
        time.sleep(started + 30 - time.time())
    finally:
        redis.resume()
    recovers("Redis back", tracking(service))
    wait_until(lambda: service.metric("buffered_sightings") + service.metric("waiting_sightings") < 10, pause=0.3)
    assert service.metric("lost_sightings_total") == lost
    red = service.http.get(f"/api/people/{service.items('alerts')[-1]['person']}").json()
    wait_until(lambda: service.seconds_seen(red["id"], started, started + 30) > 20, pause=1)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_after_a_restart_people_keep_their_ids(number, service, nothing_lost, recovers):
    red, started = service.items("alerts")[-1]["person"], service.processes()
    service.process.send_signal(number)
    assert service.process.wait(60) == (0 if number == signal.SIGINT else -number)
    try:
        wait_until(lambda: not any(map(running, started)))
    finally:
        kill(started)
    now = time.time()
    service.start()
    recovers("after the start", lambda: service.http.get(f"/api/people/{red}").json()["last_seen"] > now)


def test_no_secret_has_been_told(service, rtsp_port):
    service.put("cameras/wrong", source=url(rtsp_port, "hall", "hunter%41"))
    wait_until(lambda: "write a password's % as %25" in service.cameras()["wrong"]["problem"], pause=0.3)
    refused = service.http.put("/api/cameras/raw", json={"source": url(rtsp_port, "hall", PASSWORD)})
    assert "write the password's / ? and # as" in refused.text
    told = [service.log, refused.text, *(service.http.get(path).text for path in ("/metrics", "/api/cameras"))]
    logs = (service.folder / "site-state/ray/session/logs").rglob("*.*")
    told += [path.read_text(errors="replace") for path in logs if path.is_file()]
    assert len(told) > 10
    assert "hunter" in TOKEN
    assert not [line for text in told for line in text.splitlines() if "hunter" in line]


def test_if_ray_dies_the_service_says_so_and_ends(service):
    started = service.processes()
    kill([process for process in started if process.name() == "raylet"])
    try:
        assert service.process.wait(120) == 1
        wait_until(lambda: not any(map(running, started)))
    finally:
        kill(started)
    assert "Ray has died" in service.log
