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
from tests.service.support import EXAMPLE, pairs_of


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
