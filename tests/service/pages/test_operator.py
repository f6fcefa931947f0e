"""The operator's page, in Chromium."""

import csv
from pathlib import Path

from playwright.sync_api import expect

from tests.service.pages.support import (
    MARKUP,
    check_accessible,
    choose,
    expect_question,
    follow_link,
    press,
)
from tests.service.servers import KEY
from tests.service.support import accepted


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


def test_the_api_documents_itself_offline(page):
    page.goto("/docs")
    expect(page.get_by_text("/v1/taker/start")).to_be_visible()
