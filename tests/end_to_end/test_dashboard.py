"""An operator's work, in a real browser, on the demo's two cameras."""

import csv
from contextlib import closing
from urllib.parse import quote

import pytest

from crosscam.site.settings import CameraSettings, RuleSettings, Site
from crosscam.store.connection import connect
from crosscam.store.site import RunStore
from crosscam_engines.images import encode_jpeg
from hosted import hosted
from serving import TOKEN
from support import RED, WEST_EAST, wait_until

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)
HOSTILE = '"><img src=x onerror=alert(1)> #?%'


@pytest.fixture(scope="module")
def site(redis_url, models):
    grounds = ((1, 0, 0), (0, 1, 0), (0, 0, 1)), ((1, 0, 400), (0, 1, 0), (0, 0, 1))
    cameras = {
        clip.stem: CameraSettings(str(clip), ground=one, loop=True)
        for clip, one in zip(WEST_EAST, grounds, strict=True)
    }
    with connect(redis_url) as client, closing(RunStore(client)) as store:  # noqa: SIM117
        with hosted(store, models, Site(cameras, {"red top": RuleSettings(RED)})) as host:
            wait_until(lambda: any(one["match"] for one in host.items("search", filter=RED, camera="west")), 120, 0.5)
            yield host


@pytest.fixture
def log_in(browser, site):
    pages, problems, requests = [], [], []

    def page_of(token=TOKEN, **device):
        pages.append(page := browser.new_page(**device))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.extend([message.text] * ("Security Policy" in message.text)))
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else problems.append(dialog))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(site.url)
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        return page

    yield page_of
    for page in pages:
        page.close()
    assert problems == []
    assert all(url.startswith((site.url, "data:")) for url in requests)


def go(page, name):
    page.locator("nav").get_by_role("link", name=name).click()


def test_find_follow_and_watch_someone_in_red(log_in, site):
    page = log_in()
    go(page, "Search")
    page.get_by_role("group", name="upper color").get_by_role("button", name="red").click()
    page.get_by_label("Camera", exact=True).select_option("west")
    page.get_by_label("hat", exact=True).select_option("no")
    expect(page.get_by_label("Filter")).to_have_value(f"{RED} hat=no")
    expect(page.locator(".hit").first).to_contain_text("hat no")
    page.locator(".hit b a").first.click()
    expect(page.locator(".lane")).to_contain_text(["east", "west"])
    assert page.locator("img.crop").first.evaluate("image => image.decode().then(() => image.naturalHeight)") > 40
    person = int(page.url.rpartition("/")[2])
    assert person == site.items("search", filter=RED, camera="west")[0]["id"]

    page.get_by_role("button", name="Watch").click()
    page.get_by_role("link", name="Follow live").click()
    expect(page.locator(".tile.found [aria-pressed=true]").first).to_have_text(str(person))
    expect(page.get_by_role("img", name="Floor map")).to_contain_text(str(person))
    alert = page.locator("aside .alert", has_text="the watched person")
    alert.get_by_role("button", name="Acknowledge").click()
    expect(alert).to_contain_text("Acknowledged by owner")


def test_the_wall_by_keyboard_on_a_tablet(log_in):
    page = log_in(viewport={"width": 768, "height": 1024}, has_touch=True)

    def follow():
        page.locator(".box:enabled").first.press("Enter")  # they may just have left
        return page.locator(".following").is_visible()

    wait_until(follow)
    assert page.locator(".screen > img").first.evaluate("image => image.naturalWidth") == 352
    for name in ("Search", "Alerts", "Rules", "Cameras", "Counts", "Access"):
        page.locator("nav").get_by_role("link", name=name).press("Enter")
        expect(page.locator("nav [aria-current]")).to_contain_text(name)
        expect(page.locator("h1")).to_contain_text({"Search": "Matches", "Counts": "distinct"}.get(name, name))
        assert page.evaluate("document.documentElement.scrollWidth") == 768


def test_search_by_a_whole_frame(log_in, pictures):
    go(page := log_in(), "Search")
    page.get_by_label("Photo").set_input_files(
        {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": encode_jpeg(pictures[20])}
    )
    expect(page.locator(".hit").first).to_contain_text("likeness")
    first = page.locator(".hit b").first.inner_text()
    page.get_by_role("button", name="Person 2 of the photo").click()
    expect(page.locator(".hit b").first).not_to_have_text(first)
    page.get_by_role("button", name="Alert me").click()
    go(page, "Rules")
    expect(page.get_by_alt_text("The watched photo")).to_be_visible()


def test_drawing_and_rules_and_names_that_stay_text(log_in, site):
    go(page := log_in(), "Cameras")
    page.get_by_role("link", name="east").click()
    expect(page.locator(".screen > img[src]")).to_be_visible()
    side = page.locator(".screen").bounding_box()["width"]
    for x, y in ((0.02, 0.1), (0.98, 0.1), (0.98, 0.9), (0.02, 0.9)):
        page.locator(".screen").click(position={"x": x * side, "y": y * side})
    page.get_by_label("Name").fill(HOSTILE)
    page.get_by_role("button", name="Save").click()
    expect(page.locator("table")).to_contain_text(HOSTILE)
    page.get_by_label("Kind").select_option("line")
    page.get_by_label("Name").fill("gate")
    for key in ("Enter", "ArrowUp", "ArrowUp", "Enter"):
        page.locator(".screen").press(key)
    page.get_by_role("button", name="Save").click()
    expect(page.locator("table")).to_contain_text("gate")
    east = site.cameras()["east"]
    assert east["zones"][HOSTILE][2] == pytest.approx([0.98, 0.9], abs=0.01)
    assert (east["lines"], east["reconnects"]) == ({"gate": [[0.5, 0.5], [0.5, 0.4]]}, 0)

    go(page, "Rules")
    page.get_by_role("button", name="New rule").click()
    page.get_by_label("Name").fill(HOSTILE)
    page.get_by_label("Attributes").fill("hat=red")
    page.get_by_label(HOSTILE).check()
    page.get_by_label("Webhook", exact=True).fill("http://127.0.0.1:9/hunter2")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("use one of yes, no")
    page.get_by_label("Attributes").fill("")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#troubles")).to_contain_text("waiting for its webhook")
    page.locator("tr", has_text=HOSTILE).get_by_role("button", name="Edit").click()
    page.get_by_label("Stays at least").fill("2")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("table")).to_contain_text("dwell 2")
    assert (site.settings.rules.get(HOSTILE).webhook, "hunter2" in page.content()) == (
        "http://127.0.0.1:9/hunter2",
        False,
    )

    go(page, "Alerts")
    expect(page.locator("main")).to_contain_text(f"in {HOSTILE}")
    go(page, "Counts")
    with page.expect_download() as download:
        page.get_by_role("link", name="places.csv").click()
    assert HOSTILE in [
        row["place"] for row in csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    ]
    assert page.locator("img[src=x]").count() == 0
    site.delete(f"rules/{quote(HOSTILE)}")


def test_split_merge_and_erase(log_in, site):
    person = site.items("search", filter=RED, camera="west")[0]["id"]
    expect((page := log_in()).locator(".tile")).to_have_count(2)
    page.goto(f"{site.url}/#/person/{person}")
    page.locator(".views").get_by_role("checkbox").first.check()
    page.get_by_role("button", name="someone else").click()
    page.locator("#toasts .card", has_text="Those are now").get_by_role("link").click()
    expect(page.locator("h1")).not_to_have_text(f"Person {person}")
    page.get_by_label("Merge with").fill(str(person))
    page.get_by_role("button", name="Merge").click()
    expect(page.locator("h1")).to_have_text(f"Person {person}")
    page.get_by_role("button", name="Erase").click()
    expect(page.locator("#toasts")).to_contain_text("is erased")
    assert site.http.get(f"/api/people/{person}").status_code == 404


def test_tokens_and_what_a_viewer_sees(log_in):
    expect(log_in("wrong").get_by_role("alert")).to_contain_text("not one of this site's tokens")
    go(admin := log_in(), "Access")
    admin.get_by_label("Name").fill("night shift")
    admin.get_by_role("button", name="Make a token").click()
    go(viewer := log_in(admin.get_by_label("Copy it now").input_value()), "Rules")
    expect(viewer.locator("table")).to_contain_text("red top")
    assert viewer.get_by_role("button").all_inner_texts() == ["Log out"]
    admin.get_by_role("button", name="Revoke").click()
    expect(viewer.get_by_label("Token")).to_be_visible()
