"""The default calibration: honest intervals, a true scale, and maximum likelihood in the limit."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

import ogive
from ogive.calibration.bayes.densities import AXIS, Density
from tests.calibration.simulated import Items, errors, flagged, pilot


def standardised(rng, people):
    """So that the pilot's chance error in its origin and unit adds no noise to a test."""
    theta = rng.standard_normal(people)
    return (theta - theta.mean()) / theta.std()


def wide_bank(model, count, rng):
    items, slopes = Items.draw(model, count, rng), rng.uniform(0.5, 2.2, (count, 1))
    items.intercepts *= 1.5 * slopes / items.slopes
    items.slopes = slopes
    return items


@pytest.mark.parametrize(
    ("model", "people", "count"), [("2pl", 100, 250), ("3pl", 250, 200), ("graded", 100, 100)]
)
def test_intervals_cover_on_a_bank_from_a_small_pilot(model, people, count):
    rng = np.random.default_rng(0)
    truth = wide_bank(model, count, rng)
    answers, theta = truth.answers(standardised(rng, people), rng), rng.normal(size=(2000, 1))
    coverage = {}
    for priors in ("auto", "needed"):
        fit = ogive.calibrate(answers, model, priors=priors, standard_errors=False)
        later = np.minimum(truth.answers(theta, rng), fit.bank.categories - 1)
        later[:, [item in fit.coding.recode for item in fit.bank.ids]] = np.nan
        study = ogive.simulate(ogive.Design(fit.bank), responses=later, theta=theta)
        coverage[priors] = np.mean(np.abs(study.theta - theta) <= 1.96 * study.se)
    assert coverage["needed"] < 0.92 < 0.935 < coverage["auto"] < 0.975


def test_few_people_and_many_items_give_a_standard_scale_and_true_errors():
    rng = np.random.default_rng(0)
    truth = wide_bank("2pl", 600, rng)
    answers = truth.answers(standardised(rng, 60), rng)
    fit = ogive.calibrate(answers)
    scores = ogive.score(fit.design, answers).theta
    assert abs(scores.mean()) < 0.05
    assert 0.9 < scores.std() < 1.1
    z = (fit.bank.intercepts - truth.intercepts) / errors(fit.bank, "intercept")
    assert 0.8 < np.sqrt(np.mean(z**2)) < 1.2
    assert len(str(fit).splitlines()) < 10 < len(fit.problems)


@pytest.mark.parametrize("model", ["rasch", "2pl", "graded", "partial_credit"])
def test_a_large_pilot_gives_maximum_likelihood(model):
    answers = pilot(model, 20_000, 10)[2]
    learned, plain = (ogive.calibrate(answers, model, priors=name) for name in ("auto", "never"))
    name = "intercept" if model in ("rasch", "2pl") else "intercept1"
    np.testing.assert_allclose(learned.bank.slopes, plain.bank.slopes, atol=0.015)
    np.testing.assert_allclose(learned.bank.intercepts, plain.bank.intercepts, atol=0.03)
    np.testing.assert_allclose(errors(learned.bank, name), errors(plain.bank, name), rtol=0.06)
    assert learned.aic == pytest.approx(plain.aic, abs=0.05)


def test_a_miskeyed_item_keeps_its_negative_slope():
    answers = pilot(people=100, count=100)[2]
    answers[:, 7] = 1 - answers[:, 7]
    fit = ogive.calibrate(answers)
    assert fit.bank.slopes[7, 0] < -0.5
    assert flagged(fit, "negative_slope") == ["8"]
    assert str(fit).startswith("Deal with 1 problem before using this bank: negative slope.")


def test_the_order_of_the_items_and_the_units_of_the_anchors_do_not_matter():
    truth, _, answers = pilot("2pl", 150, 16)
    ids = [f"q{item}" for item in range(16)]
    columns = dict(zip(ids, answers.T, strict=True))
    anchors = truth.bank(ids=ids).select(ids[:6])
    offsets = anchors.intercepts - 5 * anchors.slopes
    t_scores = ogive.Bank(anchors.slopes / 10, offsets, ids=anchors.ids)
    plain = ogive.calibrate(columns, anchors=anchors).bank
    other = ogive.calibrate(dict(reversed(columns.items())), anchors=t_scores).bank.select(ids)
    np.testing.assert_allclose(10 * other.slopes, plain.slopes, atol=0.02)
    np.testing.assert_allclose((other.difficulty - 50) / 10, plain.difficulty, atol=0.02)


@pytest.mark.parametrize("model", ["1pl", "2pl", "4pl", "graded"])
@pytest.mark.parametrize(("people", "count"), [(2, 30), (12, 1), (300, 2), (15, 40)])
def test_scant_answers_give_finite_items(model, people, count):
    answers = pilot(model, people, count)[2]
    answers[:, 0] = answers[0, 0]
    fit = ogive.calibrate(answers, model)
    assert fit.converged
    assert np.nanmax(np.abs(np.hstack([fit.bank.slopes, fit.bank.intercepts]))) < 12
    assert "1" in flagged(fit, "constant")


def test_a_slope_is_not_flagged_when_its_error_leaves_doubt():
    rng = np.random.default_rng(0)
    answers = pilot(people=2000)[2]
    answers[:, :2] = rng.integers(0, 2, (2000, 2))
    answers[12:, 0] = np.nan
    answers[:12, 0] = answers[:12, 2:].sum(axis=1) + rng.normal(0, 15, 12) < 9
    fit = ogive.calibrate(answers, priors="needed")
    assert fit.bank.slopes[0, 0] < 0
    assert flagged(fit, "negative_slope") + flagged(fit, "low_slope") == ["2"]


def test_a_density_with_two_humps_is_learned_through_noise():
    rng = np.random.default_rng(0)
    seen = rng.normal(rng.choice([-1.2, 1.2], 1500), 0.4) + rng.normal(0, 0.5, 1500)
    likelihoods = 0.1 * norm.pdf(seen[:, None], AXIS, 0.5)
    found = Density.of(0, 1).fitted(likelihoods, np.zeros(1500), any_shape=True)
    truth = (norm.pdf(AXIS, -1.2, 0.4) + norm.pdf(AXIS, 1.2, 0.4)) / 2
    assert 0.1 * np.abs(np.exp(found.logs) - truth).sum() < 0.25


def test_curves_match_a_posterior_worked_out_on_a_grid():
    """Beside many sharp anchors abilities are as good as known, and one item learns no prior."""
    rng = np.random.default_rng(0)
    anchors, theta = Items.draw("2pl", 300, rng), standardised(rng, 150)
    new = rng.random(150) < expit(1.5 * theta - 0.5)
    columns = {str(at + 1): column for at, column in enumerate(anchors.answers(theta, rng).T)}
    bank = ogive.calibrate(columns | {"new": new.astype(int)}, anchors=anchors.bank()).bank
    a, b = np.meshgrid(np.linspace(0.3, 4, 60), np.linspace(-1, 2, 60))
    chances = expit(a[..., None] * (theta - b[..., None]))
    prior = norm.pdf(np.log(a), 0.2, 0.5) / a * norm.pdf(b, 0, 1.2)
    weights = np.where(new, chances, 1 - chances).prod(axis=2) * prior
    at = np.array([-0.5, 0.3, 1.0])
    expected = np.tensordot(weights / weights.sum(), expit(a[..., None] * (at - b[..., None])), 2)
    np.testing.assert_allclose(bank.probabilities(at)[:, -1, 1], expected, atol=0.015)


def test_errors_hold_on_the_logs_of_adaptive_tests_with_guessing():
    truth = Items.draw("3pl", 60, np.random.default_rng(0))
    design = ogive.Design(truth.bank(), stop={"max_items": 15}, exposure={"max_rate": 0.35})
    study, answers = ogive.simulate(design, examinees=3000, seed=1), np.full((3000, 60), np.nan)
    np.put_along_axis(answers, study.items, study.responses, axis=1)
    bank = ogive.calibrate(answers, "3pl").bank
    z = (bank.intercepts - truth.intercepts) / errors(bank, "intercept")
    assert 0.7 < np.sqrt(np.nanmean(z**2)) < 1.35
