"""The E-step on a shared grid, against dense sums over a finer one."""

import numpy as np
import pytest
from scipy.special import expit, log_expit, logsumexp

import ogive
from ogive.calibration.em.shared_grid import GridEStep
from ogive.calibration.model.answers import Answers
from ogive.irt.priors import Normal


@pytest.mark.parametrize(
    ("people", "items", "seen"),
    [
        pytest.param(3000, 6, 0.4, id="many blocks, with people who gave no answer"),
        pytest.param(60, 1500, 0.3, id="from a few answers to enough to underflow"),
        pytest.param(2500, 130, 0.99, id="several items to a row"),
    ],
)
def test_likelihoods_and_gradients_are_those_of_dense_sums(people, items, seen):
    rng = np.random.default_rng(0)
    slopes, intercepts = rng.uniform(0.5, 1.5, items), rng.normal(size=items)
    given = rng.random((people, items)) < rng.beta(seen, 1 - seen, (people, 1))
    right = rng.random(given.shape) < expit(rng.normal(size=(people, 1)) * slopes + intercepts)
    bank, weights = ogive.Bank(slopes, intercepts), rng.uniform(0.5, 2, people)
    answers = Answers(
        item_ids=bank.ids,
        offsets=np.append(0, given.sum(axis=1).cumsum()),
        items=given.nonzero()[1].astype(np.int32),
        values=right[given].astype(np.int8),
        weights=weights,
    )

    theta = np.linspace(-8, 8, 1601)
    z = slopes[:, None] * theta + intercepts[:, None]
    rights, wrongs = 1.0 * (given & right), 1.0 * (given & ~right)
    prior = -(theta**2) / 2 - logsumexp(-(theta**2) / 2)
    joint = rights @ log_expit(z) + wrongs @ log_expit(-z) + prior
    logs = logsumexp(joint, axis=1)
    masses = weights[:, None] * np.exp(joint - logs[:, None])
    residuals = rights.T @ masses * expit(-z) - wrongs.T @ masses * expit(z)

    e_step = GridEStep(answers, bank.slopes != 0, np.zeros(items, int))
    found = e_step.expect(bank, Normal.standard(1))
    assert found.log_likelihoods == pytest.approx(logs, abs=1e-6)
    assert found.gradient[:, 0] == pytest.approx(residuals @ theta, abs=1e-4)
    assert found.gradient[:, 1] == pytest.approx(residuals.sum(axis=1), abs=1e-4)
    moments = [masses.sum(axis=0) @ theta**power for power in (2, 1, 0)]
    assert found.moments[np.tril_indices(2)] == pytest.approx(moments, abs=1e-4)
