"""The trapezoid rule along one axis: how fine it must be, its edges, and quantiles from it."""

import math

from ogive._core.arrays import Floats
from ogive._core.compiled import inlined, leaf

#: The square root in Jeffreys' prior has branch points up to this much nearer than an item's poles.
JEFFREYS_STEEPENING = 3

_STENCIL = 6  # points of an interpolating polynomial


@inlined
def spacing_needed(curvature: float, steepest: float) -> float:
    """The widest spacing at which the trapezoid rule is good to about 1e-7.

    The rule's error falls like exp(-2π²/(curvature·h²)) for a log-density with at most
    that `curvature`, and like exp(-2π²/(steepest·h)) for the poles of the steepest item.
    """
    return 1 / math.sqrt(curvature + 0.7 * steepest**2 + 1e-300)


@inlined
def eased(t: float) -> tuple[float, float]:
    """A map of [0, 1] to itself that is flat at both ends, and its slope.

    Under it the trapezoid rule stays accurate for a density that an edge cuts off.
    """
    return t - math.sin(2 * math.pi * t) / (2 * math.pi), 2 * math.sin(math.pi * t) ** 2


@leaf
def quantile(nodes: Floats, weights: Floats, level: float) -> float:
    """From a trapezoid rule's rising nodes, and its weights that sum to one.

    The error falls with the sixth power of the spacing, to about 2e-6 SD at a sixth of an SD.
    """
    cell, below = 0, 0.0
    while cell < len(weights) and below + weights[cell] + _correction(weights, cell + 1) < level:
        below, cell = below + weights[cell], cell + 1
    first = cell - _STENCIL // 2 + 1
    below -= level
    for g in range(first, cell):
        below -= _padded(weights, g)
    # Positions count cell edges: node g stands in the middle of the cell from g to g + 1.
    low, high = float(cell), cell + 1.0
    under, over = _excess(weights, first, below, low), _excess(weights, first, below, high)
    for _ in range(6):  # regula falsi, on a curve that is nearly straight
        position = low + (high - low) * min(max(under / (under - over - 1e-300), 0.0), 1.0)
        excess = _excess(weights, first, below, position)
        if excess < 0:
            low, under = position, excess
        else:
            high, over = position, excess
    first, found = max(min(first, len(nodes) - _STENCIL), 0), 0.0
    for at in range(_STENCIL):
        found += _lagrange(at, position - 0.5 - first) * nodes[first + at]
    return float(min(max(found, nodes[0]), nodes[-1]))


@leaf
def _excess(weights: Floats, first: int, below: float, position: float) -> float:
    """`below`, plus the mass from the edge `first` to the position."""
    found = 0.0
    for at in range(_STENCIL):
        found += _lagrange(at, position - first) * (below + _correction(weights, first + at))
        below += _padded(weights, first + at)
    return found


@inlined
def _padded(weights: Floats, g: int) -> float:
    return float(weights[g]) if 0 <= g < len(weights) else 0.0


@inlined
def _correction(weights: Floats, edge: int) -> float:
    """What Euler and Maclaurin add to the sum of the weights before a cell's edge."""
    near = _padded(weights, edge) - _padded(weights, edge - 1)
    far = _padded(weights, edge + 1) - _padded(weights, edge - 2)
    return near / 24 - (far - 3 * near) * (17 / 5760)


@inlined
def _lagrange(at: int, position: float) -> float:
    above = below = 1.0
    for other in range(_STENCIL):
        if other != at:
            above, below = above * (position - other), below * (at - other)
    return above / below
