"""Orlando and Thissen's S-X², and Kang and Chen's form of it for more than two categories."""

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import kernel, leaf
from ogive.irt.sum_scores import rest_scores

_LEAST_EXPECTED = 1.0


def s_x2(
    matrix: Ints, weights: Floats, categories: Ints, curves: Floats, mass: Floats
) -> tuple[Floats, Floats]:
    """Each item's statistic, and the number of independent cells in its table.

    `matrix` is (people, items) with no gaps. `curves` is (nodes, items, categories), at nodes that
    hold the population's `mass`.
    """
    observed = _counts(matrix, weights, categories.astype(np.int64))
    found = np.empty((len(categories), 2))
    for item, rest in enumerate(rest_scores(curves, categories)):
        joint = (mass[:, None] * curves[:, item, : categories[item]]).T @ rest
        found[item] = _statistic(observed[item], joint)
    return found[:, 0], found[:, 1]


@kernel
def _counts(matrix: Ints, weights: Floats, categories: Ints) -> Floats:
    """(items, sum scores, categories)."""
    counts = np.zeros((len(categories), categories.sum() - len(categories) + 1, categories.max()))
    for person in range(len(matrix)):
        total = 0
        for item in range(len(categories)):
            total += matrix[person, item]
        for item in range(len(categories)):
            counts[item, total, matrix[person, item]] += weights[person]
    return counts


@kernel
def _statistic(counts: Floats, joint: Floats) -> tuple[float, float]:
    """`joint` is the probability of each category with each sum of the other items."""
    width, rests = joint.shape
    # One row per sum score: the observed counts, and then the expected ones.
    table, last = np.zeros((len(counts), 2, width)), len(counts) - 1
    for total in range(1, last):
        people = chance = 0.0
        possible = range(max(0, total - rests + 1), min(width, total + 1))
        for category in possible:
            people += counts[total, category]
            chance += joint[category, total - category]
        # Near either end some categories are impossible, so those sums are pooled.
        row = min(max(total, width - 1), last - width + 1)
        for category in possible:
            table[row, 0, category] += counts[total, category]
            table[row, 1, category] += (
                people * joint[category, total - category] / (chance + 1e-300)
            )
    rows = 0
    for row in range(len(table)):
        if _people(table, row) > 0:
            if row != rows:
                _move(table, row, rows)
            rows += _people(table, rows) > 1  # A lone person joins the next sum.
    rows += _people(table, rows) > 0
    for row in range(rows):
        _pool_categories(table[row])
    _pool_columns(table, rows)
    statistic = cells = 0.0
    for row in range(_pool_rows(table, rows)):
        cells -= 1
        for cell in range(width):
            expected = table[row, 1, cell]
            if expected > 0:
                statistic += (table[row, 0, cell] - expected) ** 2 / expected
                cells += 1
    return statistic, cells


@leaf
def _pool_categories(row: Floats) -> None:
    """Join the rarest category to its rarer neighbour, until none is sparse or two are left."""
    for width in range(row.shape[1], 2, -1):
        rarest = 0
        for cell in range(width):
            rarest = cell if row[1, cell] < row[1, rarest] else rarest
        if row[1, rarest] >= _LEAST_EXPECTED:
            return
        down = rarest == width - 1 or (rarest > 0 and row[1, rarest - 1] <= row[1, rarest + 1])
        for kind in range(2):
            row[kind, rarest - down] += row[kind, rarest - down + 1]
            for cell in range(rarest - down + 1, width):
                row[kind, cell] = row[kind, cell + 1] if cell < width - 1 else 0.0


@leaf
def _pool_columns(table: Floats, rows: int) -> None:
    """Join a thin last column to the one before it, which saves pooling whole rows for its sake."""
    for cell in range(table.shape[2] - 1, 1, -1):
        expected = used = 0.0
        for row in range(rows):
            expected, used = expected + table[row, 1, cell], used + (table[row, 1, cell] > 0)
        if expected >= _LEAST_EXPECTED * np.ceil(rows / 10) and 20 * used >= rows:
            return
        for row in range(rows):
            for kind in range(2):
                table[row, kind, cell - 1] += table[row, kind, cell]
                table[row, kind, cell] = 0.0


@leaf
def _pool_rows(table: Floats, rows: int) -> int:
    """Join each sparse row to its smaller neighbour, from the lowest up. Returns the rows left."""
    row = 0
    while row < rows and rows > 1:
        sparse = False
        for cell in range(table.shape[2]):
            sparse |= (table[row, 1, cell] > 0) & (table[row, 1, cell] < _LEAST_EXPECTED)
        if not sparse:
            row += 1
            continue
        row -= row == rows - 1 or (row > 0 and _people(table, row - 1) <= _people(table, row + 1))
        for later in range(row + 1, rows):
            _move(table, later, later - 1)
        rows -= 1
    return rows


@leaf
def _people(table: Floats, row: int) -> float:
    people = 0.0
    for cell in range(table.shape[2]):
        people += table[row, 0, cell]
    return people


@leaf
def _move(table: Floats, source: int, target: int) -> None:
    for kind in range(2):
        for cell in range(table.shape[2]):
            table[target, kind, cell] += table[source, kind, cell]
            table[source, kind, cell] = 0.0
