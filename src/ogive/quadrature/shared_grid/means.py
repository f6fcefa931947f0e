"""Many posteriors' means of a table on the grid.

This is a matrix product. Unlike a library's, it skips the nodes without mass, and it rounds every
sum alike: so twin items tie, and no result depends on who else is in the block.
"""

import numpy as np

from ogive._core.arrays import Floats, Ints, aligned
from ogive._core.compiled import kernel, leaf

_COLUMNS = 640  # at a time, so that four rows of sums stay in the processor's nearest cache


def weighted_rows(weights: Floats, table: Floats, order: Ints) -> Floats:
    """weights (n, nodes) @ table. It is quickest if neighbours in `order` weight the same nodes."""
    return _product(weights, table, order, aligned(4, _COLUMNS))


@kernel
def _product(weights: Floats, table: Floats, order: Ints, sums: Floats) -> Floats:
    rows, nodes = weights.shape
    out, four = np.empty((rows, table.shape[1])), np.zeros((4, nodes + 3))
    for first in range(0, table.shape[1], _COLUMNS):
        for at in range(0, rows, 4):
            low, high, taken = nodes, 0, min(4, rows - at)
            for row in range(taken):
                own = weights[order[at + row]]
                for g in range(nodes):
                    four[row, g] = own[g]
                    low, high = min(low, g if own[g] else nodes), max(high, g if own[g] else 0)
            sums.fill(0.0)
            for g in range(low, high + 1, 4):
                _add_four_nodes(four, g, table, first, sums)
            for row in range(taken):
                target = out[order[at + row], first : first + _COLUMNS]
                for column in range(len(target)):
                    target[column] = sums[row, column]
    return out


@leaf
def _add_four_nodes(w: Floats, g: int, table: Floats, first: int, sums: Floats) -> None:
    """Each number read from the table serves four sums, which is what makes this quick."""
    end, last = first + _COLUMNS, len(table) - 1
    a, b = table[g, first:end], table[min(g + 1, last), first:end]
    c, d = table[min(g + 2, last), first:end], table[min(g + 3, last), first:end]
    p, q, r, s = sums[0], sums[1], sums[2], sums[3]
    pa, pb, pc, pd = w[0, g], w[0, g + 1], w[0, g + 2], w[0, g + 3]
    qa, qb, qc, qd = w[1, g], w[1, g + 1], w[1, g + 2], w[1, g + 3]
    ra, rb, rc, rd = w[2, g], w[2, g + 1], w[2, g + 2], w[2, g + 3]
    sa, sb, sc, sd = w[3, g], w[3, g + 1], w[3, g + 2], w[3, g + 3]
    for j in range(len(a)):
        aj, bj, cj, dj = a[j], b[j], c[j], d[j]
        p[j] = p[j] + pa * aj + pb * bj + pc * cj + pd * dj
        q[j] = q[j] + qa * aj + qb * bj + qc * cj + qd * dj
        r[j] = r[j] + ra * aj + rb * bj + rc * cj + rd * dj
        s[j] = s[j] + sa * aj + sb * bj + sc * cj + sd * dj
