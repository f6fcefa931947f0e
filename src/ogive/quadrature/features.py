"""Functions of ability that every item has, such as its information, and their weighted means."""

from collections.abc import Callable

import numpy as np

from ogive._core.arrays import Floats, Ints, aligned
from ogive._core.compiled import kernel, leaf
from ogive.irt import Bank
from ogive.irt.tables import Columns, logistic_columns

#: Nodes (traits, size) and weights of several posteriors, and where each begins and the last ends.
Quadratures = tuple[Floats, Floats, Ints]

_AT_ONCE = 4  # nodes
_NO_MASS = 1e-10


class Feature:
    """`fill` is a leaf kernel of (curves, columns, z, out), which fills (rows, items) from each z.

    `rows` says which of those rows are wanted, given the bank's most categories. `out` has at
    least one for each category.
    """

    def __init__(
        self, fill: Callable[[Floats, Columns, Floats, Floats], None], rows: Callable[[int], range]
    ) -> None:
        self._rows = rows

        def add_means(
            curves: Floats,
            slopes: Floats,
            quadratures: Quadratures,
            negligible: float,
            first: int,
            values: Floats,
            out: Floats,
        ) -> None:
            (nodes, weights, offsets), columns = quadratures, logistic_columns(curves)
            z, sets = np.empty(len(curves)), np.empty((out.shape[1], _AT_ONCE))
            live, centre = np.empty(len(weights), np.int64), np.empty(len(nodes))
            table, order = values.reshape(_AT_ONCE, -1), np.arange(_AT_ONCE)
            for row in range(len(out)):
                span = offsets[row], offsets[row + 1]
                count, mass = _heavy_nodes(nodes, weights, span, negligible, live, centre)
                for start in range(0, count, _AT_ONCE):
                    taken = min(_AT_ONCE, count - start)
                    for at in range(taken):
                        g = live[start + at]
                        _project(slopes, nodes, g, z)
                        fill(curves, columns, z, values[at])
                        sets[0, at] = weights[g] / mass
                        for p in range(len(sets) - 1):
                            sets[p + 1, at] = sets[0, at] * (nodes[p, g] - centre[p])
                    _add_rows(sets, order, taken, table, first, out[row])

        add_means.__qualname__ = f"means_of{fill.__name__}"  # Compiled code is linked by name.
        self._add_means = kernel(add_means)

    def means(
        self, bank: Bank, quadratures: Quadratures, tilted: bool, negligible: float
    ) -> Floats:
        """(n, 1, values, items), or if `tilted` (n, 1 + traits, …) with each trait's covariance.

        The lightest nodes are left out, up to a mass that is `negligible`.
        """
        categories, items = max(2, int(bank.categories[bank.scored].max(initial=0))), len(bank)
        rows, slopes = self._rows(categories), bank.derived("slopes by trait", bank.slopes.T.copy)
        values = aligned(_AT_ONCE, max(rows.stop, categories) * items).reshape(_AT_ONCE, -1, items)
        values.fill(0.0)
        out = np.zeros((len(quadratures[2]) - 1, 1 + tilted * len(slopes), len(rows) * items))
        self._add_means(
            bank.curves, slopes, quadratures, negligible, rows.start * items, values, out
        )
        return out.reshape(*out.shape[:2], len(rows), items)

    def at(self, bank: Bank, theta: Floats) -> Floats:
        """(abilities, values, items)."""
        singles = theta.T.copy(), np.ones(len(theta)), np.arange(len(theta) + 1)
        return self.means(bank, singles, False, 0.0)[:, 0]


@kernel
def weighted_rows(weights: Floats, table: Floats) -> Floats:
    """weights (n, sets, nodes) @ table, skipping nodes to which the first set gives no mass."""
    people, sets, size = weights.shape
    out, live = np.zeros((people, sets, table.shape[1])), np.empty(size, np.int64)
    for person in range(people):
        count = 0
        for g in range(size):
            live[count] = g
            count += weights[person, 0, g] > _NO_MASS
        _add_rows(weights[person], live, count, table, count * 0, out[person])
    return out


@leaf
def _add_rows(
    weights: Floats, rows: Ints, count: int, table: Floats, first: int, out: Floats
) -> None:
    """Add weighted rows of `table`, from its column `first`. Every column is rounded alike."""
    for s in range(len(out)):
        w, total = weights[s], out[s]
        for at in range(0, count, 4):  # Four at a time saves stores.
            p, q = rows[at], rows[min(at + 1, count - 1)]
            r, t = rows[min(at + 2, count - 1)], rows[min(at + 3, count - 1)]
            wp, wq, wr, wt = w[p], w[q] * (q > p), w[r] * (r > q), w[t] * (t > r)
            a, b, c, d = table[p, first:], table[q, first:], table[r, first:], table[t, first:]
            for column in range(len(total)):
                total[column] += wp * a[column] + wq * b[column] + wr * c[column] + wt * d[column]


@leaf
def _heavy_nodes(
    nodes: Floats,
    weights: Floats,
    span: tuple[int, int],
    negligible: float,
    live: Ints,
    mean: Floats,
) -> tuple[int, float]:
    """List the nodes that count, and fill in their mean. Returns their number and their mass."""
    count, mass = 0, 0.0
    mean.fill(0.0)
    for g in range(span[0], span[1]):
        if weights[g] * (span[1] - span[0]) > negligible:
            live[count], count, mass = g, count + 1, mass + weights[g]
            for p in range(len(mean)):
                mean[p] += weights[g] * nodes[p, g]
    for p in range(len(mean)):
        mean[p] /= mass
    return count, mass


@leaf
def _project(slopes: Floats, nodes: Floats, g: int, z: Floats) -> None:
    for p in range(len(slopes)):
        along, ability = slopes[p], nodes[p, g]
        for item in range(len(z)):
            z[item] = along[item] * ability + (z[item] if p else 0.0)
