"""One trait: each answer's probability on a grid that everyone shares."""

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
from ogive.quadrature.features import Feature
from ogive.quadrature.trapezoid import eased, spacing_needed

_REACH = 7.0  # prior SDs
_MOST_NODES = 1024
_MOST_CELLS = 2**27
_SMALL_TABLE = 2**19  # cells, up to which a table is filled all at once

#: What the spacing is divided by, and what the items' steepness is multiplied by.
Fineness = tuple[int, int]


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
        if not grid.fills_on_demand:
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
        """(nodes, values, items)."""
        if feature not in self.features:
            self.features[feature] = feature.at(bank, self.nodes[:, None])
        return self.features[feature]  # type: ignore[no-any-return]

    @property
    def fills_on_demand(self) -> bool:
        return self.table.size > _SMALL_TABLE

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


def grid_for(
    patterns: Patterns, horizon: int, bounds: tuple[float, float] | None, fineness: Fineness
) -> GridTable:
    """One that is fine enough for any `horizon` of the bank's items, as far as can be afforded."""
    bank, prior, (refine, steepening) = patterns.bank, patterns.prior, fineness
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
        steepest = steepening * steepness[usual].max(initial=0.0)
        spacing = spacing_needed(curvature + 2 / unit**2, steepest) / refine
        return GridTable.build(bank, low, high, spacing, bounds is not None)

    return bank.derived((GridTable, low, high, unit, bool(bounds), fineness, horizon), build)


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
