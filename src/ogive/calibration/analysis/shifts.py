"""Item curves shifted by a polynomial in ability, which is how DIF and misfit are tested.

Every model is a function of z = a·θ, so the shift is in logits under each. Its terms are 1, u, u²
and u³, where u is z in SDs of the population. Integrating over each person's posterior makes the
tests hold however the items were assigned, in adaptive tests too.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import inlined, kernel
from ogive._core.lazy import lazy
from ogive._core.workers import in_order, spans
from ogive.calibration.model.answers import Answers
from ogive.cohort import Patterns
from ogive.estimation.modes import posterior_mode, posterior_peaks
from ogive.irt import UNANSWERED, Bank
from ogive.irt.families import probability, terms, widened
from ogive.irt.priors import Normal
from ogive.quadrature import Integrand
from ogive.quadrature.density import Densities
from ogive.quadrature.fixed import FixedRule, Placement, fixed_quadrature

_BLOCK = 1024
_FARTHEST = 3.0  # SDs; so that the higher powers are not ruled by the few people far out
_BINS, _BIN_WIDTH = 15, 0.5


class ShiftTerms(NamedTuple):
    """Each item's derivatives of the log-likelihood in the coefficients of its shift.

    `information` is minus the second derivative, and `products` the sum of the people's squared
    gradients. Under the model the two have the same expectation.
    """

    gradient: Floats
    information: Floats
    products: Floats


def standard_logits(bank: Bank, scale: Normal) -> Floats:
    """(items, 2): the mean and SD of each item's z in this population."""
    variances = ((bank.slopes @ scale.covariance) * bank.slopes).sum(axis=1)
    return np.column_stack([bank.slopes @ scale.mean, np.sqrt(variances) + 1e-100])


@dataclass(frozen=True, eq=False)
class Posteriors:
    """People's posteriors given their answers to the `anchors`. `scale` defines u."""

    bank: Bank
    answers: Answers
    priors: Normal
    scale: Normal
    anchors: Mask

    def shift_terms(self, shifts: Floats, tested: Mask) -> ShiftTerms:
        """At `shifts` (items, terms). Each tested item is shifted alone, with the others fixed."""
        standard, count = standard_logits(self.bank, self.scale), shifts.shape[1]

        def block(part: tuple[FixedRule, Ints, Floats]) -> Floats:
            rule, values, weights = part
            sums = np.zeros((len(shifts), count, 1 + 2 * count))
            _add_terms(*rule.arrays, values, weights, standard, shifts, tested, sums)
            return sums

        total = sum(in_order(block, self._blocks), np.zeros((len(shifts), count, 1 + 2 * count)))
        products, second = np.split(total[:, :, 1:], 2, axis=2)
        return ShiftTerms(total[:, :, 0], products - second, products)

    def observed_curves(self) -> Floats:
        """(items, bins, 3): in bands of z, the expected number of people, mean z and score."""
        standard, sums = (
            standard_logits(self.bank, self.scale),
            np.zeros((len(self.bank), _BINS, 3)),
        )
        for rule, _, weights in self._blocks:
            _add_to_bins(*rule.arrays, weights, standard, sums)
        sums[:, :, 1:] /= sums[:, :, :1] + 1e-300
        return sums

    @lazy
    def _blocks(self) -> list[tuple[FixedRule, Ints, Floats]]:
        return list(in_order(self._block, spans(0, len(self.answers), _BLOCK)))

    def _block(self, people: range) -> tuple[FixedRule, Ints, Floats]:
        rows, (items, values) = slice(people.start, people.stop), self.answers.block(people)
        seen = np.where(self.anchors[items], values, np.int8(UNANSWERED))
        prior = self.priors.take(rows)
        patterns = Patterns(self.bank, prior, items, seen, items.shape[1], self.answers.longest)
        modes, covariances, _ = posterior_mode(patterns)
        integrand = Integrand(patterns, prior.bounds, posterior_peaks)
        rule = FixedRule.adaptive(integrand, modes, covariances, 0, people)
        return rule, values, self.answers.case_weights[rows].copy()


def lagrange_multiplier(found: ShiftTerms, estimated: Ints) -> Floats:
    """The score statistic for a cubic shift, given that its first terms were `estimated`."""
    information = (found.information + found.products) / 2
    statistics = np.empty((5, len(information)))
    for count in range(5):
        gradient, inverse = (
            found.gradient[:, :count],
            np.linalg.pinv(information[:, :count, :count], 1e-9, hermitian=True),
        )
        statistics[count] = np.einsum("ip,ipq,iq->i", gradient, inverse, gradient)
    return np.maximum(statistics[4] - statistics[estimated, np.arange(len(estimated))], 0)  # type: ignore[no-any-return]


@kernel
def _add_terms(
    densities: Densities,
    placement: Placement,
    values: Ints,
    case_weights: Floats,
    standard: Floats,
    shifts: Floats,
    tested: Mask,
    sums: Floats,
) -> None:
    curves, slopes, items, seen, length = densities[:5]
    count = shifts.shape[1]
    basis, first, second = np.ones(4), np.empty(count), np.empty((count, count))
    for person in range(len(values)):
        nodes, weights, _ = fixed_quadrature(densities, placement, person)
        for at in range(length):
            item, category = widened(items[person, at]), widened(values[person, at])
            if category < 0 or not tested[item]:
                continue
            total = 1e-300
            first.fill(0.0)
            second.fill(0.0)
            for g in range(len(weights)):
                z, shift = _logit(slopes, item, nodes, g), 0.0
                basis[1] = (z - standard[item, 0]) / standard[item, 1]
                u = min(max(basis[1], -_FARTHEST), _FARTHEST)
                basis[2], basis[3] = u * u, u * u * u
                for p in range(count):
                    shift += shifts[item, p] * basis[p]
                mass = weights[g]
                # The posterior holds an anchor's answer already, but on its unshifted curve.
                if shift or seen[person, at] < 0:
                    mass *= probability(curves, item, category, z + shift)
                    if seen[person, at] >= 0:
                        mass /= probability(curves, item, category, z) + 1e-300
                _, _, d1, d2, _ = terms(curves, item, category, z + shift)
                total += mass
                for p in range(count):
                    first[p] += mass * d1 * basis[p]
                    for q in range(p + 1):
                        second[p, q] += mass * (d2 + d1 * d1) * basis[p] * basis[q]
            share = case_weights[person] / total
            for p in range(count):
                sums[item, p, 0] += share * first[p]
                for q in range(count):
                    sums[item, p, 1 + q] += share * first[p] * first[q] / total
                    sums[item, p, 1 + count + q] += share * second[max(p, q), min(p, q)]


@kernel
def _add_to_bins(
    densities: Densities, placement: Placement, case_weights: Floats, standard: Floats, sums: Floats
) -> None:
    _, slopes, items, values, length = densities[:5]
    for person in range(len(values)):
        nodes, weights, _ = fixed_quadrature(densities, placement, person)
        for at in range(length):
            item = widened(items[person, at])
            for g in range(len(weights) if values[person, at] >= 0 else 0):
                z, mass = _logit(slopes, item, nodes, g), case_weights[person] * weights[g]
                place = (z - standard[item, 0]) / standard[item, 1] / _BIN_WIDTH + _BINS / 2
                if 0 <= place < _BINS:
                    sums[item, int(place), 0] += mass
                    sums[item, int(place), 1] += mass * z
                    sums[item, int(place), 2] += mass * values[person, at]


@inlined
def _logit(slopes: Floats, item: int, nodes: Floats, g: int) -> float:
    z = 0.0
    for trait in range(len(nodes)):
        z += slopes[item, trait] * nodes[trait, g]
    return z
