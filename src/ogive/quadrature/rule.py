"""What every quadrature rule provides: nodes, weights and an estimate of its error.

A rule must give `quadrature`, for one pattern. Moments and expectations follow from that, and a
rule overrides them only to do all patterns in one compiled call. Every answer comes with each
pattern's error in units of ability, which is infinite where the rule does not serve that pattern.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.compiled import kernel
from ogive._core.workers import stop_if_abandoned
from ogive.irt import Bank
from ogive.quadrature.algebra import weighted_moments
from ogive.quadrature.density import Integrand

#: A function of the bank and (nodes, traits) abilities, whose result has a leading axis of nodes.
Feature = Callable[[Bank, Floats], Floats]

_NO_MASS = 1e-10
_CELLS_AT_ONCE = 2**18


class Quadrature(NamedTuple):
    """One posterior as nodes (traits, size) and weights that sum to one.

    `error` estimates the largest error in a trait's mean or SD. It is NaN if nothing checks it.
    """

    nodes: Floats
    weights: Floats
    error: float

    def moments(self) -> tuple[Floats, Floats]:
        traits = len(self.nodes)
        mean, covariance = np.empty(traits), np.empty((traits, traits))
        weighted_moments(self.nodes, self.weights, mean, covariance)
        return mean, covariance


class Moments(NamedTuple):
    """Posterior means (n, traits) and covariances (n, traits, traits), and their errors (n,)."""

    mean: Floats
    covariance: Floats
    error: Floats

    @classmethod
    def blank(cls, people: int, traits: int) -> "Moments":
        covariance = np.full((people, traits, traits), np.nan)
        return cls(np.full((people, traits), np.nan), covariance, np.full(people, np.inf))


@dataclass(eq=False)
class QuadratureRule(ABC):
    """A way to integrate the posterior of each of the integrand's patterns."""

    integrand: Integrand

    @abstractmethod
    def quadrature(self, row: int) -> Quadrature: ...

    def moments(self) -> Moments:
        found = Moments.blank(*self.integrand.shape)
        for row in range(len(found.error)):
            stop_if_abandoned()
            quadrature = self.quadrature(row)
            found.error[row] = quadrature.error
            if len(quadrature.weights):
                found.mean[row], found.covariance[row] = quadrature.moments()
        return found

    def expectations(self, feature: Feature, tilted: bool) -> tuple[Floats, Floats]:
        """(n, 1, …): the posterior mean of a function of ability; and the errors.

        If `tilted`, (n, 1 + traits, …): followed by its covariance with each trait.
        """
        (people, traits), bank = self.integrand.shape, self.integrand.patterns.bank
        shape = feature(bank, np.zeros((1, traits))).shape[1:]
        out, errors = np.zeros((people, 1 + tilted * traits, int(np.prod(shape)))), np.empty(people)
        chunk = 1 + _CELLS_AT_ONCE // out.shape[2]
        for row in range(people):
            nodes, weights, errors[row] = self.quadrature(row)
            kept = np.flatnonzero(weights > (_NO_MASS if traits == 1 else 1e-7))
            mass = tilt(weights[None, kept], nodes[:, kept], tilted)
            for first in range(0, len(kept), chunk):
                stop_if_abandoned()
                values = feature(bank, nodes[:, kept[first : first + chunk]].T)
                part = np.ascontiguousarray(mass[:, :, first : first + chunk])
                out[row] += weighted_rows(part, values.reshape(len(values), -1))[0]
        return out.reshape(*out.shape[:2], *shape), errors

    def quantiles(self, levels: Floats) -> tuple[Floats, Floats]:
        """(n, traits, levels): each trait's marginal quantiles; and the errors.

        Nodes that suffice for moments are too far apart for these, so by default there are none.
        """
        people, traits = self.integrand.shape
        return np.full((people, traits, len(levels)), np.nan), np.full(people, np.inf)


@dataclass(eq=False)
class CheckedRule(QuadratureRule):
    """A rule that estimates its error, and tries to bring it within `tolerance`."""

    tolerance: float
    #: What `ogive explain` calls it.
    name = ""

    @staticmethod
    @abstractmethod
    def suits(integrand: Integrand) -> bool: ...


def tilt(mass: Floats, nodes: Floats, tilted: bool) -> Floats:
    """(n, 1 or 1 + traits, nodes): normalised weights, then the same times each centred trait."""
    weights = (mass / (mass.sum(axis=1, keepdims=True) + 1e-300))[:, None]
    if not tilted:
        return weights  # type: ignore[no-any-return]
    centred = nodes - (weights * nodes).sum(axis=2, keepdims=True)
    return np.concatenate([weights, weights * centred], axis=1)


@kernel
def weighted_rows(weights: Floats, table: Floats) -> Floats:
    """weights @ table, skipping nodes with no mass. Its rounding is the same for every column."""
    people, sets, size = weights.shape
    out, live = np.zeros((people, sets, table.shape[1])), np.empty(size, np.int64)
    for person in range(people):
        count = 0
        for g in range(size):
            live[count] = g
            count += weights[person, 0, g] > _NO_MASS
        for s in range(sets):
            w, total = weights[person, s], out[person, s]
            for at in range(0, count - 3, 4):
                p, q, r, t = live[at], live[at + 1], live[at + 2], live[at + 3]
                wp, wq, wr, wt = w[p], w[q], w[r], w[t]
                for c in range(len(total)):
                    total[c] += (
                        wp * table[p, c] + wq * table[q, c] + wr * table[r, c] + wt * table[t, c]
                    )
            for at in range(count - count % 4, count):
                p, wp = live[at], w[live[at]]
                for c in range(len(total)):
                    total[c] += wp * table[p, c]
    return out
