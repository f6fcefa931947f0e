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
from ogive.calibration.model.derivatives import workspace
from ogive.cohort import Patterns
from ogive.estimation.modes import posterior_mode, posterior_peaks
from ogive.irt import UNANSWERED, Bank
from ogive.irt.families import FIRST_INTERCEPT, differentiate, widened
from ogive.irt.likelihood import chances_at
from ogive.irt.priors import Normal
from ogive.quadrature import Integrand
from ogive.quadrature.algebra import dot3
from ogive.quadrature.density import Densities
from ogive.quadrature.fixed import FixedRule, Placement, fixed_quadrature

_BLOCK, _NODES_AT_ONCE = 1024, 512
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
    """Those who gave the same answer to an item are taken together, so that the loops are long."""
    curves, slopes, items, seen, length = densities[:5]
    k, size = placement[2].shape
    nodes, weights = np.empty((len(values), k, size)), np.empty((len(values), size))
    for person in range(len(values)):
        own, masses, _ = fixed_quadrature(densities, placement, person)
        for g in range(size):
            weights[person, g] = masses[g]
            for trait in range(k):
                nodes[person, trait, g] = own[trait, g]
    # Each answer's cell heads a chain of the places that hold it.
    width = 1 + (curves.shape[1] - FIRST_INTERCEPT) // 2
    heads, links = np.full(len(curves) * width, -1), np.empty(len(values) * length, np.int64)
    for place in range(len(links)):
        person, at = divmod(place, length)
        if values[person, at] >= 0 and tested[items[person, at]]:
            cell = items[person, at] * width + values[person, at]
            links[place], heads[cell] = heads[cell], place
    people = np.empty(1 + _NODES_AT_ONCE // size, np.int64)
    for cell in range(len(heads)):
        (item, category), place = divmod(cell, width), heads[cell]
        is_anchor = place >= 0 and seen[place // length, place % length] >= 0
        while place >= 0:
            count = 0
            while place >= 0 and count < len(people):
                people[count], place, count = place // length, links[place], count + 1
            z, mass = np.zeros(size * count), np.empty(size * count)
            for at in range(count):
                row = np.uint64(people[at])
                for g in range(size):
                    mass[g * count + at] = weights[row, g]
                    for trait in range(k):
                        z[g * count + at] += slopes[item, trait] * nodes[row, trait, g]
            answer, cases = (curves, item, category), case_weights[people[:count]]
            _add_cell(*answer, is_anchor, z, mass, cases, standard[item], shifts[item], sums[item])


@kernel
def _add_cell(
    curves: Floats, item: int, category: int, is_anchor: bool, z: Floats, mass: Floats,
    cases: Floats, standard: Floats, shift: Floats, sums: Floats,
) -> None:  # fmt: skip
    """`z` and the posteriors' `mass` have a run of all these people for each node."""
    count, people = len(shift), len(cases)
    basis, shifted, moved = np.ones((4, len(z))), z.copy(), False
    for at in range(len(z)):
        basis[1, at] = (z[at] - standard[0]) / standard[1]
    for at in range(len(z) * (count > 2)):
        u = min(max(basis[1, at], -_FARTHEST), _FARTHEST)
        basis[2, at], basis[3, at] = u * u, u * u * u
    for p in range(count):
        moved |= shift[p] != 0
        for at in range(len(z)):
            shifted[at] += shift[p] * basis[p, at]
    if moved or not is_anchor:
        chances = chances_at(curves, item, category, shifted)
        for at in range(len(z)):
            mass[at] *= chances[at]
    if moved and is_anchor:  # The posterior holds its answer already, but on the unshifted curve.
        chances = chances_at(curves, item, category, z)
        for at in range(len(z)):
            mass[at] /= chances[at] + 1e-300
    work = workspace(curves, len(z))
    differentiate(
        curves, item, category, shifted, work, (curves.shape[1] - FIRST_INTERCEPT) // 2 + 2
    )
    d1, d2 = work[0][0], work[1][0]
    totals, scores = np.full(people, 1e-300), np.zeros((count, people))
    for first in range(0, len(z), people):
        run = mass[first:]
        for at in range(people):
            totals[at] += run[at]
    for first in range(0, len(z), people):
        run, slope, bend = mass[first:], d1[first:], d2[first:]
        for at in range(people):
            run[at] /= totals[at]
        for at in range(people):
            bend[at] = cases[at] * run[at] * (bend[at] + slope[at] ** 2)
        for p in range(count):
            term = basis[p, first:]
            for at in range(people):
                scores[p, at] += run[at] * slope[at] * term[at]
    for p in range(count):
        sums[p, 0] += dot3(cases, scores[p], basis[0])
        for q in range(count):
            sums[p, 1 + q] += dot3(cases, scores[p], scores[q])
            sums[p, 1 + count + q] += dot3(d2, basis[p], basis[q])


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
