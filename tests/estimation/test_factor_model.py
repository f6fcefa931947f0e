"""Accuracy from a benchmark's factor model, against sums over a fine grid."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import multivariate_normal

import ogive
from ogive.estimation.factor_model import stamp

pytestmark = pytest.mark.filterwarnings("ignore:The design has no .benchmark. table")

ITEMS, FLOOR = 300, 0.2
CLUSTERS = np.array([[3, -0.3, 0.2], [1, 0.9, -0.6]])
BENCHMARK = {"floor": FLOOR, "clusters": CLUSTERS.tolist()}
REPORT = {"accuracy": True, "accuracy_by": "task"}

rng = np.random.default_rng(0)
SLOPES = np.array([rng.uniform(0.6, 1.6, ITEMS), np.tile([0.6, -0.4], ITEMS // 2)])
INTERCEPTS = rng.normal(size=ITEMS)
ANSWERS = rng.random(ITEMS) < FLOOR + (1 - FLOOR) * expit([0.8, 0.5] @ SLOPES + INTERCEPTS)
PATTERN = np.where(np.arange(ITEMS) < 60, ANSWERS, np.nan)
COLUMNS = {"intercept": INTERCEPTS, "a1": SLOPES[0], "a2": SLOPES[1]}
COLUMNS |= dict.fromkeys(("v0", "v1", "v2"), np.zeros(ITEMS))
PLAIN = ogive.Bank(np.ones(ITEMS), np.zeros(ITEMS), attributes={"task": ["x", "y"] * (ITEMS // 2)})
BANK = PLAIN.with_attributes({f"benchmark_{name}": row.tolist() for name, row in COLUMNS.items()})
BANK = BANK.with_attributes({"benchmark_stamp": [stamp(**BENCHMARK)] * ITEMS})


def expected(pattern, items=slice(None)):
    """The posterior mean and SD of the share right on these items."""
    nodes = np.mgrid[-5:7:0.2, -5:5:0.2].reshape(2, -1).T
    weights, means = CLUSTERS[:, 0] / 4, CLUSTERS[:, 1:]
    within = np.eye(2) - (means.T * weights) @ means
    mass = 0.2 * multivariate_normal([1, 0], [4, 1]).pdf(nodes)
    mass += 0.8 * weights @ [multivariate_normal(mean, within).pdf(nodes) for mean in means]
    chances = FLOOR + (1 - FLOOR) * expit(nodes @ SLOPES + INTERCEPTS)
    mass *= np.where(pattern == 1, chances, np.where(pattern == 0, 1 - chances, 1)).prod(axis=1)
    mass /= mass.sum()
    chances = np.where(np.isnan(pattern), chances, pattern)[:, items]
    shares, by_chance = chances.mean(axis=1), (chances * (1 - chances)).mean(1) / chances.shape[1]
    return mass @ shares, np.sqrt(mass @ (shares**2 + by_chance) - (mass @ shares) ** 2)


def report_of(pattern, bank=BANK, **benchmark):
    design = ogive.Design(bank, benchmark=BENCHMARK | benchmark, report=REPORT)
    return {name: row[0] for name, row in ogive.score(design, pattern[None]).report.items()}


def test_the_accuracy_is_near_its_posterior_mean_in_all_and_by_subtask():
    report = report_of(PATTERN)
    for suffix, items in (("", slice(None)), ("_x", slice(0, None, 2)), ("_y", slice(1, None, 2))):
        mean, sd = expected(PATTERN, items)
        assert report[f"accuracy{suffix}"] == pytest.approx(mean, abs=0.1 * sd)
        assert report[f"accuracy_se{suffix}"] == pytest.approx(sd, rel=0.07)


def test_the_criterion_is_near_the_fall_in_the_variance_of_the_total():
    design = ogive.Design(
        BANK, benchmark=BENCHMARK, select={"criterion": "accuracy"}, stop={"max_items": ITEMS}
    )
    answers = zip(BANK.ids[:60], PATTERN[:60].astype(int), strict=True)
    merits, now = ogive.Session.from_answers(design, answers).merits(), expected(PATTERN)[0]
    for item in (100, 151, 299):
        wrong, right = (expected(np.where(np.arange(ITEMS) == item, y, PATTERN))[0] for y in (0, 1))
        fall = ITEMS**2 * (right - now) * (now - wrong)
        assert merits[BANK.ids[item]] == pytest.approx(fall, rel=0.2)


@pytest.mark.parametrize(("strong", "further"), [(-9, 0.05 * 0.8), (9, 0)])
def test_a_strong_model_has_a_further_error_on_what_is_unseen(strong, further):
    replayed = {"lengths": [60], "widening": [1], "subtask_sd": {"task": 0}}
    found = report_of(PATTERN, strong=strong, strong_sd=[0.05], **replayed)["accuracy_se"]
    assert found == pytest.approx(np.hypot(report_of(PATTERN)["accuracy_se"], further))


def test_a_subtask_that_is_the_whole_bank_has_its_error():
    report = report_of(
        PATTERN, BANK.with_attributes({"task": ["x"] * ITEMS}), subtask_sd={"task": 1}
    )
    assert report["accuracy_se_x"] == pytest.approx(expected(PATTERN)[1], rel=0.07)


def test_answers_that_are_all_alike_or_complete():
    for answer, low, high in ((0, 0.1, 0.3), (1, 0.9, 1)):
        assert low < report_of(PATTERN * 0 + answer)["accuracy"] < high
    report = report_of(ANSWERS.astype(float))
    assert (report["accuracy"], report["accuracy_se"]) == (ANSWERS.mean(), 0)


def test_a_table_that_does_not_suit_the_bank_is_refused():
    with pytest.raises(ogive.InputError, match=r"not fitted to 1, 2, .*fit.design.bank"):
        report_of(PATTERN, PLAIN)
    for clusters in ([[1, 2.0]], [[0, 0.1]], [[1, 0.1], [1, 0.1, 0.2]], [[1]]):
        with pytest.raises(ogive.InputError, match="clusters"):
            report_of(PATTERN, clusters=clusters)
