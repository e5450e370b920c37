import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosscam import CrosscamError
from crosscam.addresses import public_form
from crosscam.site.reading import make_site

SITE = """\
cameras:
  entrée:
    source: videos/a b.mp4
  01:
    source: rtsp://viewer:${PASSWORD}@127.0.0.1/stream
    fps: 12.5
alerts:
  no:
    when: hat=no
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("PASSWORD", "a@b#c%d:")

    def site(text, encoding="utf-8"):
        (tmp_path / "site.yaml").write_bytes(text.encode(encoding))
        return make_site([str(tmp_path / "site.yaml")])

    return site


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_site_file_as_editors_save_it(read, encoding, newline, tmp_path):
    site = read(SITE.replace("\n", newline), encoding)
    assert site.cameras["entrée"].source == str(tmp_path / "videos" / "a b.mp4")
    assert site.cameras["01"].source == "rtsp://viewer:a%40b%23c%25d%3A@127.0.0.1/stream"
    assert site.cameras["01"].fps == 12.5
    assert site.alerts["no"].when == "hat=no"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("cameras:", "camera:", "unknown key `camera`"),
        ("when:", "wen:", "alerts.no: unknown key `wen`"),
        ("01:", "entrée:", "line 4: the key 'entrée' is given twice"),
        ("01:", "../up:", "no slash"),
        ("12.5", "fast", "cameras.01: Expected `float | null`"),
        ("PASSWORD", "NOT_SET", "NOT_SET is not set"),
        ("alerts:", "version: 2\nalerts:", "version"),
        ("    source: rtsp", "\tsource: rtsp", "line 5"),
        ("source: videos", "source:\xa0videos/a\n    fps: videos", "non-breaking"),
        ("hat=no", "[" * 100_000, "nested more than"),
        ("hat=no", "x" * 1_000_001, "at most 1,000,000 bytes"),
    ],
    ids=lambda value: value[:12],
)
def test_mistakes_are_named(read, old, new, cause):
    with pytest.raises(CrosscamError, match=cause) as error:
        read(SITE.replace(old, new))
    assert "viewer" not in str(error.value)


def test_another_encoding_is_named(read):
    with pytest.raises(CrosscamError, match="UTF-8"):
        read(SITE, "cp1252")


@given(st.lists(st.sampled_from(["a.mp4", "A.mkv", "x/a.mp4", "y/x/a.mp4", "x-a.mp4", "rtsp://a/1"]), min_size=1))
def test_every_source_gets_a_name_of_its_own(sources):
    cameras = make_site(sources).cameras
    assert [camera.source for camera in cameras.values()] == sources
    assert len({name.casefold() for name in cameras}) == len(sources)


@given(
    st.text("@#%:/?=&1", max_size=4),
    st.text("@#%:/?=&1", max_size=4),
    st.sampled_from(["rtsp://me:{}@host/a", "http://host/a?key={}", "rtsp://host/user=me_password={}"]),
)
def test_a_shown_address_never_holds_the_password(before, after, template):
    assert "hunter" not in public_form(template.format(f"{before}hunter{after}"))


@pytest.mark.parametrize("password", ["a#b", "a/b", "a?b", "123#b", "123/b", "a@b#c", "a@b/c"])
def test_a_password_that_would_be_misread_is_refused(password):
    with pytest.raises(CrosscamError, match="as %2F %3F and %23"):
        make_site([f"rtsp://viewer:{password}@127.0.0.1/stream"])


@pytest.mark.parametrize("url", ["rtsp://me:a@b:c@127.0.0.1/a", "http://127.0.0.1/a?to=me@x", "http://[::1]/a@b"])
def test_other_at_signs_pass(url):
    assert [camera.source for camera in make_site([url]).cameras.values()] == [url]
