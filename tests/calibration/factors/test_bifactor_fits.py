"""Bifactor calibration, against likelihoods in plain NumPy and R mirt's fit of published data."""

import json

import numpy as np
import polars as pl
import pytest

import ogive
from ogive.calibration.em.bifactor import BifactorEStep
from tests.calibration.simulated import Items, flagged, sat12
from tests.quadrature.test_bifactor import bifactor_items, marginals, moments
from tests.service.support import Service


def specific_of(items):
    return {f"s{t}": np.flatnonzero(column) + 1 for t, column in enumerate(items.slopes.T) if t}


def pilot(model="2pl", people=1500, count=19, specifics=4, seed=0, mean=0.0):
    rng = np.random.default_rng(seed)
    items = bifactor_items(model, count, specifics, rng)
    items.slopes[:, 1:] = (items.slopes[:, 1:] != 0) * rng.uniform(0.8, 1.5, (count, 1))
    theta = rng.standard_normal((people, 1 + specifics))
    theta[:, 0] += mean
    return items, items.answers(theta, rng)


def test_sat12_reaches_the_likelihood_that_r_does(real):
    theirs = json.loads((real / "analysis_mirt.json").read_text())["sat12_bifactor"]
    specific = {f"s{s}": np.flatnonzero(np.equal(theirs["specific"], s)) + 1 for s in (1, 2, 3)}
    fit = ogive.calibrate(sat12(real)[1], bifactor=specific, priors="never", standard_errors=False)
    assert fit.converged
    assert fit.parameters == 96
    assert fit.log_likelihood == pytest.approx(theirs["log_likelihood"], abs=0.01)


def test_the_estimates_maximise_the_full_integral_and_the_errors_follow_its_curvature():
    items, answers = pilot(people=1000, count=11, specifics=2, seed=5)
    answers[::7, 2] = answers[::5, 1::2] = np.nan
    fit = ogive.calibrate(answers, bifactor=specific_of(items), priors="never")
    found, free = Items.of(fit.bank), np.hstack([items.slopes != 0, np.ones((11, 1), bool)])
    patterns, repeats = np.unique(np.nan_to_num(answers, nan=-1), axis=0, return_counts=True)
    grid = np.linspace(-5.2, 5.2, 15)[np.indices([15] * 3).reshape(3, -1).T]
    design, prior = np.column_stack([grid, np.ones(len(grid))]), np.exp(-(grid**2).sum(axis=1) / 2)

    def gradient(table):
        right = 1 / (1 + np.exp(-table @ design.T))
        mass = np.exp((patterns == 1) @ np.log(right) + (patterns == 0) @ np.log1p(-right)) * prior
        mass *= (repeats / mass.sum(axis=1))[:, None]
        return (((patterns == 1).T @ mass - right * ((patterns >= 0).T @ mass)) @ design)[free]

    table = np.hstack([found.slopes, found.intercepts])
    exact = found.log_likelihood(answers, 0, np.eye(3), 21)
    assert fit.log_likelihood == pytest.approx(exact, abs=0.01)
    at = gradient(table)
    assert np.abs(at).max() < 0.02
    steps = 1e-5 * np.eye(table.size)[free.ravel()].reshape(-1, *table.shape)
    information = [(at - gradient(table + step)) / 1e-5 for step in steps]
    names = [f"se_a_{trait}" for trait in fit.bank.traits] + ["se_intercept"]
    errors = np.array([fit.bank.attribute(name) for name in names], float).T[free]
    np.testing.assert_allclose(errors, np.linalg.inv(information).diagonal() ** 0.5, rtol=0.03)


def on_shared_grid(monkeypatch, shared):
    """Overrule the choice between the shared grid and each person's own nodes."""
    monkeypatch.setattr(BifactorEStep, "_grid_cost", lambda *_: 1000 if shared else np.inf)


@pytest.mark.parametrize("shared", [True, False])
def test_long_steep_testlets_are_integrated_exactly(monkeypatch, shared):
    """There the general trait's axis is far coarser than any one pattern of answers would need."""
    on_shared_grid(monkeypatch, shared)
    items, answers = pilot("graded", people=200, count=41, specifics=2)
    fit = ogive.calibrate(answers, "graded", bifactor=specific_of(items), standard_errors=False)
    found, axis = Items.of(fit.bank), np.linspace(-6.5, 6.5, 105)
    weights, given_general = np.exp(-(axis**2) / 2) / np.exp(-(axis**2) / 2).sum(), 1.0
    for trait, own in (1, items.slopes[:, 2] == 0), (2, items.slopes[:, 2] != 0):
        theta = np.zeros((len(axis) ** 2, 3))
        theta[:, 0], theta[:, trait] = np.repeat(axis, len(axis)), np.tile(axis, len(axis))
        logs = np.log(found.probabilities(theta) + 1e-300).transpose(1, 2, 0)
        plane = sum(logs[item, answers[:, item].astype(int)] for item in np.flatnonzero(own))
        given_general *= np.exp(plane).reshape(-1, len(axis), len(axis)) @ weights
    assert fit.log_likelihood == pytest.approx(np.log(given_general @ weights).sum(), abs=1e-3)


@pytest.mark.parametrize("traits", [3, 2])
def test_own_nodes_and_the_shared_grid_agree_with_gaps_weights_and_groups(monkeypatch, traits):
    _, answers = pilot(people=300, count=13, specifics=2, mean=np.repeat([-0.4, 0.4], 150))
    answers[::5, 1::2] = answers[::9, :4] = answers[3] = np.nan
    given = {"group": np.repeat([0, 1], 150), "weights": 1 + np.arange(300) % 3}
    if traits == 3:
        given["bifactor"] = {"x": [1, 3, 5, 7, 9], "y": [2, 4, 6, 8, 10]}
    else:  # correlated, with items that measure both
        given["traits"] = {"x": range(1, 10), "y": [2, 4, 8, 10, 11, 12, 13]}
    fits = []
    for shared in (True, False):
        on_shared_grid(monkeypatch, shared)
        fits.append(ogive.calibrate(answers, priors="always", **given))
    grid, own = fits
    assert own.log_likelihood == pytest.approx(grid.log_likelihood, abs=0.01)
    np.testing.assert_allclose(own.bank.slopes, grid.bank.slopes, atol=0.005)
    np.testing.assert_allclose(own.prior.covariance, grid.prior.covariance, atol=0.005)
    np.testing.assert_allclose(own.estimates.errors, grid.estimates.errors, rtol=0.03)


def test_ten_testlets_go_from_the_command_line_to_an_adaptive_test(tmp_path, command):
    items, answers = pilot("graded", 600, 43, 10)
    ids, own = [f"Q{item}" for item in range(43)], items.slopes[:, 1:]
    names = [f"Passage {row.argmax() + 1}" if row.any() else None for row in own]
    pl.DataFrame(answers.astype(int), ids).write_csv(tmp_path / "pilot.csv")
    pl.DataFrame({"id": ids, "testlet": names}).write_csv(tmp_path / "items.csv")
    given = "--items", tmp_path / "items.csv", "--bifactor", "testlet", "--model", "graded"
    given += ("--no-standard-errors",)
    shown = command("calibrate", tmp_path / "pilot.csv", *given, "-o", out := tmp_path / "fit")
    summary, table = (
        json.loads((out / "summary.json").read_text()),
        pl.read_csv(out / "loadings.csv"),
    )
    true = items.slopes**2 / (1.702**2 + (items.slopes**2).sum(axis=1, keepdims=True))
    assert summary["ecv"] == pytest.approx(true[:, 0].sum() / true.sum(), abs=0.04)
    assert f"ECV of {summary['ecv']:.3f}" in shown
    assert "Omega hierarchical" in (out / "report.html").read_text("utf-8")
    np.testing.assert_allclose(table["loading_general"], true[:, 0] ** 0.5, atol=0.13)

    design = ogive.read_design(out / "design.toml")
    study = ogive.simulate(design, 200, seed=1)
    covered = np.abs(study.theta - study.true_theta) < 1.96 * study.se
    assert 0.91 < covered[:, 0].mean() < 0.99
    assert ((study.se[:, 0] <= 0.3) | (study.length == 30)).all()
    row = np.full(43, np.nan)
    with Service(f"sqlite:///{tmp_path}/tests.db", {"test": design}) as service:
        session = service.create("first")
        while session["item"]:
            at = ids.index(session["item"])
            row[at], session = answers[0, at], service.answer(session, int(answers[0, at]))
    service.manager.database.close()
    expected = moments(*marginals(Items.of(design.bank), row))
    np.testing.assert_allclose((session["theta"], session["se"]), expected, atol=1e-3)


def test_a_rasch_testlet_model_estimates_each_testlet_s_variance():
    rng = np.random.default_rng(1)
    items = bifactor_items("rasch", 23, 2, rng)
    items.slopes = 1.0 * (items.slopes != 0)
    answers = items.answers(rng.normal(0, [1.2, 0.6, 1.0], (3000, 3)), rng)
    fit = ogive.calibrate(answers, "rasch", bifactor=specific_of(items), standard_errors=False)
    np.testing.assert_allclose(fit.prior.covariance, np.diag([1.44, 0.36, 1.0]), atol=0.15)


def test_two_items_share_their_specific_slope():
    items, answers = pilot(count=7, specifics=2)
    fit = ogive.calibrate(answers, bifactor=specific_of(items), priors="never")
    assert fit.bank.slopes[0, 1] == fit.bank.slopes[2, 1] > 0
    assert not flagged(fit, "unidentified")


def test_groups_differ_in_the_general_mean_and_in_no_specific_one():
    items, answers = pilot(mean=np.repeat([-0.4, 0.4], 750))
    fit = ogive.calibrate(answers, bifactor=specific_of(items), group=["a"] * 750 + ["b"] * 750)
    gap = fit.groups["b"].prior.mean - fit.groups["a"].prior.mean
    np.testing.assert_allclose(gap, [0.8 / np.sqrt(1.16), 0, 0, 0, 0], atol=0.12)
    assert fit.factors.general == "general"
    assert not flagged(fit, "dif")


def test_a_new_testlet_joins_bifactor_anchors():
    items, answers = pilot(people=3000, mean=0.5)
    old = items.slopes[:, 4] == 0
    ids = (np.flatnonzero(old) + 1).astype(str).tolist()
    anchors = ogive.Bank(items.slopes[old, :4], items.intercepts[old], ids=ids, traits=[*"gxyz"])
    table = pl.DataFrame(answers.astype(int), [str(item + 1) for item in range(19)])
    fit = ogive.calibrate(table, anchors=anchors, bifactor={"new": np.flatnonzero(~old) + 1})
    np.testing.assert_allclose(fit.prior.mean, [0.5, 0, 0, 0, 0], atol=0.08)
    np.testing.assert_allclose(fit.bank.select(table.columns).slopes, items.slopes, atol=0.4)
    assert fit.design.select.weights == (1, 0, 0, 0, 0)


def test_only_the_general_slope_is_judged():
    items, _ = pilot()
    items.slopes[0, :2], items.slopes[1, 0] = [0.8, -1.3], -1.0
    rng = np.random.default_rng(5)
    answers = items.answers(rng.standard_normal((2000, 5)), rng)
    fit = ogive.calibrate(answers, bifactor=specific_of(items), drop="19")
    assert flagged(fit, "negative_slope") == ["2"]
    assert fit.bank.slopes[0, 1] < -0.6


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"bifactor": {"x": [1, 2], "y": [2, 3]}}, "item 2 is under both 'x' and 'y'"),
        ({"bifactor": {"x": [1]}}, "at least two answered items"),
        ({"bifactor": {"x": range(1, 8)}}, "every item measures 'x'"),
        ({"bifactor": {"x": [1, 70]}}, "unknown item '70'"),
        ({"bifactor": {}}, "names 0 specific traits"),
        ({"bifactor": "testlet"}, "no table of items has that column"),
        ({"bifactor": {"x": [1, 2]}, "traits": {"y": ["3"]}}, "either traits or bifactor"),
        ({"bifactor": {"x": [1, 2]}, "exploratory": 2}, "finds its own traits"),
    ],
)
def test_a_structure_that_cannot_be_fitted_is_refused(given, message):
    with pytest.raises(ogive.InputError, match=message):
        ogive.calibrate(pilot(people=50, count=7, specifics=2)[1], **given)
