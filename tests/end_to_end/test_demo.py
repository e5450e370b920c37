import av
import numpy as np
import pytest

import crosscam
from crosscam_engines.vocabulary import STANDARD, UNKNOWN
from support import RED, WEST_EAST, json_lines, read_pictures, track_rows


def redness(picture, row):
    left, top, width, height = row[2:6].astype(int)
    chest = picture[top + height // 5 : top + height // 2, left + width // 4 : left + 3 * width // 4].mean((0, 1))
    return chest[0] - chest[1:].max()


def test_the_red_jacket_alerts_once_and_keeps_its_id_across_both_views(demo):
    out, printed = demo
    (alert,) = json_lines(out / "alerts.jsonl")
    assert list(alert) == ["id", "rule", "person", "camera", "time", "frame", "reason"]
    assert (alert["rule"], alert["camera"]) == (RED, "east")
    assert alert["time"] == pytest.approx((alert["frame"] - 1) / 7, abs=0.001)
    person = next(person for person in json_lines(out / "people.jsonl") if person["id"] == alert["person"])
    assert person["cameras"] == ["east", "west"]
    assert person["attributes"]["upper_color"]["value"] == "red"
    assert "seen on east, west" in printed
    for clip in WEST_EAST:
        pictures, rows = read_pictures(clip), track_rows(out / "tracks" / f"{clip.stem}.txt")
        own = rows[rows[:, 1] == person["id"]]
        assert len(own) > 30
        assert np.mean([redness(pictures[int(row[0]) - 1], row) > 20 for row in own]) > 0.85


def test_people_and_tracks_agree(demo):
    out, _ = demo
    people = json_lines(out / "people.jsonl")
    for person in people:
        assert list(person) == ["id", "cameras", "first_seen", "last_seen", "attributes"]
        assert 0 <= person["first_seen"] <= person["last_seen"] <= 18
        assert list(person["attributes"]) == list(STANDARD)
        for name, reading in person["attributes"].items():
            assert reading["value"] in (*STANDARD[name], UNKNOWN)
            assert 0 <= reading["confidence"] <= 1
    for camera in ("west", "east"):
        rows, live = (track_rows(out / folder / f"{camera}.txt") for folder in ("tracks", "live"))
        assert set(rows[:, 1]) == {person["id"] for person in people if camera in person["cameras"]}
        for table in (rows, live):
            assert len(np.unique(table[:, :2], axis=0)) == len(table)
            assert (np.diff(table[:, 0]) >= 0).all()
        boxes, live_boxes = ({tuple(row) for row in table[:, [0, 2, 3, 4, 5]]} for table in (rows, live))
        assert live_boxes <= boxes
        assert len(live_boxes) > 0.95 * len(boxes)


def test_the_video_shows_both_views_in_full(demo):
    with av.open(demo[0] / "video.mp4") as container:
        stream = container.streams.video[0]
        assert (stream.cctx.width, stream.cctx.height, stream.frames, stream.average_rate) == (704, 352, 126, 7)


def test_python_gives_the_same_files_as_the_command(demo, tmp_path):
    heard = []
    result = crosscam.run(WEST_EAST, out=tmp_path, alerts=[RED], on_alert=heard.append)
    for name in ("people.jsonl", "alerts.jsonl", "tracks/west.txt", "live/east.txt"):
        assert (tmp_path / name).read_bytes() == (demo[0] / name).read_bytes()
    assert result.alerts[0].id == heard[0].id
    assert (result.frames, result.warnings, result.interrupted) == ({"west": 126, "east": 126}, [], False)


def test_the_clips_are_small():
    assert sum(clip.stat().st_size for clip in WEST_EAST) < 2_000_000
