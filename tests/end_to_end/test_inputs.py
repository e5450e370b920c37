"""Video as users have it gives the result of a clean file."""

import shutil

import av
import cv2
import numpy as np
import pytest

import crosscam
from crosscam.video.opening import open_source
from support import RED, json_lines, track_rows, write_video

SEVENTHS = np.arange(28) / 7
B_FRAMES = {"crf": "12", "bf": "3", "b_strategy": "0"}
LOSSLESS = {
    "clip.mkv": {},
    "clip.mov": {},
    "clip.ts": {},
    "clip.flv": {},
    "clip.h264": {},
    "late.mkv": {"times": SEVENTHS + 3600},
    "late.mp4": {"times": SEVENTHS + 100},
    "ffv1.avi": {"codec": "ffv1", "options": {}},
    "Vidéo du hall 12:30 100%d.MP4": {},
}
LOSSY = {
    "b.mp4": {"options": B_FRAMES},
    "b.avi": {"options": B_FRAMES},
    "b.ts": {"options": B_FRAMES},
    "b.h264": {"options": B_FRAMES},
    "hevc.mp4": {"codec": "libx265", "options": {"crf": "12", "preset": "ultrafast", "x265-params": "log-level=none"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"crf": "10", "deadline": "realtime", "cpu-used": "8"}},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2", "b": "5M"}},
    "mjpeg.avi": {"codec": "mjpeg", "pixels": "yuvj420p", "options": {"b": "9M"}},
    "ten-bit.mkv": {"pixels": "yuv420p10le"},
}


def run(source, folder, **options):
    result = crosscam.run(source, out=folder / "out", alerts=RED, **options)
    assert ["taken as 7 frames/s" in warning for warning in result.warnings] == [True] * str(source).endswith(".h264")
    return result, track_rows(next((result.out / "tracks").iterdir()))


@pytest.fixture(scope="module")
def clean(clip, tmp_path_factory):
    result, rows = run(clip, tmp_path_factory.mktemp("clean"))
    assert len(result.alerts) == 1
    return result, rows


def assert_close(found, clean):
    """The same alert, on someone in the same places."""
    paths = []
    for result, rows in (found, clean):
        (alert,) = result.alerts
        paths.append({row[0]: row[2:4] for row in rows[rows[:, 1] == alert.person]})
    assert np.mean([n in paths[0] and abs(paths[0][n] - corner).max() < 8 for n, corner in paths[1].items()]) > 0.8


@pytest.mark.parametrize("name", LOSSLESS | LOSSY)
def test_every_format_gives_the_same_frames_at_the_same_times(name, pictures, tmp_path):
    source = open_source("camera", str(write_video(tmp_path / name, pictures, **(LOSSLESS | LOSSY)[name])))
    frames = list(source.frames())
    assert [frame.number for frame in frames] == list(range(1, 29))
    assert [frame.time for frame in frames] == pytest.approx(SEVENTHS, abs=0.0011)
    for index in (1, 2, 13, 27):
        errors = [cv2.norm(frames[index].picture(), picture) for picture in pictures]
        assert np.argmin(errors) == index
    assert source.damage is None


@pytest.mark.parametrize("name", ["clip.mkv", "clip.h264", "late.mkv", "Vidéo du hall 12:30 100%d.MP4"])
def test_the_same_pixels_give_the_same_result(name, pictures, clean, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result, rows = run(write_video(name, pictures, **LOSSLESS[name]), tmp_path)
    assert np.array_equal(rows, clean[1])
    assert result.people[0].cameras == [name.rpartition(".")[0]]


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_rotation_metadata_is_applied(turns, pictures, clean, tmp_path):
    stored = [np.rot90(picture, -turns) for picture in pictures]
    assert_close(run(write_video(tmp_path / "phone.mp4", stored, rotation=90 * turns), tmp_path), clean)


def test_odd_sizes(pictures, clean, tmp_path):
    path = write_video(tmp_path / "odd.mkv", [picture[:-1, :-3] for picture in pictures], pixels="yuv444p")
    assert_close(run(path, tmp_path, video=True), clean)


def test_uneven_timestamps(pictures, clean, tmp_path):
    times = SEVENTHS + np.random.default_rng(0).uniform(0, 0.04, 28)
    assert_close(run(write_video(tmp_path / "uneven.mp4", pictures, times=times), tmp_path), clean)


def test_a_folder_of_images_plays_in_natural_order(pictures, clean, tmp_path):
    (folder := tmp_path / "hall v1.2").mkdir()
    for index, picture in enumerate(pictures):
        cv2.imwrite(str(folder / f"frame{index}.png"), picture[..., ::-1])
    (folder / "Thumbs.db").write_text("not a picture")
    found = run(folder, tmp_path, fps=7)
    assert_close(found, clean)
    assert found[0].frames == {"hall v1.2": 28}


def test_grey_video_has_people_but_no_colours(pictures, clean, tmp_path):
    result, rows = run(write_video(tmp_path / "grey.mkv", pictures, codec="ffv1", pixels="gray", options={}), tmp_path)
    assert len(rows) > 0.8 * len(clean[1])
    assert {person.attributes["upper_color"].value for person in result.people} == {"unknown"}
    assert result.alerts == []


def test_cameras_of_different_sizes_and_rates_share_ids(clip, pictures, tmp_path):
    large = [cv2.resize(picture, None, fx=2, fy=2) for picture in pictures for _ in range(3)]
    other = write_video(tmp_path / "large.mp4", large, fps=21, options={"preset": "ultrafast"})
    result = crosscam.run([clip, other], out=tmp_path / "out", alerts=RED, video=True)
    (alert,) = result.alerts
    assert sorted(next(person for person in result.people if person.id == alert.person).cameras) == ["clip", "large"]
    assert result.frames == {"clip": 28, "large": 84}


def test_files_with_one_stem_get_distinct_names(clip, tmp_path):
    for folder in ("north", "south"):
        (tmp_path / folder).mkdir()
        shutil.copy(clip, tmp_path / folder)
    result = crosscam.run([tmp_path / "north/clip.mp4", tmp_path / "south/clip.mp4"], out=tmp_path / "out")
    assert sorted(path.name for path in (result.out / "tracks").iterdir()) == ["north-clip.txt", "south-clip.txt"]


@pytest.mark.parametrize("shape", [(2, 2), (16, 2000), (240, 320)])
def test_an_empty_scene_gives_an_empty_result(shape, tmp_path):
    blank = write_video(tmp_path / "blank.mp4", [np.full((*shape, 3), 90, np.uint8)] * 10)
    result, rows = run(blank, tmp_path, video=True)
    assert (result.people, result.alerts, len(rows)) == ([], [], 0)
    assert json_lines(result.out / "people.jsonl") == json_lines(result.out / "alerts.jsonl") == []
    assert "Nobody was seen" in (result.out / "report.html").read_text(encoding="utf-8")


def test_audio_that_outlasts_the_video_is_no_damage(clip, tmp_path):
    with av.open(clip) as source, av.open(tmp_path / "sound.mkv", "w") as container:
        video, audio = container.add_stream_from_template(source.streams.video[0]), container.add_stream("mp2", 48000)
        for packet in source.demux():
            if packet.size:
                packet.stream = video
                container.mux(packet)
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 2 * 480_000), np.int16), "s16", "stereo")
        silence.sample_rate = 48000
        container.mux(audio.encode(silence))
    source = open_source("camera", str(tmp_path / "sound.mkv"))
    assert len(list(source.frames())) == 28
    assert source.damage is None


def test_a_long_pause_is_left_out_of_the_video(pictures, tmp_path):
    path = write_video(tmp_path / "on-motion.mkv", pictures, times=SEVENTHS + 7200 * (SEVENTHS >= 2))
    result, _ = run(path, tmp_path, video=True)
    assert result.duration == pytest.approx(7200 + 27 / 7, abs=0.01)
    with av.open(result.out / "video.mp4") as video:
        assert video.streams.video[0].frames == 28
