"""Designs and steps that the browser tests share."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.service.support import accepted, three_items

PHONE = {"width": 360, "height": 720}


MARKUP = "<img src=x onerror=\"document.title='run'\"> & <b>bold</b>"


ARABIC = {"title": "اختبار", "language": "ar", "wording": {"next": "التالي", "start": "ابدأ"}}


DESIGNS = {
    "plain": three_items(),
    "markup": three_items(options=(MARKUP, "no"), delivery={"title": MARKUP, "allow_skip": True}),
    "arabic": three_items(options=("نعم", "لا"), delivery=ARABIC),
    "timed": three_items(stop={"max_items": 3, "seconds": 3600}),
    "exam": three_items(stop={"cuts": [0], "min_items": 3}, delivery={"show_result": True}),
    "hurried": three_items(stop={"max_items": 3, "seconds": 1}),
}


def follow_link(page, api, design):
    """Returns a function that reads the session."""
    [link] = accepted(api.post("/v1/links", json={"design": design, "examinees": ["007"]}), 201)
    page.goto(link["url"])
    return lambda: accepted(api.get(f"/v1/sessions/{link['id']}"))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose(page, option):
    page.get_by_role("radio", name=option, exact=True).check()


def expect_question(page, text):
    expect(page.get_by_role("heading", name=text)).to_be_focused()


def check_accessible(page):
    assert [fault["id"] for fault in Axe().run(page).response["violations"]] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
