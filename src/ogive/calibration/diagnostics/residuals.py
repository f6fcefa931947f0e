"""Residuals at plausible values, on which the flags for drift, fit and dependence rest.

A draw from a person's posterior, with that person's answers, is distributed just as the true
ability is. So under the model these residuals have mean zero at every ability and are independent
between items, even in a short or adaptive test, where residuals at an estimate are neither. A
residual is the derivative of log P in z, so departures come out in logits under every model.
"""

from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import kernel, leaf, unrolled
from ogive._core.workers import in_order, spans
from ogive.calibration.analysis.shifts import standard_logits
from ogive.calibration.em.algorithm import plausible_values
from ogive.calibration.model.answers import Answers
from ogive.irt import Bank
from ogive.irt.families import project, terms, weight, widened
from ogive.irt.priors import Normal

_DRAWS = 4
_TERMS = 4  # of the polynomial in ability that stands for a departure
_ITEMS_PER_TASK = 64


class Departure(NamedTuple):
    """For each item, a shift in z: its chi-square statistic, its root mean square over the people,
    its coefficients on powers of ability, and its mean."""

    statistic: Floats
    size: Floats
    shift: Floats
    average: Floats

    def beyond(self, level: float, size: float) -> list[int]:
        """The items past `size`, and past chance when all are tested. The worst come first."""
        from scipy.special import chdtri

        items, freedom = self.shift.shape
        found = (self.statistic > chdtri(freedom, level / items)) & (self.size > size)
        return sorted(np.flatnonzero(found).tolist(), key=lambda item: -self.size[item])


class Trends(NamedTuple):
    """Each item's regression of its residuals on powers of ability: the score test's two sums."""

    scores: Floats
    information: Floats

    def departure(self, terms: int = _TERMS) -> Departure:
        """The shift in z that would fit best."""
        inverse = np.linalg.pinv(self.information[:, :terms, :terms], 1e-12)
        shift = np.einsum("ipq,iq->ip", inverse, self.scores[:, :terms])
        statistic = (shift * self.scores[:, :terms]).sum(axis=1)
        moments = self.information[:, :terms, :terms] / (self.information[:, :1, :1] + 1e-300)
        size = np.sqrt(np.abs(np.einsum("ip,ipq,iq->i", shift, moments, shift)))
        return Departure(statistic, size, shift, (moments[:, 0] * shift).sum(axis=1))


def residuals(
    bank: Bank, answers: Answers, prior: Normal, scale: Normal | None = None
) -> tuple[Floats, Trends]:
    """(answers, draws) residuals, and their trends in ability as standardised by `scale`."""
    draws, scale = plausible_values(bank, prior, answers, _DRAWS), scale or prior
    centres, spreads = standard_logits(bank, scale).T.copy()
    values: Floats = np.empty((len(answers.values), _DRAWS), np.float32)

    def share(people: range) -> tuple[Floats, Floats]:
        own, span = slice(people.start, people.stop), slice(people.start, people.stop + 1)
        given = answers.offsets[span], answers.items, answers.values, answers.case_weights[own]
        return _residuals(bank.curves, bank.slopes, *given, draws[own], centres, spreads, values)

    scores, moments = np.zeros((len(bank), _TERMS)), np.zeros((len(bank), 2 * _TERMS - 1))
    for sums in in_order(share, answers.shares(work=100)):
        scores += sums[0]
        moments += sums[1]
    powers = np.add.outer(np.arange(_TERMS), np.arange(_TERMS))
    return values, Trends(scores / _DRAWS, moments[:, powers] / _DRAWS)


def closest_pairs(
    answers: Answers, values: Floats, most: int, least: int, threshold: float
) -> tuple[Ints, Floats]:
    """Each item's later partner whose residuals correlate most with its own, or -1, and how much.

    A pair counts if `least` people answered both and its z statistic passes `threshold`. About
    `most` of an item's answers are used, spread evenly over the people.
    """
    from scipy.sparse import csr_array

    places = np.arange(len(answers.items)), answers.items, answers.offsets
    by_item = csr_array(places, shape=(len(answers), len(answers.item_ids))).tocsc()
    columns = [part.astype(np.int64) for part in (by_item.indptr, by_item.indices, by_item.data)]
    starts, people, positions = columns
    given = starts, people, positions, answers.offsets, answers.items, values
    count = len(answers.item_ids)
    partners, correlations = np.full(count, -1), np.zeros(count)

    def search(own: range) -> None:
        _closest_pairs(*given, own.start, own.stop, most, least, threshold, partners, correlations)

    list(in_order(search, spans(0, count, _ITEMS_PER_TASK)))
    return partners, correlations


@unrolled
def _residuals(
    curves: Floats,
    slopes: Floats,
    offsets: Ints,
    items: Ints,
    responses: Ints,
    cases: Floats,
    draws: Floats,
    centres: Floats,
    spreads: Floats,
    values: Floats,
) -> tuple[Floats, Floats]:
    scores, moments = np.zeros((len(curves), _TERMS)), np.zeros((len(curves), 2 * _TERMS - 1))
    for person in range(len(draws)):
        theta = draws[person]
        for at in range(offsets[person], offsets[person + 1]):
            item, category = widened(items[at]), widened(responses[at])
            for turn in range(_DRAWS):
                z = project(slopes, item, theta, turn)
                residual = terms(curves, item, category, z)[2]
                # Both have the same mean. With the second, no one freak answer can raise a flag.
                variance = (weight(curves, item, z) + residual * residual) / 2
                values[at, turn] = residual * np.sqrt(cases[person])
                # Clipped, so that a cubic is not ruled by the few people far out.
                power, u = cases[person], min(max((z - centres[item]) / spreads[item], -3.0), 3.0)
                for degree in range(2 * _TERMS - 1):
                    if degree < _TERMS:
                        scores[item, degree] += residual * power
                    moments[item, degree] += variance * power
                    power *= u
    return scores, moments


@kernel
def _closest_pairs(
    starts: Ints,
    people: Ints,
    positions: Ints,
    offsets: Ints,
    items: Ints,
    values: Floats,
    first: int,
    last: int,
    most: int,
    least: int,
    threshold: float,
    partners: Ints,
    correlations: Floats,
) -> None:
    sums, met = np.zeros((len(partners), 5)), np.empty(len(partners), np.int64)
    shared = np.empty(len(partners), np.int32)
    for item in range(first, last):
        seen, size = 0, starts[item + 1] - starts[item]
        takers = people[starts[item] : starts[item + 1]]
        if size < least or not _has_partner(item, takers, offsets, items, least, shared):
            continue
        for entry in range(starts[item], starts[item + 1], 1 + size // most):
            own, person = positions[entry], people[entry]
            for at in range(offsets[person], offsets[person + 1]):
                other, product, own_square, square = items[at], 0.0, 0.0, 0.0
                if other > item:
                    for turn in range(_DRAWS):
                        product += values[own, turn] * values[at, turn]
                        own_square += values[own, turn] ** 2
                        square += values[at, turn] ** 2
                    met[seen] = other
                    seen += sums[other, 0] == 0
                    sums[other, 0] += 1
                    sums[other, 1] += product
                    sums[other, 2] += product * product
                    sums[other, 3] += own_square
                    sums[other, 4] += square
        for partner in met[:seen]:
            row = sums[partner]
            correlation = row[1] / np.sqrt(row[3] * row[4])
            clear = row[0] >= least and row[1] ** 2 > threshold**2 * row[2]
            if clear and abs(correlation) > abs(correlations[item]):
                partners[item], correlations[item] = partner, correlation
            row.fill(0.0)


@leaf
def _has_partner(
    item: int, takers: Ints, offsets: Ints, items: Ints, least: int, shared: Ints
) -> bool:
    """Whether `least` takers answered one later item. It is far quicker than reading residuals."""
    shared.fill(0)
    for person in takers:
        for at in range(offsets[person], offsets[person + 1]):
            other = items[at]
            shared[other] += other > item
            if shared[other] >= least:
                return True
    return False
