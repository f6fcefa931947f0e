"""Choosing items for what they tell about the total score on the bank, and not about θ."""

import math
from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import inlined, kernel, leaf
from ogive.cohort import Cohort
from ogive.estimation.factor_model import FactorModel
from ogive.irt import tables
from ogive.quadrature.algebra import add_multiple, dot
from ogive.rules.base import Criterion

_TINY = 1e-12
_ROOT_3 = math.sqrt(3)


@dataclass(frozen=True)
class TotalVariance(Criterion):
    """How much the answer would lower the variance of the total: cov(total, item)² / var(item).

    An answer tells about ability, and so about every unseen item, and it also settles its own part
    of the total. Without a benchmark's `factors`, each of the bank's curves is averaged over a
    normal posterior by three-point Gauss-Hermite.
    """

    factors: FactorModel | None

    def merit(self, cohort: Cohort) -> Floats:
        if self.factors:
            return np.array([self.factors.merits(cohort, row) for row in range(len(cohort))])
        bank, answers = cohort.bank, cohort.arrays[2:]
        categories = bank.intercepts.shape[1] + 1
        return _merits(*bank.item_columns, *answers, categories, cohort.theta, cohort.covariance)


@kernel
def _merits(
    curves: Floats,
    columns: tables.Columns,
    by_trait: Floats,
    items: Ints,
    responses: Ints,
    length: int,
    categories: int,
    theta: Floats,
    covariances: Floats,
) -> Floats:
    traits, count = by_trait.shape
    merits, chances = np.zeros((len(theta), count)), np.zeros((categories, count))
    with_ability = np.empty((traits, count))
    centre, reach, z, mean = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    rate, means, mean_squares = np.empty(count), np.empty(count), np.empty(count)
    for row in range(len(theta)):
        _spread(by_trait, theta[row], covariances[row], centre, reach, with_ability)
        by_chance = merits[row]
        for work in (rate, means, mean_squares):
            work.fill(0.0)
        for side in range(-1, 2):
            weight = 1 / 6 if side else 4 / 6
            for item in range(count):
                z[item], mean[item] = centre[item] + side * reach[item], 0.0
            tables.fill_probabilities(curves, columns, z, chances)
            for score in range(1, categories):
                add_multiple(mean, score, chances[score])
                add_multiple(by_chance, weight * score**2, chances[score])
            add_multiple(rate, side / 2, mean)
            add_multiple(means, weight, mean)
            _add_product(mean_squares, weight, mean, mean)
        variance = z
        for item in range(count):
            rate[item] /= reach[item]
            variance[item] = by_chance[item] - means[item] ** 2
            by_chance[item] -= mean_squares[item]
        for position in range(length):
            if responses[row, position] >= 0:
                rate[items[row, position]] = 0.0
        with_total = by_chance
        for trait in range(traits):
            _add_product(with_total, dot(rate, by_trait[trait]), rate, with_ability[trait])
        for item in range(count):
            with_total[item] = with_total[item] ** 2 / (abs(variance[item]) + _TINY)
    return merits


@leaf
def _spread(
    slopes: Floats, theta: Floats, covariance: Floats, z: Floats, reach: Floats, with_theta: Floats
) -> None:
    """Fill in each item's z at the estimate, √3 of its SDs, and its covariance with each trait."""
    tables.fill_projections(slopes, theta, z)
    reach.fill(_TINY)
    for p in range(len(theta)):
        tables.fill_projections(slopes, covariance[p], with_theta[p])
        _add_product(reach, 1.0, slopes[p], with_theta[p])
    for item in range(len(z)):
        reach[item] = _ROOT_3 * math.sqrt(reach[item])


@inlined
def _add_product(to: Floats, times: float, u: Floats, v: Floats) -> None:
    for at in range(len(to)):
        to[at] += times * u[at] * v[at]
