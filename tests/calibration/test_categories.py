"""The nominal and rating scale models, against likelihoods in plain NumPy."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp

import ogive
from tests.calibration.simulated import errors, flagged, sat12

NODES = np.linspace(-7, 7, 101)


def log_likelihood(answers, slopes, intercepts):
    """Both are (items, categories), for a standard normal trait."""
    logs = log_softmax(slopes[..., None] * NODES + intercepts[..., None], axis=1)
    given = (answers[..., None] == np.arange(slopes.shape[1])).reshape(len(answers), -1)
    joint = given @ logs.reshape(-1, len(NODES)) + log_softmax(-(NODES**2) / 2)
    return logsumexp(joint, axis=1).sum()


def lines(bank, sd=1.0):
    parts = bank.slopes * bank.weights * sd, bank.intercepts
    return [np.pad(part, ((0, 0), (1, 0))) for part in parts]


def choices(slopes, intercepts, people, rng, mean=0.0):
    logits = rng.normal(mean, 1, (people, 1, 1)) * slopes + intercepts
    return (logits + rng.gumbel(size=logits.shape)).argmax(axis=2).astype(float)


def multiple_choice(rng, count=12):
    key = rng.integers(0, 4, (count, 1)) == np.arange(4)
    slopes, intercepts = rng.normal(1.5 * key, 0.3), rng.normal(1.0 * key, 0.3)
    return slopes - slopes[:, :1], intercepts - intercepts[:, :1]


@pytest.mark.parametrize("seed", range(3))
def test_nominal_options_are_recovered_with_ability_rising_towards_the_key(seed):
    rng = np.random.default_rng(seed)
    slopes, intercepts = multiple_choice(rng)
    answers = choices(slopes, intercepts, 2000, rng)
    fit = ogive.calibrate(answers, "nominal", priors="never")
    assert (fit.converged, fit.parameters, fit.problems) == (True, 72, ())
    assert fit.log_likelihood == pytest.approx(log_likelihood(answers, *lines(fit.bank)), abs=1e-3)
    z = (lines(fit.bank)[0] - slopes)[:, 1:] / errors(fit.bank, "weight1", "weight2", "weight3")
    assert 0.6 < np.sqrt((z**2).mean()) < 1.4


def test_a_skewed_scale_keeps_its_direction_as_nominal_items():
    steps = np.tile(np.arange(4.0), (8, 1))
    fit = ogive.calibrate(choices(steps, -1.5 * steps, 1000, np.random.default_rng(0)), "nominal")
    np.testing.assert_allclose(fit.bank.weights.mean(axis=0), [1, 2, 3], rtol=0.15)


def test_nominal_items_take_their_direction_and_scale_from_nominal_anchors():
    rng = np.random.default_rng(4)
    slopes, intercepts = multiple_choice(rng)
    known = {"models": "nominal", "weights": -2 * slopes[:8, 1:]}
    anchors = ogive.Bank(np.ones(8), intercepts[:8, 1:], **known)
    table = pl.DataFrame(choices(slopes, intercepts, 3000, rng, 0.6), list(map(str, range(1, 13))))
    fit = ogive.calibrate(table, anchors=anchors)
    assert fit.prior.mean[0] == pytest.approx(-0.3, abs=0.05)
    np.testing.assert_allclose(lines(fit.bank)[0][8:], -2 * slopes[8:], atol=0.8)


def test_sat12_as_nominal_items_beats_r_and_finds_the_keys(real):
    """One person chose Item.11's last option, so its likelihood has no maximum."""
    theirs = json.loads((real / "analysis_mirt.json").read_text())["sat12_nominal"]
    answers, marks = sat12(real)
    plain = ogive.calibrate(answers, "nominal", priors="never")
    assert log_likelihood(answers, *lines(plain.bank)) > theirs["log_likelihood"]
    assert flagged(plain, "not_converged") == ["11", None]
    fit = ogive.calibrate(answers, "nominal", standard_errors=False)
    assert fit.converged
    assert log_likelihood(answers, *lines(fit.bank)) > theirs["log_likelihood"]
    assert np.corrcoef(ogive.score(fit.design, answers).theta[:, 0], marks.sum(axis=1))[0, 1] > 0.93


def test_a_key_is_refused_for_a_nominal_item():
    with pytest.raises(ogive.InputError, match="leave out the key"):
        ogive.calibrate({"x": [1, 2], "y": [3, 1]}, "nominal", coding={"key": {"x": 1, "y": 3}})


def test_the_rating_scale_model_is_the_maximum_with_shared_steps():
    steps, rng = np.tile(np.arange(4.0), (5, 1)), np.random.default_rng(0)

    def unpacked(x):
        return x[0] * steps, steps * x[1:6, None] + [0, 0, *x[6:]]

    start = np.array([1.3, 1, 0.5, 0, -0.5, -1.5, -1, -3])
    answers = choices(*unpacked(start), 300, rng)
    answers[:, 4] = np.minimum(answers[:, 4], 2)  # Its top step is known from the other items.
    best = minimize(lambda x: -log_likelihood(answers, *unpacked(x)), start)
    fit = ogive.calibrate(answers, "rating_scale", coding={"highest": 3}, priors="never")
    assert fit.parameters == 8
    assert fit.log_likelihood == pytest.approx(-best.fun, abs=1e-4)
    np.testing.assert_allclose(lines(fit.bank, fit.prior.sd), unpacked(best.x), atol=2e-3)
    fit = ogive.calibrate(answers, "rating_scale")
    assert flagged(fit, "empty_category") == ["5"]
    thresholds = fit.bank.thresholds
    np.testing.assert_allclose(np.diff(thresholds), np.diff(thresholds[[0] * 5]), atol=1e-9)


def test_new_rating_scale_items_take_the_anchors_steps():
    steps, rng = np.tile(np.arange(4.0), (8, 1)), np.random.default_rng(0)
    intercepts = steps * rng.normal(size=(8, 1)) + [0, 0, -1, -3]
    anchors = ogive.Bank(np.ones(6), intercepts[:6, 1:], models="partial_credit")
    table = pl.DataFrame(choices(steps, intercepts, 1000, rng), [*"12345678"])
    bank = ogive.calibrate(table, "rating_scale", anchors=anchors).bank
    np.testing.assert_allclose(np.diff(bank.thresholds), 1, atol=1e-9)
    np.testing.assert_allclose(bank.intercepts[:, 0], intercepts[:, 1], atol=0.15)


def test_a_choice_that_nobody_made_is_not_scored_like_the_key_beside_it():
    rng = np.random.default_rng(0)
    slopes, intercepts = multiple_choice(rng)
    slopes[0], intercepts[0] = [0, -1, -1, -2], [0, -50, -1, -3]
    fit = ogive.calibrate(choices(slopes, intercepts, 600, rng), "nominal")
    theta = ogive.score(fit.design, [[code] + [0] * 11 for code in (0, 1, 3)]).theta[:, 0]
    assert theta[0] > theta[1] == theta[2]
