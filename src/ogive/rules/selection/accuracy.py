"""Choosing items for what they tell about the total score on the bank, and not about θ."""

import math

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import kernel
from ogive.cohort import Cohort
from ogive.irt import tables
from ogive.rules.base import Criterion

_TINY = 1e-12
_ROOT_3 = math.sqrt(3)


class TotalVariance(Criterion):
    """How much the answer would lower the variance of the total: cov(total, item)² / var(item).

    An answer tells about ability, and so about every unseen item, and it also settles its own part
    of the total. Each curve is averaged over a normal posterior by three-point Gauss-Hermite.
    """

    def merit(self, cohort: Cohort) -> Floats:
        bank, merit = cohort.bank, np.empty(cohort.available.shape)
        for row, covariance in enumerate(cohort.covariance):
            centre = tables.projections(bank.slopes, cohort.theta[row : row + 1])[0]
            with_ability = tables.projections(bank.slopes, covariance)  # cov(θ, z)
            z = _points(centre, bank.slopes, with_ability)
            chances = tables.probabilities(bank.curves, z, bank.intercepts.shape[1] + 1)
            items, responses = cohort.pattern(row)[2:]
            merit[row] = _merits(chances, z, bank.slopes, with_ability, items[responses >= 0])
        return merit


@kernel
def _points(centre: Floats, slopes: Floats, with_ability: Floats) -> Floats:
    """(3, items): each z at the estimate, and √3 of its SDs below and above that."""
    z = np.empty((3, len(centre)))
    for item in range(len(centre)):
        variance = _TINY
        for trait in range(slopes.shape[1]):
            variance += slopes[item, trait] * with_ability[trait, item]
        reach = _ROOT_3 * math.sqrt(variance)
        z[0, item], z[1, item], z[2, item] = (
            centre[item] - reach,
            centre[item],
            centre[item] + reach,
        )
    return z


@kernel
def _merits(chances: Floats, z: Floats, slopes: Floats, with_ability: Floats, seen: Ints) -> Floats:
    count, traits = slopes.shape
    rate, by_chance, variance = np.empty(count), np.empty(count), np.empty(count)
    for item in range(count):
        low = middle = high = square = 0.0
        for score in range(1, chances.shape[1]):
            p, q, r = chances[0, score, item], chances[1, score, item], chances[2, score, item]
            low, middle, high = low + score * p, middle + score * q, high + score * r
            square += score**2 * (p + 4 * q + r) / 6
        rate[item] = (high - low) / (z[2, item] - z[0, item])
        by_chance[item] = square - (low**2 + 4 * middle**2 + high**2) / 6
        variance[item] = square - ((low + 4 * middle + high) / 6) ** 2
    for item in seen:
        rate[item] = 0.0
    with_total = by_chance
    for trait in range(traits):
        gradient = 0.0  # of the unseen items' total
        for item in range(count):
            gradient += rate[item] * slopes[item, trait]
        for item in range(count):
            with_total[item] += rate[item] * gradient * with_ability[trait, item]
    for item in range(count):
        with_total[item] = with_total[item] ** 2 / (abs(variance[item]) + _TINY)
    return with_total
