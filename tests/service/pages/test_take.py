"""The taker's page, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

import ogive
from tests.service.pages.support import (
    MARKUP,
    check_accessible,
    choose,
    expect_question,
    follow_link,
    press,
)
from tests.service.support import EXAMPLE, accepted, pairs_of


def test_the_example_test_is_taken_by_keyboard(page, api):
    session, design = follow_link(page, api, "example"), ogive.read_design(EXAMPLE)
    keys, texts = (design.bank.attribute(name) for name in ("key", "text"))
    expect(page.get_by_role("button", name="Start")).to_be_visible()
    check_accessible(page)
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    for number in range(1, 100):
        expect(page.get_by_text(re.compile(f"Question {number} of|have finished"))).to_be_visible()
        if (item := session()["item"]) is None:
            break
        position = design.bank.position(item)
        expect(page.locator(":focus")).to_have_text(texts[position])
        if number == 1:
            check_accessible(page)
        option = int(keys[position]) if number % 2 else int(keys[position]) % 4 + 1
        for key in ("Tab", "Space", *["ArrowDown"] * (option - 1), "Enter"):
            page.keyboard.press(key)
    done = session()
    assert [response for _, response in pairs_of(done)] == [n % 2 for n in range(1, number)]
    theta = ogive.Session.from_answers(design, pairs_of(done)).theta
    shown = page.locator("tbody td:nth-of-type(1)").all_inner_texts()
    assert list(map(float, shown)) == pytest.approx(50 + 10 * theta, abs=0.07)
    check_accessible(page)


def test_it_resumes_after_a_reload_a_lost_request_and_a_lost_reply(page, api):
    session = follow_link(page, api, "plain")
    press(page, "Start")
    press(page, "Next")
    expect(page.get_by_role("alert")).to_have_text("Choose an answer first.")
    choose(page, "yes")
    page.context.set_offline(True)
    press(page, "Next")
    expect(page.get_by_role("alert")).to_contain_text("No connection")
    page.context.set_offline(False)
    expect_question(page, "Second?")
    page.reload()
    expect_question(page, "Second?")
    page.route("**/answers", lambda route: route.fetch() and route.abort(), times=1)
    choose(page, "yes")
    press(page, "Next")
    expect_question(page, "Third?")
    choose(page, "no")
    press(page, "Next")
    expect(page.get_by_text("You have finished")).to_be_focused()
    expect(page.get_by_role("table")).to_be_hidden()
    assert pairs_of(session()) == [("q1", 1), ("q2", 1), ("q3", 0)]


def test_a_stale_tab_catches_up_and_says_so(page, api):
    session = follow_link(page, api, "plain")
    press(page, "Start")
    choose(page, "yes")
    api.post(f"/v1/sessions/{session()['id']}/answers", json={"item": "q1", "response": 0})
    press(page, "Next")
    expect_question(page, "Second?")
    expect(page.get_by_role("alert")).to_contain_text("already closed")
    assert pairs_of(session()) == [("q1", 0)]


def test_markup_stays_text(page, api):
    session = follow_link(page, api, "markup")
    press(page, "Start")
    choose(page, MARKUP)
    press(page, "Skip")
    expect_question(page, "Second?")
    assert (page.title(), page.locator("img, b").count()) == (MARKUP, 0)
    assert pairs_of(session()) == [("q1", None)]


def test_a_broken_link_says_so(page):
    page.goto("/take#abc")
    expect(page.get_by_role("alert")).to_contain_text("This link is not valid")


def test_a_translated_page_runs_right_to_left(page, api):
    follow_link(page, api, "arabic")
    press(page, "ابدأ")
    choose(page, "نعم")
    press(page, "التالي")
    expect_question(page, "Second?")
    assert page.evaluate("[document.dir, document.documentElement.lang]") == ["rtl", "ar"]
    expect(page.get_by_text("DNA")).to_have_css("direction", "rtl")
    for text in ("Third?", "You have finished"):
        choose(page, "نعم")
        press(page, "التالي")
        expect_question(page, text)
    heading, score = (page.locator(part).first.bounding_box() for part in ("th", "td bdi"))
    assert heading["x"] + heading["width"] == pytest.approx(score["x"] + score["width"], abs=6)


def test_the_page_follows_the_servers_clock(page, api):
    page.clock.install()
    session = follow_link(page, api, "timed")
    press(page, "Start")
    expect(page.get_by_role("timer")).to_have_text(re.compile(r"Time left: 5\d:\d\d"))
    choose(page, "no")
    page.clock.fast_forward(3_600_000)
    # The choice goes in as time seems to run out, and the server, which knows better, goes on.
    expect_question(page, "Second?")
    assert pairs_of(session()) == [("q1", 0)]
    follow_link(page, api, "hurried")
    press(page, "Start")
    expect_question(page, "Time is up")


def test_the_result_is_put_into_words(page, api):
    session = follow_link(page, api, "passed")
    press(page, "Start")
    expect_question(page, "First?")
    for item, response in (("q1", 1), ("q2", 1), ("q3", 0)):
        api.post(
            f"/v1/sessions/{session()['id']}/answers", json={"item": item, "response": response}
        )
    page.reload()
    # The score is 53.15 with an SE of 7.96, and the cut of -0.5 is a T score of 45.
    for words in (
        "You reached the pass mark. The pass mark is 45.",
        "The average score is 50, and two in three people score 40 to 60.",
        re.compile(r"37\.[56] to 68\.[78]"),
    ):
        expect(page.get_by_text(words)).to_be_visible()
    check_accessible(page)


def test_the_end_claims_no_more_than_happened(page, api):
    session = follow_link(page, api, "plain")
    accepted(api.post(f"/v1/sessions/{session()['id']}/end"))
    page.reload()
    expect_question(page, "closed before you started")
    expect(page.get_by_text("saved")).to_be_hidden()
    session = follow_link(page, api, "plain")
    press(page, "Start")
    choose(page, "yes")
    press(page, "Next")
    expect_question(page, "Second?")
    choose(page, "yes")
    accepted(api.post(f"/v1/sessions/{session()['id']}/end"))
    press(page, "Next")
    expect(page.get_by_role("alert")).to_contain_text("too late to count")
    expect(page.get_by_text("saved")).to_be_hidden()


def test_a_double_click_on_start_chooses_nothing(page, api):
    follow_link(page, api, "plain")
    press(page, "Start")
    box = page.get_by_text("yes", exact=True).bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 5)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(page.get_by_role("radio", checked=True)).to_have_count(0)


def test_an_answer_that_was_not_sent_survives_a_reload(page, api):
    session = follow_link(page, api, "plain")
    press(page, "Start")
    choose(page, "yes")
    page.route("**/answers", lambda route: route.fulfill(status=403, body="<h1>Denied</h1>"))
    press(page, "Next")
    expect(page.get_by_role("alert")).to_contain_text("error 403")
    page.goto("about:blank")
    page.unroute("**/answers")
    page.go_back()
    expect_question(page, "Second?")
    assert pairs_of(session()) == [("q1", 1)]


def test_a_choice_counts_though_it_is_never_confirmed_and_a_hidden_tab_waits(page, api):
    session = follow_link(page, api, "brisk")
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
    page.route("**/answers", lambda route: route.abort())
    press(page, "Start")
    choose(page, "yes")
    page.wait_for_timeout(2600)
    assert session()["item"] == "q1"
    page.reload()
    expect_question(page, "Second?")
    assert pairs_of(session()) == [("q1", 1)]


def test_a_link_that_a_mail_program_encoded_still_opens(page, api):
    [link] = accepted(api.post("/v1/links", json={"design": "plain", "examinees": ["a"]}), 201)
    page.goto(link["url"].replace("#", "%23"))
    expect(page.get_by_role("button", name="Start")).to_be_visible()


def test_a_notice_does_not_cover_the_button_that_was_pressed(page, api):
    page.set_viewport_size({"width": 360, "height": 300})
    follow_link(page, api, "plain")
    press(page, "Start")
    button = page.get_by_role("button", name="Next")
    expect(button).to_be_visible()
    button.evaluate(
        "it => { scrollBy(0, it.getBoundingClientRect().bottom - innerHeight); it.click() }"
    )
    expect(notice := page.get_by_role("alert")).to_have_text("Choose an answer first.")
    box = button.bounding_box()
    assert box["y"] + box["height"] <= notice.bounding_box()["y"]
