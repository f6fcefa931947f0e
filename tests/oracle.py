"""The models and integrals written out naively, sharing no code with the engine."""

import numpy as np
from scipy.special import expit, softmax

from ogive import Bank

KINDS = ("2pl", "3pl", "4pl", "graded", "partial_credit", "nominal")


def probabilities(bank, item, theta):
    """(points, categories) for theta of shape (points, traits)."""
    z = (theta @ bank.slopes[item])[:, None]
    c = bank.intercepts[item][~np.isnan(bank.intercepts[item])]
    if bank.models[item] == "logistic":
        lower, upper = bank.lower[item], bank.upper[item]
        span = upper - lower
        return np.hstack([1 - upper + span * expit(-z - c), lower + span * expit(z + c)])
    if bank.models[item] == "graded":
        above = np.pad(expit(z + c), ((0, 0), (1, 1)), constant_values=(1, 0))
        below = np.pad(expit(-z - c), ((0, 0), (1, 1)), constant_values=(0, 1))
        return np.where(above[:, 1:] < 0.5, -np.diff(above), np.diff(below))
    weights = bank.weights[item, : len(c)]
    return softmax(np.pad(weights * z + c, ((0, 0), (1, 0))), axis=1)


def log_likelihood(bank, pattern, theta):
    total = np.zeros(len(theta))
    with np.errstate(divide="ignore"):
        for item in np.flatnonzero(~np.isnan(pattern)):
            total += np.log(probabilities(bank, item, theta)[:, int(pattern[item])])
    return total


def information(bank, item, theta, step=1e-5):
    """(points, traits, traits), by finite differences."""
    shifts = step * np.eye(theta.shape[1])
    slopes = [
        probabilities(bank, item, theta + h) - probabilities(bank, item, theta - h) for h in shifts
    ]
    gradient = np.array(slopes) / (2 * step)
    return np.einsum("pgc,qgc,gc->gpq", gradient, gradient, 1 / probabilities(bank, item, theta))


def grid(traits, reach, points):
    axis = np.linspace(-reach, reach, points)
    return np.stack(np.meshgrid(*[axis] * traits), axis=-1).reshape(-1, traits)


def posterior(bank, pattern, prior, theta):
    """Weights on the given points. No prior means a flat one."""
    logs = log_likelihood(bank, pattern, theta)
    if prior is not None:
        centred = theta - prior.mean
        logs -= ((centred @ np.linalg.inv(prior.covariance)) * centred).sum(axis=1) / 2
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def mean_and_sd(theta, weights):
    mean = weights @ theta
    return mean, np.sqrt(weights @ (theta - mean) ** 2)


def random_bank(seed, items, traits=1, kinds=KINDS, steep=1.0, **more):
    """Items of each kind in turn, each loading mainly on one trait in turn."""
    rng = np.random.default_rng(seed)
    kind = np.resize(kinds, items)
    slopes = rng.uniform(0, 0.5, (items, traits)) * (rng.random((items, traits)) < 0.4)
    main = (np.arange(items) + np.arange(items) // len(kinds) * (len(kinds) > 1)) % traits
    slopes[np.arange(items), main] = rng.uniform(0.8, 2.2, items)
    binary = np.char.endswith(kind, "pl")
    intercepts = rng.normal(0, 1.5, (items, 1)) + np.array([1.2, 0.0, -1.4]) - 1.2 * binary[:, None]
    intercepts[binary, 1:] = np.nan
    slopes[np.isin(kind, ["partial_credit", "nominal"])] /= 2
    return Bank(
        steep * slopes,
        steep * intercepts,
        ids=[f"i{item}" for item in range(items)],
        models=np.where(binary, "logistic", kind).tolist(),
        weights=rng.uniform(-1, 3, (items, 3)),
        lower=rng.uniform(0.1, 0.3, items) * np.isin(kind, ["3pl", "4pl"]),
        upper=np.where(kind == "4pl", 0.93, 1),
        **more,
    )


def random_patterns(seed, bank, theta):
    draws = np.random.default_rng(seed).random((len(bank), len(theta), 1))
    columns = [
        (draws[item] > probabilities(bank, item, theta).cumsum(axis=1)[:, :-1]).sum(axis=1)
        for item in range(len(bank))
    ]
    return np.transpose(columns).astype(float)


def three_items(**more):
    """a = 1 and b = -1, 0, 1."""
    return Bank([1, 1, 1], [1, 0, -1], **more)
