"""The nodes of a body-centred cubic lattice, placed on one posterior.

The lattice is two interleaved cubic ones, its halves. Each is listed outwards from the centre, so
the first `size` nodes of both fill a ball. Every axis is stretched away from the centre, so that
few nodes reach the long tails that guessing gives a posterior.
"""

import math
from functools import cache, reduce
from threading import Lock

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import inlined, leaf
from ogive.quadrature.algebra import place
from ogive.quadrature.bounds import confine
from ogive.quadrature.density import Density, weigh

#: Nodes are taken this many at a time from each half, which fills whole vectors.
GROUP = 16
#: The most nodes of each half that are worked on together, so that they stay in the fastest cache.
AT_ONCE = 192
#: The volume of the unit ball, by the number of traits.
BALLS = tuple(math.pi ** (k / 2) / math.gamma(k / 2 + 1) for k in range(7))

# Nodes in each half, to four traits and beyond. With more, sampling is quicker.
_MOST = (2**19 + 2**9, 2**17 + 2**9)
_STRETCH = 0.02

#: Where a lattice lies: its centre, a root of the covariance, and the spacing in SDs.
Frame = tuple[Floats, Floats, float]

_building = Lock()


def unit_lattice(traits: int) -> Ints:
    """(2, traits, nodes): twice the coordinates of each half's points, nearest first."""
    with _building:  # or every thread would build its own
        return _unit_lattice(traits)


@cache
def _unit_lattice(traits: int) -> Ints:
    size = _MOST[traits > 4]
    reach = 2 * math.ceil((size / BALLS[traits]) ** (1 / traits) + 0.25)
    mirrors, bits = np.arange(2**traits, dtype=np.int8), 2 ** np.arange(traits)[:, None]
    signs = np.where(mirrors & bits, -1, 1).astype(np.int16)
    unit = np.empty((2, traits, size), np.int16)
    for half in range(2):
        # Only one orthant is sorted. Each of its points is followed by its mirror images.
        axis = np.arange(half, reach + 1, 2, dtype=np.int16)
        squares = reduce(np.add.outer, [axis.astype(np.int32) ** 2] * traits)
        inside = np.flatnonzero(squares <= reach**2)
        keys = squares.ravel()[inside].astype(np.min_scalar_type(reach**2))  # short ones sort fast
        order = inside[np.argsort(keys, kind="stable")]
        points = axis[np.array(np.unravel_index(order, squares.shape))]
        zeros = (bits * (points == 0)).sum(axis=0, dtype=np.int8)
        distinct = (zeros[:, None] & mirrors == 0).ravel()
        for p in range(traits):
            images = np.repeat(points[p], len(mirrors)) * np.tile(signs[p], len(order))
            unit[half, p] = images[distinct][:size]
    return unit


@inlined
def stretched(u: float) -> tuple[float, float]:
    """Where a coordinate goes, in SDs, and the slope of that map."""
    bend = _STRETCH * u * u
    return u * (1 + bend), 1 + 3 * bend


@inlined
def reach_of(unit: Ints, node: int, spacing: float) -> float:
    """How many SDs from the centre the ball that ends at this node reaches, along an axis."""
    square = 0.0
    for p in range(unit.shape[1]):
        square += float(unit[0, p, node]) ** 2
    return stretched(math.sqrt(square) * spacing / 2)[0]


@leaf
def place_nodes(
    unit: Ints, start: int, count: int, frame: Frame, box: Floats | None, work: Floats
) -> None:
    """Fill `work` with these nodes of one half and then of the other, weighted by their volumes."""
    centre, root, spacing = frame
    k = len(centre)
    for p in range(k):
        for half in range(2):
            doubled, at = unit[half, p, start:], half * count
            axis, volumes = work[k + 1 + p, at:], work[k, at:]
            for g in range(count):
                axis[g], slope = stretched(doubled[g] * (spacing / 2))
                volumes[g] = slope * (volumes[g] if p else 1.0)
    place(centre, root, work[k + 1 :], work, 2 * count)
    confine(box, centre, root, work, work[k, : 2 * count])


@inlined
def weigh_nodes(density: Density, last: bool, size: int, work: Floats, scale: float) -> float:
    k = density[1].shape[1]
    return weigh(density, last, work, work[k, :size], work[k + 1 :], scale)
