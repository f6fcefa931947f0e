"""Weak priors on parameters, and the tests of where they are needed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.lazy import lazy
from ogive.calibration.model.blocks import times
from ogive.calibration.model.parameters import Items, Parameters
from ogive.irt import Bank
from ogive.irt.priors import Normal

#: Which items get the weak priors: those that need them, all, or none.
Policy = Literal["needed", "always", "never"]

FEW_ANSWERS = 100
_FEW_OTHERS = 10  # who gave another answer than the commonest
_SMALL_GROUP = 30
_SLOPE_MEAN, _SLOPE_SD, _INTERCEPT_SD = 1.0, 2.0, 4.0
BETAS = np.array([[2.0, 6.0], [20.0, 2.0]])  # of the lower and the upper asymptote
_HUGE_SLOPE, _HUGE_INTERCEPT = 10.0, 30.0

ITEM_PRIOR = (
    f"slopes N({_SLOPE_MEAN:g}, {_SLOPE_SD:g}²) and intercepts N(0, {_INTERCEPT_SD:g}²), "
    "on the population's standard scale"
)
LOWER_PRIOR, UPPER_PRIOR = (f"Beta({a:g}, {b:g})" for a, b in BETAS)
POPULATION_PRIOR = "a wide normal on its mean and a Wishart on its covariance"


def item_scale(bank: Bank, items: Mask) -> tuple[Floats, Floats]:
    """Where these items lie in each trait, and the ability that a typical one takes for a logit."""
    slopes, middles = bank.slopes[items], bank.active_range[items].mean(axis=1)
    sizes = [np.abs(column[column != 0]) for column in slopes.T]
    units = np.array([1 / np.median(size) if len(size) else 1.0 for size in sizes])
    return np.linalg.lstsq(slopes, middles, rcond=None)[0], units


def normal_priors(parameters: Parameters, items: Items) -> tuple[Floats, Floats]:
    """The weak priors' means (slots,) and precisions (items, slots), on the standard scale."""
    slots, means = parameters.slots, np.zeros(parameters.slots.count)
    varies = parameters.varies[items]
    sds = np.full(varies.shape, np.inf)
    means[slots.slopes], sds[:, slots.slopes] = _SLOPE_MEAN, _SLOPE_SD
    sds[:, slots.intercepts] = _INTERCEPT_SD * np.maximum(parameters.multipliers[items], 1)
    sds[:, slots.weights] = _INTERCEPT_SD
    return means, varies / sds**2


@dataclass(frozen=True, eq=False)
class Penalties:
    """The priors in force: on the slopes and intercepts of some `items`, and on the populations
    of some `groups`. Free asymptotes have theirs unless the policy is "never"."""

    parameters: Parameters
    policy: Policy
    items: Mask
    groups: Mask

    @classmethod
    def at_start(cls, parameters: Parameters, policy: Policy, counts: Ints) -> "Penalties":
        """Those that the counts of answers already show to be needed."""
        slots, free, answers = parameters.slots, parameters.free, counts.sum(axis=1)
        others = answers - counts.max(axis=1)
        sloped = free[:, slots.slopes].any(axis=1) | free[:, slots.weights].any(axis=1)
        # Three items are the fewest that tell their slopes apart.
        alone = free[:, slots.slopes] & (np.count_nonzero(parameters.bank.slopes, axis=0) < 3)
        scant = (answers < FEW_ANSWERS) | (others < _FEW_OTHERS) | alone.any(axis=1)
        needed = (others == 0) | (sloped & scant)
        chosen = needed if policy == "needed" else np.full(len(needed), policy == "always")
        sizes = np.array(parameters.populations.sizes)
        small = (sizes < _SMALL_GROUP) & (len(sizes) > 1 and policy != "never")
        return cls(parameters, policy, chosen & parameters.estimated, small)

    def extended(self, x: Floats) -> "Penalties":
        """With priors added for whatever is diverging at `x`; itself if nothing is."""
        if self.policy == "never":
            return self
        priors = self.parameters.populations.at(self.parameters.population_part(x))
        items = self.items | self._extreme(x, 1)
        groups = self.groups | np.array([self._degenerate(prior) for prior in priors])
        if (groups == self.groups).all() and (items == self.items).all():
            return self
        return replace(self, items=items, groups=groups)

    def diverged(self, x: Floats) -> Mask:
        """The items that have gone so far, with no prior to hold them, that there is no maximum."""
        return self._extreme(x, 5) & ~self.items

    def on_items(self, x: Floats) -> tuple[float, Floats, Floats]:
        """The log density, and its gradient and information in the table's parameters."""
        parameters, (means, precisions) = self.parameters, self._normal
        errors = parameters.standard(x) - means
        weighted = parameters.standardiser.mT * precisions[:, None]
        value = -(precisions * errors**2).sum() / 2
        gradient, information = -times(weighted, errors), weighted @ parameters.standardiser
        if self.policy != "never":
            for slot, (a, b) in zip((-2, -1), BETAS - 1, strict=True):
                free = parameters.free[:, slot]
                logits = parameters.table(x)[free, slot]
                chances = np.exp(-np.logaddexp(0, -logits))
                value += (a * logits - (a + b) * np.logaddexp(0, logits)).sum()
                gradient[free, slot] += a - (a + b) * chances
                # Like the likelihood's: that in the asymptote, times its rate squared.
                information[free, slot, slot] += a * (1 - chances) ** 2 + b * chances**2
        return float(value), gradient, information

    def on_populations(self, priors: Sequence[Normal]) -> tuple[float, Floats, Floats]:
        """The log density, and each group's gradient and information.

        The covariance's density is zero where it is singular (Chung and others, 2015).
        """
        populations, (centre, units) = self.parameters.populations, self._scale
        size, wide = len(populations.free) // len(priors), np.diag((3 * units) ** -2.0)
        gradients, blocks = np.zeros((len(priors), size)), np.zeros((len(priors), size, size))
        value = 0.0
        for group in np.flatnonzero(self.groups).tolist():
            prior = priors[group]
            precision, in_mean = prior.precisions[0], wide @ (centre - prior.mean)
            value += np.linalg.slogdet(prior.covariance)[1] - (wide * prior.covariance).sum()
            value -= in_mean @ (centre - prior.mean)
            terms = populations.terms(in_mean, wide, (precision - wide) / 2, precision, 1)
            gradients[group], blocks[group] = terms
        return value / 2, gradients, blocks

    @lazy
    def _normal(self) -> tuple[Floats, Floats]:
        means, precisions = normal_priors(self.parameters, slice(None))
        return means, precisions * self.items[:, None]

    @lazy
    def _scale(self) -> tuple[Floats, Floats]:
        return item_scale(self.parameters.bank, ~self.parameters.estimated)

    def _degenerate(self, prior: Normal) -> bool:
        centre, units = self._scale
        variances = np.linalg.eigvalsh(prior.covariance / np.outer(units, units))
        far = (np.abs(prior.mean - centre) > 10 * units).any()
        return bool(far or variances[0] < 3e-3 or variances[-1] > 400)

    def _extreme(self, x: Floats, margin: float) -> Mask:
        parameters, slots = self.parameters, self.parameters.slots
        size = np.abs(parameters.standard(x)) / margin * parameters.varies
        slopes, intercepts = size[:, slots.slopes], size[:, slots.intercepts]
        multipliers = np.abs(parameters.multipliers)
        extreme = (slopes > _HUGE_SLOPE).any(axis=1)
        extreme |= (intercepts > _HUGE_INTERCEPT * multipliers + 1).any(axis=1)
        extreme |= size[:, slots.weights].max(axis=1, initial=0) > _HUGE_SLOPE * multipliers.max(1)
        # Between asymptotes, a curve can also flatten out by moving off to one side.
        extreme |= parameters.free[:, -2] & (intercepts[:, 0] > 6 + 3 * slopes.sum(axis=1))
        return extreme  # type: ignore[no-any-return]
