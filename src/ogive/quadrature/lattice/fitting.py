"""Fitting a lattice to one posterior: how far out it goes, how fine it is, and where it lies."""

import math

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import inlined, leaf
from ogive.irt.families import STEEPNESS
from ogive.quadrature.algebra import align, cholesky, length
from ogive.quadrature.bounds import magnification
from ogive.quadrature.density import Densities, Density, entry
from ogive.quadrature.lattice.nodes import BALLS, GROUP, Frame, reach_of
from ogive.quadrature.lattice.sums import (
    LEAST_REACH,
    PENDING,
    RANGE,
    SIZE,
    SPACING,
    Room,
    add_nodes,
    moments_of,
    rim_share,
)

#: Every pattern's lattice: centres, roots, numbers, and weights (n, 2, as many as are kept).
Lattices = tuple[Floats, Floats, Floats, Floats]
#: The widest spacing; and the largest tail, disagreement of the halves, and climb of any item
#: along a cell, in logits, that keep the error within the tolerance.
Limits = tuple[float, float, float, float]

_CORE, _FIRST_LOOK = 3.9, 2.7  # a new lattice's radius in SDs, after and before it finds the mass
_COARSEST = 1.85  # the longest cell that integrates a normal density, in the posterior's SDs
_WIDEST_POSTERIOR = 2.0  # its root mean squared distance from the centre, in the lattice's SDs
_REFINEMENT = 1.35
_SEARCHING = 0.5  # a disagreement at which the lattice has not yet found the mass
_FEWEST_GROUPS = 3  # so that a rim can be told from the middle
_ATTEMPTS = 100


@leaf
def integrate(
    densities: Densities,
    rows: Ints,
    seen: int,
    box: Floats | None,
    unit: Ints,
    limits: Limits,
    lattices: Lattices,
    moments: tuple[Floats, Floats, Floats],
    room: Room,
) -> None:
    """Take these rows' lattices and moments through the answers after the first `seen`, in turn.

    The moments' errors are given as shares of the tolerance.
    """
    curves, slopes, all_items, all_responses, answered, prior_means, precisions, flags = densities
    (centres, roots, numbers, weights), (means, covariances, errors) = lattices, moments
    (widest, most_tail, most_disagreement, steepest), (_, masses, sums) = limits, room
    (k, most), coarsest = unit.shape[1:], min(_COARSEST, _REFINEMENT * widest)
    for row in rows:
        # `density_of` would count references, which takes a fifth of the time.
        items, responses, jeffreys = all_items[row], all_responses[row], entry(flags, row)
        prior = prior_means[row % len(prior_means)], precisions[row % len(precisions)]
        centre, root, own = centres[row], roots[row], numbers[row]
        mean, covariance = means[row], covariances[row]
        if seen < 0 or not weights.shape[2]:
            align(root)
        for count in range(seen + 1, answered + 1):
            density = curves, slopes, items[:count], responses[:count], *prior, jeffreys
            # Jeffreys' prior changes with every answer, so weights under it cannot be kept.
            known = int(own[SIZE]) if jeffreys is None else 0
            if known and not _logits(density, count - 1, root):
                continue  # The answer is not scored.
            errors[row], own[SIZE], start, size, attempts = np.inf, 0, 0, known, 0
            found = known > 0
            while attempts < _ATTEMPTS:
                frame, width = (centre, root, own[SPACING]), _width(root)
                size = size or _ball(unit, _CORE if found else _FIRST_LOOK, frame[2])
                if size > most:
                    break
                add_nodes(density, box, unit, frame, (start, size, known), own, weights[row], room)
                disagreement, mass = moments_of(sums, mean, covariance), masses[size // GROUP]
                tail = _tail(unit, frame, masses, size, mass) * width / most_tail
                suits = 1 / RANGE < mass < RANGE and _suits(frame, coarsest, mean, covariance, sums)
                if suits and (tail > 1 or reach_of(unit, size - 1, frame[2]) < own[LEAST_REACH]):
                    start, size = size, size + GROUP * (1 + size * k // (24 * GROUP))
                    size = size if known else max(size, _ball(unit, _CORE, frame[2]))
                    continue
                error = max(disagreement * width / most_disagreement, tail)
                climb = own[SPACING] * _logits(density, count - 1 if known else 0, root)
                climb *= magnification(box, centre, root)
                if suits and error <= 1 and climb <= steepest:
                    # As the posterior narrows, outer nodes are dropped.
                    while (
                        known
                        and _tail(unit, frame, masses, size - GROUP, mass) * width < most_tail / 4
                    ):
                        size -= GROUP
                    errors[row], own[SIZE], own[PENDING] = error, size, math.log(mass)
                    break
                if not math.isnan(disagreement):
                    rim = rim_share(masses, k, size, mass)
                    spacing = _refit(frame, mean, covariance, disagreement, rim, sums)
                    found = disagreement < _SEARCHING and rim < 0.1
                    if found:
                        spacing /= _REFINEMENT if suits or spacing > coarsest else 1.0
                        logits = _logits(density, 0, root) * magnification(box, centre, root)
                        spacing = min(spacing, steepest / 1.1 / logits)
                    own[SPACING] = min(spacing, widest)
                elif not known:
                    break
                start, size, known, attempts = 0, 0, 0, attempts + 1
            if errors[row] == np.inf:
                own[SPACING] = widest


@leaf
def _ball(unit: Ints, radius: float, spacing: float) -> int:
    """How many nodes of each half it takes to fill it. This may be more than there are."""
    k, most = unit.shape[1:]
    return GROUP * max(
        int(min(BALLS[k] * (radius / spacing) ** float(k), float(most)) / GROUP + 1), _FEWEST_GROUPS
    )


@leaf
def _tail(unit: Ints, frame: Frame, masses: Floats, size: int, mass: float) -> float:
    """Roughly the relative error in an SD from leaving out all but the first `size` nodes."""
    k = len(frame[0])
    reach = reach_of(unit, size - 1, frame[2]) / min(float(k), 3.5)
    return rim_share(masses, k, size, mass) * reach**2


@leaf
def _suits(frame: Frame, coarsest: float, mean: Floats, covariance: Floats, work: Floats) -> bool:
    """Whether in every direction the posterior spans enough cells, and keeps to the lattice's
    middle, where they are little stretched. Along a diagonal, both halves would err alike."""
    centre, root, spacing = frame
    if not _factor(covariance, -((spacing / coarsest) ** 2), root, work):
        return False
    for p in range(len(mean)):
        for q in range(p + 1):
            work[3, p, q] = -covariance[p, q] - (mean[p] - centre[p]) * (mean[q] - centre[q])
    return _factor(work[3], _WIDEST_POSTERIOR**2, root, work)


@leaf
def _factor(covariance: Floats, share: float, root: Floats, work: Floats) -> bool:
    """Cholesky's factor of covariance + share·root·rootᵀ, into `work[3]`, if there is one."""
    k = len(root)
    for p in range(k):
        for q in range(p + 1):
            work[2, p, q] = covariance[p, q]
            for r in range(k):
                work[2, p, q] += share * root[p, r] * root[q, r]
    return cholesky(k, work[2], work[3])


@leaf
def _refit(
    frame: Frame, mean: Floats, covariance: Floats, disagreement: float, rim: float, work: Floats
) -> float:
    """Centre and scale the frame on the moments that it found. Returns its spacing in new SDs."""
    centre, root, spacing = frame
    # Mass on a few nodes may lie anywhere in their cells, and mass at the rim anywhere beyond it.
    blur = max((spacing * min(disagreement + 0.003, 0.25)) ** 2, 1.5 * rim * rim)
    narrowing, factor, edge = 1.0, work[3], work[2, 0]
    if _factor(covariance, blur, root, work):
        for q in range(len(mean)):
            square = 0.0  # of the length of an old cell's edge, in new SDs
            for p in range(len(mean)):
                edge[p] = root[p, q]
                for r in range(p):
                    edge[p] -= factor[p, r] * edge[r]
                edge[p] /= factor[p, p]
                root[p, q], square = factor[p, q] if q <= p else 0.0, square + edge[p] ** 2
            centre[q], narrowing = mean[q], max(narrowing, math.sqrt(square))
        align(root)
    return spacing * narrowing


@leaf
def _logits(density: Density, first: int, root: Floats) -> float:
    """The most logits per SD of any answered item from `first` on.

    An item along the diagonal of two axes counts for more, as the nodes resolve it least well.
    """
    curves, slopes, items, responses = density[:4]
    most = 0.0
    for position in range(first, len(items)):
        item, square, largest, second = items[position], 0.0, 0.0, 0.0
        for q in range(len(root)):
            along = 0.0
            for p in range(len(root)):
                along += slopes[item, p] * root[p, q]
            square, second = square + along * along, max(second, min(largest, abs(along)))
            largest = max(largest, abs(along))
        logits = curves[item, STEEPNESS] * max(0.9 * math.sqrt(square), 0.85 * (largest + second))
        most = max(most, logits * (responses[position] >= 0))
    return most


@inlined
def _width(root: Floats) -> float:
    """The largest SD, but enough that a narrow posterior too has a small relative error."""
    most = 0.25
    for p in range(len(root)):
        most = max(most, length(root, p))
    return most
