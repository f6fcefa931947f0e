"""The distribution that importance sampling draws from.

Guessing gives a posterior low, wide shoulders that hold little mass but much of the variance, and
that a bell-shaped proposal would never visit. So the proposal is a product of free-form curves,
one for each decorrelated trait, traced from the posterior itself.
"""

import math

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.compiled import inlined, kernel, leaf
from ogive.irt.likelihood import WORK_ROWS
from ogive.quadrature.algebra import place, total
from ogive.quadrature.bounds import confine, reach_before_confining
from ogive.quadrature.density import Density, weigh

#: The first arguments of `confine`, which stay the same from one round to the next.
Anchor = tuple[Floats | None, Floats, Floats]

_REACH = 7.0  # prior SDs
_CELLS, _KNOTS = 64, 512
_NARROW = 3.4  # SDs, within which cells are about equally wide
_FROM_SAMPLE = 0.75  # the share of each curve that follows the last sample
_HEAVY_TAILED = 0.1  # and that is heavy-tailed, whatever the posterior seems to be


@kernel
def quantiles_along(
    density: Density,
    anchor: Anchor,
    centre: Floats,
    root: Floats,
    inverse: Floats,
    scale: float,
    points: Floats,
    weights: Floats,
) -> Floats:
    """(traits, knots): equally spaced quantiles along each column of `root`.

    `inverse` is that of `root`, `scale` is the prior's SD, and the last sample may be empty.
    """
    k, (box, middle, first_root) = len(centre), anchor
    knots, line, work = (
        np.empty((k, _KNOTS + 1)),
        np.empty((k, _CELLS)),
        np.empty((WORK_ROWS, _CELLS)),
    )
    edges, mass, tails = np.empty(_CELLS + 1), np.empty(_CELLS), np.empty(_CELLS)
    reach = reach_before_confining(box, middle, first_root, _REACH * scale)
    for p in range(k):
        end = _position(max(reach / abs(root[p, p]), _REACH))
        for cell in range(_CELLS + 1):
            t = end * (2 * cell / _CELLS - 1)
            edges[cell] = _NARROW * t / (1 - t * t)
        for cell in range(_CELLS):
            x, mass[cell] = (edges[cell] + edges[cell + 1]) / 2, edges[cell + 1] - edges[cell]
            tails[cell] = mass[cell] / (1 + x * x / 4) ** 1.5
            for q in range(k):
                line[q, cell] = centre[q] + root[q, p] * x
        confine(box, middle, first_root, line, mass)
        weigh(density, False, line, mass, work, np.nan)
        _add_histogram(points, weights, centre, inverse[p], end, mass)
        for cell in range(_CELLS):
            # Far nodes weigh more in a variance, so they are visited more than their mass asks.
            mass[cell] *= math.sqrt(1 + ((edges[cell] + edges[cell + 1]) / 4) ** 4)
        shares = (1 - _HEAVY_TAILED) / total(mass), _HEAVY_TAILED / total(tails)
        for cell in range(_CELLS):
            mass[cell] = shares[0] * mass[cell] + shares[1] * tails[cell]
        _invert_distribution(edges, mass, knots[p])
    return knots


@inlined
def _position(x: float) -> float:
    """From -1 to 1. Cells are equally wide in this."""
    return 2 * x / (_NARROW + math.sqrt(_NARROW**2 + 4 * x * x))


@kernel
def _add_histogram(
    points: Floats, weights: Floats, centre: Floats, direction: Floats, end: float, mass: Floats
) -> None:
    along = np.empty(weights.shape[1])
    for block in range(len(weights)):
        for q in range(len(centre)):
            axis, factor, middle = points[block, q], direction[q], centre[q]
            for g in range(len(along)):
                along[g] = factor * (axis[g] - middle) + (along[g] if q else 0.0)
        for g in range(len(along)):
            along[g] = min(max((_position(along[g]) / end + 1) * (_CELLS / 2), 0.0), _CELLS - 1.0)
        for g in range(len(along)):
            mass[np.uint64(along[g])] += weights[block, g] * (_FROM_SAMPLE / (1 - _FROM_SAMPLE))


@leaf
def _invert_distribution(edges: Floats, mass: Floats, knots: Floats) -> None:
    cell, below = 0, 0.0
    for knot in range(_KNOTS + 1):
        while cell < _CELLS - 1 and below + mass[cell] < knot / _KNOTS:
            cell, below = cell + 1, below + mass[cell]
        within = min((knot / _KNOTS - below) / mass[cell], 1.0)
        knots[knot] = edges[cell] + within * (edges[cell + 1] - edges[cell])


@kernel
def draw(
    uniform: Floats, knots: Floats, anchor: Anchor, centre: Floats, root: Floats
) -> tuple[Floats, Floats, Floats]:
    """Carry blocks of uniform points through the quantiles: points, nodes and their volumes."""
    (blocks, k, size), (box, middle, first_root) = uniform.shape, anchor
    points, volumes, unit = np.empty(uniform.shape), np.ones((blocks, size)), np.empty((k, size))
    for block in range(blocks):
        for p in range(k):
            for g in range(size):
                position = uniform[block, p, g] * _KNOTS
                cell = np.uint64(position)
                low, width = knots[p, cell], knots[p, cell + np.uint64(1)] - knots[p, cell]
                unit[p, g] = low + (position - cell) * width
                volumes[block, g] *= width * (_KNOTS / 4)
        place(centre, root, unit, points[block], size)
    nodes = _own_copy(box, points)
    for block in range(blocks):
        confine(box, middle, first_root, nodes[block], volumes[block])
    return points, nodes, volumes


@kernel
def _own_copy(box: Floats | None, points: Floats) -> Floats:
    if box is None:
        return points
    return points.copy()
