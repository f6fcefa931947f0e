"""Several traits, or very long tests: nodes centred and scaled on each person's posterior."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.lazy import lazy
from ogive._core.workers import spans
from ogive.calibration.em.expectation import Placement, Quadrature
from ogive.cohort import Patterns
from ogive.estimation.fixed import product_rule
from ogive.estimation.modes import posterior_mode
from ogive.irt import Bank
from ogive.irt.priors import Normal

LEVELS = 5
_POINTS_AN_AXIS = {1: (8, 16, 32, 64, 128), 2: (4, 8, 12, 20, 32), 3: (4, 6, 8, 12, 18)}
_SOBOL_POWERS = (6, 8, 10, 12, 13)
_FREEDOM = 20  # of the t distribution, whose tails keep any one node from a great weight
_TRUST = 0.5  # in the information at the mode, where there are asymptotes
_BLOCK = 256


@dataclass(frozen=True, eq=False)
class OwnNodes(Quadrature):
    """Gauss-Hermite up to three traits, then quasi-Monte Carlo. Each `level` has more nodes."""

    level: int
    noise = 1e-3

    def cost(self, bank: Bank, prior: Normal) -> int:
        return 1 + len(self.answers.values) * (50 + len(self._rule[1])) // 100

    @lazy
    def _rule(self) -> tuple[Floats, Floats]:
        """Nodes for a density near the standard normal, and log weights for a plain integral."""
        k = self.measures.shape[1]
        if k in _POINTS_AN_AXIS:
            unit, log_weights = product_rule(k, _POINTS_AN_AXIS[k][self.level], None)
        else:
            unit, log_weights = _scattered_rule(k, _SOBOL_POWERS[self.level])
        return unit, log_weights + (unit**2 + np.log(2 * np.pi)).sum(axis=0) / 2

    @lazy
    def _rotations(self) -> Floats:
        """Each person's nodes are turned a different way, so that the rule's errors cancel."""
        k = self.measures.shape[1]
        normals = np.random.default_rng(0).standard_normal((16 * _BLOCK, k, k))
        rotations, triangles = np.linalg.qr(normals)
        return rotations * np.sign(triangles.diagonal(0, 1, 2))[:, None]  # type: ignore[no-any-return]

    def placements(self, bank: Bank, prior: Normal, people: range) -> Iterator[Placement]:
        unit, log_weights = self._rule
        for block in spans(people.start, people.stop, _BLOCK):
            items, values = self.answers.block(block)
            patterns = Patterns(bank, prior, items, values, items.shape[1], self.answers.longest)
            modes, covariances, _ = posterior_mode(patterns)
            if prior.traits not in _POINTS_AN_AXIS and bank.has_asymptotes:
                # Guessing makes a posterior's tail as wide as the prior's. Points must reach it.
                precisions = _TRUST * np.linalg.inv(covariances) + (1 - _TRUST) * prior.precisions
                covariances = np.linalg.inv(precisions).astype(float)
            roots = np.linalg.cholesky(covariances)
            volumes = np.log(roots.diagonal(0, 1, 2)).sum(axis=1, keepdims=True)
            turned = roots @ self._rotations.take(block, axis=0, mode="wrap")
            yield Placement(block, modes, turned, unit, log_weights + volumes)


def _scattered_rule(traits: int, power: int) -> tuple[Floats, Floats]:
    """Opposite pairs of Sobol' points, and their log weights under the standard normal.

    Turning the points cannot cancel an error in their distances from the centre, so those are set
    to evenly spaced quantiles.
    """
    from scipy.special import fdtri, logsumexp, ndtri
    from scipy.stats.qmc import Sobol

    half = ndtri(Sobol(traits, rng=0).random_base2(power - 1).T + 2.0**-31)
    lengths = np.linalg.norm(half, axis=0)
    ranks = (lengths.argsort().argsort() + 0.5) / len(lengths)
    half *= np.sqrt(traits * fdtri(traits, _FREEDOM, ranks)) / lengths
    unit = np.ascontiguousarray(np.hstack([half, -half]))
    squares = (unit**2).sum(axis=0)
    log_weights = (_FREEDOM + traits) / 2 * np.log1p(squares / _FREEDOM) - squares / 2
    return unit, log_weights - logsumexp(log_weights)
