"""Derivatives of log P in an item's parameters, summed over weighted abilities.

An item's parameters sit in slots: its slopes, and then those that its family differentiates in.
The slopes' derivatives follow from those in z.
"""

from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Mask
from ogive._core.compiled import kernel, leaf
from ogive.irt import Bank
from ogive.irt.families import FIRST_INTERCEPT, WEIGHTED, differentiate
from ogive.irt.families.base import Derivatives, add_row, pair
from ogive.quadrature.algebra import dot, dot3


class Slots(NamedTuple):
    """Where each kind of parameter sits. The last two of the `count` slots are the asymptotes."""

    slopes: slice
    intercepts: slice
    weights: slice
    count: int  # type: ignore[assignment]

    @classmethod
    def of(cls, bank: Bank) -> "Slots":
        k, top = len(bank.traits), bank.intercepts.shape[1]
        end = k + top * (1 if set(bank.models).isdisjoint(WEIGHTED["own"]) else 2)
        return cls(slice(0, k), slice(k, k + top), slice(k + top, end), end + 2)


@kernel
def workspace(curves: Floats, size: int) -> Derivatives:
    """Room for the derivatives at `size` nodes. The last row of the first ones holds z."""
    rows = 3 + curves.shape[1] - FIRST_INTERCEPT
    first, second = np.empty((rows + 1, size)), np.empty((rows * (rows + 1) // 2, size))
    return first, second, np.zeros(rows, np.int64)


@leaf
def tilt(weights: Floats, nodes: Floats, tilted: Floats) -> None:
    """Fill `tilted` with the weights times each trait, and last with the weights alone."""
    for g in range(len(weights)):
        tilted[len(nodes), g] = weights[g]
    for trait in range(len(nodes)):
        for g in range(len(weights)):
            tilted[trait, g] = weights[g] * nodes[trait, g]


@leaf
def add_answer(
    curves: Floats,
    slopes: Floats,
    measures: Mask,
    item: int,
    category: int,
    nodes: Floats,
    tilted: Floats,
    observed: bool,
    work: Derivatives,
    score: Floats,
    information: Floats,
) -> None:
    """Write the weighted sum of the gradient to `score`, and add that of -Hessian to `information`.

    The observed information is less by the gradient's variance over each person's posterior (Louis,
    1982). If `observed`, the mean square is taken off, and the caller adds back the squared mean.
    """
    first, second, slots = work
    k, last = len(nodes), len(first) - 1
    fresh = True
    for trait in range(k):
        if measures[item, trait]:
            add_row(slopes[item, trait], nodes, trait, first, last, fresh)
            fresh = False
    z = first[last]
    m = differentiate(curves, item, category, z, work, len(score) - k)
    if observed:
        for r in range(m + 1):
            for s in range(r + 1):
                for g in range(len(z)):
                    second[pair(r, s), g] += first[r, g] * first[s, g]

    # Only the lower triangle is filled.
    score.fill(0.0)
    for r in range(1, m + 1):
        score[k + slots[r]] = dot(tilted[k], first[r])
        for s in range(1, r + 1):
            information[k + slots[r], k + slots[s]] -= dot(tilted[k], second[pair(r, s)])
    for p in range(k):
        if measures[item, p]:
            score[p] = dot(tilted[p], first[0])
            for r in range(1, m + 1):
                information[k + slots[r], p] -= dot(tilted[p], second[pair(r, 0)])
            for q in range(p + 1):
                if measures[item, q]:
                    information[p, q] -= dot3(tilted[p], nodes[q], second[0])


@leaf
def add_moments(nodes: Floats, tilted: Floats, moments: Floats) -> None:
    """Add the weighted sum of vvᵀ, for v = (θ, 1), to the lower triangle of `moments`."""
    k = len(nodes)
    for p in range(k + 1):
        for q in range(min(p + 1, k)):
            moments[p, q] += dot(tilted[p], nodes[q])
    for g in range(nodes.shape[1]):
        moments[k, k] += tilted[k, g]
