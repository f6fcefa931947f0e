"""Functions of ability that every item has, such as its information, and their weighted means."""

from collections.abc import Callable

import numpy as np

from ogive._core.arrays import Floats, Ints, aligned
from ogive._core.compiled import kernel, leaf
from ogive.irt import Bank
from ogive.irt.tables import Columns, fill_projections, logistic_columns

#: Nodes (traits, size) and weights of several posteriors, and where each begins and the last ends.
Quadratures = tuple[Floats, Floats, Ints]

_AT_ONCE = 4  # nodes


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
            table = values.reshape(_AT_ONCE, -1)
            for row in range(len(out)):
                span = offsets[row], offsets[row + 1]
                count, mass = _heavy_nodes(nodes, weights, span, negligible, live, centre)
                for start in range(0, count, _AT_ONCE):
                    taken = min(_AT_ONCE, count - start)
                    for at in range(taken):
                        g = live[start + at]
                        fill_projections(slopes, nodes[:, g], z)
                        fill(curves, columns, z, values[at])
                        sets[0, at] = weights[g] / mass
                        for p in range(len(sets) - 1):
                            sets[p + 1, at] = sets[0, at] * (nodes[p, g] - centre[p])
                    _add_rows(sets, taken, table, first, out[row])

        add_means.__qualname__ = f"means_of{fill.__name__}"  # Compiled code is linked by name.
        self._add_means = kernel(add_means)

    def means(
        self, bank: Bank, quadratures: Quadratures, tilted: bool, negligible: float
    ) -> Floats:
        """(n, 1, values, items), or if `tilted` (n, 1 + traits, …) with each trait's covariance.

        The lightest nodes are left out, up to a mass that is `negligible`.
        """
        categories, items = max(2, int(bank.categories[bank.scored].max(initial=0))), len(bank)
        rows, slopes = self._rows(categories), bank.slopes_by_trait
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


@leaf
def _add_rows(weights: Floats, count: int, table: Floats, first: int, out: Floats) -> None:
    """Add up to four weighted rows of `table`, from its column `first`, rounding columns alike."""
    q, r, t = min(1, count - 1), min(2, count - 1), count - 1
    a, b, c, d = table[0, first:], table[q, first:], table[r, first:], table[t, first:]
    for s in range(len(out)):
        w, total = weights[s], out[s]
        wp, wq, wr, wt = w[0], w[q] * (q > 0), w[r] * (r > q), w[t] * (t > r)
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
