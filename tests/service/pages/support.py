"""Designs and steps that the browser tests share."""

from math import nan

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import ogive
from tests.service.support import QUIZ, accepted, exam, likert, panel, three_items

PHONE = {"width": 360, "height": 720}


MARKUP = "<img src=x onerror=\"document.title='run'\"> & <b>bold</b>"


ARABIC = {
    "title": "اختبار",
    "language": "ar",
    "show_result": True,
    "wording": {"next": "التالي", "start": "ابدأ"},
}


_KINDS = ["Q02", "Q05", "Q06", "Q09", "Q11", "Q13", "Q16", "Q17", "Q18"]


def _one_of_each_kind():
    quiz = ogive.read_design(QUIZ)
    return ogive.Design(quiz.bank.select(_KINDS), delivery=quiz.delivery)


def _form_of_each_kind():
    pilot = _one_of_each_kind().bank
    wording = {"ids": _KINDS, "attributes": pilot.attributes, "media": pilot.media}
    questions = ogive.Design(pilot).marking.questions
    steps = [[1, 0, -1, -2][: len(questions[item].scores or "01") - 1] for item in _KINDS]
    intercepts = [[*each, *[nan] * (4 - len(each))] for each in steps]
    bank = ogive.Bank([1] * len(pilot), intercepts, models="graded", **wording)
    return ogive.Design(bank, multistage={"modules": {"all": _KINDS}})


def _typed_under_a_passage():
    passage = "\n".join(f"Line   {number}" for number in range(1, 60))
    columns = {"id": ["n1", "n2"], "b": 0, "text": "1 + 1?", "kind": "number", "key": "2"}
    bank = ogive.read_bank(columns | {"passage": "p", "passage_text": [passage, None]})
    return ogive.Design(bank, stop={"max_items": 2, "seconds": 3600})


DESIGNS = {
    "kinds": _one_of_each_kind(),
    "typed": _typed_under_a_passage(),
    "survey": likert(),
    "panel": panel(seconds=3600),
    "form": _form_of_each_kind(),
    "corrected": exam(1, 1, 1),
    "plain": three_items(),
    "markup": three_items(options=(MARKUP, "no"), delivery={"title": MARKUP, "allow_skip": True}),
    "arabic": three_items(options=("نعم", "DNA هو حمض"), delivery=ARABIC),
    "timed": three_items(stop={"max_items": 3, "seconds": 3600}),
    "exam": three_items(stop={"cuts": [0], "min_items": 3}, delivery={"show_result": True}),
    "passed": three_items(
        stop={"cuts": [-0.5], "min_items": 3}, report={"scale": "t"}, delivery={"show_result": True}
    ),
    "brisk": three_items(delivery={"item_seconds": 2}),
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
    faults = Axe().run(page).response["violations"]
    assert not faults, [(fault["id"], fault["nodes"][0]["html"]) for fault in faults]
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
