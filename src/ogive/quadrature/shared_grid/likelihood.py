"""Each pattern's likelihood and information on the shared grid, kept from answer to answer."""

from typing import Any, NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, aligned
from ogive._core.compiled import kernel, leaf
from ogive._core.frozen import frozen
from ogive.cohort import Patterns
from ogive.irt import Bank
from ogive.irt.families import weight
from ogive.quadrature.shared_grid.bundling import bundle_items
from ogive.quadrature.shared_grid.table import Fineness, GridTable, grid_for

#: A likelihood below this may have lost nodes to underflow.
UNDERFLOW = 1e-250

_OVERRUN = 20  # answers past the horizon, after which a test with no limit gets a finer grid
_LONG = 300  # answers, past which each node's likelihood needs an exponent of its own
_POWER = 2.0**300  # that exponent's base
_BUNDLE_ROWS = 81
_MOST_BUNDLED = 2**17  # cells of a table, which bundles make about ten times as large


class GridLikelihood(NamedTuple):
    """`values` is (n, nodes), each row on a scale of its own. `sharpness` is (n, 2): the summed
    curvature and the greatest steepness of each pattern's answers."""

    grid: GridTable
    values: Floats
    sharpness: Floats


class _BundledTable(NamedTuple):
    """A grid's table, with each bundle as one item whose answer codes all of its items'."""

    of_item: Ints
    strides: Ints
    sharpness: Floats
    table: Floats
    first_rows: Ints


def likelihood_on_grid(
    patterns: Patterns, bounds: tuple[float, float] | None, fineness: Fineness = (1, 1)
) -> GridLikelihood:
    """Only answers that are new since the last call are multiplied in."""
    state, bank = _state(patterns, bounds, fineness), patterns.bank
    grid, values, exponents = state["grid"], state["values"], state["exponents"]
    if state["length"] < patterns.length:
        seen, state["length"] = state["length"], patterns.length
        if grid.fills_on_demand:
            new = np.s_[:, max(seen, 0) : patterns.length]
            grid.fill(bank, patterns.items[new][patterns.responses[new] >= 0])
        answers, rows = patterns.arrays[2:], (bank.sharpness, grid.table, grid.first_rows)
        # Only answers in a full table come all at once. A test's must keep their order.
        if seen < 0 and patterns.length == len(bank) and (bundles := _bundles(bank, grid)):
            answers, rows = _encode(*answers, *bundles[:2]), bundles[2:]
        _multiply(*answers, seen, *rows, values, exponents, state["sharpness"])
    values = values if exponents is None else _on_one_scale(values, exponents)
    return GridLikelihood(grid, values, state["sharpness"])


def times_root_information(
    patterns: Patterns, bounds: tuple[float, float] | None, fineness: Fineness, weights: Floats
) -> Floats:
    """(n, nodes): `weights` times the square root of each pattern's test information."""
    state, bank = _state(patterns, bounds, fineness), patterns.bank
    grid, shape = state["grid"], state["values"].shape
    if "information" not in state:
        state |= {"information": np.zeros(shape), "informed": 0}
    if _information not in grid.features:
        grid.features[_information] = _information(bank.curves, bank.slopes, grid.nodes)
    seen, state["informed"], out = state["informed"], patterns.length, aligned(*shape)
    table = grid.features[_information]
    _add_information(*patterns.arrays[2:], seen, table, state["information"], weights, out)
    return out


def _state(
    patterns: Patterns, bounds: tuple[float, float] | None, fineness: Fineness
) -> dict[str, Any]:
    horizon = max(patterns.horizon, 1)
    while patterns.length > horizon + _OVERRUN:
        horizon *= 4
    state = patterns.cache.get((GridTable, bounds, fineness))
    if state is None or state["horizon"] != horizon:
        grid = grid_for(patterns, horizon, bounds, fineness)
        shape = len(patterns), len(grid.nodes)
        state = patterns.cache[GridTable, bounds, fineness] = {
            "grid": grid,
            "horizon": horizon,
            "values": aligned(*shape),
            "exponents": np.zeros(shape, np.int32) if horizon > _LONG else None,
            "sharpness": np.zeros((len(patterns), 2)),
            "length": -1,
        }
    return state


def _bundles(bank: Bank, grid: GridTable) -> _BundledTable | None:
    """None where the table would be too large."""
    if len(bank) > _LONG or grid.table.size > _MOST_BUNDLED:
        return None
    if _BundledTable not in grid.features:
        grid.features[_BundledTable] = _bundled(bank, grid)
    return grid.features[_BundledTable]  # type: ignore[no-any-return]


def _bundled(bank: Bank, grid: GridTable) -> _BundledTable:
    digits = 1 + np.diff(grid.first_rows) * (bank.sharpness[:, 1] > 0)
    of_item, strides, sizes = bundle_items(digits.tolist(), _BUNDLE_ROWS)
    starts = np.searchsorted(of_item, np.arange(len(sizes)))
    first_rows = np.cumsum([0, *sizes])
    table = aligned(first_rows[-1], len(grid.nodes))
    _join(grid.table, grid.first_rows, digits, first_rows[of_item], strides, table)
    curvature, steepness = bank.sharpness.T
    sharpness = np.add.reduceat(curvature, starts), np.maximum.reduceat(steepness, starts)
    strides = (strides * (digits > 1)).astype(np.int8)
    return _BundledTable(of_item, strides, frozen(np.column_stack(sharpness)), table, first_rows)


@leaf
def _join(
    table: Floats, first_rows: Ints, digits: Ints, starts: Ints, strides: Ints, joined: Floats
) -> None:
    """Each item's answers times the rows so far of its bundle, which `starts` at a row of ones."""
    for item in range(len(digits)):
        start, stride = starts[item], strides[item]
        joined[start].fill(1.0)
        for row in range(stride, stride * digits[item]):
            own, earlier = table[first_rows[item] + row // stride - 1], joined[start + row % stride]
            into = joined[start + row]
            for g in range(len(into)):
                into[g] = own[g] * earlier[g]


@kernel
def _encode(
    items: Ints, responses: Ints, length: int, of_item: Ints, strides: Ints
) -> tuple[Ints, Ints, int]:
    """The same answers, as answers to bundles. An unanswered item's digit is 0."""
    count = of_item[-1] + 1
    bundles, codes = np.empty((len(items), count), np.int32), np.zeros((len(items), count), np.int8)
    for person in range(len(items)):
        for bundle in range(count):
            bundles[person, bundle] = bundle
        for position in range(np.uint64(length)):
            item, digit = np.uint32(items[person, position]), responses[person, position] + 1
            codes[person, np.uint64(of_item[item])] += max(digit, 0) * strides[item]
    return bundles, codes, count


@kernel
def _multiply(
    items: Ints,
    responses: Ints,
    length: int,
    seen: int,
    item_sharpness: Floats,
    table: Floats,
    first_rows: Ints,
    values: Floats,
    exponents: Ints | None,
    sharpness: Floats,
) -> None:
    size = table.shape[1]
    rows = np.empty(length, np.uint64)  # Unsigned indices need no check for wrapping round.
    for person in range(len(items)):
        count, curvature, steepest = 0, sharpness[person, 0], sharpness[person, 1]
        for position in range(np.uint64(max(seen, 0)), np.uint64(length)):
            item, category = np.uint32(items[person, position]), responses[person, position]
            # An item with no slope, such as a trial item, is the same at every node.
            if category >= 0 and item_sharpness[item, 1] > 0:
                rows[count], count = first_rows[item] + category, count + 1
                curvature += item_sharpness[item, 0]
                steepest = max(steepest, item_sharpness[item, 1])
        sharpness[person, 0], sharpness[person, 1] = curvature, steepest
        if seen < 0:
            for g in range(size):
                values[person, g] = 1.0
        # Five at a time saves stores. The order is kept, so a restored test equals an unbroken one.
        for at in range(0, count - 4, 5):
            a, b, c, d, e = rows[at], rows[at + 1], rows[at + 2], rows[at + 3], rows[at + 4]
            for g in range(size):
                part = values[person, g] * table[a, g] * table[b, g]
                values[person, g] = part * table[c, g] * table[d, g] * table[e, g]
            _rescale(values, exponents, person)
        for at in range(count - count % 5, count):
            a = rows[at]
            for g in range(size):
                values[person, g] *= table[a, g]
            _rescale(values, exponents, person)


@leaf
def _rescale(values: Floats, exponents: Ints | None, person: int) -> None:
    if exponents is None:
        return
    for g in range(values.shape[1]):
        small, smaller = values[person, g] < _POWER**-1, values[person, g] < _POWER**-2
        values[person, g] *= _POWER**2 if smaller else _POWER if small else 1.0
        exponents[person, g] += np.int32(small) + np.int32(smaller)


@kernel
def _on_one_scale(values: Floats, exponents: Ints) -> Floats:
    out, factors = np.empty(values.shape), (1.0, _POWER**-1, _POWER**-2, _POWER**-3, 0.0)
    for person in range(len(values)):
        least = exponents[person].min()
        for g in range(values.shape[1]):
            out[person, g] = values[person, g] * factors[min(exponents[person, g] - least, 4)]
    return out


@kernel
def _information(curves: Floats, slopes: Floats, nodes: Floats) -> Floats:
    """(items, nodes)."""
    table = np.empty((len(curves), len(nodes)))
    for item in range(len(curves)):
        for g in range(len(nodes)):
            table[item, g] = weight(curves, item, slopes[item, 0] * nodes[g]) * slopes[item, 0] ** 2
    return table


@leaf
def _add_information(
    items: Ints,
    responses: Ints,
    length: int,
    seen: int,
    table: Floats,
    information: Floats,
    weights: Floats,
    out: Floats,
) -> None:
    for person in range(len(items)):
        own, row = information[person], min(person, len(weights) - 1)
        for position in range(seen, length):
            if responses[person, position] >= 0:
                added = table[items[person, position]]
                for g in range(len(own)):
                    own[g] += added[g]
        for g in range(len(own)):
            out[person, g] = weights[row, g] * np.sqrt(own[g])
