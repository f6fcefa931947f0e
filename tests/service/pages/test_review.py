"""Review within a module, in Chromium."""

from playwright.sync_api import expect

from tests.service.pages.support import (
    check_accessible,
    choose,
    expect_question,
    follow_link,
    press,
)
from tests.service.support import pairs_of


def test_a_taker_goes_back_marks_and_confirms_across_a_reload_and_an_outage(page, api):
    session = follow_link(page, api, "panel")
    press(page, "Start")
    expect_question(page, "r1?")
    expect(page.get_by_role("timer")).to_contain_text("This part")
    choose(page, "no")
    page.get_by_label("Mark for review").check()
    press(page, "Next")
    press(page, "Next")
    expect(page.get_by_text("Not answered: 1. Marked for review: 1.")).to_be_visible()
    press(page, "Submit")
    expect(page.get_by_role("alert")).to_have_text("Answer every question first.")
    check_accessible(page)
    page.reload()
    expect_question(page, "r2?")
    page.context.set_offline(True)
    choose(page, "yes")
    press(page, "Question 1 of 2, answered, marked for review")
    expect(page.get_by_role("radio", name="no")).to_be_checked()
    choose(page, "yes")
    page.context.set_offline(False)
    check_accessible(page)
    assert session()["answers"] == []
    press(page, "Check and submit")
    press(page, "Submit")
    for question in ("h1?", "h2?"):
        expect_question(page, question)
        choose(page, "no")
        press(page, "Next")
    press(page, "Submit")
    expect(page.get_by_text("You have finished")).to_be_focused()
    assert pairs_of(session()) == [("r1", 1), ("r2", 1), ("h1", 0), ("h2", 0)]


def test_every_kind_of_answer_comes_back_as_it_was_left(page, api):
    follow_link(page, api, "form")
    press(page, "Start")
    state = """[...document.querySelectorAll('#asked :is(input, select, li)')]
        .map((node) => [node.checked, node.value, node.textContent])"""
    left = []
    for number in range(1, 10):
        expect(page.locator("#progress")).to_have_text(f"Question {number} of 9")
        asked = page.locator("#asked")
        for control in asked.locator("[type=radio], [type=checkbox]").all()[1:2]:
            control.check()
        for control in asked.locator("[type=text]").all():
            control.fill("12")
        for at, control in enumerate(asked.locator("select").all(), 1):
            control.select_option(index=at)
        for control in asked.locator(".order button").all()[1:2]:
            control.click()
        left.append(page.evaluate(state))
        press(page, "Next")
    expect(page.get_by_text("Not answered: 0.")).to_be_visible()
    page.reload()
    for number, before in enumerate(left, 1):
        press(page, f"Question {number} of 9, answered")
        assert page.evaluate(state) == before
