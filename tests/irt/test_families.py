"""Every registered family's kernels agree with each other, by finite differences of log P."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ogive import Bank
from ogive.calibration.model.derivatives import add_answer, tilt, workspace
from ogive.irt.families import FAMILIES

NODES, WEIGHTS = np.array([[-1.5, 0.2, 2.0]]), np.array([0.2, 0.5, 0.3])


@pytest.mark.parametrize(
    ("family", "name"), [(family, name) for family in FAMILIES for name in family.names]
)
def test_derivatives_in_the_parameters_match_finite_differences(family, name):
    top = 1 if family.binary else 3
    weighted = top * (family.names[name] == "own")
    asymptotes = [0.2, 0.9] if family.asymptotes else [0, 1]
    x = np.array([1.3, *[0.9, 0.1, -1.2][:top], *[0.7, -0.4, 1.6][:weighted], *asymptotes])
    ways = 1e-4 * np.eye(len(x))[: None if family.asymptotes else -2]

    def bank_at(x):
        weights = [x[1 + top : -2]] if weighted else None
        return Bank(x[:1], [x[1 : 1 + top]], models=name, weights=weights, lower=x[-2], upper=x[-1])

    def logs(x):
        return WEIGHTS @ bank_at(x).log_probabilities(NODES[0])[:, 0]

    def slopes(x):
        return np.array([logs(x + way) - logs(x - way) for way in ways]) / 2e-4

    bank, tilted, count = bank_at(x), np.empty((2, 3)), len(ways)
    curvatures = np.array([slopes(x + way) - slopes(x - way) for way in ways]) / 2e-4
    tilt(WEIGHTS, NODES, tilted)
    for category in range(top + 1):
        score, information = np.empty(len(x)), np.zeros((len(x), len(x)))
        item = bank.curves, bank.slopes, bank.slopes != 0, 0, category
        add_answer(*item, NODES, tilted, False, workspace(bank.curves, 3), score, information)
        assert_allclose(score[:count], slopes(x)[:, category], atol=1e-5)
        assert_allclose(information[:count, :count], -np.tril(curvatures[..., category]), atol=1e-4)
        assert_allclose(WEIGHTS @ bank.log_likelihood(NODES[0], [category]), logs(x)[category])
