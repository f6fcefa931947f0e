"""Reports as a browser shows them, and what notebooks and data frames get."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import ogive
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
