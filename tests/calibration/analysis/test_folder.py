"""The statistics on the command line, and leaving items out."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import ogive
from ogive.reports.findings.analysis import analysis_view
from tests.calibration.simulated import pilot, simple_structure

IDS = [f"q{item}" for item in range(8)]
ALWAYS = {"bank.csv", "design.toml", "problems.csv", "summary.json"}
TABLES = {"items.csv", "q3.csv", "loadings.csv"}


@pytest.fixture(autouse=True)
def ratings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pl.DataFrame(pilot("graded", 400, 8)[2].astype(int) + 1, IDS)
    table.with_columns(site=np.tile(["n", "s"], 200)).write_csv("ratings.csv")
    return table


@pytest.fixture
def calibrate(command):
    usual = "calibrate ratings.csv --lowest 1 --highest 4 --extras site --priors never --no-report"
    return lambda more: command(*f"{usual} {more}".split())


def files_in(folder):
    return {path.name for path in Path(folder).iterdir()}


def test_the_folder_has_the_tables_that_apply_and_no_stale_ones(calibrate, command):
    printed = calibrate("--model graded --group site --out fit")
    assert files_in("fit") == ALWAYS | TABLES | {"dif.csv", "dtf.csv"}
    found = json.loads(Path("fit/summary.json").read_text())["model_fit"]
    assert f"C2 is {found['m2']:.2f} on 20 df" in printed
    assert pl.read_csv("fit/items.csv")["id"].to_list() == IDS
    calibrate("--model graded --out fit")
    assert files_in("fit") == ALWAYS | TABLES
    assert "C2" not in calibrate("--model rasch --out rasch --no-analysis")
    assert files_in("rasch") == ALWAYS
    assert "AIC and BIC prefer fit." in command("compare-fits", "rasch", "fit")


def test_an_earlier_fits_report_does_not_stay_beside_a_new_bank(calibrate):
    calibrate("--model rasch --out fit --no-analysis --report")
    assert files_in("fit") == ALWAYS | {"report.html"}
    calibrate("--model graded --out fit --no-analysis")
    assert files_in("fit") == ALWAYS
    Path("fit/report.html").write_text("The user's own")
    calibrate("--model graded --out fit --no-analysis")
    assert files_in("fit") == ALWAYS | {"report.html"}


def test_a_report_gives_no_thresholds_for_nominal_items(ratings):
    for model, shown in (("nominal", False), ("graded", True)):
        view = analysis_view(ogive.calibrate(ratings - 1, model))
        assert ("Slopes and thresholds" in [table.title for table in view.details]) == shown


def test_a_users_own_items_csv_is_never_replaced(calibrate):
    Path("items.csv").write_text(own := "id,text\nq0,Worried\n")
    for _ in range(2):
        calibrate("--model graded --items items.csv --out .")
        assert Path("items.csv").read_text() == own


def test_dropped_items_are_as_if_never_given(calibrate, command, ratings):
    calibrate("--model graded --reversed q2 --drop q2,q5 --out fit --no-analysis")
    without = ogive.calibrate(ratings.drop("q2", "q5") - 1, "graded", priors="never").bank
    bank = ogive.read_bank("fit/bank.csv")
    assert (bank.ids, bank.slopes) == (without.ids, pytest.approx(without.slopes))
    command("score", "fit/design.toml", "ratings.csv", "--out", "scores.csv")
    assert pl.read_csv("scores.csv")["status"].to_list() == ["ok"] * 400


def test_dropping_anchors_items_of_a_trait_and_unknown_ones():
    items, _, answers = pilot(people=300, count=8)
    assert "2" not in ogive.calibrate(answers, anchors=items.bank(), drop="2").bank
    traits = simple_structure(8, 2)
    fit = ogive.calibrate(answers, "rasch", traits=traits, drop=[1], priors="needed", max_cycles=2)
    assert fit.bank.ids == tuple("2345678")
    with pytest.raises(ogive.InputError, match="drop names the unknown item '9'"):
        ogive.calibrate(answers, drop="9")


@pytest.mark.parametrize("anchors", ["fit/bank.csv", "fit/design.toml", "live.toml"])
def test_the_anchors_are_never_written_over(calibrate, anchors):
    calibrate("--model graded --out fit --no-analysis")
    Path("live.toml").write_text('[bank]\nfile = "fit/bank.csv"')
    before = Path("fit/bank.csv").read_bytes()
    with pytest.raises(AssertionError, match="is also an input"):
        calibrate(f"--anchors {anchors} --refit q1 --out fit")
    assert Path("fit/bank.csv").read_bytes() == before


@pytest.mark.parametrize(
    "anchors",
    [
        lambda: "fit/design.toml",
        lambda: ogive.read_design("fit/design.toml"),
        lambda: ogive.read_bank("fit/bank.csv").select(IDS[:4]),
    ],
)
def test_nor_does_python_write_over_them(calibrate, ratings, anchors, tmp_path, monkeypatch):
    calibrate("--model graded --out fit --no-analysis")
    before = Path("fit/bank.csv").read_bytes()
    fit = ogive.calibrate(ratings, anchors=anchors(), coding={"lowest": 1}, priors="never")
    monkeypatch.chdir("fit")
    with pytest.raises(ogive.InputError, match="is also an input"):
        ogive.write_calibration(fit, ".", analysis=False)
    assert Path("bank.csv").read_bytes() == before
    for _ in range(2):
        ogive.write_calibration(fit, tmp_path / "linked", analysis=False)


def test_a_code_for_no_answer_is_no_group(ratings):
    ratings.with_columns(site=np.tile(["n", "s", "NA", "-99"], 100)).write_csv("sites.csv")
    coding = {"lowest": 1, "missing": -99}
    with pytest.warns(match="site is -99 have no group"):
        fit = ogive.calibrate("sites.csv", "graded", group="site", coding=coding, priors="never")
    sizes = {name: group.people for name, group in fit.groups.items()}
    assert sizes == {"n": 100, "s": 100, "(others)": 200}

    def scores(**groups):
        prior = {"by": "site", "groups": {"n": {"mean": 1}, "s": {"mean": -1}} | groups}
        return ogive.score(ogive.Design(fit.bank, prior=prior, responses=coding), "sites.csv").theta

    plain = ogive.score(ogive.Design(fit.bank, responses=coding), ratings).theta
    assert np.allclose(scores()[2::4], plain[2::4], atol=1e-4)
    assert np.allclose(scores()[3::4], plain[3::4], atol=1e-4)
    assert (scores(NA={"mean": 1})[2::4] > plain[2::4] + 0.01).all()


def test_a_bank_of_the_users_own_is_never_written_over(calibrate, command):
    Path("bank.csv").write_text("id,b\nmine,0")
    Path("live.toml").write_text('[bank]\nfile = "bank.csv"')
    with pytest.raises(AssertionError, match=r"bank\.csv is not from a calibration"):
        calibrate("--model graded --out .")
    with pytest.raises(AssertionError, match="is also an input"):
        command("sum-scores", "live.toml", "--out", "bank.csv")
    assert Path("bank.csv").read_text() == "id,b\nmine,0"


def test_a_studys_summary_is_never_written_over(calibrate, command):
    calibrate("--model graded --out fit")
    command("simulate", "fit/design.toml", "--examinees", "20", "--no-report", "--out", "study")
    before = {path: path.read_bytes() for path in Path("study").iterdir()}
    with pytest.raises(AssertionError, match=r"summary\.json is not from a calibration"):
        calibrate("--model graded --out study")
    assert {path: path.read_bytes() for path in Path("study").iterdir()} == before


def test_calibrating_again_keeps_what_the_user_added_to_the_design(calibrate):
    calibrate("--model graded --reversed q0 --out fit --no-analysis")
    design = Path("fit/design.toml")
    text = design.read_text().replace("[responses]\n", "[responses]\nskipped = [8]\n")
    design.write_text(f"{text}\n[stop]\nmax_items = 3\n")
    for _ in range(2):
        calibrate("--model graded --out fit --no-analysis")
        settings = ogive.read_design(design).settings()
        assert (settings["stop"]["max_items"], len(settings["responses"]["skipped"])) == (3, 1)
        assert "reversed" not in settings["responses"]
