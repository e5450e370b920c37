"""Bad input gets one line that names it, before any work starts."""

import shutil
import wave

import pytest

from crosscam.cli import main
from crosscam_engines.backends import has_gpu
from crosscam_engines.bundle import SHIPPED
from support import crosscam_cli, free_port


@pytest.fixture
def refused(tmp_path, capfd, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def message(*arguments):
        assert main(["run", *map(str, arguments), "--out", "out"]) == 1
        printed = capfd.readouterr()
        assert (printed.out, printed.err.count("\n")) == ("", 1)
        assert not (tmp_path / "out").exists()
        return printed.err

    return message


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.mp4", None, "No such file"),
        ("empty.mp4", b"", "empty"),
        ("noise.mp4", bytes(range(256)) * 40, "Invalid data"),
        ("notes.txt", b"Some notes on the cameras.\n" * 400, "no video"),
        ("missing.yaml", None, "No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_are_no_video(name, content, cause, refused, clip, tmp_path):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    message = refused(name) if name.endswith(".yaml") else refused(clip, name)
    assert name in message
    assert cause in message


def test_audio_only(refused):
    with wave.open("talk.wav", "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))
    assert "talk.wav: holds no video, only audio" in refused("talk.wav")


def test_a_folder_without_images(refused, tmp_path):
    (tmp_path / "frames").mkdir()
    assert "frames: the folder holds no readable images" in refused("frames")


def test_unknown_attributes_and_values_list_the_valid_ones(refused, clip):
    assert "'shoes'; use one of upper_color, lower_color, gender" in refused(clip, "--alert", "shoes=red")
    assert "'teal'; use one of black, white, gray, red" in refused(clip, "--alert", "upper_color=teal")


def test_a_typo_in_the_site_file(refused, clip, tmp_path):
    (tmp_path / "site.yaml").write_text(f"cameras:\n  hall:\n    sorce: {clip}\n")
    assert "site.yaml: cameras.hall: unknown key `sorce`" in refused("site.yaml")


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("model.onnx", lambda data: data[:-100], "does not match the fingerprint"),
        ("model.onnx", None, "No such file"),
        ("manifest.json", lambda data: data[:50], "damaged"),
        ("manifest.json", lambda data: data.replace(b'"format": 1', b'"format": 2'), "bundle format 2"),
        ("manifest.json", lambda data: data.replace(b'"kind": "apdr"', b'"kind": "detector"'), "kind detector"),
        ("manifest.json", lambda data: data.replace(b'"output_size": 512', b'"output_size": 256'), "damaged"),
        ("manifest.json", lambda data: data.replace(b'"height": 128', b'"height": 64'), "damaged"),
        ("manifest.json", lambda data: data.replace(b'"max_batch": 64', b'"max_batch": 0'), "max_batch"),
    ],
)
def test_damaged_bundles(file, damage, cause, refused, clip, tmp_path):
    path = shutil.copytree(SHIPPED / "apdr", tmp_path / "my-model") / file
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    message = refused(clip, "--reid", "my-model")
    assert "my-model" in message
    assert cause in message


@pytest.mark.parametrize(
    "arguments",
    [
        ["rtsp://viewer:hunter2@{}/stream"],
        ["http://{}/video?user=admin&password=hunter2"],
        ["rtsp://{}/user=admin_password=hunter2_channel=1"],
        ["rtsp:/viewer:hunter2@{}/stream"],
        ["ftp://viewer:hunter2@{}/stream"],
        ["rtsp://127.0.0.1:x#hunter2@{}/stream"],
        ["clip.mp4", "--redis", "redis://:hunter2@{}"],
        ["clip.mp4", "--redis", "redis://:hunter2#x@{}"],
    ],
)
def test_passwords_stay_out_of_errors(arguments, refused):
    message = refused(*(argument.format(f"127.0.0.1:{free_port()}") for argument in arguments))
    assert "hunter2" not in message


def test_usage_errors_are_one_line_without_passwords():
    done = crosscam_cli("run", "a.mp4", "--vido", "rtsp://viewer:hunter2@127.0.0.1/stream")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "--vido" in done.stderr
    assert "hunter2" not in done.stderr


def test_an_earlier_output_is_never_overwritten(clip, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (earlier := tmp_path / "crosscam-out").mkdir()
    (earlier / "people.jsonl").write_text("earlier")
    assert main(["run", str(clip), "--out", "crosscam-out"]) == 1
    assert "crosscam-out: already exists" in capsys.readouterr().err
    assert main(["run", str(clip)]) == 0
    assert (tmp_path / "crosscam-out-2" / "report.html").exists()
    assert (earlier / "people.jsonl").read_text() == "earlier"


@pytest.mark.skipif(has_gpu(), reason="needs a machine without a GPU")
def test_build_without_a_gpu(capsys):
    assert main(["build"]) == 1
    assert "no NVIDIA GPU found" in capsys.readouterr().err


def test_doctor_tries_each_part(clip, redis_url, capsys):
    assert main(["doctor", str(clip), "gone.mp4", "--redis", redis_url]) == 1
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines] == ["ok"] * 6 + ["FAIL"]
    assert "with vector sets" in lines[4]
    assert "352x352, 7 frames/s, 4 s" in lines[5]
    assert "gone.mp4" in lines[6]
