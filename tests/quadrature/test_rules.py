"""Each checked rule on its own, against brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import truncnorm

import ogive
from tests import oracle

LEVELS = np.array([0.025, 0.5, 0.9])


@pytest.mark.parametrize(("traits", "points", "atol"), [(1, 8001, 1e-5), (2, 401, 1e-3)])
@pytest.mark.parametrize("prior", [ogive.Normal, ogive.Uniform])
def test_every_rule_gives_the_same_posterior(prior, traits, points, atol):
    bank = oracle.random_bank(1, 8, traits)
    pattern = oracle.random_patterns(1, bank, np.full((1, traits), 1.0))[0]
    normal = prior is ogive.Normal
    prior = ogive.Normal(np.zeros(traits)) if normal else ogive.Uniform(-2, 2)
    theta = oracle.grid(traits, 6.5 if normal else 2 - 2 / points, points)
    weights = oracle.posterior(bank, pattern, prior if normal else None, theta)
    exact, quantiles = oracle.mean_and_sd(theta, weights), []
    for values in theta.T:
        axis, cell = np.unique(values, return_inverse=True)
        mass = np.bincount(cell, weights)
        quantiles.append(np.interp(LEVELS, mass.cumsum() - mass / 2, axis))
    *rules, sampling = ogive.posterior(bank, pattern, prior).rules()
    sampling.tolerance = 4e-3
    for rule, limit in [*((rule, atol) for rule in rules), (sampling, 4e-3)]:
        found, (mean, covariance, errors) = rule.quadrature(0), rule.moments()
        assert max(found.error, errors[0]) <= limit, rule.name
        assert_allclose(oracle.mean_and_sd(found.nodes.T, found.weights), exact, 0, limit)
        assert_allclose([mean[0], covariance[0].diagonal() ** 0.5], exact, 0, limit)
        assert_allclose(rule.quantiles(LEVELS)[0][0], quantiles, 0, 2 * limit, err_msg=rule.name)


def test_a_long_test_in_three_traits_is_found_far_from_the_prior():
    rng, owner = np.random.default_rng(2), np.arange(1500) % 3
    plain = ogive.Bank(rng.uniform(1, 2, 1500), rng.normal(-6, 3, 1500))
    bank = ogive.Bank(plain.slopes * np.eye(3)[owner], plain.intercepts)
    pattern, line = (
        oracle.random_patterns(2, plain, np.array([[5.0]]))[0],
        5 + oracle.grid(1, 1, 201),
    )
    name, _ = ogive.posterior(bank, pattern).rule_for(0)
    found = ogive.score(bank, pattern)
    assert name == "fitted lattice"
    for trait in range(3):
        weights = oracle.posterior(
            plain, np.where(owner == trait, pattern, np.nan), ogive.Normal(), line
        )
        mean, sd = oracle.mean_and_sd(line, weights)
        assert_allclose([found.theta[0, [trait]], found.se[0, [trait]]], [mean, sd], 0, 1e-4)


def test_what_is_too_steep_for_the_lattice_is_sampled():
    bank, line = ogive.Bank(np.diag([200, 1, 1]), np.zeros(3)), oracle.grid(1, 7, 28_001)
    found = ogive.score(bank, [[1, 1, 0]])
    assert ogive.posterior(bank, [[1, 1, 0]]).rule_for(0)[0] == "importance sample"
    cliff = oracle.posterior(ogive.Bank([200], [0]), np.ones(1), ogive.Normal(), line)
    assert_allclose([found.theta[0, :1], found.se[0, :1]], oracle.mean_and_sd(line, cliff), 0, 1e-3)


@pytest.mark.parametrize("sd", [1.3, 1.5])
def test_sampling_reaches_the_sides_of_the_bounds(sd):
    # The item is a step at 0 in the first trait, so every marginal is a truncated normal.
    bank, means = ogive.Bank(np.diag([200, 1, 1]), np.zeros(3)), np.array([0, 0.8, -0.5])
    prior = ogive.Normal(means, sd**2 * np.eye(3))
    found = ogive.score(bank, [[1, np.nan, np.nan]], prior=prior, bounds=(-4, 4))
    exact = truncnorm(([0, -4, -4] - means) / sd, (4 - means) / sd, means, sd)
    assert_allclose([found.theta[0], found.se[0]], [exact.mean(), exact.std()], 0, 1e-3)


def test_the_lattice_resolves_a_steep_item_far_from_the_bound_that_holds_the_mass():
    items = {"intercept": [4, 1, -17.5, -8, 0], "lower": [0.2] * 5}
    both = ogive.read_bank({"a_x": [4, 2, 7, 4, 0], "a_y": [0, 0, 0, 0, 1]} | items)
    first = ogive.read_bank({"a": [4, 2, 7, 4, 1]} | items)
    pattern, line = np.array([1, 0, 1, 1, np.nan]), 2.5 + oracle.grid(1, 2.4995, 5000)
    found = ogive.score(both, pattern, bounds=(0, 5))
    exact = oracle.mean_and_sd(line, oracle.posterior(first, pattern, ogive.Normal(), line))
    assert_allclose([found.theta[0, :1], found.se[0, :1]], exact, 0, 1e-3)
