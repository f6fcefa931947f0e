"""Scores on bifactor banks, against dense grids in plain NumPy."""

import numpy as np
import pytest
from scipy.special import logsumexp

import ogive
from tests.calibration.simulated import Items


def bifactor_items(model, count, specifics, rng, steepness=1.0):
    """The last items measure the general trait alone."""
    items = Items.draw(model, count, rng)
    own = np.arange(count)[:, None] % specifics == np.arange(specifics)
    own[-3:] = False
    items.slopes = np.hstack([items.slopes, own * rng.uniform(-0.3, 1.6, (count, 1))]) * steepness
    items.intercepts = items.intercepts * steepness
    return items


def marginals(items, answers, edge=8.0, points=241):
    """Midpoints, and each trait's posterior weights on them under the standard normal prior."""
    axis = (np.arange(points) + 0.5) / points * 2 * edge - edge
    k, planes = items.slopes.shape[1], []
    for trait in range(1, k):
        own = (items.slopes[:, trait] != 0) | ((trait == 1) & ~items.slopes[:, 1:].any(axis=1))
        own &= ~np.isnan(answers)
        part = Items(items.family, *(array[own] for array in list(vars(items).values())[1:]))
        theta = np.zeros((points**2, k))
        theta[:, 0], theta[:, trait] = np.repeat(axis, points), np.tile(axis, points)
        chances = part.probabilities(theta)[:, np.arange(own.sum()), answers[own].astype(int)]
        logs = np.log(np.maximum(chances, 1e-300)).sum(axis=1)
        planes.append(logs.reshape(points, points) - axis**2 / 2)
    totals = [logsumexp(plane, axis=1) for plane in planes]
    general = sum(totals) - axis**2 / 2
    general = np.exp(general - logsumexp(general))
    given = (np.exp(plane - total[:, None]) for plane, total in zip(planes, totals, strict=True))
    return axis, np.array([general, *(general @ each for each in given)])


def moments(axis, weights):
    mean = weights @ axis
    return mean, np.sqrt(weights @ axis**2 - mean**2)


@pytest.mark.parametrize(("model", "steepness"), [("3pl", 1.5), ("graded", 2.0)])
def test_ten_specific_traits_are_scored_to_a_thousandth(model, steepness):
    rng = np.random.default_rng(1)
    items = bifactor_items(model, 43, 10, rng, steepness)
    answers = items.answers(1.3 * rng.standard_normal((5, 11)), rng)
    answers[0], answers[1, 4:] = items.intercepts.shape[1], np.nan
    answers[2] = rng.permutation(answers[2])
    design = ogive.Design(items.bank(), estimate={"method": "eap"})
    scores, ends = ogive.score(design, answers), ogive.posterior(design, answers).interval(0.9)
    for person, row in enumerate(answers):
        axis, weights = marginals(items, row)
        found = scores.theta[person], scores.se[person]
        np.testing.assert_allclose(found, moments(axis, weights), atol=2e-4)
        edges = axis + (axis[1] - axis[0]) / 2
        expected = [np.interp([0.05, 0.95], each.cumsum(), edges) for each in weights]
        np.testing.assert_allclose(ends[person], expected, atol=6e-3)


def test_bounds_cut_every_trait_off():
    rng = np.random.default_rng(2)
    items = bifactor_items("2pl", 23, 5, rng)
    answers = items.answers(np.array([[2.5] * 6, [0] * 6]), rng)
    design = ogive.Design(items.bank(), estimate={"method": "eap", "bounds": [-2, 2]})
    scores = ogive.score(design, answers)
    for theta, se, row in zip(scores.theta, scores.se, answers, strict=True):
        np.testing.assert_allclose((theta, se), moments(*marginals(items, row, 2.0)), atol=2e-4)


def test_a_prior_that_links_traits_through_the_general_one_gives_the_whole_covariance():
    """With θ = Lx and x standard, the same items have the slopes aL on x, which is bifactor too."""
    rng = np.random.default_rng(3)
    items = bifactor_items("2pl", 18, 5, rng)
    answers, root = items.answers(rng.standard_normal((3, 6)), rng), np.diag(rng.uniform(0.5, 2, 6))
    root[1:, 0] = rng.uniform(-1, 1, 5)
    mean, eap = rng.normal(size=6), {"method": "eap"}
    linked = ogive.Design(items.bank(), prior=ogive.Normal(mean, root @ root.T), estimate=eap)
    plain = ogive.Bank(items.slopes @ root, items.intercepts[:, 0] + items.slopes @ mean)
    theta, x = ogive.score(linked, answers), ogive.score(ogive.Design(plain, estimate=eap), answers)
    np.testing.assert_allclose(theta.theta, mean + x.theta @ root.T, atol=5e-4)
    np.testing.assert_allclose(theta.covariance, root @ x.covariance @ root.T, atol=1e-3)


@pytest.mark.parametrize("criterion", ["a-optimal", "expected-variance"])
def test_an_adaptive_test_of_the_general_trait_is_exact(criterion):
    items = bifactor_items("2pl", 63, 10, np.random.default_rng(4))
    design = ogive.Design(
        items.bank(),
        estimate={"method": "eap"},
        select={"criterion": criterion, "weights": [1] + [0] * 10},
        stop={"max_items": 12},
    )
    study = ogive.simulate(design, 2, seed=1)
    for person in range(2):
        row = np.full(63, np.nan)
        row[study.items[person]] = study.responses[person]
        found = study.theta[person], study.se[person]
        np.testing.assert_allclose(found, moments(*marginals(items, row)), atol=2e-4)
