"""Whatever stops a run, it keeps its results and leaves nothing behind."""

import os
import signal
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest
import redis

import crosscam
from crosscam.cli import main
from crosscam.store.server import private_server
from support import CLI, RED, json_lines, track_rows, wait_until, write_video


@pytest.fixture(scope="module")
def long_video(pictures, tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "long.ts"
    write_video(path, pictures, options={"crf": "20"})
    path.write_bytes(path.read_bytes() * 100)  # its timestamps start again with each copy
    return path


@pytest.fixture
def running(long_video, tmp_path):
    """A run that has stored some people, and a client of its private Redis."""
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        process = subprocess.Popen(
            [*CLI, "run", long_video, "--alert", RED, "--out", tmp_path],
            env=os.environ | {"TMPDIR": scratch},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        try:
            socket = wait_until(lambda: next(Path(scratch).glob("crosscam-*/socket"), None))
            client = redis.Redis(unix_socket_path=str(socket))
            wait_until(lambda: client.keys("*:profiles"))
            yield process, client, socket
        finally:
            process.kill()
            process.communicate()


def alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_keeps_the_results_so_far(number, running, tmp_path):
    process, _, socket = running
    os.killpg(process.pid, number)  # as a terminal does
    said = process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert "crosscam: interrupted; the results up to" in said
    assert 100 < track_rows(tmp_path / "tracks" / "long.txt")[:, 0].max() < 2800
    assert json_lines(tmp_path / "people.jsonl")
    assert json_lines(tmp_path / "alerts.jsonl")
    assert "The run was stopped" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not socket.parent.exists()


def test_redis_is_private_and_dies_with_the_run(running):
    process, client, socket = running
    pid = client.info()["process_id"]
    assert client.config_get("port") == {"port": "0"}
    assert socket.parent.stat().st_mode & 0o077 == 0
    os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: not alive(pid) and not socket.parent.exists(), 10)


def test_losing_redis_keeps_boxes_and_alerts(running, tmp_path):
    process, client, _ = running
    os.kill(client.info()["process_id"], signal.SIGKILL)
    said = process.communicate(timeout=60)[1]
    assert (process.returncode, said.count("\n")) == (1, 1)
    assert "Redis" in said
    assert len(track_rows(tmp_path / "tracks" / "long.txt")) > 100
    assert json_lines(tmp_path / "alerts.jsonl")


@pytest.mark.parametrize("name", ["cut.mkv", "cut.avi", "holed.mp4", "holed.ts", "holed.mkv"])
def test_damage_in_mid_file_keeps_what_can_be_read(name, pictures, tmp_path, capfd):
    path = write_video(tmp_path / name, pictures * 3, options={"crf": "18", "g": "7"})
    data, middle = path.read_bytes(), path.stat().st_size // 2
    path.write_bytes(data[:middle] + (b"" if "cut" in name else bytes(60_000) + data[middle + 60_000 :]))
    assert main(["run", str(path), "--alert", RED, "--out", str(tmp_path / "out")]) == 0
    said = capfd.readouterr().err
    assert f"{name} is damaged" in said
    assert said.count("\n") == 1
    last = track_rows(tmp_path / "out" / "tracks" / f"{path.stem}.txt")[:, 0].max()
    assert 30 < last < 50 if "cut" in name else last == 84
    assert json_lines(tmp_path / "out" / "alerts.jsonl")


def test_a_configured_redis_is_left_as_it_was(clip, tmp_path):
    with private_server() as url, redis.from_url(url) as client:
        client.set("mine", 1)
        lifetimes = []

        def note_lifetimes(_):
            lifetimes.extend(client.ttl(key) for key in client.keys("crosscam:v1:*"))

        crosscam.run(clip, out=tmp_path, alerts=RED, redis=url, on_alert=note_lifetimes)
        assert lifetimes
        assert min(lifetimes) > 0
        assert client.keys() == [b"mine"]


def test_python_stops_a_run_with_an_event(long_video, tmp_path):
    stop = threading.Event()
    result = crosscam.run(long_video, out=tmp_path, alerts=RED, on_alert=lambda _: stop.set(), stop=stop)
    assert result.interrupted
    assert result.duration < 20
    assert len(result.alerts) == 1
