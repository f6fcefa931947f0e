"""Weak priors on parameters, and the tests of where they are needed."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.lazy import lazy
from ogive.calibration.model.parameters import Unknowns
from ogive.irt import Bank

Policy = Literal["auto", "always", "never"]

FEW_ANSWERS = 100
_FEW_DISSENTERS = 10  # who gave another answer than the commonest
_SLOPE_MEAN, _SLOPE_SD, _INTERCEPT_SD = 1.0, 2.0, 4.0
_BETAS = np.array([[2.0, 6.0], [20.0, 2.0]])  # of the lower and the upper asymptote
_WILD_SLOPE, _WILD_INTERCEPT = 10.0, 30.0

ITEM_PRIOR = (
    f"slopes N({_SLOPE_MEAN:g}, {_SLOPE_SD:g}²) and intercepts N(0, {_INTERCEPT_SD:g}²), "
    "on the population's standard scale"
)
LOWER_PRIOR, UPPER_PRIOR = (f"Beta({a:g}, {b:g})" for a, b in _BETAS)
POPULATION_PRIOR = "a wide normal on its mean and a Wishart on its covariance"


def reach(bank: Bank, items: Mask) -> tuple[Floats, Floats]:
    """Where these items lie in each trait, and the ability that a typical one takes for a logit."""
    slopes, middles = bank.slopes[items], bank.active_range[items].mean(axis=1)
    sizes = [np.abs(column[column != 0]) for column in slopes.T]
    units = np.array([1 / np.median(size) if len(size) else 1.0 for size in sizes])
    return np.linalg.lstsq(slopes, middles, rcond=None)[0], units


@dataclass(frozen=True, eq=False)
class Penalties:
    """The priors in force: on the slopes and intercepts of some `items`, and on the `population`.

    Free asymptotes have theirs unless the policy is "never".
    """

    unknowns: Unknowns
    policy: Policy
    items: Mask
    population: bool

    @classmethod
    def at_start(cls, unknowns: Unknowns, policy: Policy, counts: Ints) -> "Penalties":
        """Those that the counts of answers already show to be needed."""
        k, answers = unknowns.traits, counts.sum(axis=1)
        dissenters = answers - counts.max(axis=1)
        sloped = unknowns.free[:, :k].any(axis=1)
        # Three items are the fewest that tell their slopes apart.
        alone = unknowns.free[:, :k] & (np.count_nonzero(unknowns.bank.slopes, axis=0) < 3)
        scant = (answers < FEW_ANSWERS) | (dissenters < _FEW_DISSENTERS) | alone.any(axis=1)
        needed = (dissenters == 0) | (sloped & scant)
        chosen = needed if policy == "auto" else np.full(len(needed), policy == "always")
        return cls(unknowns, policy, chosen & unknowns.estimated, False)

    def extended(self, x: Floats) -> "Penalties":
        """With priors added for whatever is running off at `x`; itself if nothing is."""
        if self.policy == "never":
            return self
        unknowns, items = self.unknowns, self.items | self._wild(x, 1)
        prior, (centre, units) = unknowns.prior_at(x), self._reach
        variances = np.linalg.eigvalsh(prior.covariance / np.outer(units, units))
        astray = (np.abs(prior.mean - centre) > 10 * units).any()
        population = bool(self.population or astray or variances[0] < 3e-3 or variances[-1] > 400)
        if population == self.population and (items == self.items).all():
            return self
        return replace(self, items=items, population=population)

    def lost(self, x: Floats) -> Mask:
        """The items that have run so far, with no prior to hold them, that there is no maximum."""
        return self._wild(x, 5) & ~self.items

    def _wild(self, x: Floats, patience: float) -> Mask:
        unknowns, k = self.unknowns, self.unknowns.traits
        size = np.abs(unknowns.standard(x)) / patience
        wild = (size[:, :k] > _WILD_SLOPE).any(axis=1)
        wild |= (size[:, k:-2] > _WILD_INTERCEPT * np.abs(unknowns.multipliers) + 1).any(axis=1)
        # Between asymptotes, a curve can also flatten out by moving off to one side.
        wild |= unknowns.free[:, -2] & (size[:, k] > 6 + 3 * size[:, :k].sum(axis=1))
        return wild & unknowns.estimated  # type: ignore[no-any-return]

    def terms(self, x: Floats) -> tuple[float, tuple[Floats, Floats, Floats, Floats]]:
        """The log prior density, and its derivatives as `Unknowns.derivatives` lays them out."""
        value, gradient, information = self._on_items(x)
        density, *population = self._on_population(x)
        return value + density, (gradient, information, population[0], population[1])

    @lazy
    def _reach(self) -> tuple[Floats, Floats]:
        return reach(self.unknowns.bank, ~self.unknowns.estimated)

    def _on_items(self, x: Floats) -> tuple[float, Floats, Floats]:
        unknowns, k = self.unknowns, self.unknowns.traits
        precisions, errors = np.zeros(unknowns.free.shape), unknowns.standard(x)
        precisions[:, :k] = (unknowns.free[:, :k] | unknowns.tied) / _SLOPE_SD**2
        precisions[:, k:-2] = (_INTERCEPT_SD * np.maximum(unknowns.multipliers, 1)) ** -2.0
        precisions[:, k:-2] *= unknowns.free[:, k:-2]
        precisions[~self.items] = 0
        errors[:, :k] -= _SLOPE_MEAN
        weighted = unknowns.standardiser.swapaxes(1, 2) * precisions[:, None]
        value = -(precisions * errors**2).sum() / 2
        gradient = -np.einsum("ipq,iq->ip", weighted, errors)
        information = weighted @ unknowns.standardiser
        if self.policy != "never":
            for slot, (a, b) in zip((-2, -1), _BETAS - 1, strict=True):
                free = unknowns.free[:, slot]
                logits = unknowns.table(x)[free, slot]
                chances = np.exp(-np.logaddexp(0, -logits))
                value += (a * logits - (a + b) * np.logaddexp(0, logits)).sum()
                gradient[free, slot] += a - (a + b) * chances
                information[free, slot, slot] += (a + b) * chances * (1 - chances)
        return float(value), gradient, information

    def _on_population(self, x: Floats) -> tuple[float, Floats, Floats]:
        """The covariance's density is zero where it is singular (Chung and others, 2015)."""
        if not self.population:
            return 0.0, np.zeros(()), np.zeros(())
        prior, (centre, units) = self.unknowns.prior_at(x), self._reach
        precision, wide = prior.precisions[0], np.diag((3 * units) ** -2.0)
        drift = wide @ (centre - prior.mean)
        value = np.linalg.slogdet(prior.covariance)[1] - (wide * prior.covariance).sum()
        value -= drift @ (centre - prior.mean)
        terms = self.unknowns.population_terms(drift, wide, (precision - wide) / 2, precision, 1)
        return value / 2, terms[0], terms[1]
