"""The pages, in Chromium."""

import csv
import re
import shutil
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

import ogive
from tests.conftest import unavailable
from tests.service.servers import KEY, Server
from tests.service.support import EXAMPLE, accepted, pairs_of, three_items, written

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

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        unavailable("Chromium is absent; put chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    named = [f"{name}={written(design, folder / name)}" for name, design in DESIGNS.items()]
    with Server.ogive(f"example={EXAMPLE}", *named, "--database", folder / "a.db") as server:
        yield server


@pytest.fixture
def api(server):
    with server.client() as client:
        yield client


@pytest.fixture
def page(browser, server):
    """A phone's page, which must raise no error and ask nothing of any other host."""
    context, faults = browser.new_context(viewport=PHONE, base_url=server.url), []
    context.set_default_timeout(60_000)
    page = context.new_page()
    own = (server.url, "data:", "blob:")
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    yield page
    context.close()
    assert faults == []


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


def test_the_example_test_is_sat_by_keyboard(page, api):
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


def test_both_pages_say_why_there_is_no_decision(page, api):
    session = follow_link(page, api, "exam")
    accepted(api.post(f"/v1/sessions/{session()['id']}/end"))
    page.reload()
    expect(page.get_by_text("No questions were answered")).to_be_visible()
    expect(page.get_by_role("table")).to_be_hidden()
    session = follow_link(page, api, "exam")
    press(page, "Start")
    choose(page, "yes")
    press(page, "Next")
    expect_question(page, "Second?")
    accepted(api.post(f"/v1/sessions/{session()['id']}/end"))
    page.reload()
    expect(page.get_by_text("too many questions were left unanswered")).to_be_visible()
    expect(page.get_by_role("table")).to_be_visible()
    expect(page.get_by_text("Result:")).to_be_hidden()
    page.goto("/")
    page.get_by_label("Operator's key").fill(KEY)
    press(page, "Sign in")
    page.get_by_label("Design").select_option("exam")
    for reason in ("none: no answers", "none: too few answers"):
        expect(page.get_by_role("cell", name=reason)).to_be_visible()


def test_a_broken_link_says_so(page):
    page.goto("/take#abc")
    expect(page.get_by_role("alert")).to_contain_text("This link is not valid")


def test_the_operator_makes_links_watches_and_downloads(page, server):
    def downloaded(button):
        with page.expect_download() as download:
            press(page, button)
        return list(csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines()))

    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/")
    page.get_by_label("Operator's key").fill("wrong")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("not the operator's key")
    page.get_by_label("Operator's key").fill(KEY)
    press(page, "Sign in")
    page.get_by_label("Design").select_option("markup")
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    page.get_by_label("Examinees").fill(f"=1+1\n\n{MARKUP}\n")
    press(page, "Make links")
    links = downloaded("Download links")
    assert [link["examinee"] for link in links] == ["'=1+1", MARKUP]
    with server.client(links[1]["url"].partition("#")[2]) as taker:
        accepted(taker.post("/v1/taker/start"))
    press(page, f"End: {MARKUP}")
    expect(page.get_by_role("row", name="finished (ended)")).to_contain_text(MARKUP)
    expect(page.get_by_role("row", name="q1 1 100.0%")).to_be_visible()
    assert page.locator("img, b").count() == 0
    check_accessible(page)
    assert [row["id"] for row in downloaded("Download results")[-2:]] == [x["id"] for x in links]


def test_the_api_documents_itself_offline(page):
    page.goto("/docs")
    expect(page.get_by_text("/v1/taker/start")).to_be_visible()
