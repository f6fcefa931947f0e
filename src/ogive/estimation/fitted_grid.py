"""One trait: a grid fitted to one pattern, however long, steep or far from the prior."""

import math

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import kernel
from ogive.estimation.algebra import (
    eased,
    largest,
    log_posterior_at,
    normalise,
    spacing_needed,
    weighted_moments,
)
from ogive.estimation.outcome import NO_MAXIMUM, NOT_CONVERGED, OK
from ogive.irt.families import CURVATURE, STEEPNESS, floor_of

_NEGLIGIBLE = 25.0  # in log-density, below the peak
_SATURATED = 30.0  # in logits, past which an item's curve is flat
_MOST_CELLS = 2**20


@kernel
def _zoom(
    curves: Floats,
    slopes: Floats,
    items: Ints,
    responses: Ints,
    mean: Floats,
    precision: Floats,
    low: float,
    high: float,
    drop: float,
) -> tuple[Floats, Floats, float]:
    """Nodes and log-densities over all that lies within `drop` of the peak; the spacing needed.

    Between two nodes h apart the log-density rises at most bend·h²/8, so nothing is overlooked.
    Without guessing it is concave, and cannot rise at all away from its one peak.
    """
    bend, steepest, rugged = precision[0, 0], 0.0, False
    for position in range(len(items)):
        if responses[position] >= 0:
            item, a = items[position], abs(slopes[items[position], 0])
            bend += curves[item, CURVATURE] * a * a
            steepest = max(steepest, curves[item, STEEPNESS] * a)
            rugged |= floor_of(curves, item, responses[position]) > 0
    needed, cells = spacing_needed(bend, steepest), 31
    if precision[0, 0] > 0:
        # No likelihood exceeds 1, so the prior alone rules out whatever is far enough away.
        near = np.full((1, 1), min(max(mean[0], low), high))
        value = log_posterior_at(curves, slopes, items, responses, mean, precision, near)[0]
        reach = math.sqrt(2 * (drop - value) / precision[0, 0])
        low, high = max(low, mean[0] - reach), min(high, mean[0] + reach)
    while True:
        step, nodes = (high - low) / cells, np.empty((1, cells + 1))
        for g in range(cells + 1):
            nodes[0, g] = low + g * step if g < cells else high
        values = log_posterior_at(curves, slopes, items, responses, mean, precision, nodes)
        least = largest(values) - drop - rugged * bend * step * step / 8
        first, last = 0, cells
        while values[first + 1] < least and values[first] < least:
            first += 1
        while values[last - 1] < least and values[last] < least:
            last -= 1
        if step <= needed or cells >= _MOST_CELLS:
            return nodes[0, first : last + 1], values[first : last + 1], needed
        low, high = nodes[0, first], nodes[0, last]
        if 2 * (last - first) > cells:
            cells = min(4 * cells, int((high - low) / needed) + 2)


@kernel
def fitted_rule(
    curves: Floats,
    slopes: Floats,
    items: Ints,
    responses: Ints,
    mean: Floats,
    precision: Floats,
    bounds: Floats,
    at_least: int,
) -> tuple[Floats, Floats]:
    """Nodes (1, size) and posterior weights for one pattern; none if it would take too many."""
    low, high = bounds[0, 0], bounds[1, 0]
    span, values, needed = _zoom(
        curves, slopes, items, responses, mean, precision, low, high, _NEGLIGIBLE
    )
    width = span[-1] - span[0]
    uncut = low < span[0] and span[-1] < high
    if uncut and len(span) >= at_least and width <= needed * (len(span) - 1):
        normalise(values)
        return span.copy().reshape(1, -1), values.copy()
    size = max(at_least, 100, int(2 * width / needed) + 1)
    if size > 4 * _MOST_CELLS:
        size = 0
    nodes, widths = np.empty((1, size)), np.empty(size)
    for g in range(size):
        along, widths[g] = eased((g + 0.5) / size)
        nodes[0, g] = span[0] + width * along
    weights = log_posterior_at(curves, slopes, items, responses, mean, precision, nodes)
    for g in range(size):
        weights[g] += math.log(widths[g])
    normalise(weights)
    return nodes, weights


@kernel
def fitted_moments(
    curves: Floats,
    slopes: Floats,
    items: Ints,
    responses: Ints,
    length: int,
    means: Floats,
    precisions: Floats,
    bounds: Floats,
    theta: Floats,
    covariance: Floats,
    status: Ints,
) -> None:
    """Fill in the posterior moments of every row that is still NOT_CONVERGED."""
    for row in range(len(items)):
        if status[row] == NOT_CONVERGED:
            mean, precision = means[row % len(means)], precisions[row % len(precisions)]
            given, answers = items[row, :length], responses[row, :length]
            nodes, weights = fitted_rule(curves, slopes, given, answers, mean, precision, bounds, 0)
            if len(weights):
                weighted_moments(nodes, weights, theta[row], covariance[row])
                status[row] = OK


@kernel
def fitted_peaks(
    curves: Floats,
    slopes: Floats,
    items: Ints,
    responses: Ints,
    length: int,
    means: Floats,
    precisions: Floats,
    bounds: Floats,
    active_range: Floats,
    rows: Ints,
    starts: Floats,
    reach: Floats,
    status: Ints,
) -> None:
    """For these rows, fill `starts` with the highest few peaks, or say that there is none."""
    for row in rows:
        mean, precision = means[row % len(means)], precisions[row % len(precisions)]
        given, answers = items[row, :length], responses[row, :length]
        low, high = bounds[0, 0], bounds[1, 0]
        endless = precision[0, 0] == 0 and math.isinf(low)
        if endless:
            low, high = np.inf, -np.inf
            for position in range(length):
                item = given[position]
                if answers[position] >= 0 and slopes[item, 0] != 0:
                    one = (active_range[item, 0] - _SATURATED) / slopes[item, 0]
                    other = (active_range[item, 1] + _SATURATED) / slopes[item, 0]
                    low, high = min(low, one, other), max(high, one, other)
        nodes, values, needed = _zoom(
            curves, slopes, given, answers, mean, precision, low, high, 0.1
        )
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
