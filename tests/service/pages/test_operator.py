"""The operator's page, in Chromium."""

import csv
from pathlib import Path

from playwright.sync_api import expect

from tests.service.pages.support import (
    MARKUP,
    PHONE,
    check_accessible,
    choose,
    expect_question,
    follow_link,
    press,
)
from tests.service.servers import KEY
from tests.service.support import accepted


def sign_in(page, design, key=KEY):
    page.goto("/")
    page.get_by_label("Operator's key").fill(key)
    press(page, "Sign in")
    page.get_by_label("Design").select_option(design)


def download(page, button):
    with page.expect_download() as started:
        press(page, button)
    return Path(started.value.path()).read_bytes()


def downloaded(page, button):
    content = download(page, button)
    assert content.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(content.decode("utf-8-sig").splitlines()))


def test_the_operator_makes_links_watches_and_downloads(page, server):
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
    links = downloaded(page, "Download links")
    assert [link["examinee"] for link in links] == ["'=1+1", MARKUP]
    with server.client(links[1]["url"].partition("#")[2]) as taker:
        accepted(taker.post("/v1/taker/start"))
    press(page, f"End: {MARKUP}")
    expect(page.get_by_role("row", name="finished (ended)")).to_contain_text(MARKUP)
    expect(page.get_by_role("row", name="q1 1 100.0%")).to_be_visible()
    expect(page.get_by_role("button", name=f"Report: {MARKUP}")).to_be_focused()
    assert page.locator("img, b").count() == 0
    check_accessible(page)
    assert [row["id"] for row in downloaded(page, "Download results")[-2:]] == [
        x["id"] for x in links
    ]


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
    sign_in(page, "exam")
    for reason in ("none: no answers", "none: too few answers"):
        expect(page.get_by_role("cell", name=reason)).to_be_visible()


def test_the_api_documents_itself_offline(page):
    page.goto("/docs")
    expect(page.get_by_text("/v1/taker/start")).to_be_visible()
    expect(page.locator("[data-path]").first).to_have_text("/v1/sessions")
    press(page, "Authorize")
    page.get_by_role("textbox").first.fill(KEY)
    page.get_by_label("Apply credentials").first.click()
    page.get_by_role("button", name="Close", exact=True).first.click()
    page.get_by_text("/v1/score", exact=True).click()
    expect(page.get_by_text('"item"').first).to_be_visible()
    for method, path, status in (
        ("post", "/v1/sessions", 201),
        ("post", "/v1/sessions/{id}/answers", 200),
        ("delete", "/v1/sessions/{id}", 204),
    ):
        route = page.locator(f'.opblock-{method}:has([data-path="{path}"])')
        route.get_by_role("button").first.click()
        route.get_by_role("button", name="Try it out").click()
        route.get_by_role("button", name="Execute").click()
        expect(route.locator(".live-responses-table")).to_contain_text(f"Details{status}")


def test_a_roster_is_checked_and_a_lost_reply_enrols_nobody_twice(page, api):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    sign_in(page, "timed")
    page.get_by_label("Examinees").fill("Name\tClass\nZoë Berg\t7b\nzoë berg\t7a\n\t7c\n0042\t7a")
    expect(
        page.get_by_text("2 people will get a link for timed. It has 1 bad line and 1 dup")
    ).to_be_visible()
    check_accessible(page)
    page.route("**/v1/links", lambda route: route.fetch() and route.abort(), times=1)
    press(page, "Make links")
    press(page, "Copy: Zoë Berg")
    expect(page.get_by_role("status")).to_have_text("Copied.")
    assert len(accepted(api.get("/v1/sessions?search=berg"))["sessions"]) == 1

    page.get_by_label("Design").select_option("arabic")
    expect(page.get_by_role("button", name="Download links")).to_be_hidden()
    page.get_by_label("or use a file").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": b"elsewhere"}
    )
    press(page, "Make links")
    expect(page.get_by_role("heading", name="1 new link for arabic")).to_be_focused()
    page.get_by_label("Design").select_option("timed")
    zoe, other = downloaded(page, "Download links")
    assert (zoe["examinee"], zoe["Class"], other["examinee"]) == ("Zoë Berg", "7b", "0042")
    assert zoe["url"] == page.evaluate("navigator.clipboard.readText()")
    page.locator("#made select").select_option("Excel")
    assert download(page, "Download links").startswith(b"PK")

    page.once("dialog", lambda dialog: dialog.dismiss())  # The other design's link is unsaved.
    press(page, "Sign out")
    page.get_by_label("Search").fill("ZOE")
    expect(page.locator("#sessions tbody tr")).to_have_count(1)
    page.once("dialog", lambda dialog: dialog.accept("50%"))
    press(page, "Extra time: Zoë Berg")
    expect(page.get_by_role("cell", name="50% extra time")).to_be_visible()
    page.get_by_label("Search").fill("nobody")
    expect(page.get_by_text("No session matches “nobody”.")).to_be_visible()
    page.once("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.get_by_label("Design")).to_have_value("timed")


def test_an_open_link_a_closing_time_and_a_key_are_set_from_the_page(page, api):
    page.set_viewport_size({"width": 1280, "height": 800})
    sign_in(page, "survey")
    for panel in ("Open link", "Opening times and retakes", "Keys and log"):
        page.get_by_role("heading", name=panel).click()
    page.get_by_label("Most visitors").fill("1")
    press(page, "Make an open link")
    url, visitor = page.locator("#open-links a").inner_text(), page.context.new_page()
    visitor.goto(url)
    expect(visitor.get_by_role("button", name="Start")).to_be_visible()
    visitor.evaluate("localStorage.clear()")
    visitor.goto(url)
    expect(visitor.get_by_role("alert")).to_have_text("This link takes no more people.")
    visitor.close()

    page.get_by_label("Closes").fill("2090-01-01T09:00")
    page.get_by_label("Opens").fill("2091-01-01T09:00")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_have_text("The test must close after it opens.")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    page.get_by_label("Opens").fill("")
    press(page, "Save")
    expect(page.locator("#about")).to_contain_text("closes Jan 1, 2090")

    page.get_by_label("Whose key").fill("reader")
    press(page, "Make a key")
    key = page.locator("#keys code").inner_text()
    expect(page.get_by_role("row", name="operator make key reader")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280
    page.set_viewport_size(PHONE)
    check_accessible(page)
    press(page, "Sign out")
    expect(page.get_by_label("Operator's key")).to_be_visible()
    sign_in(page, "survey", key)
    expect(page.get_by_role("button", name="Report: visitor")).to_be_visible()
    expect(page.get_by_role("button", name="Make links")).to_be_hidden()
    api.delete("/v1/keys/reader")
    expect(page.get_by_role("alert")).to_contain_text("revoked")
    expect(page.get_by_label("Operator's key")).to_be_visible()


def test_a_corrected_key_is_previewed_applied_and_reported(page):
    page.on("dialog", lambda dialog: dialog.accept())
    sign_in(page, "corrected")
    expect(page.get_by_role("heading", name="2 results are out of date")).to_be_visible()
    press(page, "Preview the changes")
    expect(page.get_by_role("row", name="Ana 46.8 (8.0) 53.2 (8.0) fail → pass")).to_be_visible()
    expect(page.get_by_text("Of 2 results")).to_have_count(1)
    assert not page.get_by_role("button", name="Dismiss").is_visible()  # It would cover Rescore.
    ana = next(row for row in downloaded(page, "Download the changes") if row["examinee"] == "Ana")
    assert [round(float(ana[f"score_{when}"]), 1) for when in ("before", "after")] == [46.8, 53.2]
    press(page, "Rescore 2 results")
    expect(page.get_by_role("heading", name="Results are up to date")).to_be_visible()
    expect(page.get_by_role("cell", name="pass was fail")).to_be_visible()
    check_accessible(page)
    report = page.get_by_role("button", name="Report: Ana").first
    report.click()
    expect(page.get_by_text("Score: 53.2")).to_be_visible()
    page.go_back()
    expect(report).to_be_focused()
    report.click()
    expect(page.get_by_role("img", name="Score over time")).to_be_visible()
    check_accessible(page)
    press(page, "Erase this person")
    expect(page.get_by_text("There are no sessions yet.")).to_be_visible()
