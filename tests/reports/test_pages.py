"""Reports as a browser shows them, and what notebooks and data frames get."""

import re
import shutil
from base64 import b64decode
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import ogive
from ogive.reports.findings.view import TextTable
from tests.calibration.simulated import pilot
from tests.conftest import unavailable

MARKUP = "<img src=x onerror=alert(1)> $\\frac$ {{ 7*7 }} 数学"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        unavailable("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def shown(browser, tmp_path):
    """Open a report on a phone's screen, checking that it stands alone and that it fits."""

    def shown(found):
        path, requests = tmp_path / "report.html", []
        if isinstance(found, Path):
            path = found
        else:
            ogive.write_report(found, path)
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert page.locator("img").count() == page.locator("figure").count() >= 2
        return page

    return shown


def test_a_report_leads_with_the_answer_and_ends_with_the_design(shown, design):
    study = ogive.simulate(design.replace(estimate={"method": "mle"}), 2000, seed=5)
    page = shown(study)
    rmse = np.sqrt(np.nanmean((study.theta - study.true_theta) ** 2))
    assert f"RMSE of {rmse:.3f}" in page.locator(".answer").inner_text()
    assert f"no score for {np.isnan(study.theta).sum()} " in page.locator(".cautions").inner_text()
    assert ogive.__version__ in page.locator("dl").inner_text()
    text = page.locator("pre").inner_text()
    assert design.bank.fingerprint in text
    assert "[stop]\nmax_items = 14\nse = [0.4]" in text


def test_users_text_stays_text(shown, bank):
    ids = [f"{MARKUP}{item}" for item in range(60)]
    odd = ogive.Bank(
        bank.slopes,
        bank.intercepts,
        ids=ids,
        traits=[MARKUP + "\x07"],
        attributes={MARKUP: [MARKUP, "b"] * 30},
    )
    design = ogive.Design(odd, stop={"max_items": 6, "cuts": 0, "labels": [MARKUP, "pass"]})
    found = ogive.compare({MARKUP: design}, 200, baseline=True)
    assert f"“{MARKUP}”" in shown(found).locator("header").inner_text()
    for thing in (found, found.first, odd, design.run(lambda _: 1)):
        assert "<img" not in thing._repr_html_()
        assert "&lt;img" in thing._repr_html_()


def test_replays_and_several_traits_have_reports(shown, design, two_traits):
    replay = ogive.simulate(design, responses=np.eye(60)[:20])
    assert "RMSE of" not in shown(replay).locator("main").inner_text()
    page = shown(ogive.compare(two_traits, 100, vary={"select.randomesque": [1, 5]}))
    assert page.get_by_alt_text("Error by ability: numeric").count() == 1


def test_the_same_study_gives_the_same_page(design, tmp_path):
    for name in "ab":
        ogive.write_report(ogive.simulate(design, 50), tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    with pytest.raises(ogive.InputError, match="not a Design"):
        ogive.write_report(design, tmp_path / "c")


def test_everything_converts_to_a_data_frame(design):
    bank, session = design.bank, design.run(lambda _: 1)
    assert bank.to_frame()["a"].to_list() == bank.slopes[:, 0].tolist()
    assert "50 more" in bank._repr_html_()
    answers = session.to_frame()
    assert answers["item"].to_list() == [answer.item for answer in session.answers]
    assert answers["theta"][-1] == pytest.approx(session.theta[0])
    assert design.start().to_frame().height == 0
    study = ogive.simulate(design, 40)
    assert study.to_frame().to_pandas()["theta"].tolist() == study.theta[:, 0].tolist()
    assert study.scores.to_frame()["se"].to_list() == study.se[:, 0].tolist()
    assert study.summary().to_frame()["examinees"].sum() == 40
    assert "40 simulated tests" in study._repr_html_()


NAMES = [f"the_operational_design_of_the_spring_window randomesque={n}" for n in range(1, 15)]


@pytest.fixture(scope="module")
def sweep(design, tmp_path_factory):
    """The report on fifteen designs with long names, only the last of which classifies."""
    designs = {name: design.changed(select={"randomesque": n}) for n, name in enumerate(NAMES, 1)}
    found = ogive.compare(designs | {"last": design.changed(stop={"cuts": [0]})}, 100)
    ogive.write_report(found, path := tmp_path_factory.mktemp("sweep") / "report.html")
    return path


#: The text of each table cell or block that reaches past the page, or past a box that clips it.
CLIPPED = """[...document.querySelectorAll("td, th, pre, .scroll, img")]
    .filter(box => box.getBoundingClientRect().right > innerWidth + 1
        || box.scrollWidth > box.clientWidth + 1 || box.scrollHeight > box.clientHeight + 1)
    .map(box => box.textContent.slice(0, 40))"""


def printed(page):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 687, "height": 1000})  # A4, less margins of 14 mm
    return page


def test_a_printed_report_loses_nothing(shown, sweep):
    page = printed(shown(sweep))
    assert page.evaluate(CLIPPED) == []
    hidden = "[...document.querySelectorAll('td, pre')].filter(each => !each.checkVisibility())"
    assert page.locator("details:not([open])").count() == 30
    assert page.evaluate(f"{hidden}.length") == 0


def test_a_table_too_wide_to_print_is_split_and_keeps_every_cell():
    header = ["Item", *(f"column {n}" for n in range(40))]
    parts = TextTable("Wide", header, [["Q1", *(f"{n}.000" for n in range(40))]]).parts()
    assert len(parts) > 2
    assert {part.rows[0][0] for part in parts} == {"Q1"}
    assert [name for part in parts for name in part.header[1:]] == header[1:]


def test_on_a_phone_names_leave_room_for_the_numbers(shown, sweep):
    page = shown(sweep)
    for table in page.locator("main > .tables table").all():
        name, first_number = (table.locator("td").nth(at).bounding_box() for at in (0, 1))
        assert name["width"] < 390 * 0.4
        assert first_number["x"] + first_number["width"] < 390


def test_every_plot_names_all_fifteen_designs(shown, sweep):
    page = shown(sweep)
    assert "Only “last” classifies" in page.locator("header").inner_text()
    assert "classifies best" not in page.content()
    for source in page.evaluate("[...document.images].map(image => image.src)")[:4]:
        page.set_content(b64decode(source.partition(",")[2]).decode())
        visible = page.evaluate("""[...document.querySelectorAll("text")].filter(text =>
            text.getBoundingClientRect().bottom <= text.ownerSVGElement.getBoundingClientRect().y
                + text.ownerSVGElement.clientHeight).map(text => text.textContent)""")
        assert {*NAMES, "last"} <= {text.removesuffix(" (every test)") for text in visible}


def test_a_symptom_scale_is_not_called_an_ability(shown):
    scale = ogive.Bank(np.full(8, 2.0), np.tile([1.0, 0, -1], (8, 1)), models="graded")
    page = shown(ogive.simulate(ogive.Design(scale), 100))
    pictures = page.evaluate("[...document.images].map(image => atob(image.src.split(',')[1]))")
    for text in (page.locator("body").inner_text(), *pictures):
        assert not re.search(r"\b(abilit|abler|correct)", text, re.IGNORECASE)
    assert "By true trait level" in page.locator("body").inner_text()


def test_a_calibrations_report_prints_whole_and_in_words_that_fit(shown):
    _, _, answers = pilot("graded", 400, 6)
    answers[:, 0] = 3 - answers[:, 0]
    answers[::2, 1] = np.minimum(answers[::2, 1] + 1, 3)
    page = printed(shown(ogive.calibrate(answers, "graded", group=["a", "b"] * 200)))
    assert page.evaluate(CLIPPED) == []
    text = page.locator("body").inner_text()
    for title in ("C2", "Reliability", "Scree plot", "S-X²", "Largest Q3", "DIF: 2", "reversed"):
        assert title in text
    assert not re.findall(r"\b(?:abilit|abler|correct|right|keys?\b|easier|harder)", text, re.I)
