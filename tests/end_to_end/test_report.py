import shutil

import crosscam
from support import RED, json_lines


def test_the_report_stands_alone_and_links_alerts_to_people(demo, browser, tmp_path):
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(shutil.copy(demo[0] / "report.html", tmp_path / "alone.html").as_uri())
    assert page.locator("article").count() == len(json_lines(demo[0] / "people.jsonl"))
    assert page.evaluate("[...document.images].every(image => image.naturalHeight > 0)")
    assert len([url for url in requests if not url.startswith("data:")]) == 1
    page.locator("table a").click()
    person = page.locator("article:target")
    assert RED in person.inner_text()
    assert person.locator(".lane span").all_inner_texts() == ["east", "west"]
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_names_stay_text(clip, browser, tmp_path):
    name = '"><img src=x onerror=alert(1)> {{ 7*7 }}'
    result = crosscam.run(shutil.copy(clip, tmp_path / f"{name}.mp4"), out=tmp_path / "out", alerts=RED)
    page = browser.new_page()
    page.goto((result.out / "report.html").as_uri())
    assert page.locator("img[src=x]").count() == 0
    assert name in page.locator("table").inner_text()
