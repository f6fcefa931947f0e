"""The recursion against a published result, and against listing every response pattern."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq

import ogive
from tests import oracle

TCC = {"method": "tcc"}
MODULES = ["1", "1", "2E", "2E", "2H", "3E", "3M", "3H"]


def test_irtqs_evaluation_is_reproduced(real):
    bank = ogive.read_bank(real / "mst_bank.csv", D=1.702)
    multistage = {"routing": "ability", "transitions": "adjacent", "ties": "down"}
    design = ogive.Design(bank, multistage=multistage, estimate=TCC)
    cuts = [*design.panel.cuts["1"], *design.panel.cuts["2M"]]
    assert_allclose(cuts, [-0.3954891, 0.4422893, -0.6611704, 0.5130905], atol=1e-5)
    found, published = ogive.evaluate(design), pl.read_csv(real / "mst_exact.csv")
    ours = np.transpose([found.theta, found.mean, found.sem**2, found.bias, found.sem])
    assert_allclose(ours, published.to_numpy(), atol=5e-5)


MIXED = oracle.random_bank(1, 8, kinds=["3pl", "graded", "2pl", "2pl"])
RASCH = ogive.Bank(np.ones(8), [0.2, -0.1, 1, 0.8, -1, 1.5, 0, -1.5])
STAGES = [["1"], ["2E", "2H"], ["3E", "3M", "3H"]]
SUMS = {"stages": STAGES, "routing": "number-right", "cuts": [[2], [2, 3]]}


@pytest.mark.parametrize(
    ("bank", "tables"),
    [
        (MIXED, {"multistage": SUMS, "final": TCC}),
        (MIXED, {"multistage": SUMS | {"ties": "down", "transitions": "adjacent"}, "final": TCC}),
        (
            MIXED,
            {"multistage": SUMS | {"cuts": [[2], [1, 2]], "score_range": "last"}, "final": TCC},
        ),
        (MIXED, {"multistage": {"stages": STAGES}, "estimate": TCC}),
        (RASCH, {"multistage": {"routing": "shares"}}),
        (RASCH, {"multistage": {"stop_early": True}, "stop": {"cuts": [0.2], "alpha": 0.4}}),
    ],
)
def test_it_equals_the_sum_over_all_response_patterns(bank, tables):
    tables = {"stop": {"cuts": [0.2]}} | tables
    design = ogive.Design(bank.with_attributes({"module": MODULES}), **tables)
    theta, patterns = np.array([-1.0, 0.7]), np.array(list(product(*map(range, bank.categories))))
    each = [
        oracle.probabilities(bank, item, theta[:, None])[:, patterns[:, item]] for item in range(8)
    ]
    chances, study = np.prod(each, axis=0), ogive.simulate(design, responses=patterns)
    found, scores, report = ogive.evaluate(design, theta), study.theta[:, 0], study.scores.report
    assert_allclose(found.bias, chances @ scores - theta, atol=1e-6)
    assert_allclose(found.sem**2, chances @ scores**2 - (chances @ scores) ** 2, atol=1e-6)
    for route, share in found.route_shares.items():
        assert_allclose(share, chances @ (report["route"] == route), atol=1e-12)
    is_right = report["decision"] == np.array([["below"], ["above"]])
    assert_allclose(found.accuracy, (chances * is_right).sum(axis=1))


def test_the_overall_figures_agree_with_a_simulation():
    design = ogive.Design(
        RASCH.with_attributes({"module": MODULES}), multistage={}, stop={"cuts": [0.3]}
    )
    overall, study = ogive.evaluate(design).overall, ogive.simulate(design, 100_000)
    is_right = (study.scores.report["decision"] == "above") == (study.true_theta[:, 0] >= 0.3)
    assert overall.accuracy == pytest.approx(is_right.mean(), abs=0.004)
    assert overall.rmse == pytest.approx(np.std(study.theta - study.true_theta), abs=0.005)


def test_scoring_by_pattern_is_refused_with_advice_that_works():
    design = ogive.Design(MIXED.with_attributes({"module": MODULES}), multistage={})
    with pytest.raises(ogive.InputError, match=r'Set \[final\] method = "tcc"\. Set \[estimate\]'):
        ogive.evaluate(design)
    assert sum(
        ogive.evaluate(design.replace(estimate=TCC)).overall.route_shares.values()
    ) == pytest.approx(1)


def test_the_inverse_characteristic_curve_has_a_line_below_guessing():
    b = np.linspace(-1, 1, 6)
    bank = ogive.read_bank({"a": 1.5, "b": b, "lower": 0.25})
    scores = ogive.score(bank, np.tri(7, 6, -1), method="tcc")

    def root(total):
        return brentq(lambda t: (0.25 + 0.75 / (1 + np.exp(-1.5 * (t - b)))).sum() - total, -5, 5)

    assert_allclose(scores.theta[:, 0], [-5, (root(2) - 5) / 2, *map(root, range(2, 6)), 5])
    assert scores.status.tolist() == ["at_bound", *["ok"] * 5, "at_bound"]
