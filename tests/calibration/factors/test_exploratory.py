"""Exploratory fits, their rotation and their loadings, against R and figures worked by hand."""

import json

import numpy as np
import polars as pl
import pytest

import ogive
from ogive.calibration.factors.rotation import oblimin
from tests.calibration.simulated import Items, correlated, sat12


def two_traits(model="2pl", people=2000, traits=2, mean=0.0):
    rng = np.random.default_rng(2)
    items = Items.draw(model, 6 * traits, rng, traits)
    theta = rng.multivariate_normal(np.zeros(traits), correlated(traits, 0.4), people)
    return items, items.answers(theta + mean, rng)


def test_oblimin_matches_gparotation():
    loadings = np.array(
        [
            [0.7, 0.6, 0.65, 0.5, 0.55, 0.4, 0.45, 0.3],
            [0.3, 0.35, 0.2, -0.4, -0.45, -0.3, 0.05, 0.1],
            [0.1, -0.1, 0.05, 0.2, -0.1, 0, 0.5, 0.55],
        ]
    ).T
    turn = oblimin(loadings)
    theirs = [[0.68711, 0.02066, 0.13729], [-0.07195, 0.597, 0.22599], [0.03, -0.04995, 0.63506]]
    np.testing.assert_allclose((loadings @ np.linalg.inv(turn).T)[[0, 3, 7]], theirs, atol=1e-4)
    correlations = (turn.T @ turn)[np.triu_indices(3, 1)]
    np.testing.assert_allclose(correlations, [0.39756, 0.45322, 0.31956], atol=1e-4)


def test_sat12_matches_r_s_likelihood_and_rotated_solution(real):
    theirs = json.loads((real / "analysis_mirt.json").read_text())["sat12_exploratory_2"]
    marks = sat12(real)[1]
    fit = ogive.calibrate(marks, exploratory=2, priors="never")
    assert (fit.converged, fit.parameters) == (True, 95)
    assert 0 <= fit.log_likelihood - theirs["log_likelihood"] < 0.1
    exact = Items.of(fit.bank).log_likelihood(marks, 0, fit.prior.covariance, 61)
    assert fit.log_likelihood == pytest.approx(exact, abs=0.01)
    # R mirt 1.46.1's summary(), whose default rotation is oblimin.
    rows = [[0.028, 0.431, 0.202], [0.280, 0.455, 0.442], [0.742, -0.170, 0.425]]
    np.testing.assert_allclose(fit.loadings.drop("id")[[0, 1, 6]], rows, atol=0.01)
    assert fit.factors.correlations[0, 1] == pytest.approx(0.611, abs=0.005)


@pytest.mark.parametrize(("model", "traits"), [("graded", 2), ("2pl", 3)])
def test_simple_structure_is_found(model, traits, tmp_path, command):
    items, answers = two_traits(model, traits=traits)
    pl.DataFrame(answers.astype(int)).write_csv(tmp_path / "pilot.csv")
    given = "--model", model, "--exploratory", traits, "--no-report", "-o", tmp_path / "fit"
    command("calibrate", tmp_path / "pilot.csv", *given)
    found = pl.read_csv(tmp_path / "fit/loadings.csv").select("^loading_f.$").to_numpy()
    true = items.slopes / np.sqrt(1.702**2 + items.slopes**2)
    np.testing.assert_allclose(found[:, found[:traits].argmax(axis=1)], true, atol=0.14)
    design = ogive.read_design(tmp_path / "fit/design.toml")
    np.testing.assert_allclose(design.prior.covariance, correlated(traits, 0.4), atol=0.09)


def test_groups_get_their_own_means_on_the_rotated_factors():
    _, answers = two_traits(mean=np.repeat([[0, 0], [0.7, 0]], 1000, axis=0))
    fit = ogive.calibrate(answers, exploratory=2, group=np.repeat(["a", "b"], 1000).tolist())
    gap = fit.groups["b"].prior.mean - fit.groups["a"].prior.mean
    np.testing.assert_allclose(gap[fit.factors.loadings[:2].argmax(axis=1)], [0.66, 0], atol=0.15)


def test_one_factor_is_the_ordinary_model():
    answers = two_traits(people=300)[1]
    one, plain = (ogive.calibrate(answers, exploratory=k, priors="never") for k in (1, None))
    np.testing.assert_allclose(one.bank.slopes, plain.bank.slopes, atol=1e-3)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"exploratory": 0}, "must be from 1 to 50"),
        ({"exploratory": 8}, "12 items are too few to tell 8 factors apart"),
        ({"exploratory": 2, "model": "rasch"}, "exploratory needs one of"),
        ({"exploratory": 2, "anchors": ogive.Bank([1] * 12, [0] * 12)}, "finds its own traits"),
    ],
)
def test_what_cannot_be_explored_is_refused(given, message):
    with pytest.raises(ogive.InputError, match=message):
        ogive.calibrate(two_traits(people=50)[1], **given)


def test_ecv_and_omega_by_hand():
    loadings = np.array([[0.6, 0.5, 0]] * 3 + [[0.7, 0, 0.3]] * 2)
    slopes = 1.702 * loadings / np.sqrt(1 - (loadings**2).sum(axis=1, keepdims=True))
    bank = ogive.Bank(slopes / [1, 2, 1], np.zeros(5), traits=["g", "x", "y"])
    factors = ogive.Factors.of(bank, ogive.Normal([1, 0, 0], sd=[1, 2, 1]))
    total = 3.2**2 + 1.5**2 + 0.6**2 + 3 * 0.39 + 2 * 0.42
    np.testing.assert_allclose(factors.loadings, loadings)
    assert factors.ecv == pytest.approx(2.06 / 2.99)
    assert factors.omega == pytest.approx(12.85 / total)
    assert factors.omega_hierarchical == pytest.approx(10.24 / total)
    assert factors.item_ecv[0] == pytest.approx(0.36 / 0.61)
    expected = {"ecv": 0.75 / 2.99, "omega": 5.49 / 6.66, "omega_hierarchical": 2.25 / 6.66}
    assert factors.subscales["x"] == pytest.approx(expected)
