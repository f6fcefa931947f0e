"""One trait: each answer's probability on a grid that everyone shares, and products of them."""

import math
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask, aligned
from ogive._core.compiled import kernel, leaf
from ogive.cohort import Patterns
from ogive.irt import Bank
from ogive.irt.families import FAMILY, LOGISTIC, TOP, floor_of, probability, terms
from ogive.irt.priors import Prior
from ogive.quadrature.rule import Feature
from ogive.quadrature.trapezoid import eased, spacing_needed

UNDERFLOW = 1e-250
_REACH = 7.0  # prior SDs
_MOST_NODES = 1024
_MOST_CELLS = 2**27
_SMALL_TABLE = 2**19  # cells, up to which a table is filled all at once
_LONGEST = 500  # answers, past which a likelihood underflows and needs a grid of its own


@dataclass(frozen=True, eq=False)
class GridTable:
    """`table[first_rows[item] + category]` is that answer's probability at each of `nodes`.

    `nodes[0]` and `nodes[-1]` stand for the tails, and have no width. A large table is filled
    only as items are met, so that a small job on a huge bank stays small.
    """

    nodes: Floats
    widths: Floats
    spacing: float
    bounded: bool
    table: Floats
    first_rows: Ints
    filled: Mask
    lock: Lock = field(default_factory=Lock)
    features: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def build(
        cls, bank: Bank, low: float, high: float, spacing: float, bounded: bool
    ) -> "GridTable":
        first_rows = np.append(0, np.cumsum(bank.curves[:, TOP] + 1)).astype(np.int64)
        most = max(32, min(_MOST_NODES, _MOST_CELLS // int(first_rows[-1])))
        wanted = (high - low) / spacing * (2 if bounded else 1)
        count = int(np.clip(4 * np.ceil((wanted + 3) / 4), 100 if bounded else 32, most)) - 2
        if bounded:
            along, slope = np.transpose([eased((g + 0.5) / count) for g in range(count)])
            inner, widths = low + (high - low) * along, (high - low) * slope / count
        else:
            inner, widths = (
                np.linspace(low, high, count),
                np.full(count, (high - low) / (count - 1)),
            )
        nodes = np.concatenate([[low], inner, [high]])
        table, filled = aligned(int(first_rows[-1]), len(nodes)), np.zeros(len(bank), bool)
        grid = cls(
            nodes, np.pad(widths, 1), float(widths.max()), bounded, table, first_rows, filled
        )
        if table.size <= _SMALL_TABLE:
            grid.fill(bank, np.arange(len(bank), dtype=np.int32))
        return grid

    def fill(self, bank: Bank, items: Ints) -> None:
        with self.lock:
            _fill(
                bank.curves,
                bank.slopes,
                items,
                self.nodes,
                self.first_rows,
                self.filled,
                self.table,
            )

    def tabulated(self, bank: Bank, feature: Feature) -> Floats:
        if feature not in self.features:
            self.features[feature] = np.ascontiguousarray(feature(bank, self.nodes[:, None]))
        return self.features[feature]  # type: ignore[no-any-return]

    def density(self, means: Floats, precisions: Floats) -> Floats:
        """(1 or n, nodes): a normal density, unscaled; in a tail, the most that it reaches."""
        density = np.exp(-0.5 * precisions[:, 0] * (self.nodes - means) ** 2)
        if self.bounded:
            density[:, 0] = density[:, -1] = 0
        return density

    def weights(self, prior: Prior) -> Floats:
        """(1 or n, nodes): quadrature weights under the prior; in a tail, a bound on its mass."""
        known, weights = self.features.get(Prior, (None, None))
        if known is not prior:
            widths = np.tile(self.widths, (len(prior.covariances), 1))
            # Mills' ratio bounds a normal tail, as the grid reaches _REACH SDs past every mean.
            widths[:, [0, -1]] = self.spacing + np.sqrt(prior.covariances[:, 0]) / _REACH
            weights = self.density(prior.means, prior.precisions) * widths
            self.features[Prior] = prior, weights
        return weights  # type: ignore[no-any-return]


def _grid_for(patterns: Patterns, bounds: tuple[float, float] | None, refine: int) -> GridTable:
    bank, prior, horizon = patterns.bank, patterns.prior, min(patterns.horizon, _LONGEST)
    sd = np.sqrt(prior.covariances[:, 0])
    # Rounding lets priors that are much alike share one table.
    unit = 2.0 ** round(math.log2(sd.min()))
    low, high = bounds or (
        unit * math.floor((prior.means - _REACH * sd).min() / unit),
        unit * math.ceil((prior.means + _REACH * sd).max() / unit),
    )

    def build() -> GridTable:
        curvatures, steepness = bank.sharpness.T
        # An item too steep for any affordable grid should not slow those who never meet it.
        usual = steepness < _MOST_NODES / (high - low) / 2
        curvature = np.sort(curvatures[usual])[::-1][:horizon].sum()
        spacing = spacing_needed(curvature + 2 / unit**2, steepness[usual].max(initial=0.0))
        return GridTable.build(bank, low, high, spacing / refine, bounds is not None)

    return bank.derived((GridTable, low, high, unit, bool(bounds), refine, horizon), build)


def likelihood_on_grid(
    patterns: Patterns, bounds: tuple[float, float] | None, refine: int = 1
) -> tuple[GridTable, Floats, Floats]:
    """The grid, each pattern's likelihood on it, and the sharpness of its answers.

    Only answers that are new since the last call are multiplied in.
    """
    state = patterns.cache.get((GridTable, bounds, refine))
    if state is None:
        grid, people = _grid_for(patterns, bounds, refine), len(patterns)
        state = patterns.cache[GridTable, bounds, refine] = {
            "grid": grid,
            "likelihood": aligned(people, len(grid.nodes)),
            "sharpness": np.zeros((people, 2)),
            "length": -1,
        }
    grid, likelihood, sharpness = state["grid"], state["likelihood"], state["sharpness"]
    if state["length"] < patterns.length:
        seen, state["length"] = state["length"], patterns.length
        if grid.table.size > _SMALL_TABLE:
            new = np.s_[:, max(seen, 0) : patterns.length]
            grid.fill(patterns.bank, patterns.items[new][patterns.responses[new] >= 0])
        answers = patterns.bank.sharpness, *patterns.arrays[2:], seen
        _multiply(*answers, grid.table, grid.first_rows, likelihood, sharpness)
    return grid, likelihood, sharpness


def information_on_grid(patterns: Patterns, grid: GridTable) -> Floats:
    """(n, nodes): each pattern's test information."""
    return _add_rows(*patterns.arrays[2:], grid.tabulated(patterns.bank, _by_item))


def _by_item(bank: Bank, theta: Floats) -> Floats:
    return bank.information(theta).T


@leaf
def _rises(curves: Floats, item: int, category: int, z: float, direction: float) -> bool:
    if curves[item, FAMILY] == LOGISTIC:  # whose derivative can underflow on its floor
        return direction > 0 if category else direction < 0
    return terms(curves, item, category, z)[2] * direction > 0


@kernel
def _fill(
    curves: Floats,
    slopes: Floats,
    items: Ints,
    nodes: Floats,
    first_rows: Ints,
    filled: Mask,
    table: Floats,
) -> None:
    last = len(nodes) - 1
    for item in items:
        if filled[item]:
            continue
        filled[item] = True
        for category in range(int(curves[item, TOP]) + 1):
            row = table[first_rows[item] + category]
            for g in range(len(nodes)):
                row[g] = probability(curves, item, category, slopes[item, 0] * nodes[g])
            # A curve has one peak at most: past an edge it keeps falling, or its ceiling bounds it.
            ceiling = 1 - floor_of(curves, item, 0 if category else 1)
            for edge, outwards in ((0, -slopes[item, 0]), (last, slopes[item, 0])):
                z = slopes[item, 0] * nodes[edge]
                if _rises(curves, item, category, z, outwards):
                    row[edge] = ceiling


@kernel
def _multiply(
    item_sharpness: Floats,
    items: Ints,
    responses: Ints,
    length: int,
    seen: int,
    table: Floats,
    first_rows: Ints,
    likelihood: Floats,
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
                rows[count] = first_rows[item] + category
                curvature, steepest = (
                    curvature + item_sharpness[item, 0],
                    max(steepest, item_sharpness[item, 1]),
                )
                count += 1
        sharpness[person, 0], sharpness[person, 1] = curvature, steepest
        if seen < 0:
            for g in range(size):
                likelihood[person, g] = 1.0
        # Eight at a time saves stores. The order is kept, so a batch equals a test step by step.
        for at in range(0, count - 7, 8):
            a, b, c, d = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
            e, f, h, i = rows[at + 4], rows[at + 5], rows[at + 6], rows[at + 7]
            for g in range(size):
                half = likelihood[person, g] * table[a, g] * table[b, g] * table[c, g] * table[d, g]
                likelihood[person, g] = half * table[e, g] * table[f, g] * table[h, g] * table[i, g]
        for at in range(count - count % 8, count):
            a = rows[at]
            for g in range(size):
                likelihood[person, g] *= table[a, g]


@kernel
def _add_rows(items: Ints, responses: Ints, length: int, table: Floats) -> Floats:
    out = np.zeros((len(items), table.shape[1]))
    for person in range(len(items)):
        for position in range(length):
            if responses[person, position] >= 0:
                item = items[person, position]
                for g in range(table.shape[1]):
                    out[person, g] += table[item, g]
    return out
