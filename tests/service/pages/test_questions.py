"""Every kind of question on the taker's page, in Chromium."""

import pytest
from playwright.sync_api import expect

import ogive
from tests.service.pages.support import PHONE, check_accessible, follow_link, press
from tests.service.support import QUIZ, pairs_of
from tests.support import status_of

#: By item, the options to choose, the text to type, the order, or each option's match.
RIGHT = {
    "Q02": ["56"],
    "Q05": ["12"],
    "Q06": ["2", "11"],
    "Q09": "0,375",
    "Q11": "2.15",
    "Q13": " Hexagon",
    "Q16": ("9 mm", "2 cm", "0.1 m"),
    "Q17": {"Triangle": "three", "Pentagon": "five", "Octagon": "eight"},
    "Q18": {"x+x": "2x", "x×x": "x2"},
}
TOP_MARKS = dict.fromkeys(RIGHT, 1) | {"Q06": 2, "Q17": 3}

_SHOWN_TEXT = """nodes => nodes.map(node => {
    const copy = node.cloneNode(true);
    copy.querySelectorAll("annotation").forEach(source => source.remove());
    return copy.textContent;
})"""


def texts(page, selector):
    return page.locator(selector).evaluate_all(_SHOWN_TEXT)


class Keyboard:
    def __init__(self, page):
        self.keys = page.keyboard

    def reach(self, target):
        for _ in range(20):
            if target.evaluate("node => node === document.activeElement"):
                return
            is_before = "node => node.compareDocumentPosition(document.activeElement) & 4"
            self.keys.press("Shift+Tab" if target.evaluate(is_before) else "Tab")
        pytest.fail("the keyboard cannot reach it")

    def press(self, target):
        self.reach(target)
        self.keys.press("Space")

    def pick(self, inputs, at):
        if inputs.first.get_attribute("type") == "checkbox":
            return self.press(inputs.nth(at))
        self.press(inputs.first)
        for _ in range(at):
            self.keys.press("ArrowDown")

    def select(self, menu, at):
        self.reach(menu)
        for _ in range(at):
            self.keys.press("ArrowDown")

    def type(self, field, text):
        self.reach(field)
        self.keys.type(text)


class Finger:
    def __init__(self, page):
        self.page = page

    def press(self, target):
        box = target.bounding_box()
        assert min(box["width"], box["height"]) >= 44
        target.tap()

    def pick(self, inputs, at):
        self.press(inputs.nth(at).locator(".."))

    def select(self, menu, at):
        menu.select_option(index=at)

    def type(self, field, text):
        self.press(field)
        field.fill(text)


def answer(page, hand, right):
    if isinstance(right, str):
        hand.type(page.get_by_role("textbox", name="Your answer"), right)
    elif isinstance(right, list):
        for text in right:
            hand.pick(page.locator(".options input"), texts(page, ".options label").index(text))
    elif isinstance(right, tuple):
        for place, text in enumerate(right):
            for _ in range(texts(page, ".order li > div").index(text) - place):
                hand.press(page.get_by_role("button", name=f"Move up {text}"))
    else:
        matches = texts(page, ".match li > div") or texts(page, "select >> nth=0 >> option")[1:]
        for at, option in enumerate(texts(page, ".pairing > div")):
            hand.select(page.get_by_role("combobox").nth(at), matches.index(right[option]) + 1)


@pytest.mark.parametrize("hand", [Keyboard, Finger])
def test_every_kind_is_answered_and_accessible(page, api, hand):
    session, hand = follow_link(page, api, "kinds"), hand(page)
    expect(page.locator("strong")).to_have_text("Turn your sound on")
    hand.press(page.get_by_role("button", name="Start"))
    for number in range(1, len(RIGHT) + 1):
        expect(page.get_by_text(f"Question {number} of 9")).to_be_visible()
        item = session()["item"]
        if item == "Q09":
            page.wait_for_function("() => document.querySelector('img').naturalWidth === 244")
        if item == "Q05":
            page.wait_for_function("() => document.querySelector('audio').duration > 1")
        if isinstance(hand, Finger):
            check_accessible(page)
            page.wait_for_timeout(400)  # A tap any sooner would be half of a double tap.
        answer(page, hand, RIGHT[item])
        hand.press(page.get_by_role("button", name="Next"))
    expect(page.get_by_text("You have finished")).to_be_focused()
    assert dict(pairs_of(session())) == TOP_MARKS


def test_an_entry_that_is_no_number_is_sent_back(page, api):
    session = follow_link(page, api, "typed")
    press(page, "Start")
    page.get_by_role("textbox").fill("two")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not a number")
    expect(page.get_by_role("textbox")).to_be_focused()
    assert pairs_of(session()) == []
    page.get_by_role("textbox").fill("4/2")
    page.reload()
    expect(page.get_by_role("textbox")).to_have_value("4/2")
    press(page, "Next")
    expect(page.get_by_text("Question 2 of")).to_be_visible()
    assert [mark for _, mark in pairs_of(session())] == [1]


def test_a_passage_keeps_its_place_and_the_clock_stays_in_sight(page, api):
    follow_link(page, api, "typed")
    press(page, "Start")
    passage = page.locator("#passage")
    expect(passage).to_be_focused()
    assert "Line   1" in passage.inner_text()
    passage.evaluate("box => box.scrollTop = 300")
    check_accessible(page)
    page.get_by_role("textbox").fill("1")
    press(page, "Next")
    expect(page.get_by_text("Question 2 of")).to_be_visible()
    assert passage.evaluate("box => box.scrollTop") == 300
    page.set_viewport_size(PHONE | {"height": 300})
    page.evaluate("scrollTo(0, 10000)")
    expect(page.get_by_role("timer")).to_be_in_viewport(ratio=1)


def test_a_preview_shows_the_questions_with_their_keys(browser, tmp_path):
    assert status_of("preview", QUIZ, "--out", tmp_path / "quiz.html") == 0
    page = browser.new_page(viewport=PHONE)
    page.goto((tmp_path / "quiz.html").as_uri())
    expect(page.locator(".stem")).to_have_count(len(ogive.read_design(QUIZ).bank))
    weights = "stems => stems.map(stem => getComputedStyle(stem).fontWeight)"
    assert set(page.locator(".stem").evaluate_all(weights)) == {"400"}
    page.wait_for_function("() => [...document.images].filter(i => i.naturalWidth).length === 2")
    for key in (
        "Right: “$15”",
        "At least 1.405 and at most 1.415: 2 points",
        "“Octagon” goes with",
    ):
        expect(page.get_by_text(key)).to_be_visible()
    expect(page.get_by_text("$5 * 3")).to_be_visible()
    for group in (groups := page.locator("[role=radiogroup]").all()[:2]):
        group.locator("input").first.check()
    expect(page.locator("input:checked")).to_have_count(2)
    assert len(groups) == 2
    page.close()
