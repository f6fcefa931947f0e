"""Known items fix the scale: populations, new items and drift."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize

import ogive
from tests import reference
from tests.calibration.simulated import Items, correlated, errors, flagged


def shifted_pilot(model="2pl", people=2000, seed=0):
    rng = np.random.default_rng(seed)
    truth, theta = Items.draw(model, 20, rng), rng.normal(0.6, 1.3, people)
    return truth, theta, truth.answers(theta, rng)


def frame(answers):
    return pl.DataFrame(answers, [f"q{item}" for item in range(answers.shape[1])], nan_to_null=True)


def anchors(truth, count=12):
    bank = truth.bank(ids=[f"q{item}" for item in range(len(truth.slopes))])
    return bank.select(bank.ids[:count])


@pytest.mark.parametrize("model", ["2pl", "3pl", "graded"])
def test_new_items_land_on_the_anchors_scale(model):
    truth, theta, answers = shifted_pilot(model)
    known = anchors(truth)
    fit = ogive.calibrate(frame(answers), model, anchors=known)
    assert (fit.bank.slopes[:12] == known.slopes).all()
    assert (fit.bank.intercepts[:12] == known.intercepts).all()
    assert fit.prior.mean[0] == pytest.approx(theta.mean(), abs=0.05)
    assert fit.prior.covariance[0, 0] == pytest.approx(theta.var(), rel=0.1)
    se = errors(fit.bank, "a")
    assert np.isnan(se[:12]).all()
    assert np.abs((fit.bank.slopes - truth.slopes) / se)[12:].max() < 3
    assert not flagged(fit, "drift")


def test_a_scale_in_other_units_gives_the_same_fit_and_the_same_priors():
    truth, _, answers = shifted_pilot("partial_credit", people=60)
    offsets = 5 * truth.slopes * [1, 2, 3]
    t_scores = replace(truth, slopes=truth.slopes / 10, intercepts=truth.intercepts - offsets)
    plain, scaled = (
        ogive.calibrate(
            frame(answers), "partial_credit", anchors=anchors(items), admit="all", priors="needed"
        )
        for items in (truth, t_scores)
    )
    assert len(flagged(scaled, "prior")) == 8
    assert scaled.prior.mean == pytest.approx(50 + 10 * plain.prior.mean, abs=0.01)
    np.testing.assert_allclose(10 * scaled.bank.slopes, plain.bank.slopes, atol=0.005)


def test_a_drifted_anchor_is_flagged_and_can_be_estimated_again():
    truth, _, answers = shifted_pilot()
    stale = replace(truth, intercepts=truth.intercepts - 0.8 * (np.arange(20) == 3)[:, None])
    fit = ogive.calibrate(frame(answers), anchors=anchors(stale))
    assert flagged(fit, "drift") == ["q3"]
    assert "easier" in fit.problems[0].message
    again = ogive.calibrate(frame(answers), anchors=anchors(stale), refit=["q3"])
    assert again.bank.ids == fit.bank.ids
    assert again.bank.intercepts[3] == pytest.approx(truth.intercepts[3], abs=0.25)
    assert not again.problems


@pytest.mark.parametrize("model", ["rasch", "1pl"])
def test_new_items_take_the_slope_that_the_anchors_share(model):
    truth, _, answers = shifted_pilot("1pl", people=500)
    fit = ogive.calibrate(frame(answers), model, anchors=anchors(truth), refit=["q0"])
    assert (fit.bank.slopes == 1.4).all()
    assert fit.parameters == 11


def test_a_bank_with_nothing_new_is_only_checked():
    truth, _, answers = shifted_pilot()
    answers[:, 5] = 1 - answers[:, 5]
    fit = ogive.calibrate(answers, anchors=truth.bank())
    assert fit.bank.fingerprint == truth.bank().fingerprint
    assert (fit.parameters, flagged(fit, "drift")) == (2, ["6"])


def test_new_items_join_several_traits():
    rng = np.random.default_rng(0)
    truth, covariance = Items.draw("2pl", 16, rng, 2), 1.5 * correlated(2, 0.4)
    answers = truth.answers(rng.multivariate_normal([0.5, -0.5], covariance, 1500), rng)
    with pytest.raises(ogive.InputError, match="item q12 has no trait"):
        ogive.calibrate(frame(answers), anchors=anchors(truth))
    traits = {"t1": ["q12", "q14"], "t2": ["q13", "q15"]}
    fit = ogive.calibrate(frame(answers), anchors=anchors(truth), traits=traits, refit=["q1"])
    np.testing.assert_allclose(fit.prior.mean, [0.5, -0.5], atol=0.1)
    np.testing.assert_allclose(fit.prior.covariance, covariance, atol=0.25)
    np.testing.assert_allclose(fit.bank.slopes, truth.slopes, atol=0.35)


def test_a_prior_by_marginal_likelihood_is_the_maximum_that_scipy_finds():
    truth, theta, answers = shifted_pilot("3pl", people=1000)
    answers[::3, :10] = np.nan
    best = minimize(lambda x: -truth.log_likelihood(answers, x[0], x[1] ** 2), [0, 1]).x
    prior = ogive.estimate_prior(truth.bank(), answers)
    assert [prior.mean[0], prior.covariance[0, 0] ** 0.5] == pytest.approx(best, abs=1e-3)
    from_scores = ogive.estimate_prior(estimates=ogive.score(truth.bank(), answers))
    assert from_scores.covariance[0, 0] < 0.7 * theta.var() < prior.covariance[0, 0]


def test_a_prior_on_five_traits():
    rng = np.random.default_rng(0)
    truth, mean = Items.draw("graded", 20, rng, 5), np.linspace(-0.5, 0.5, 5)
    # Equal correlations have no unique SVD, so the default method's draws depend on LAPACK.
    theta = rng.multivariate_normal(mean, correlated(5, 0.6), 1500, method="cholesky")
    prior = ogive.estimate_prior(truth.bank(), truth.answers(theta, rng))
    np.testing.assert_allclose(prior.mean, theta.mean(axis=0), atol=0.07)
    np.testing.assert_allclose(prior.covariance, np.cov(theta.T), atol=0.17)


@pytest.mark.parametrize("pattern", [[1] * 20, [1, 0] * 10])
def test_answers_that_cannot_give_a_prior_say_so(pattern):
    with pytest.warns(UserWarning, match="do not pin the population down"):
        prior = ogive.estimate_prior(shifted_pilot()[0].bank(), np.tile(pattern, (50, 1)))
    assert abs(prior.mean[0]) < 20


@pytest.mark.parametrize("case", reference.worked("sample_moments"), ids=reference.case_id)
def test_a_prior_from_past_estimates(case, tmp_path):
    estimates, path = case["inputs"]["estimates"], tmp_path / "scores.csv"
    rows = [f"p{at},{x},0.3,{y},{z},ok" for at, (x, y, z) in enumerate(estimates)]
    path.write_text(
        "\n".join(["id,theta_a,se_a,theta_b,theta_c,status", *rows, "p9,,,,,no_maximum"])
    )
    for source in (estimates, path, pl.DataFrame(estimates, orient="row")):
        prior = ogive.estimate_prior(estimates=source)
        reference.assert_matches(prior.mean, case["expected"]["mean"], case)
        reference.assert_matches(prior.covariance, case["expected"]["covariance"], case)


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({}, "either a bank and responses, or estimates"),
        ({"estimates": [[1, 2], [2, 3]]}, "at least 3 people"),
        ({"estimates": [1, np.inf, 2]}, "must be finite"),
        ({"estimates": pl.DataFrame({"theta": ["1", "high"]})}, "theta is 'high'"),
        ({"bank": ogive.Bank([[1, 0]], [0]), "responses": [[1], [0]]}, "every trait"),
        ({"bank": ogive.Bank([1], [0]), "responses": np.full((3, 1), np.nan)}, "nobody answered"),
    ],
)
def test_what_gives_no_prior_is_refused(given, complaint):
    with pytest.raises(ogive.InputError, match=complaint):
        ogive.estimate_prior(**given)


@pytest.mark.parametrize("model", ["rasch", "3pl", "graded", "partial_credit"])
def test_new_items_take_the_anchors_model_unless_told_otherwise(model):
    truth, _, answers = shifted_pilot(model, people=400)
    bank = ogive.calibrate(frame(answers), anchors=anchors(truth), standard_errors=False).bank
    assert set(bank.models) == {truth.family}
    assert (bank.lower > 0).all() == (model == "3pl")
    assert (bank.slopes == 1).all() == (model == "rasch")
    if model == "3pl":
        assert (
            not ogive.calibrate(frame(answers), "2pl", anchors=anchors(truth)).bank.lower[12:].any()
        )


def test_an_unfit_trial_item_stays_one_until_it_is_admitted():
    truth, _, answers = shifted_pilot(people=400)
    answers[:, 12], answers[30:, 13] = 1 - answers[:, 12], np.nan
    fit = ogive.calibrate(frame(answers), anchors=anchors(truth))
    assert [item.id for item in fit.bank if item.model == "trial"] == ["q12", "q13"]
    assert flagged(fit, "not_admitted") == ["q12", "q13"]
    assert "q13: It stays a trial item, as it has only 30 answers" in str(fit)
    again = ogive.calibrate(frame(answers), anchors=fit.design, admit="q13")
    assert [item.id for item in again.bank if item.model == "trial"] == ["q12"]
    with pytest.raises(ogive.InputError, match="admit names the unknown item 'q99'"):
        ogive.calibrate(frame(answers), anchors=anchors(truth), admit="q99")


def test_a_learned_prior_does_not_get_a_flat_trial_item_admitted():
    truth, theta, answers = shifted_pilot(people=100)
    answers[np.argsort(theta), 12] = np.resize([1, 0, 0, 1], 100)  # half right at every ability
    fit = ogive.calibrate(frame(answers), anchors=anchors(truth))
    assert flagged(fit, "not_admitted") == ["q12"]
    assert ogive.calibrate(frame(answers), anchors=anchors(truth), admit="q12").bank.slopes[12] > 0


def test_the_anchors_design_keeps_its_tables(tmp_path):
    truth, _, answers = shifted_pilot(people=400)
    trial = np.arange(20) >= 16
    live = ogive.Bank(
        truth.slopes,
        np.where(trial[:, None], np.nan, truth.intercepts),
        ids=frame(answers).columns,
        models=np.where(trial, "trial", "logistic").tolist(),
        attributes={"area": ["x", "y"] * 10},
    )
    kept = {
        "stop": {"max_items": 6},
        "report": {"scale": "t"},
        "content": {"attribute": "area", "proportions": {"x": 0.5, "y": 0.5}},
    }
    exposure = {"method": "sympson-hetter", "max_rate": 0.6}
    stated = exposure | {"acceptance": {"q0": 0.5}}
    design = ogive.Design(live, **kept, exposure=stated, trial={"count": 2})
    fit = ogive.calibrate(frame(answers).drop("q19"), anchors=design)
    ogive.write_calibration(fit, tmp_path, analysis=False)
    tables = ogive.read_design(tmp_path / "design.toml").settings()
    assert tables.pop("prior")["mean"][0] == pytest.approx(0.6, abs=0.2)
    assert tables == kept | {"exposure": exposure, "trial": {"count": 1}}
