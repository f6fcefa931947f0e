"""The step in origin and unit shortens the way to the maximum, and leaves that where it was."""

import numpy as np
import pytest

import ogive
from ogive.calibration.em.expansion import Expansion
from tests.calibration.simulated import Items, correlated, pilot, simple_structure

PLAIN = {"priors": "never", "standard_errors": False}


@pytest.fixture
def with_and_without(monkeypatch):
    def fit(*arguments, **more):
        expanded = ogive.calibrate(*arguments, **PLAIN, **more)
        monkeypatch.setattr(Expansion, "step", lambda *_: 0.0)
        return expanded, ogive.calibrate(*arguments, **PLAIN, **more)

    return fit


@pytest.mark.parametrize(("model", "traits"), [("2pl", 1), ("graded", 1), ("2pl", 2)])
def test_a_long_test_reaches_the_same_maximum_in_fewer_cycles(with_and_without, model, traits):
    rng, count = np.random.default_rng(0), 60 * traits
    theta = rng.multivariate_normal(np.zeros(traits), correlated(traits, 0.5), 3000)
    answers = Items.draw(model, count, rng, traits).answers(theta, rng)
    expanded, plain = with_and_without(answers, model, traits=simple_structure(count, traits))
    assert expanded.converged
    assert expanded.cycles < 0.75 * plain.cycles
    assert expanded.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-3)
    assert expanded.bank.slopes == pytest.approx(plain.bank.slopes, abs=1e-3)
    assert expanded.bank.intercepts == pytest.approx(plain.bank.intercepts, abs=1e-3)


def test_a_scale_that_fixed_parameters_set_is_not_moved(with_and_without):
    answers = {f"q{at}": column for at, column in enumerate(pilot()[2].T)}
    expanded, plain = with_and_without(answers, "2pl", items={"id": ["q1"], "a": [1.5], "b": [0.4]})
    assert expanded.cycles == plain.cycles
    assert np.array_equal(expanded.bank.slopes, plain.bank.slopes)
