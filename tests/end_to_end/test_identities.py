"""Who is who, with real people: cut from the demo's footage, and made to walk over its empty lawn."""

import json

import cv2
import numpy as np
import pytest

import crosscam
from crosscam_engines.images import resize
from crosscam_engines.model import CropModel
from crosscam_trainer.tracking import score_run
from support import WEST_EAST, crosscam_cli, json_lines, read_pictures, track_rows, write_video


@pytest.fixture(scope="module")
def cast(demo):
    """The empty scene, and the poses of two people: the one in red, and the next best seen."""
    pictures, rows = read_pictures(WEST_EAST[1]), track_rows(demo[0] / "tracks" / "east.txt")
    empty, red = np.median(pictures[::5], 0).astype(np.uint8), json_lines(demo[0] / "alerts.jsonl")[0]["person"]
    poses = {}
    for frame, person, left, top, width, height in rows[rows[:, 6] > 0.65, :6].astype(int):
        others = rows[(rows[:, 0] == frame) & (rows[:, 1] != person)]
        if abs(others[:, 2] - left).min(initial=99) > 40 and left > 5 and height > 60:
            area = slice(top, top + height), slice(left, left + width)
            picture = pictures[frame - 1][area]
            poses.setdefault(person, []).append((picture, cv2.absdiff(picture, empty[area]).max(2) > 30))
    return empty, poses.pop(red), max(poses.values(), key=len)


def film(path, cast, walks, seconds, fps=5, tint=(1, 1, 1)):
    """Each walk is who, when, and from and to which x."""
    frames = []
    for index in range(round(seconds * fps)):
        frames.append(frame := cast[0].copy())
        for who, start, end, left, right in walks:
            if 0 <= (share := (index / fps - start) / (end - start)) <= 1:
                picture, mask = cast[who][(index + round(start)) % len(cast[who])]
                x, y = round(left + share * (right - left)), 230 + 12 * who
                frame[y - len(mask) : y, x : x + mask.shape[1]][mask] = picture[mask]
    return write_video(
        path, [(frame * tint).astype(np.uint8) for frame in frames], fps, options={"crf": "18", "preset": "ultrafast"}
    )


def test_one_person_alone_on_two_cameras_has_one_id_and_two_have_two(cast, tmp_path):
    first = film(tmp_path / "a.mp4", cast, [(1, 0, 4, 30, 280)], 4)
    for who, cameras in ((1, [["a", "b"]]), (2, [["a"], ["b"]])):
        second = film(tmp_path / "b.mp4", cast, [(who, 5, 9, 280, 30)], 9, tint=(1, 0.95, 0.85))
        assert [one.cameras for one in crosscam.run([first, second], out=tmp_path / str(who)).people] == cameras


@pytest.mark.parametrize("away", [5, 60])
def test_someone_who_returns_keeps_their_id(away, cast, tmp_path):
    walks = [(1, 0, 4, 30, 280), (2, 4.5, 8, 30, 280), (1, 4 + away, 8 + away, 280, 30)]
    result = crosscam.run(film(tmp_path / "a.mp4", cast, walks, 8 + away), out=tmp_path / "out")
    assert [(round(one.first_seen / 4), round(one.last_seen)) for one in result.people] == [(0, 8 + away), (1, 8)]


@pytest.mark.parametrize("fps", [1, 5])
def test_two_who_cross_keep_their_ids(fps, cast, tmp_path):
    walks = [(1, 0, 10, 30, 280), (2, 0, 10, 280, 30)]
    result = crosscam.run(film(tmp_path / "a.mp4", cast, walks, 10, fps), out=tmp_path / "out")
    rows = track_rows(result.out / "tracks" / "a.txt")
    ways = [rows[rows[:, 1] == person.id][[0, -1], 2] for person in result.people]
    assert sorted(round((end - start) / 230) for start, end in ways) == [-1, 1]


def test_someone_who_stops_dead_stays_in_view(cast, tmp_path):
    pictures = read_pictures(film(tmp_path / "walk.mp4", cast, [(1, 0, 3, 30, 200)], 3))
    result = crosscam.run(write_video(tmp_path / "a.mp4", pictures + pictures[-1:] * 150, 5), out=tmp_path / "out")
    assert [(round(one.first_seen), round(one.last_seen)) for one in result.people] == [(0, 33)]


def against_demo(demo, sources, folder):
    crosscam.run(sources, out=folder / "out")
    return score_run(folder / "out", demo[0] / "tracks")["tracks"]["IDF1"]


def test_random_embeddings_lose_everyone_between_the_cameras(demo, tmp_path, monkeypatch):
    real, rng = CropModel.__call__, np.random.default_rng(0)
    monkeypatch.setattr(CropModel, "__call__", lambda model, crops: rng.permuted(real(model, crops), axis=1))
    assert against_demo(demo, WEST_EAST, tmp_path) < 60


def test_frames_dropped_at_random(demo, tmp_path):
    (truth := tmp_path / "truth").mkdir()
    rng = np.random.default_rng(0)
    for clip in WEST_EAST:
        kept, pictures = np.flatnonzero(np.r_[True, rng.random(125) < 0.6]), read_pictures(clip)
        write_video(tmp_path / clip.name, [pictures[index] for index in kept], times=kept / 7)
        rows = track_rows(demo[0] / "tracks" / f"{clip.stem}.txt")
        rows = rows[np.isin(rows[:, 0] - 1, kept)]
        rows[:, 0] = np.searchsorted(kept, rows[:, 0] - 1) + 1
        np.savetxt(truth / f"{clip.stem}.txt", rows, "%g", ",")
    crosscam.run([tmp_path / clip.name for clip in WEST_EAST], out=tmp_path / "out")
    assert score_run(tmp_path / "out", truth)["tracks"]["IDF1"] > 80


def test_recordings_that_began_at_different_times(cast, tmp_path):
    for name in "ab":
        film(tmp_path / f"{name}.mp4", cast, [(1, 0, 4, 30, 280)], 4)
    starts = {"a": "2027-03-01 22:00:30", "b": "2027-03-01T20:59:50Z"}
    site = {"cameras": {name: {"source": f"{name}.mp4", "start": start} for name, start in starts.items()}}
    site |= {"time_zone": "Europe/Berlin", "alerts": {"night": {"schedule": "22:00-06:00"}}}
    (tmp_path / "site.yaml").write_text(json.dumps(site))
    result = crosscam.run(tmp_path / "site.yaml", out=tmp_path / "out", video=True)
    assert [(one.cameras, round(one.last_seen)) for one in result.people] == [(["b", "a"], 44)]
    assert [(alert.camera, int(alert.time)) for alert in result.alerts] == [("a", 40)]


def test_small_people_in_a_large_frame_are_found(demo, tmp_path):
    frames = np.full((42, 1080, 1920, 3), 110, np.uint8)
    frames[:, 700:876, 1500:1676] = [resize(picture, 176, 176) for picture in read_pictures(WEST_EAST[1])[:42]]
    crosscam.run(write_video(tmp_path / "hd.mp4", frames, options={"preset": "ultrafast"}), out=tmp_path / "out")
    found, whole = track_rows(tmp_path / "out/tracks/hd.txt"), track_rows(demo[0] / "tracks/east.txt")
    assert np.median(found[:, 5]) < 42
    assert len(found) > 0.75 * np.count_nonzero(whole[:, 0] <= 42)


def test_eval_scores_a_run(tmp_path):
    rows = {"gt": [1, 1, 1, 1], "tracks": [5, 5, 5, 5], "live": [5, 5, 5, 6]}
    for folder, ids in rows.items():
        (tmp_path / folder).mkdir()
        for camera, own in (("a", ids[:2]), ("b", ids[2:])):
            lines = [f"{frame},{id},10,10,30,90,1,-1,-1,-1" for frame, id in enumerate(own, 1)]
            lines[0] = lines[0].replace(",", '";"').join('""')  # as a spreadsheet may save it
            hidden = f"1,9,200,10,30,90,{int(folder != 'gt')},-1,-1,-1"
            (tmp_path / folder / f"{camera}.txt").write_text("\r\n".join([*lines, hidden, ""]), "utf-8-sig")
    printed = crosscam_cli("eval", tmp_path, "--truth", tmp_path / "gt").stdout
    assert printed.split() == [
        "IDF1",
        "HOTA",
        "MOTA",
        "tracks",
        "100.0",
        "100.0",
        "100.0",
        "live",
        "75.0",
        "79.1",
        "75.0",
    ]
