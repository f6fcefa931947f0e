"""The kernels of the E-step on a shared grid: each person's posterior, summed into counts."""

import math

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compilation.vectors import LANES
from ogive._core.compiled import inlined, kernel, leaf, unrolled
from ogive.calibration.em.strips import add_runs, multiply_runs
from ogive.calibration.model.derivatives import Slots, add_answer, tilt, workspace
from ogive.irt import Bank
from ogive.irt.families import differentiate
from ogive.quadrature.algebra import dot

_NO_MASS, _NO_JOINT_MASS, _NO_PRIOR_MASS = 1e-14, 1e-10, 1e-18
_SAFE_PRODUCT = 90  # answers, whose probabilities can be multiplied without underflow

#: Derivatives of log P at the nodes. Those of category c of item i are in the rows from
#: `starts[i * categories + c]` to the next start: (starts, each row's slot, rows).
Scores = tuple[Ints, Ints, Floats]
NO_SCORES: Scores = np.zeros(1, np.int64), np.zeros(0, np.int64), np.zeros((0, 0))


@inlined
def _support(mass: Floats) -> tuple[int, int]:
    """The nodes, in whole strips, that hold all but a negligible part. No peak is so narrow as to
    hide within a strip."""
    low, high = 0, len(mass)
    while low + LANES < high and mass[low + LANES - 1] + mass[low] < _NO_MASS:
        low += LANES
    while high - LANES > low and mass[high - LANES] + mass[high - 1] < _NO_MASS:
        high -= LANES
    return low, high


@leaf
def _prior_span(weights: Floats) -> tuple[int, int]:
    low, high = 0, len(weights)
    while low < high and weights[low] < _NO_PRIOR_MASS:
        low += 1
    while high > low and weights[high - 1] < _NO_PRIOR_MASS:
        high -= 1
    return low, high


@leaf
def _join_traits(
    masses: Floats, prior: Floats, spans: Ints, nodes: Floats, work: Floats, case: float,
    moments: Floats,
) -> float:  # fmt: skip
    """Turn two or three traits' likelihoods into their marginal posteriors, and add to the sums of
    products of different traits. Gives the log of the integral.

    `prior` has a row for each node of the first trait, and the other traits' grid along it.
    `spans` says where each row's mass begins and ends.
    """
    (k, size), cells = masses.shape, prior.shape[1]
    first, second, last = masses[0], masses[1], masses[k - 1]
    others, joint, tilted = work[0], work[1], work[2]
    for row in range(cells // size):
        factor, into = (second[row] if k == 3 else 1.0), others[row * size :]
        for g in range(size):
            into[g] = factor * last[g]
    joint.fill(0.0)
    tilted.fill(0.0)
    total = 0.0
    for g in range(size):
        # Correlated traits leave much of each row of the prior empty.
        likelihood, low, high = first[g], spans[g, 0], spans[g, 1]
        first[g] *= dot(prior[g, low:high], others[low:])
        total += first[g]
        if first[g] > _NO_JOINT_MASS * total:
            moment = likelihood * nodes[0, g]
            for cell in range(np.uint64(low), np.uint64(high)):
                joint[cell] += likelihood * prior[g, cell]
                tilted[cell] += moment * prior[g, cell]
    scale = 1 / total
    for cell in range(cells):
        joint[cell] *= others[cell] * scale
        tilted[cell] *= others[cell] * scale
    for g in range(size):
        first[g], last[g] = first[g] * scale, 0.0
    for row in range(cells // size):
        part, mass, with_first, with_last, across = row * size, 0.0, 0.0, 0.0, 0.0
        for g in range(size):
            last[g] += joint[part + g]
            mass, with_last = mass + joint[part + g], with_last + joint[part + g] * nodes[k - 1, g]
            with_first += tilted[part + g]
            across += tilted[part + g] * nodes[k - 1, g]
        moments[k - 1, 0] += case * across
        if k == 3:
            second[row] = mass
            moments[1, 0] += case * with_first * nodes[1, row]
            moments[2, 1] += case * with_last * nodes[1, row]
    return math.log(total)


@inlined
def add_squared_scores(
    scores: Scores, cell: int, masses: Floats, trait: int, span: tuple[int, int],
    case: float, means: Floats, item: int, information: Floats,
) -> None:  # fmt: skip
    starts, slots, rows = scores
    first = starts[cell]
    for r in range(starts[cell + 1] - first):
        means[r] = dot(masses[trait, span[0] : span[1]], rows[first + r, span[0] :])
        for s in range(r + 1):
            information[item, slots[first + r], slots[first + s]] += case * means[r] * means[s]


@unrolled
def count(
    bundles: tuple[Ints, Ints],
    answers: tuple[Ints, Ints, Ints],
    table: Floats,
    nodes: Floats,
    prior: Floats,
    scores: Scores,
    cases: Floats,
    log_likelihoods: Floats,
    masses: Floats,
    counts: Floats,
    totals: Floats,
    information: Floats,
    moments: Floats,
) -> None:
    """Add the expected number of people at each node: to `counts` for each row of `table`, and to
    `totals` for each trait. `masses` is room for the posteriors of one block of people.

    `bundles` and `answers` have an offset for each trait of each person. Given any `scores`, the
    square of each answer's posterior mean score is added to `information`.
    """
    (k, size), (offsets, rows), (given, items, values) = nodes.shape, bundles, answers
    work, means = np.empty((3, prior.shape[1])), np.empty(information.shape[1])
    width, block = (len(scores[0]) - 1) // len(information), len(masses) // k
    start, supports = np.empty(size), np.empty((len(masses), 2), np.int64)
    logs, waiting = np.empty(len(masses)), np.empty(len(masses), np.uint32)
    most = max(1, _SAFE_PRODUCT * (offsets[-1] - offsets[0]) // max(1, given[-1] - given[0]))
    for g in range(size):
        start[g] = prior[0, g] if k == 1 else 1.0
    spans = np.empty((len(prior), 2), np.int64)
    for row in range(len(prior)):
        spans[row, 0], spans[row, 1] = _prior_span(prior[row])
    for first in range(0, len(cases), block):
        runs = offsets[first * k : (first + block) * k + 1]
        multiply_runs(table, runs, rows, most, start, masses, logs, waiting)
        for person in range(first, min(first + block, len(cases))):
            log, case, place = 0.0, cases[person], (person - first) * k
            own = masses[place : place + k]
            for trait in range(k):
                log += logs[place + trait]
            if k > 1:
                log += _join_traits(own, prior, spans, nodes, work, case, moments)
            log_likelihoods[person] = log
            for trait in range(k):
                run, (low, high) = person * k + trait, _support(own[trait])
                for at in range(given[run], given[run + 1] if width else 0):
                    item = items[at]
                    cell = item * width + values[at]
                    add_squared_scores(
                        scores, cell, own, trait, (low, high), case, means, item, information
                    )
                supports[place + trait, 0], supports[place + trait, 1] = low, high
                for g in range(np.uint64(low), np.uint64(high)):
                    own[trait, g] *= case
                    totals[trait, g] += own[trait, g]
        add_runs(counts, runs, rows, masses, supports)


def scores_at(bank: Bank, measures: Mask, nodes: Floats, width: int) -> Scores:
    """For `width` categories of each item that `measures` anything."""
    slopes = measures.sum(axis=1)
    room = int((bank.categories * (2 * bank.categories + slopes - 1))[slopes > 0].sum())
    items = bank.curves, bank.slopes, measures, bank.categories
    return _scores_at(*items, nodes, Slots.of(bank).count, width, room)


@kernel
def _scores_at(
    curves: Floats, slopes: Floats, measures: Mask, categories: Ints, nodes: Floats, slots: int,
    width: int, room: int,
) -> Scores:  # fmt: skip
    (k, size), starts = nodes.shape, np.zeros(len(curves) * width + 1, np.int64)
    work, places, rows = workspace(curves, size), np.empty(room, np.int64), np.empty((room, size))
    first, z, at = work[0], np.empty(size), 0
    for cell in range(len(curves) * width):
        item, category = cell // width, cell % width
        traits = np.flatnonzero(measures[item])
        if len(traits) and category < categories[item]:
            z.fill(0.0)
            for trait in traits:
                for g in range(size):
                    z[g] += slopes[item, trait] * nodes[trait, g]
            last = differentiate(curves, item, category, z, work, slots - k)
            for trait in traits:
                places[at] = trait
                for g in range(size):
                    rows[at, g] = first[0, g] * nodes[trait, g]
                at += 1
            for r in range(1, last + 1):
                places[at] = k + work[2][r]
                for g in range(size):
                    rows[at, g] = first[r, g]
                at += 1
        starts[cell + 1] = at
    return starts, places, rows


@kernel
def add_counts(
    curves: Floats,
    slopes: Floats,
    measures: Mask,
    categories: Ints,
    nodes: Floats,
    counts: Floats,
    observed: bool,
    gradient: Floats,
    information: Floats,
) -> None:
    """Add the derivatives that follow from (items, categories, nodes) expected counts."""
    work, tilted = workspace(curves, nodes.shape[1]), np.empty((len(nodes) + 1, nodes.shape[1]))
    score = np.empty(gradient.shape[1])
    for item in range(len(curves)):
        wanted = False
        for trait in range(len(nodes)):
            wanted |= measures[item, trait]
        for category in range(min(categories[item], counts.shape[1]) * wanted):
            tilt(counts[item, category], nodes, tilted)
            add_answer(
                curves, slopes, measures, item, category, nodes, tilted,
                observed, work, score, information[item],
            )  # fmt: skip
            for slot in range(len(score)):
                gradient[item, slot] += score[slot]
