"""Integrating a posterior that is cut off at the sides of a box, in several traits."""

import math

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.compiled import inlined, leaf
from ogive.irt.families import sigmoids
from ogive.quadrature.algebra import length

_STRIP = 1e-6  # the share of the box's width that may be left out along a side


@leaf
def confine(
    box: Floats | None, centre: Floats, root: Floats, nodes: Floats, volumes: Floats
) -> None:
    """Carry nodes that were spread around `centre` by `root` into the box, by a logistic map.

    No edge then cuts the density, which would spoil a rule's accuracy. The map leaves the centre
    and its surroundings where they are, and `volumes` are multiplied by its slope.
    """
    if box is None:
        return
    for p in range(len(centre)):
        low, width, axis, middle = box[0, p], box[1, p] - box[0, p], nodes[p], centre[p]
        logit, rate = _logistic_map((middle - low) / width, width, length(root, p))
        for g in range(len(volumes)):
            above, below = sigmoids(logit + rate * (axis[g] - middle))
            axis[g] = low + width * above
            volumes[g] *= above * below * width * rate


@leaf
def reach_before_confining(box: Floats | None, centre: Floats, root: Floats, reach: float) -> float:
    """How far from `centre` nodes must lie to be confined `reach` from it, or at a side.

    The map only approaches the sides, so nodes that stop short leave out a strip along each.
    """
    if box is None:
        return reach
    needed = reach
    for p in range(len(centre)):
        inside, width = centre[p] - box[0, p], box[1, p] - box[0, p]
        logit, rate = _logistic_map(inside / width, width, length(root, p))
        for end in (inside - reach, inside + reach):
            share = min(max(end / width, _STRIP), 1 - _STRIP)
            needed = max(needed, abs(math.log(share / (1 - share)) - logit) / rate)
    return needed


@leaf
def magnification(box: Floats | None, centre: Floats, root: Floats) -> float:
    """The most that `confine` spreads nodes within an SD of `centre`, which is away from a side."""
    if box is None:
        return 1.0
    most = 1.0
    for p in range(len(centre)):
        width, sd = box[1, p] - box[0, p], length(root, p)
        logit, rate = _logistic_map((centre[p] - box[0, p]) / width, width, sd)
        above, below = sigmoids(max(abs(logit) - rate * sd, 0.0))
        most = max(most, above * below * width * rate)
    return most


@inlined
def _logistic_map(share: float, width: float, sd: float) -> tuple[float, float]:
    """The logit and its slope, at a centre that is this share of the way across."""
    share = min(max(share, 1e-12), 1 - 1e-12)
    return math.log(share / (1 - share)), 1 / max(width * share * (1 - share), sd / 2)


def start_inside(box: Floats | None, centres: Floats, roots: Floats) -> None:
    """Move first guesses at the posteriors, and narrow them, until they fit in the box."""
    if box is not None:
        sd = np.linalg.norm(roots, axis=-1)
        fitting = np.minimum(sd, (box[1] - box[0]) * 0.29)  # the SD of a flat density
        roots *= (fitting / sd)[..., None]
        np.clip(centres, box[0] + fitting, box[1] - fitting, out=centres)
