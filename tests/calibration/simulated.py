"""Answers drawn from known parameters, and their likelihood, worked out in plain NumPy."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp, softmax

import ogive


@dataclass
class Items:
    """One family. `slopes` is (items, traits) and `intercepts` (items, categories - 1)."""

    family: str
    slopes: np.ndarray
    intercepts: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def draw(cls, model, count, rng, traits=1):
        """With several traits, item i measures trait i % traits."""
        common = {"rasch": 1.0, "1pl": 1.4}.get(model)
        sizes = np.full(count, common) if common else rng.uniform(1.0, 2.0, count)
        places = rng.permutation(np.linspace(-1.2, 1.2, count))[:, None]
        polytomous = model in ("graded", "partial_credit")
        intercepts = -sizes[:, None] * (places + ([-1, 0, 1] if polytomous else 0))
        return cls(
            model if polytomous else "logistic",
            sizes[:, None] * (np.arange(count)[:, None] % traits == np.arange(traits)),
            intercepts.cumsum(axis=1) if model == "partial_credit" else intercepts,
            rng.uniform(0.1, 0.25, count) * (model in ("3pl", "4pl")),
            1 - rng.uniform(0.03, 0.08, count) * (model == "4pl"),
        )

    @classmethod
    def of(cls, bank):
        return cls(bank.models[0], bank.slopes, bank.intercepts, bank.lower, bank.upper)

    def bank(self, **more):
        given = {"models": self.family, "lower": self.lower, "upper": self.upper}
        return ogive.Bank(self.slopes, self.intercepts, **given, **more)

    def probabilities(self, theta):
        """(people, items, categories)."""
        z = (theta.reshape(len(theta), -1) @ self.slopes.T)[..., None]
        if self.family == "partial_credit":
            steps = np.arange(self.intercepts.shape[1] + 1)
            return softmax(z * steps + np.pad(self.intercepts, ((0, 0), (1, 0))), axis=2)
        lower, upper = self.lower[:, None], self.upper[:, None]
        at_least = lower + (upper - lower) * expit(z + self.intercepts)
        return -np.diff(at_least, prepend=1, append=0, axis=2)

    def answers(self, theta, rng):
        below = self.probabilities(theta).cumsum(axis=2)[..., :-1]
        return (rng.random((*below.shape[:2], 1)) > below).sum(axis=2).astype(float)

    def log_likelihood(self, answers, mean=0.0, covariance=1.0, points=121):
        """Marginal, by the trapezoid rule on a product grid."""
        k = self.slopes.shape[1]
        unit = np.linspace(-6.5, 6.5, points)[np.indices([points] * k).reshape(k, -1).T]
        log_weights = -(unit**2).sum(axis=1) / 2
        theta = mean + unit @ np.linalg.cholesky(np.atleast_2d(covariance)).T
        logs = np.log(np.maximum(self.probabilities(theta), 1e-300))
        given = answers[..., None] == np.arange(logs.shape[2])
        joint = given.reshape(len(answers), -1) @ logs.reshape(len(theta), -1).T + log_weights
        return (logsumexp(joint, axis=1) - logsumexp(log_weights)).sum()


def pilot(model="2pl", people=1000, count=20, seed=0):
    """Items, abilities and answers, in one standard normal trait."""
    rng = np.random.default_rng(seed)
    items, theta = Items.draw(model, count, rng), rng.standard_normal(people)
    return items, theta, items.answers(theta, rng)


def correlated(traits, correlation):
    return correlation + (1 - correlation) * np.eye(traits)


def simple_structure(count, traits):
    return {f"t{t + 1}": [str(i + 1) for i in range(t, count, traits)] for t in range(traits)}


def errors(bank, *names):
    """(items, names): standard errors, NaN where blank."""
    return np.array([bank.attribute(f"se_{name}") for name in names], dtype=float).T


def flagged(fit, kind):
    return [problem.item for problem in fit.problems if problem.kind == kind]


def sat12(real):
    """The choices from 0, with NaN for none; and their marks, with none as wrong."""
    choices = np.loadtxt(
        real / "sat12_choices.csv", delimiter=",", skiprows=1, usecols=range(1, 33)
    )
    key = np.loadtxt(real / "sat12_key.csv", delimiter=",", skiprows=1, usecols=1)
    return np.where(choices == 8, np.nan, choices - 1), 1 * (choices == key)
