"""What every quadrature rule provides: nodes, weights and an estimate of its error.

A rule must give `quadrature`, for one pattern. Moments and expectations follow from that, and a
rule overrides them only to do all patterns in one compiled call. Every answer comes with each
pattern's error in units of ability, which is infinite where the rule does not serve that pattern.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.workers import stop_if_abandoned
from ogive.quadrature.algebra import weighted_moments
from ogive.quadrature.density import Integrand
from ogive.quadrature.features import Feature, Quadratures

_NEGLIGIBLE = 0.2  # of the tolerance: the most mass that an expectation may leave out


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


@dataclass(eq=False)
class CheckedRule(QuadratureRule):
    """A rule that estimates its error, and tries to bring it within `tolerance`."""

    tolerance: float
    #: What `ogive explain` calls it.
    name = ""

    @staticmethod
    @abstractmethod
    def suits(integrand: Integrand) -> bool: ...

    def quadratures(self) -> Iterator[tuple[Quadratures, Floats]]:
        """Every pattern's nodes and weights in order, a few patterns at a time; and the errors."""
        for row in range(self.integrand.shape[0]):
            nodes, weights, error = self.quadrature(row)
            yield (
                (np.ascontiguousarray(nodes), weights, np.array([0, len(weights)])),
                np.array([error]),
            )

    def expectations(self, feature: Feature, tilted: bool) -> tuple[Floats, Floats]:
        """Each pattern's `Feature.means`, and the errors."""
        bank, negligible, parts = self.integrand.patterns.bank, _NEGLIGIBLE * self.tolerance, []
        for quadratures, errors in self.quadratures():
            stop_if_abandoned()
            parts.append((feature.means(bank, quadratures, tilted, negligible), errors))
        means, all_errors = zip(*parts, strict=True)
        return np.concatenate(means) if len(means) > 1 else means[0], np.concatenate(all_errors)

    def quantiles(self, levels: Floats) -> tuple[Floats, Floats]:
        """(n, traits, levels): each trait's marginal quantiles; and the errors.

        Nodes that suffice for moments are too far apart for these, so by default there are none.
        """
        people, traits = self.integrand.shape
        return np.full((people, traits, len(levels)), np.nan), np.full(people, np.inf)
