"""Sum-score tables, against a sum over every response pattern and against R mirt."""

import json
from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from scipy.stats import multivariate_normal, norm

import ogive
from tests.support import status_of

SLOPES = np.array([1.2, 2.5, 0.7])
INTERCEPTS = np.array([[0.5, np.nan], [1.0, -2.0], [0.3, -0.4]])
BANK = ogive.Bank(SLOPES, INTERCEPTS, ids=["a", "b", "c"], models=["logistic", "graded", "graded"])


def enumerated(slopes, intercepts, nodes, density):
    """Each sum's probability, posterior mean and posterior SD."""
    curves = []
    for slope, row in zip(slopes, intercepts, strict=True):
        above = expit((nodes @ slope)[:, None] + [np.inf, *row[np.isfinite(row)], -np.inf])
        curves.append(-np.diff(above).T)
    mass = np.zeros((1 + sum(len(curve) - 1 for curve in curves), len(nodes)))
    for pattern in product(*(range(len(curve)) for curve in curves)):
        mass[sum(pattern)] += np.prod([c[k] for c, k in zip(curves, pattern, strict=True)], axis=0)
    mass *= density / density.sum()
    mean = mass @ nodes / mass.sum(axis=1, keepdims=True)
    square = mass @ nodes**2 / mass.sum(axis=1, keepdims=True)
    return mass.sum(axis=1), mean, np.sqrt(square - mean**2)


@pytest.mark.parametrize(
    ("tables", "span", "density"),
    [
        ({"prior": {"mean": 0.5, "covariance": [[2.25]]}}, (-12, 13), norm(0.5, 1.5).pdf),
        ({"prior": ogive.Uniform(-3, 2)}, (-3, 2), np.ones_like),
        ({"estimate": {"bounds": [-1, 2]}}, (-1, 2), norm.pdf),
    ],
)
def test_the_table_of_one_trait(tables, span, density):
    edges = np.linspace(*span, 4001)
    nodes = (edges[1:] + edges[:-1]) / 2
    expected = enumerated(SLOPES[:, None], INTERCEPTS, nodes[:, None], density(nodes))
    table = ogive.sum_scores(ogive.Design(BANK, **tables))
    assert table["sum"].to_list() == list(range(6))
    for name, values in zip(("probability", "theta", "se"), expected, strict=True):
        assert table[name].to_numpy() == pytest.approx(values.ravel(), abs=1e-5)


def test_two_traits_and_a_form_that_measures_only_one():
    slopes, covariance = np.array([[1.2, 0], [0, 2.0], [0.7, 0.5]]), [[1, 0.6], [0.6, 1]]
    bank = ogive.Bank(slopes, INTERCEPTS, ids=BANK.ids, traits=["x", "y"], models=BANK.models)
    design = ogive.Design(bank, prior={"mean": [0, 0], "covariance": covariance})
    nodes = np.array(list(product(np.linspace(-7, 7, 71), repeat=2)))
    density = multivariate_normal(cov=covariance).pdf(nodes)
    _, mean, sd = enumerated(slopes, INTERCEPTS, nodes, density)
    table = ogive.sum_scores(design)
    assert table["theta_x", "theta_y"].to_numpy() == pytest.approx(mean, abs=1e-5)
    assert table["se_x", "se_y"].to_numpy() == pytest.approx(sd, abs=1e-5)
    short = ogive.sum_scores(design, "b")
    assert short.columns == ["sum", "theta_y", "se_y", "probability"]
    expected = enumerated(slopes[1:2], INTERCEPTS[1:2], nodes, density)[1][:, 1]
    assert short["theta_y"].to_numpy() == pytest.approx(expected, abs=1e-5)


def test_a_bifactor_form_is_scored_on_its_general_trait():
    slopes = np.array([[1.2, 0.8, 0], [2.0, 1.0, 0], [0.7, 0, 1.5], [1.0, 0, 0.6], [1.5, 0, 0]])
    intercepts = np.vstack([INTERCEPTS, INTERCEPTS[1:]])
    bank = ogive.Bank(
        slopes, intercepts, traits=list("gxy"), models=[*BANK.models, "graded", "graded"]
    )
    prior = ogive.Normal([0.3, 0, -0.2], sd=[1.2, 1, 0.7])
    nodes = np.array(list(product(np.linspace(-7, 7, 36), repeat=3)))
    density = multivariate_normal(prior.mean, prior.covariance).pdf(nodes)
    _, mean, sd = enumerated(slopes, intercepts, nodes, density)
    table = ogive.sum_scores(bank, prior=prior)
    assert table.columns == ["sum", "theta_g", "se_g", "probability"]
    assert table["theta_g"].to_numpy() == pytest.approx(mean[:, 0], abs=1e-4)
    assert table["se_g"].to_numpy() == pytest.approx(sd[:, 0], abs=1e-4)


def test_the_command_writes_a_short_form_in_the_users_codes_and_scale(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ogive.write_bank(BANK, "bank.csv")
    line = "sum-scores bank.csv --items b,c --lowest 1 --set report.scale=t --out table.csv"
    assert status_of(*line.split()) == 0
    table, nodes = pl.read_csv("table.csv"), np.linspace(-8, 8, 401)
    _, mean, sd = enumerated(SLOPES[1:, None], INTERCEPTS[1:], nodes[:, None], norm.pdf(nodes))
    assert table["sum"].to_list() == [2, 3, 4, 5, 6]
    assert table["score"].to_numpy() == pytest.approx(50 + 10 * mean[:, 0], abs=1e-4)
    assert table["score_se"].to_numpy() == pytest.approx(10 * sd[:, 0], abs=1e-4)


def test_a_fixed_form_is_its_own_items_and_merged_categories_are_pointed_out():
    fixed = ogive.Design(BANK, select={"criterion": "fixed", "order": ["c", "a"]})
    assert ogive.sum_scores(fixed).equals(ogive.sum_scores(BANK, ["a", "c"]))
    merged = {"lowest": 1, "recode": {"b": {1: 0, 2: 1, 3: 2, 4: 2}}}
    with pytest.warns(UserWarning, match="recode applies to b"):
        ogive.sum_scores(ogive.Design(BANK, responses=merged))


def test_a_table_too_large_is_refused_at_once():
    many = ogive.Bank(np.tile(2 * np.eye(6), (5, 1)), np.zeros(30))
    with pytest.raises(ogive.InputError, match="too large to compute"):
        ogive.sum_scores(many)


def test_promis_anxiety_agrees_with_r_mirt(real):
    reference = json.loads((real / "analysis_mirt.json").read_text())["anxiety_graded"]
    a, b = np.hsplit(np.array(list(reference["a_b"].values())), [1])
    design = ogive.Design(ogive.Bank(a, -a * b, models="graded"), responses={"lowest": 1})
    table = ogive.sum_scores(design)
    for name, values in reference["sum_score"].items():
        assert table[name].to_list() == pytest.approx(values, abs=1e-3)


def test_a_form_that_cannot_be_summed_as_given_says_so():
    with pytest.raises(ogive.InputError, match="names a more than once"):
        ogive.sum_scores(BANK, ["a", "b", "a"])
    weights = [[1.0, 2.0], [1.0, -1.0]]
    bank = ogive.Bank([1, 1], np.zeros((2, 2)), ids=["a", "b"], models="nominal", weights=weights)
    with pytest.warns(UserWarning, match="categories of b are not in order"):
        ogive.sum_scores(bank)
