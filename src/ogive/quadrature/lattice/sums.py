"""Sums over the nodes of one lattice, and the moments and error estimates that they give."""

import math
import threading

import numpy as np

from ogive._core.arrays import Floats, Ints, aligned
from ogive._core.compiled import leaf, summing
from ogive.irt.likelihood import WORK_ROWS
from ogive.quadrature.algebra import add_power_sums
from ogive.quadrature.density import Density
from ogive.quadrature.lattice.nodes import (
    AT_ONCE,
    GROUP,
    Frame,
    place_nodes,
    unit_lattice,
    weigh_nodes,
)

#: Columns of a lattice's numbers. SIZE counts each half's nodes, and the weights are the density
#: over exp(SCALE). They were stored before their sum was known, which is exp(PENDING).
SPACING, SIZE, SCALE, PENDING, LEAST_REACH = range(5)
#: The most that a sum of weights may differ from one, as they are kept in single precision.
RANGE = 1e20

#: Rows for some nodes' coordinates, weights and working; the mass inside each group of nodes; and
#: four matrices, the first two of which hold each half's Σ w·xxᵀ, with x extended by 1.
Room = tuple[Floats, Floats, Floats]

# Past 0.88 of the radius, the mass stands for all that lies beyond the ball. By the number of
# traits, this share of the nodes is inside that.
_INSIDE = tuple(0.88**k for k in range(7))

_rooms = threading.local()


def room_for(traits: int) -> Room:
    """This thread's, which is made once, as a live session needs it at every answer."""
    rooms: dict[int, Room] = vars(_rooms).setdefault("by_traits", {})
    if traits not in rooms:
        work = aligned(traits + 1 + max(WORK_ROWS, traits), 2 * AT_ONCE + 8)
        masses = np.empty(unit_lattice(traits).shape[2] // GROUP + 1)
        rooms[traits] = work, masses, np.empty((4, traits + 1, traits + 1))
    return rooms[traits]


@leaf
def add_nodes(
    density: Density,
    box: Floats | None,
    unit: Ints,
    frame: Frame,
    span: tuple[int, int, int],
    own: Floats,
    kept: Floats,
    room: Room,
) -> None:
    """Add the nodes from start to stop to the sums, and keep their weights if there is room.

    `span` is (start, stop, known). The first `known` kept weights lack only the last answer.
    """
    (start, stop, known), (work, masses, sums), k = span, room, len(frame[0])
    if not start:
        own[SCALE], masses[0] = own[SCALE] + own[PENDING] if known else np.nan, 0.0
        for p in range(k + 1):
            for q in range(p + 1):
                sums[0, p, q] = sums[1, p, q] = 0.0
    known = min(known, kept.shape[1])
    while start < stop:
        last = start < known
        count = min(AT_ONCE, (known if last else stop) - start)
        place_nodes(unit, start, count, frame, box, work)
        for half in range(2 * last):
            stored, weights = kept[half, start:], work[k, half * count :]
            for g in range(count):
                weights[g] = stored[g]
        column = PENDING if last else SCALE
        own[column] = weigh_nodes(density, last, 2 * count, work, own[column])
        for g in range(0, count, GROUP):
            for half in range(2):
                sums[half, k, k] += _group_total(work[k, half * count + g :])
            masses[(start + g) // GROUP + 1] = sums[0, k, k] + sums[1, k, k]
        for half in range(2):
            stored, weights = kept[half, start : start + count], work[k, half * count :]
            for g in range(len(stored)):
                stored[g] = weights[g]
            add_power_sums(weights[:count], work, half * count, k, sums[half])
        start += count


@summing
def _group_total(weights: Floats) -> float:
    found = 0.0
    for g in range(GROUP):
        found += weights[g]
    return found


@leaf
def rim_share(masses: Floats, traits: int, size: int, mass: float) -> float:
    """The share of the `mass` that lies at or beyond the rim of a ball with `size` nodes."""
    return float(1 - masses[int(size * _INSIDE[traits]) // GROUP] / mass)


@leaf
def moments_of(sums: Floats, mean: Floats, covariance: Floats) -> float:
    """Fill in the moments. Returns the most that either half differs in any of them, in SDs."""
    k = len(mean)
    mass = sums[0, k, k] + sums[1, k, k]
    scale = 1 / mass
    excess = (sums[0, k, k] - sums[1, k, k]) * scale
    worst = excess * excess
    for p in range(k):
        mean[p] = (sums[0, k, p] + sums[1, k, p]) * scale
        along_p = (sums[0, k, p] - sums[1, k, p]) * scale - excess * mean[p]
        for q in range(p, -1, -1):
            product = mean[p] * mean[q]
            covariance[p, q] = covariance[q, p] = (sums[0, p, q] + sums[1, p, q]) * scale - product
            along_q = (sums[0, k, q] - sums[1, k, q]) * scale - excess * mean[q]
            crossed = (sums[0, p, q] - sums[1, p, q]) * scale - excess * product
            crossed -= along_p * mean[q] + along_q * mean[p]
            worst = max(worst, crossed**2 / max(covariance[p, p] * covariance[q, q], 1e-200))
        worst = max(worst, along_p**2 / max(covariance[p, p], 1e-100))
    return math.sqrt(worst) if mass > 1 / RANGE else np.nan
