"""One trait: the peaks of each pattern's objective on a grid, from which Fisher scoring starts."""

import math

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import kernel, leaf
from ogive.estimation.outcome import NO_MAXIMUM
from ogive.quadrature.adaptive_grid import zoom
from ogive.quadrature.algebra import largest
from ogive.quadrature.density import Densities, density_of
from ogive.quadrature.shared_grid.likelihood import UNDERFLOW
from ogive.quadrature.trapezoid import spacing_needed

_SATURATED = 30.0  # in logits, past which an item's curve is flat


@kernel
def peaks_on_shared_grid(
    likelihood: Floats,
    sharpness: Floats,
    density: Floats,
    precisions: Floats,
    nodes: Floats,
    spacing: float,
    starts: Floats,
) -> Mask:
    """Fill `starts` (n, few, 1) with each peak that could be highest. True where the grid suffices.

    With the spacing fine enough, a peak rises at most a factor exp(1/8) above its nearest node.
    """
    people, last = len(likelihood), len(nodes) - 1
    suffices, height = np.zeros(people, np.bool_), np.empty(len(nodes))
    for person in range(people):
        row, best = min(person, len(density) - 1), 0.0
        for g in range(last + 1):
            height[g] = likelihood[person, g] * density[row, g]
        tails = max(height[0], height[last])
        height[0] = height[last] = 0.0
        for g in range(last):
            best = max(best, height[g])
        curvature = sharpness[person, 0] + precisions[min(person, len(precisions) - 1), 0, 0]
        if (
            best < UNDERFLOW
            or tails >= best
            or spacing > spacing_needed(curvature, sharpness[person, 1])
        ):
            continue
        count = 0
        for g in range(1, last):
            if height[g] > 0.85 * best and height[g - 1] < height[g] >= height[g + 1]:
                if count < starts.shape[1]:
                    starts[person, count, 0] = _vertex(nodes, height, g)
                count += 1
        suffices[person] = count <= starts.shape[1]
    return suffices


@leaf
def _vertex(nodes: Floats, height: Floats, g: int) -> float:
    """The top of the parabola through the logs of three heights, or the edge if one is missing."""
    if height[g - 1] == 0 or height[g + 1] == 0:
        return float(nodes[g - 1] if height[g - 1] == 0 else nodes[g + 1])
    left, right = nodes[g] - nodes[g - 1], nodes[g + 1] - nodes[g]
    rise = math.log(height[g] / height[g - 1]) / left
    fall = math.log(height[g] / height[g + 1]) / right
    return float(nodes[g] + (rise * right - fall * left) / (2 * (rise + fall) + 1e-300))


@kernel
def peaks_on_adaptive_grid(
    densities: Densities,
    bounds: Floats,
    active_range: Floats,
    rows: Ints,
    starts: Floats,
    reach: Floats,
    status: Ints,
) -> None:
    """For these rows, fill `starts` with the highest few peaks, or say that there is none."""
    for row in rows:
        density = density_of(densities, row)
        _, slopes, given, answers, _, precision, _ = density
        low, high = bounds[0, 0], bounds[1, 0]
        endless = precision[0, 0] == 0 and math.isinf(low)
        if endless:
            low, high = np.inf, -np.inf
            for position in range(len(given)):
                item = given[position]
                if answers[position] >= 0 and slopes[item, 0] != 0:
                    one = (active_range[item, 0] - _SATURATED) / slopes[item, 0]
                    other = (active_range[item, 1] + _SATURATED) / slopes[item, 0]
                    low, high = min(low, one, other), max(high, one, other)
        nodes, values, needed = zoom(density, low, high, 0.1, 1.0)
        reach[row], best, last = needed, largest(values), len(nodes) - 1
        starts[row].fill(np.nan)
        # A likelihood that is level to within rounding at an end has its supremum there.
        at_low = nodes[0] == low and values[0] >= best - 1e-11
        at_high = nodes[last] == high and values[last] >= best - 1e-11
        if endless and (at_low or at_high):
            status[row] = NO_MAXIMUM
            continue
        heights = np.full(starts.shape[1], best - 0.2)
        for g in range(last + 1):
            if (g == 0 or values[g - 1] < values[g]) and (g == last or values[g] >= values[g + 1]):
                lowest = 0
                for slot in range(len(heights)):
                    lowest = slot if heights[slot] < heights[lowest] else lowest
                if values[g] > heights[lowest]:
                    heights[lowest], starts[row, lowest, 0] = values[g], nodes[g]
        if at_low or at_high:
            starts[row, 0, 0] = low if at_low else high
