"""The accuracy on a whole bank, against sums over a fine grid."""

import tomllib

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ogive
from tests import oracle
from tests.support import blocks_of

pytestmark = pytest.mark.filterwarnings("ignore:The design has no .benchmark. table")

REPORT = {"accuracy": True, "interval": 0.9}


def expected(bank, pattern, items):
    """The posterior mean and SD of the share of points on these items."""
    traits = len(bank.traits)
    theta = oracle.grid(traits, 7, 801 if traits == 1 else 101)
    mass = oracle.posterior(bank, pattern, ogive.Normal(np.zeros(traits)), theta)
    mean, variance, possible = np.zeros(len(theta)), np.zeros(len(theta)), 0
    for item in items:
        chances = oracle.probabilities(bank, item, theta)
        points = np.arange(chances.shape[1])
        possible += points[-1]
        if np.isnan(pattern[item]):
            mean += chances @ points
            variance += chances @ points**2 - (chances @ points) ** 2
        else:
            mean += pattern[item]
    spread = mass @ (variance + mean**2) - (mass @ mean) ** 2
    return mass @ mean / possible, np.sqrt(spread) / possible


def partly_answered(traits=1):
    bank = oracle.random_bank(3, 24, traits).with_attributes({"task": ["x", "y", "y"] * 8})
    pattern = oracle.random_patterns(1, bank, np.full((1, traits), 0.4))[0].astype(float)
    return bank, np.where(np.arange(24) < 8, pattern, np.nan)


@pytest.mark.parametrize(("traits", "atol"), [(1, 1e-5), (2, 1e-3)])
def test_seen_answers_count_and_the_rest_are_predicted(traits, atol):
    bank, pattern = partly_answered(traits)
    report = ogive.score(bank, pattern[None], report=REPORT | {"accuracy_by": "Task"}).report
    for suffix, items in (("", range(24)), ("_x", range(0, 24, 3))):
        mean, sd = expected(bank, pattern, items)
        found = [report[f"accuracy{part}{suffix}"][0] for part in ("", "_se", "_lower", "_upper")]
        ends = mean - 1.64485 * sd, min(mean + 1.64485 * sd, 1)
        assert_allclose(found, [mean, sd, *ends], atol=2 * atol)


def test_all_the_answers_leave_no_doubt_and_none_give_no_accuracy():
    bank = ogive.Bank([1.0] * 4, [0.0] * 4)
    report = ogive.score(bank, [[1, 1, 0, 1], [None] * 4, [1, 1, 1, None]], report=REPORT).report
    for name in ("accuracy", "accuracy_lower", "accuracy_upper"):
        assert report[name][0] == 0.75
        assert np.isnan(report[name][1])
    assert (report["accuracy_lower"][2], report["accuracy_upper"][2]) == (0.75, 1)


def test_the_widening_is_interpolated_and_outlasts_other_changes():
    bank, pattern = partly_answered()
    design = ogive.Design(bank, benchmark={"lengths": [4, 16], "widening": [1, 2]})
    design = design.replace(stop={"max_items": 5}, report=REPORT)
    se = ogive.score(design, pattern[None]).report["accuracy_se"][0]
    assert se == pytest.approx(1.5 * expected(bank, pattern, range(24))[1], abs=1e-5)
    with pytest.raises(ogive.InputError, match="subtask_sd has no entry"):
        design.changed(report={"accuracy_by": "task"})


def test_the_manuals_design_runs():
    tables = tomllib.loads(dict(blocks_of("docs/evaluating-models.md"))["toml"])
    design = ogive.Design(ogive.Bank(np.ones(20), np.zeros(20)), **tables)
    assert design.run(lambda item: 1).report["accuracy"] > 0.97


def test_cautions():
    bank = ogive.Bank([2.0] * 20, np.linspace(4, -4, 20))
    patterns = (np.arange(20) < np.array([[10], [20], [0], [16], [4]])).astype(float)
    design = ogive.Design(bank, benchmark={"abilities": [-0.5, 0.5]}, report=REPORT)
    scores = ogive.score(design, np.vstack([patterns, 1 - patterns[0]]))
    assert scores.report["accuracy_caution"].tolist() == [
        *("", "above_bank", "below_bank", "above_pilot", "below_pilot", "unusual_answers")
    ]


def test_a_test_stops_as_soon_as_its_margin_is_met():
    bank = ogive.Bank(np.full(200, 1.5), np.linspace(-3, 3, 200))
    design = ogive.Design(bank, stop={"accuracy_margin": 0.08}, report=REPORT)
    session, margins = design.start(1), []
    while session.item:
        session = session.answer(session.item, len(margins) % 2)
        margins.append(session.report["accuracy_upper"] - session.report["accuracy"])
    assert session.stop_reason == "accuracy_margin"
    assert margins[-1] <= 0.08 < min(margins[:-1])


def test_the_criterion_is_near_the_fall_in_the_variance_of_the_total():
    rng = np.random.default_rng(0)
    bank = ogive.Bank(rng.uniform(0.3, 2, 40), rng.normal(size=40))
    pattern = np.where(np.arange(40) < 20, np.arange(40) % 2, np.nan)
    design = ogive.Design(bank, select={"criterion": "accuracy"}, stop={"max_items": 40})
    answers = zip(bank.ids[:20], pattern[:20].astype(int), strict=True)
    merits = ogive.Session.from_answers(design, answers).merits()
    now = expected(bank, pattern, range(40))[0]
    for item in range(20, 40, 4):
        wrong, right = (
            expected(bank, np.where(np.arange(40) == item, answer, pattern), range(40))[0]
            for answer in (0, 1)
        )
        fall = 40**2 * (right - now) * (now - wrong)
        assert merits[bank.ids[item]] == pytest.approx(fall, rel=0.05)


def test_the_accuracy_is_on_the_tasks_that_are_named():
    bank, pattern = partly_answered()
    for tasks, items in (([], range(24)), (["x"], range(0, 24, 3))):
        report = ogive.score(bank, pattern[None], coding={"tasks": tasks}, report=REPORT).report
        found = report["accuracy"][0], report["accuracy_se"][0]
        assert_allclose(found, expected(bank, pattern, items), atol=2e-5)
    with pytest.raises(ogive.InputError, match="no scored items of z"):
        _ = ogive.score(bank, pattern[None], coding={"tasks": ["z"]}, report=REPORT).report


def test_a_comparison_names_a_model_that_is_beyond_the_bank():
    bank = ogive.Bank([1.0] * 12, np.linspace(-2, 2, 12))
    design = ogive.Design(bank, benchmark={"lengths": [10], "widening": [1]})
    with pytest.warns(UserWarning, match="^2's accuracy is in doubt: .* hard enough") as caught:
        ogive.compare_models(design, [[1] * 12, [1] * 10 + [np.nan] * 2])
    assert len(caught) == 1


def test_two_models_are_compared_with_both_their_errors():
    bank, first = partly_answered()
    second = np.where(np.arange(24) >= 18, 0, np.nan)
    (one, one_sd), (two, two_sd) = (expected(bank, each, range(24)) for each in (first, second))
    row = ogive.compare_models(ogive.Design(bank), np.array([first, second])).row(0, named=True)
    assert row["difference"] == pytest.approx(one - two, abs=1e-5)
    assert row["lower"] == pytest.approx(one - two - 1.95996 * np.hypot(one_sd, two_sd), abs=1e-4)


def test_the_mode_of_a_whole_benchmarks_answers_solves_its_equation():
    rng = np.random.default_rng(0)
    slopes, intercepts = rng.lognormal(0.3, 0.5, 2500), rng.normal(size=2500)
    answers = rng.logistic(size=(3, 2500)) < slopes * np.array([[-3], [0.5], [40]]) + intercepts
    theta = ogive.score(ogive.Bank(slopes, intercepts), answers, "map").theta
    residuals = answers - 1 / (1 + np.exp(-slopes * theta - intercepts))
    assert_allclose(residuals @ slopes, theta[:, 0], atol=1e-3)
