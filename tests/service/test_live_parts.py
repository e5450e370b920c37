"""The parts of `serve` without Ray, on a real Redis."""

import time
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import msgspec
import pytest
import redis
from hypothesis import given
from hypothesis import strategies as st

from crosscam import CrosscamError
from crosscam.cli import main
from crosscam.runtime.live import outbox
from crosscam.runtime.live.matcher import SiteMatcher
from crosscam.runtime.live.worker import Worker
from crosscam.runtime.matching import Matching
from crosscam.site.settings import CameraSettings, Site
from crosscam.store.connection import check_no_eviction, connect
from crosscam.store.leases import CameraLeases, Fence
from crosscam.store.server import persistent_server
from crosscam.store.settings import Settings
from crosscam.store.site import SiteStore
from crosscam.store.status import Status
from crosscam.video.arrivals import LATE_SECONDS, Arrivals
from crosscam.video.frames import MAX_JITTER, Frame, WallClock
from crosscam.video.turns import Turns
from support import GENERATION, look, sighting, wait_until


def test_a_deposed_matcher_writes_nothing(store):
    old, new = Fence(store), Fence(store)
    assert (old.acquire(), new.acquire()) == (True, False)
    with pytest.raises(redis.WatchError), old.transaction() as batch:
        batch.set(store.key("written"), 1)
        store.client.delete(store.key("matcher"))  # as when its lease runs out
        assert new.acquire()
    matching = Matching(store, GENERATION, old.transaction)
    matching.gallery.sightings.publish([sighting("a", 1, 0, 2, look(1))])
    with pytest.raises(redis.RedisError, match="taken over"):
        matching.step(2)
    assert (store.client.get(store.key("written")), len(store.people), len(matching.gallery.sightings)) == (None, 0, 1)
    Matching(store, GENERATION, new.transaction).step(2)
    assert ([id for id, _ in store.people.scan()], len(matching.gallery.sightings)) == ([2], 0)


def test_workers_share_the_cameras_evenly_and_move_as_few_as_they_can(store):
    Settings(store).apply(Site({name: CameraSettings("/x") for name in "abcdef"}))
    first, second = CameraLeases(store, "first"), CameraLeases(store, "second")
    assert (len(held := first.renew([], True)), second.renew([], True)) == (6, [])
    assert (len(held := first.renew(held, True)), second.renew([], False)) == (3, [])
    assert sorted(held + second.renew([], True)) == list("abcdef")
    assert first.renew(held, True) == held
    second.release()
    assert first.renew(held, True)[:3] == held
    assert len(first.renew(held, True)) == 6


def test_other_models_start_a_gallery_of_their_own_and_nothing_is_discarded(store):
    other = msgspec.structs.replace(GENERATION, embedder="another")
    for number, generation in enumerate((GENERATION, other)):
        store.generations.write(store.client, {generation.id: generation})
        start = time.time() - 200 + 10 * number
        store.gallery(generation).sightings.publish([sighting("a", number, start, start + 2, look(1))])
    with closing(SiteMatcher(store, pytest.fail)):
        wait_until(lambda: len(store.people) == 2)
    found = [[*store.gallery(generation).nearest([look(1)], 5)[0]] for generation in (GENERATION, other)]
    assert sorted(found) == [[1], [2]]


def test_the_outbox_is_bounded_and_keeps_the_newest(store, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_BUFFERED", 3)
    box = outbox.Outbox(store, stream := store.gallery(GENERATION).sightings)
    box.add([sighting("a", number, 0, 2, look(1)) for number in range(5)])
    box.send()
    assert ([one.tracklet for one in stream.waiting(None)[1]], box.lost, len(box)) == ([2, 3, 4], 2, 0)


def test_a_file_plays_once_even_if_its_worker_changes(store, models, clip):
    Settings(store).apply(Site({"hall": CameraSettings(str(clip))}))

    def hall():
        return Status(store).of_cameras(["hall"])["hall"]

    for done in (lambda: hall().frames > 3, lambda: hall().state == "ended", Status(store).reports.all):
        with closing(Worker(store, models, threads=1)):
            wait_until(done)
    assert hall().state == "ended"
    assert 28 <= hall().frames <= 29


def test_a_full_redis_takes_no_more_and_evicts_nothing(models, clip):
    with connect(None) as client:
        Settings(store := SiteStore(client, "site")).apply(Site({"hall": CameraSettings(str(clip))}))
        client.setrange("ballast", 100_000_000, "x")
        client.config_set("maxmemory", int(client.info()["used_memory"] * 1.05))
        with closing(Worker(store, models, threads=1)):
            wait_until(lambda: any(report.buffered for report in Status(store).reports.all().values()))
            (stream,) = (store.gallery(generation).sightings for generation in store.generations.all().values())
            assert (len(stream), Status(store).redis_is_full()) == (0, True)
            client.delete("ballast")
            wait_until(lambda: len(stream))
        client.config_set("maxmemory-policy", "allkeys-lru")
        with pytest.raises(CrosscamError, match="set noeviction"):
            check_no_eviction(client)


def test_two_services_cannot_share_a_state_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("crosscam.store.server.LOCK_SECONDS", 0)
    with persistent_server(tmp_path, 1), pytest.raises(CrosscamError, match="another crosscam"):  # noqa: SIM117
        with persistent_server(tmp_path, 1):
            pass


@pytest.mark.parametrize(
    ("site", "options", "cause"),
    [
        ("cameras:\n  a: {source: gone.mp4}", [], "gone.mp4"),
        ("cameras:\nalerts:\n  a: {when: hat=red}", [], "use one of yes, no"),
        ("cameras:\nretention_days: 0", [], "retention_days"),
        ("cameras:", ["--redis", "redis://127.0.0.1:9"], "add a line such as `name:"),
        ("cameras:", ["--ray", "auto"], "give --redis"),
        ("cameras:", ["--workers", "0"], "--workers"),
        ("cameras:", ["--port", "70000"], "cannot listen"),
    ],
)
def test_serve_refuses_bad_input_before_it_starts_anything(site, options, cause, tmp_path, capsys):
    (path := tmp_path / "site.yaml").write_text(site)
    assert main(["serve", str(path), *options]) == 1
    assert cause in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [path]


@given(st.lists(st.tuples(st.floats(-1e4, 1e4), st.floats(0.001, 5))))
def test_the_time_of_day_follows_arrivals_whatever_the_timestamps(frames):
    clock, steady, last = WallClock(), 0, 0
    for stamp, wait in frames:
        steady += wait
        time = clock.tick(stamp, steady, 1.8e9 + steady)
        assert time > last
        assert -MAX_JITTER - 0.001 <= (last := time) - 1.8e9 - steady <= 0.001


def test_time_goes_on_when_the_machines_clock_is_set_back():
    clock = WallClock()
    times = [clock.tick(second, second, 1000 + second - 20 * (second > 5)) for second in range(60)]
    assert min(later - earlier for earlier, later in zip(times, times[1:], strict=False)) >= 0  # noqa: RUF007
    assert (times[20] - times[10], times[-1]) == (pytest.approx(5, abs=0.1), 1039)


def test_cameras_take_turns_with_their_newest_frames():
    turns, frame = Turns(), Frame("a", 1, 0, None)
    offers = (frame, replace(frame, camera="b"), replace(frame, number=2))
    assert list(map(turns.offer, offers)) == [False, False, True]
    with turns.take(0) as first:
        turns.offer(replace(frame, number=3))
        with turns.take(0) as second, turns.take(0) as third:
            assert (first.number, second.camera, third) == (2, "b", None)


def test_a_decoder_that_falls_behind_skips_to_a_key_frame():
    def packets():
        for number in range(6):
            time.sleep((number == 3) * 1.1 * LATE_SECONDS)
            yield SimpleNamespace(number=number, is_keyframe=number % 4 == 0)

    arrivals = Arrivals(packets())
    wait_until(lambda: arrivals.skipped)
    assert ([packet.number for packet in arrivals], arrivals.skipped) == ([4, 5], 4)
