import pytest

from crosscam import CrosscamError
from crosscam.store import server
from crosscam.store.connection import connect


@pytest.fixture
def empty_machine(tmp_path, monkeypatch):
    """Its PATH has only a Redis that is too old."""
    (old := tmp_path / "redis-server").write_text("#!/bin/sh\necho Redis server v=7.0.15\n")
    old.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CROSSCAM_CACHE", str(tmp_path / "cache"))
    return old


def test_redis_is_fetched_once_and_announced(empty_machine, caplog):
    for _ in range(2):
        with connect(None) as client:
            assert int(client.info()["redis_version"].split(".")[0]) >= 8
    assert caplog.text.count("downloading it once from conda-forge") == 1


def test_a_recent_redis_on_path_is_preferred(empty_machine):
    empty_machine.write_text("#!/bin/sh\necho Redis server v=8.2.1\n")
    assert server.server_program() == empty_machine


def test_a_failed_download_says_what_to_do(empty_machine, monkeypatch):
    async def offline():
        raise OSError("cannot reach https://me:hunter2@127.0.0.1/channel")

    monkeypatch.setattr(server, "_download", offline)
    with pytest.raises(CrosscamError, match="install Redis 8, or give --redis") as error:
        server.server_program()
    assert "hunter2" not in str(error.value)
