"""Integrating a posterior that is cut off at the sides of a box, in several traits."""

import math

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.compiled import leaf
from ogive.irt.families import sigmoids
from ogive.quadrature.algebra import length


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
        share = min(max((middle - low) / width, 1e-12), 1 - 1e-12)
        logit, sd = math.log(share / (1 - share)), length(root, p)
        rate = 1 / max(width * share * (1 - share), sd / 2)
        for g in range(len(volumes)):
            above, below = sigmoids(logit + rate * (axis[g] - middle))
            axis[g] = low + width * above
            volumes[g] *= above * below * width * rate


def start_inside(box: Floats | None, centres: Floats, roots: Floats) -> None:
    """Move first guesses at the posteriors, and narrow them, until they fit in the box."""
    if box is not None:
        sd = np.linalg.norm(roots, axis=-1)
        fitting = np.minimum(sd, (box[1] - box[0]) * 0.29)  # the SD of a flat density
        roots *= (fitting / sd)[..., None]
        np.clip(centres, box[0] + fitting, box[1] - fitting, out=centres)
