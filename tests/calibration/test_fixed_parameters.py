"""Parameters that the table of items holds fixed."""

import numpy as np
import pytest
from scipy.optimize import minimize

import ogive
from tests.calibration.simulated import Items, pilot


def named(answers):
    return {f"q{at + 1}": column for at, column in enumerate(answers.T)}


@pytest.mark.parametrize("priors", ["auto", "never"])
@pytest.mark.parametrize(
    ("model", "column", "value", "read"),
    [
        ("3pl", "lower", 0.2, lambda item: item.lower),
        ("2pl", "upper", 0.97, lambda item: item.upper),
        ("2pl", "a", 1.5, lambda item: item.discrimination),
        ("2pl", "b", 0.4, lambda item: item.difficulty),
        ("1pl", "b", 0.4, lambda item: item.difficulty),
        ("2pl", "intercept", -0.3, lambda item: item.intercepts[0]),
        ("graded", "b2", 0.5, lambda item: item.thresholds[1]),
        ("graded", "intercept3", -1.0, lambda item: item.intercepts[2]),
        ("partial_credit", "b2", 0.5, lambda item: item.thresholds[1]),
    ],
)
def test_a_fixed_parameter_keeps_its_value(model, column, value, read, priors):
    answers, table = pilot(model, 1500, 8)[2], {"id": ["q2"], column: [value]}
    fit = ogive.calibrate(named(answers), model, items=table, priors=priors, standard_errors=False)
    assert read(fit.bank["q2"]) == pytest.approx(value, abs=1e-12)
    if column not in ("lower", "upper"):  # It sets the origin or unit, and so costs no fit.
        free = ogive.calibrate(answers, model, priors="never", standard_errors=False)
        assert (fit.converged, fit.parameters) == (True, free.parameters)
        assert fit.log_likelihood == pytest.approx(
            free.log_likelihood, abs=3 * (priors == "auto") + 1e-3
        )


def test_the_rest_reach_the_maximum_that_scipy_finds():
    answers = pilot("2pl", 2000, 4)[2]
    table = {
        "id": ["1", "2", "3", "4"],
        "b": [-0.4, 0.4, -1.2, None],
        "lower": [None, None, None, 0.05],
    }
    fit = ogive.calibrate(answers, items=table, priors="never")

    def loss(x):
        slopes, b = x[:4, None], np.array([[-0.4], [0.4], [-1.2], [x[4]]])
        items = Items("logistic", slopes, -slopes * b, np.array([0, 0, 0, 0.05]), np.ones(4))
        return -items.log_likelihood(answers, x[5], x[6] ** 2, points=41)

    start = [*fit.bank.discrimination, fit.bank.difficulty[3], *fit.prior.mean, *fit.prior.sd]
    assert fit.log_likelihood == pytest.approx(-minimize(loss, start).fun, abs=1e-3)
    assert "se_lower" not in fit.bank.attributes


@pytest.mark.parametrize(
    ("model", "given", "complaint"),
    [
        ("2pl", {"lower": 1.2}, r"item q1: lower is 1.2, but must be in \[0, 1\)"),
        ("2pl", {"lower": "high"}, "row .*: lower is 'high', but must be a number"),
        ("2pl", {"a": 0}, "a slope of 0"),
        ("2pl", {"b": 0, "intercept": 0}, "fixed by another column"),
        ("2pl", {"g": 0.2}, "the column g looks like a parameter"),
        ("graded", {"b": 0}, "numbered 1 to 3"),
        ("graded", {"lower": 0.2}, "only logistic items have one"),
        ("graded", {"b1": 1, "b2": 0}, "out of order"),
    ],
)
def test_what_cannot_be_fixed_is_refused(model, given, complaint):
    table = {"id": ["q1"]} | {column: [value] for column, value in given.items()}
    with pytest.raises(ogive.InputError, match=complaint):
        ogive.calibrate(named(pilot(model, 300, 4)[2]), model, items=table)


def test_an_anchor_may_only_be_given_the_values_that_it_has():
    answers, anchors = named(pilot("2pl", 300, 4)[2]), ogive.Bank([2, 1], [-1, 0], ids=["q1", "q2"])
    same = ogive.calibrate(answers, anchors=anchors, items={"id": ["q1"], "b": [0.5], "lower": [0]})
    assert same.bank["q1"] == anchors["q1"]
    with pytest.raises(ogive.InputError, match="item q1 is an anchor, whose b is not"):
        ogive.calibrate(answers, anchors=anchors, items={"id": ["q1"], "b": [0.7]})
