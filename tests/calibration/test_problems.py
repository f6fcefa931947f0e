"""Each fault is flagged, sound items are not, and nothing is changed in silence."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import ogive
from tests.calibration.simulated import Items, errors, flagged, pilot


def calibrate(*arguments, **more):
    return ogive.calibrate(*arguments, standard_errors=False, **more)


def messages(fit, kind):
    return " ".join(problem.message for problem in fit.problems if problem.kind == kind)


def test_few_respondents_and_many_items_stay_finite_under_stated_priors():
    _, _, answers = pilot(people=15, count=200)
    answers[:, 0] = 1
    fit = ogive.calibrate(answers, priors="needed")
    assert fit.converged
    assert np.abs(np.hstack([fit.bank.slopes, fit.bank.intercepts])).max() < 8
    assert errors(fit.bank, "a", "intercept").max() < 4
    assert "1" in flagged(fit, "constant")
    assert flagged(fit, "small_sample") == [None]
    assert flagged(fit, "prior") == flagged(fit, "few_answers") == list(fit.bank.ids)
    assert "slopes N(1, 2²)" in messages(fit, "prior")


@pytest.mark.parametrize("model", ["2pl", "rasch"])
def test_random_answers_do_not_give_a_bank_that_is_ready_to_use(model):
    fit = ogive.calibrate(np.random.default_rng(0).integers(2, size=(300, 20)), model)
    assert flagged(fit, "uninformative") == [None]
    assert "most items measure nothing" in fit.verdict


def test_priors_go_only_where_they_are_needed():
    _, _, answers = pilot()
    plain = calibrate(answers, priors="never")
    assert calibrate(answers, priors="needed").bank.fingerprint == plain.bank.fingerprint
    assert calibrate(answers, priors="always").log_likelihood < plain.log_likelihood
    answers[:, 0], answers[40:, 1], answers[:, 2] = 0, np.nan, np.nan
    fit = calibrate(answers, priors="needed")
    assert flagged(fit, "prior") == ["1", "2"]
    assert (flagged(fit, "no_answers"), fit.bank.models[2]) == (["3"], "trial")


def test_a_slope_that_runs_off_gets_a_prior_or_is_said_not_to_converge():
    _, _, answers = pilot(count=8)
    answers[:, 1] = answers[:, 0]
    fit = calibrate(answers, priors="needed")
    assert fit.converged
    assert flagged(fit, "prior") == ["1", "2"]
    bare = calibrate(answers, priors="never")
    assert not bare.converged
    assert flagged(bare, "not_converged") == ["1", "2", None]


def test_stopping_early_is_said_and_gives_no_standard_errors():
    fit = ogive.calibrate(pilot()[2], max_cycles=3)
    assert (fit.converged, fit.cycles, fit.bank.attributes) == (False, 3, {})
    assert "after 3 cycles" in messages(fit, "not_converged")


def test_parameters_that_the_answers_do_not_determine_get_no_standard_errors():
    fit = ogive.calibrate(pilot()[2][:, :2], priors="never")
    assert flagged(fit, "unidentified") == ["1", "2"]
    assert "se_a" not in fit.bank.attributes


def test_answers_at_random_do_not_collapse_the_population():
    fit = calibrate(np.random.default_rng(0).integers(0, 2, (1000, 10)), "rasch")
    assert fit.converged
    assert len(flagged(fit, "low_slope")) == 10
    assert 0 < fit.prior.covariance[0, 0] < 0.06


def test_an_unused_category_is_named_and_a_later_use_of_it_is_scored(tmp_path):
    rng = np.random.default_rng(0)
    truth = Items.draw("graded", 6, rng)
    codes = truth.answers(rng.standard_normal(800), rng).astype(int) + 2  # nobody chooses 1
    codes[:, 1] = 7 - codes[:, 1]
    codes[:, 2] -= codes[:, 2] < 4  # here it is 3 that nobody chooses
    table = pl.DataFrame(codes, list("abcdef"))
    fit = ogive.calibrate(table, "graded", coding={"lowest": 1, "highest": 5, "reversed": "b"})
    assert flagged(fit, "empty_category") == list("abcdef")
    assert "Nobody gave the answer 1, so it is scored as 2 is" in fit.problems[0].message
    assert "answer 3, so it is scored as 2 is" in fit.problems[2].message
    np.testing.assert_allclose(fit.bank.intercepts, truth.intercepts, atol=0.6)
    ogive.write_calibration(fit, tmp_path)
    later = pl.DataFrame({"a": [1, 2, 3], "b": [1, 2, 2], "c": [3, 2, 2]})
    theta = ogive.score(ogive.read_design(tmp_path / "design.toml"), later).theta[:, 0]
    assert theta[0] == theta[1] < theta[2]


def test_a_curve_of_the_wrong_shape_is_flagged():
    _, theta, answers = pilot(people=3000)
    answers[:, 4] = np.random.default_rng(1).random(3000) < 0.4 + 0.6 * expit(4 * (theta - 1))
    assert flagged(calibrate(answers), "poor_fit") == ["5"]


def test_a_dependent_pair_is_flagged():
    _, _, answers = pilot()
    answers[:400, 7] = answers[:400, 3]
    fit = calibrate(answers)
    assert flagged(fit, "local_dependence") == ["4"]
    assert "those to 8." in messages(fit, "local_dependence")


@pytest.mark.parametrize(("shared", "expected"), [(100, ["4"]), (99, [])])
def test_dependence_is_judged_once_a_hundred_people_answered_both(shared, expected):
    answers = pilot()[2].astype(float)
    answers[:, 7] = answers[:, 3]
    answers[shared:500, 3] = answers[500:, 7] = np.nan
    assert flagged(calibrate(answers), "local_dependence") == expected


def test_a_short_test_shows_no_false_dependence():
    assert not calibrate(pilot("graded", 5000, 4)[2], "graded").problems


@pytest.mark.parametrize("names", [("a", "b"), ("a", "b", "c")])
def test_dif_is_told_from_a_gap_in_ability(names):
    rng = np.random.default_rng(0)
    groups, truth = rng.choice(names, 3000), Items.draw("2pl", 20, rng)
    theta = rng.standard_normal(3000) - (groups == "a")
    answers = truth.answers(theta, rng)
    assert not calibrate(answers, group=groups).problems
    answers[:, 6] = truth.answers(theta - 0.8 / truth.slopes[6] * (groups == "a"), rng)[:, 6]
    table = pl.DataFrame(answers).rename(lambda name: f"q{name[7:]}").with_columns(site=groups)
    fit = calibrate(table, group="site")
    assert set(flagged(fit, "dif")) == {"q6"}
    assert "harder for group 'a'" in messages(fit, "dif")


def test_groups_too_small_to_check_are_said_to_be():
    fit = calibrate(pilot()[2], group=["x"] * 970 + ["y"] * 20 + [None] * 10)
    assert "20 people are in groups of fewer than 50" in messages(fit, "unchecked")
    assert "DIF was not checked" in messages(fit, "unchecked")


BINARY, FOUR_WAY = pilot(people=50, count=4)[2], pilot("graded", 50, 4)[2]
EVERY = ["1", "2", "3", "4"]


@pytest.mark.parametrize(
    ("answers", "given", "complaint"),
    [
        (FOUR_WAY, {}, "item 1 has answers up to category 3, but 2pl takes only 0 and 1"),
        (FOUR_WAY**2, {"model": "graded"}, "category 9, but none between that and 4"),
        (BINARY, {"model": "2lp"}, "model '2lp' cannot be fitted"),
        (BINARY, {"model": {"1": "2pl"}}, "item 2 has no model"),
        (BINARY, {"traits": {"x": ["1", "22"]}}, "traits names the unknown item '22'"),
        (BINARY, {"traits": {"x": EVERY[:2], "y": ["3"]}}, "item 4 has no trait"),
        (BINARY, {"traits": {"x": EVERY, "y": EVERY[2:]}}, "'x' cannot be told from the others"),
        (BINARY, {"traits": {"x": EVERY, "y": []}}, "no answered item measures the trait 'y'"),
        (BINARY, {"prior": "never"}, "Did you mean 'priors'"),
        (BINARY, {"refit": ["1"]}, "there are no anchors"),
        (BINARY, {"group": ["a"]}, "1 groups for 50 people"),
        (BINARY[:1], {}, "at least two people"),
        (BINARY[0], {}, "one row per person"),
        (BINARY - 0.5, {}, "is not a category"),
        (pl.DataFrame({"q": [0, 1]}), {"group": "sex"}, "no column 'sex'"),
        (pl.DataFrame({"q": [0, 1]}), {"anchors": ogive.Bank([1], [0], ids=["m"])}, "ids match"),
    ],
)
def test_bad_input_is_refused(answers, given, complaint):
    with pytest.raises(ogive.InputError, match=complaint):
        ogive.calibrate(answers, **given)
