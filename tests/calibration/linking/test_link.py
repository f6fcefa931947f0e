"""Linking, against the textbook criteria minimised by SciPy."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import norm

import ogive
from tests.support import status_of

METHODS = ["stocking-lord", "haebara", "mean-mean", "mean-sigma"]
RNG = np.random.default_rng(1)
A, B, C = RNG.uniform(0.8, 2, 12), RNG.normal(size=12), RNG.uniform(0.1, 0.25, 12)
IDS = [f"i{item}" for item in range(12)]
# As calibrated on people with mean 0.6 and SD 1.3, with error.
OWN_A, OWN_B = A * 1.3 + RNG.normal(0, 0.08, 12), (B - 0.6) / 1.3 + RNG.normal(0, 0.05, 12)


def bank(a, b, ids=IDS, **more):
    return ogive.Bank(a, -a * b, ids=ids, **{"lower": C} | more)


def textbook(method):
    theta = np.linspace(-4, 4, 401)[:, None]

    def criterion(line):
        own = expit(OWN_A / line[0] * (theta - line[0] * OWN_B - line[1]))
        gaps = (1 - C) * (own - expit(A * (theta - B)))
        squares = gaps.sum(axis=1) ** 2 if method == "stocking-lord" else (gaps**2).sum(axis=1)
        return norm.pdf(theta[:, 0]) @ squares

    if not method.startswith("mean"):
        return minimize(criterion, [1, 0], tol=1e-9).x
    slope = OWN_A.mean() / A.mean() if method == "mean-mean" else B.std() / OWN_B.std()
    return slope, B.mean() - slope * OWN_B.mean()


@pytest.mark.parametrize("method", METHODS)
def test_each_method_gives_the_textbooks_constants(method):
    link = ogive.link(bank(OWN_A, OWN_B), bank(A, B), method)
    assert (link.slope, link.intercept) == pytest.approx(textbook(method), abs=2e-4)
    assert link.drifting == ()


@pytest.mark.parametrize("method", METHODS)
def test_every_model_keeps_its_probabilities(method):
    models = ["graded", "partial_credit", "nominal", "logistic", "trial"]
    weights = np.array([[1, 1], [1, 2], [0.4, 1.7], [1, 1], [1, 1]])
    slopes = np.array([[1.5], [0.9], [1.0], [2.0], [0]])
    intercepts = np.array([[1, -1], [0.5, 0.2], [0.3, -0.6], [0.4, np.nan], [np.nan] * 2])
    reference = ogive.Bank(slopes, intercepts, models=models, weights=weights)
    own = ogive.Bank(
        1.4 * slopes, intercepts - 0.8 * weights * slopes, models=models, weights=weights
    )
    link = ogive.link(own, reference, method)
    assert (link.slope, link.intercept) == pytest.approx((1.4, -0.8))
    theta = [-1.0, 0.5]
    assert link.bank.probabilities(theta) == pytest.approx(reference.probabilities(theta))


@pytest.mark.parametrize("method", METHODS)
def test_drifting_items_are_named_and_do_not_bias_the_link(method):
    own = bank(OWN_A, OWN_B + 0.7 * np.isin(IDS, ["i2", "i7"]))
    link = ogive.link(own, bank(A, B), method)
    clean = ogive.link(bank(OWN_A, OWN_B), bank(A, B), method, exclude=["i2", "i7"])
    assert link.drifting == ("i2", "i7")
    assert (link.slope, link.intercept) == (clean.slope, clean.intercept)
    assert link.items.filter(~pl.col("used"))["id"].to_list() == ["i2", "i7"]
    assert ogive.link(own, bank(A, B), method, keep_drifting=True).intercept < link.intercept - 0.05


def test_rasch_banks_stay_rasch_banks():
    own = 1.3 * OWN_B
    link = ogive.link(bank(np.ones(12), own, lower=0), bank(np.ones(12), B, lower=0))
    assert (link.slope, link.intercept) == pytest.approx((1, B.mean() - own.mean()))


def test_the_command_writes_one_bank_and_shows_the_drift(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    described = {"attributes": {"text": IDS, "se_a": [0.1] * 12}}
    b = (B - 0.6) / 1.3 + (np.arange(12) == 3)
    ogive.write_bank(bank(A * 1.3, b, [*IDS[:10], "n1", "n2"], **described), "new.csv")
    ogive.write_bank(bank(A, B), "old.csv")
    line = "link new.csv old.csv --merge --out all.csv --table common.csv"
    assert status_of(*line.split()) == 0
    printed, merged = capsys.readouterr().out, ogive.read_bank("all.csv")
    assert "on 9 common items: A = 1.3000, B = 0.6000" in printed
    assert "left out of the link: i3." in printed
    assert merged.ids == (*IDS, "n1", "n2")
    assert merged.difficulty == pytest.approx([*B, *B[10:]])
    assert (merged.attribute("text")[-1], "se_a" in merged.attributes) == ("i11", False)
    assert pl.read_csv("common.csv")["drifts"].sum() == 1
    assert status_of("link", "new.csv", "old.csv", "--out", "old.csv") == 2


@pytest.mark.parametrize(
    ("own", "message"),
    [
        (bank(A, B, [f"x{item}" for item in IDS]), "0 calibrated item.s. in common"),
        (bank(-A, B), "opposite directions"),
        (ogive.Bank(np.ones((12, 2)), B, ids=IDS), "only banks of one trait"),
        (ogive.Bank(A, np.tile([1, 0], (12, 1)), ids=IDS, models="graded"), "i0 has 3 categories"),
    ],
)
def test_what_cannot_be_linked_is_refused(own, message):
    with pytest.raises(ogive.InputError, match=message):
        ogive.link(own, bank(A, B))


def test_nominal_banks_are_not_taken_for_rasch_ones():
    weights, intercepts = np.random.default_rng(0).normal(size=(2, 6, 3))
    reference = ogive.Bank(np.ones(6), intercepts, models="nominal", weights=weights)
    own = ogive.Bank(
        np.ones(6), intercepts + 0.4 * weights, models="nominal", weights=1.2 * weights
    )
    found = ogive.link(own, reference)
    assert (found.slope, found.intercept) == pytest.approx((1.2, 0.4), abs=1e-4)
