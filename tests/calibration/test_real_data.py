"""Published data, against R mirt's fits of them."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm, qmc

import ogive
from tests.calibration.simulated import Items, errors, flagged

REVERSED = ["A1", "C4", "C5", "E1", "E2", "O2", "O5"]


def test_sat12_from_raw_choices_matches_r_and_then_runs(real, tmp_path, command):
    key, out = real / "sat12_key.csv", tmp_path / "fit"
    shown = command(
        "calibrate",
        real / "sat12_choices.csv",
        "--key",
        key,
        "--missing",
        8,
        "-o",
        out,
        "--priors",
        "never",
    )
    summary, bank = (
        json.loads((out / "summary.json").read_text()),
        ogive.read_bank(out / "bank.csv"),
    )
    theirs, their_errors = (
        pl.read_csv(real / f"sat12_mirt_2pl{end}.csv")["a1", "d"] for end in ("", "_se")
    )
    assert summary["log_likelihood"] == pytest.approx(-9455.8486, abs=0.01)
    np.testing.assert_allclose(np.hstack([bank.slopes, bank.intercepts]), theirs, atol=0.01)
    np.testing.assert_allclose(errors(bank, "a", "intercept"), their_errors, rtol=0.05)
    assert "Item.32: Its slope is 0.12" in shown
    command("simulate", out / "design.toml", "--examinees", 50)


def test_a_wrong_key_gives_a_negative_slope_that_is_flagged_and_not_clipped(real):
    coding = {"key": real / "sat12_key.csv", "missing": 8}
    answers = ogive.read_responses(real / "sat12_choices.csv", coding=coding)
    answers.values[:, 1] = np.where(answers.values[:, 1] < 0, -1, 1 - answers.values[:, 1])
    fit = ogive.calibrate(answers, priors="never", standard_errors=False)
    assert fit.bank.slopes[1, 0] == pytest.approx(-1.4948, abs=0.01)
    assert flagged(fit, "negative_slope") == ["Item.2"]
    assert fit.log_likelihood == pytest.approx(-9455.8486, abs=0.01)


def sampled_log_likelihood(bank, prior, answers, scores):
    """By importance sampling about each person's `scores`, which two fits can share."""
    items, unit = Items.of(bank), 1.1 * norm.ppf(qmc.Sobol(5, rng=1).random(128))
    population, total = multivariate_normal(prior.mean, prior.covariance), 0.0
    proposal = norm.logpdf(unit, scale=1.1).sum(axis=1)
    turns = np.random.default_rng(0).choice([-1, 1], (len(answers), 5))
    for row, mode, spread, turn in zip(
        answers, scores.theta, scores.covariance, turns, strict=True
    ):
        root, given = np.linalg.cholesky(spread), np.flatnonzero(row >= 0)
        theta = mode + (unit * turn) @ root.T
        logs = np.log(items.probabilities(theta)[:, given, row[given]]).sum(axis=1)
        total += logsumexp(logs + population.logpdf(theta) - proposal, b=np.linalg.det(root) / 128)
    return total


def test_five_traits_on_bfi_match_r_and_then_replay(real, tmp_path, command):
    source, out = real / "bfi_responses.csv", tmp_path / "fit"
    ids = [f"{trait}{number}" for trait in "ACENO" for number in range(1, 6)]
    pl.DataFrame({"id": ids, "trait": [item[0] for item in ids]}).write_csv(tmp_path / "items.csv")
    coding = "--lowest", 1, "--highest", 6, "--reversed", ",".join(REVERSED)
    model = "--model", "graded", "--items", tmp_path / "items.csv", "--no-standard-errors"
    model += "--priors", "never"
    command("calibrate", source, *coding, *model, "--out", out)
    design = ogive.read_design(out / "design.toml")
    covariance = pl.read_csv(real / "bfi_mirt_covariance.csv").drop("").to_numpy()
    assert design.bank.traits == tuple("ACENO")
    np.testing.assert_allclose(design.prior.covariance, covariance, atol=0.03)

    answers = ogive.read_responses(source, design.bank, design.responses).matrix(range(2800))
    scores = ogive.score(design, source)
    their_fit = ogive.read_bank(real / "bfi_mirt_graded.csv"), ogive.Normal(None, covariance)
    ours = sampled_log_likelihood(design.bank, design.prior, answers, scores)
    assert ours >= sampled_log_likelihood(*their_fit, answers, scores)
    summary = json.loads((out / "summary.json").read_text())
    assert summary["log_likelihood"] == pytest.approx(ours, rel=1e-4)

    replay = ogive.simulate(design.replace(stop={"max_items": 15}), responses=source)
    assert replay.items.shape == (2800, 15)
    assert np.corrcoef(replay.theta.T, scores.theta.T).diagonal(5).min() > 0.9
