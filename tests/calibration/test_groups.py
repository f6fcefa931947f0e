"""Groups with populations of their own, and forms that are unequal or not linked."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.sparse.csgraph import connected_components

import ogive
from ogive.calibration.diagnostics.forms import _components
from tests.calibration.simulated import Items, errors, flagged

IDS = [f"q{item:02}" for item in range(20)]


def two_forms(gap=1.0, overlap=6, model="2pl", people=1500):
    """The first half take the first items and the second the last. Some answers are omitted."""
    rng = np.random.default_rng(0)
    truth, upper = Items.draw(model, 20, rng), np.arange(people) >= people // 2
    answers = truth.answers(rng.normal(gap * upper, 1 + 0.2 * gap * upper), rng)
    answers[~upper, 10 + overlap // 2 :] = answers[upper, : 10 - overlap // 2] = np.nan
    answers[rng.random(answers.shape) < 0.05] = np.nan
    table = pl.DataFrame(answers, IDS, nan_to_null=True).cast(int)
    return truth, answers, table.with_columns(grade=3 + upper)


def test_each_group_gets_the_population_that_scipy_finds():
    truth, answers, table = two_forms()
    fit = ogive.calibrate(table, anchors=truth.bank(ids=IDS), group="grade")
    for part, (people, prior) in zip(np.split(answers, 2), fit.groups.values(), strict=True):
        best = minimize(lambda x, y=part: -truth.log_likelihood(y, x[0], x[1] ** 2), [0, 1]).x
        assert (people, [*prior.mean, *prior.sd]) == (750, pytest.approx(best, abs=1e-3))


def test_groups_put_a_harder_form_on_the_anchors_scale(tmp_path, command):
    truth, _, table = two_forms(model="rasch")
    table.write_csv(tmp_path / "answers.csv")
    ogive.write_bank(truth.bank(ids=IDS).select(IDS[:7]), tmp_path / "anchors.csv")
    given = "--anchors", tmp_path / "anchors.csv", "--group", "grade", "--no-analysis"
    shown = command("calibrate", tmp_path / "answers.csv", *given, "-o", tmp_path / "fit")
    design = ogive.read_design(tmp_path / "fit" / "design.toml")
    groups = json.loads((tmp_path / "fit" / "summary.json").read_text())["groups"]
    assert (design.bank.slopes == 1).all()
    assert abs(np.mean(design.bank.intercepts - truth.intercepts, where=np.c_[:20] > 12)) < 0.12
    assert groups["4"]["mean"][0] - groups["3"]["mean"][0] == pytest.approx(1, abs=0.15)
    assert design.settings()["prior"].keys() == {"mean", "covariance"}
    assert design.prior.mean[0] == pytest.approx(0.5, abs=0.1)
    assert "Group 4: 750 people" in shown


@pytest.mark.parametrize("priors", ["auto", "never"])
def test_without_anchors_the_groups_together_are_standard(priors):
    truth, answers, table = two_forms()
    fit = ogive.calibrate(table, group="grade", priors=priors)
    means, sds = np.array([[*prior.mean, *prior.sd] for _, prior in fit.groups.values()]).T
    assert [means.mean(), np.mean(means**2 + sds**2)] == pytest.approx([0, 1], abs=1e-9)
    assert fit.prior.settings() == {"mean": [0], "covariance": [[1]]}
    unit = np.sqrt(0.25 + (1 + 1.2**2) / 2)
    z = (fit.bank.slopes - unit * truth.slopes) / errors(fit.bank, "a")
    assert np.sqrt(np.mean(z**2)) < 1.4
    parts = zip(np.split(answers, 2), means, sds**2, strict=True)
    expected = sum(Items.of(fit.bank).log_likelihood(*part) for part in parts)
    assert (fit.log_likelihood, fit.parameters) == (pytest.approx(expected, abs=1e-4), 42)


@pytest.mark.parametrize(("gap", "expected"), [(0, []), (0.7, [None])])
def test_unequal_forms_are_reported_when_no_group_is_declared(gap, expected):
    fit = ogive.calibrate(two_forms(gap)[2].drop("grade"), standard_errors=False)
    assert flagged(fit, "unequal_groups") == expected
    assert ("--group" in str(fit)) == bool(expected)


def test_forms_with_few_takers_each_are_not_compared():
    rng = np.random.default_rng(0)
    answers = Items.draw("rasch", 28, rng).answers(rng.normal(size=140), rng)
    person, item = np.ogrid[:140, :28]
    answers[~np.isin((item // 4 - person) % 7, [0, 1, 3])] = np.nan
    assert flagged(ogive.calibrate(answers, "rasch"), "unequal_groups") == []


def test_forms_that_share_nothing_are_flagged_or_refused():
    truth, _, table = two_forms(overlap=0)
    answers, anchors = table.drop("grade"), truth.bank(ids=IDS).select(IDS[:3])
    assert flagged(ogive.calibrate(answers), "unlinked") in (IDS[:10], IDS[10:])
    fit = ogive.calibrate(answers, anchors=anchors)
    assert flagged(fit, "unlinked") == flagged(fit, "not_admitted") == IDS[10:]
    assert fit.bank.scored.tolist() == [True] * 10 + [False] * 10
    both = truth.bank(ids=IDS).select([*IDS[:3], *IDS[-3:]])
    assert not flagged(ogive.calibrate(table, anchors=both, group="grade"), "unlinked")
    with pytest.raises(ogive.InputError, match="share no item with the other groups"):
        ogive.calibrate(table, group="grade")


@pytest.mark.parametrize("seed", range(20))
def test_chains_of_shared_people_link_the_items_that_scipy_links(seed):
    rng = np.random.default_rng(seed)
    taken = [rng.permutation(60)[: rng.integers(4)] for _ in range(40)]
    took = np.array([np.isin(np.arange(60), items) for items in taken])
    expected = connected_components(took.T @ took)[1]
    found = _components(np.cumsum([0, *map(len, taken)]), np.concatenate(taken), 60)
    assert np.array_equal(found[:, None] == found, expected[:, None] == expected)


def test_small_and_blank_groups_are_pooled():
    labels = ["big"] * 280 + ["small"] * 12 + ["a", "b", None, np.nan] * 2
    fit = ogive.calibrate(two_forms(0, 20, people=300)[1], group=labels)
    sizes = {name: group.people for name, group in fit.groups.items()}
    assert (fit.converged, sizes) == (True, {"(others)": 8, "big": 280, "small": 12})
    assert not ogive.calibrate(two_forms(0, 20, people=300)[1], group=list(range(300))).groups
