"""Statistics of every pair of items, over the people who answered both."""

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import leaf
from ogive._core.errors import InputError
from ogive._core.workers import spans
from ogive.calibration.analysis import dimensionality
from ogive.calibration.analysis.classical import check_ordered
from ogive.calibration.analysis.sample import Sample, Sums, spread_out

MOST_Q3_ITEMS, MOST_CATEGORIES_IN_ALL, MOST_EIGENVALUES = 1000, 1500, 300
_FEWEST_TOGETHER = 20
_DENSE = 0.15  # the share of cells that are filled, above which full matrices multiply faster
_CELLS_AT_ONCE = 2**18


def q3(sample: Sample) -> tuple[Floats, Floats]:
    """(items, items): Yen's Q3, the correlation of residuals; and how many answered both."""
    count, items = len(sample.bank), sample.answers.items
    if count > MOST_Q3_ITEMS:
        raise InputError(f"it takes at most {MOST_Q3_ITEMS:,} items, and there are {count:,}.")
    residuals = sample.residuals[0]
    if len(items) == count * len(sample.answers):
        # With no gaps, an item's own sums are the same beside every other.
        (xy,) = _cross_sums(sample, items, count, [residuals], [(0, 0)])
        own = sample.sums(residuals, residuals)
        n, x, xx = (np.tile(each[:, None], count) for each in (own.n, own.x, own.xx))
    else:
        powers = [np.ones(len(items)), residuals, residuals**2]
        n, x, xx, xy = _cross_sums(sample, items, count, powers, [(0, 0), (1, 0), (2, 0), (1, 1)])
    return Sums(n, x, x.T, xx, xx.T, xy).correlation, n


def parallel_analysis(sample: Sample) -> tuple[Floats, Floats]:
    """The eigenvalues of the items' polychoric correlations, and what chance would give."""
    answers, count, width = sample.answers, len(sample.bank), sample.answers.counts.shape[1]
    if count > MOST_EIGENVALUES or count * width > MOST_CATEGORIES_IN_ALL:
        most = f"{MOST_EIGENVALUES} items with {MOST_CATEGORIES_IN_ALL:,} categories in all"
        raise InputError(f"they take at most {most}, and there are {count:,} items.")
    check_ordered(sample.bank)
    varied = np.flatnonzero(np.count_nonzero(answers.counts, axis=1) > 1)
    if len(varied) < 2:
        raise InputError("they need two items whose responses vary.")
    cells = answers.items * width + answers.values
    (sums,) = _cross_sums(sample, cells, count * width, [np.ones(len(cells))], [(0, 0)])
    first, second = (varied[each] for each in np.triu_indices(len(varied), 1))
    tables = sums.reshape(count, width, count, width)[first, :, second]
    if (together := tables.sum(axis=(1, 2))).min() < _FEWEST_TOGETHER:
        pair = " and ".join(sample.bank.ids[each[together.argmin()]] for each in (first, second))
        raise InputError(f"fewer than {_FEWEST_TOGETHER} people answered both {pair}.")
    return (
        dimensionality.eigenvalues(dimensionality.polychoric(tables), len(varied)),
        dimensionality.chance_eigenvalues(sums.diagonal().reshape(count, width)[varied], together),
    )


def _cross_sums(
    sample: Sample, columns: Ints, width: int, values: list[Floats], wanted: list[tuple[int, int]]
) -> Floats:
    """For each wanted (a, b): AᵀWB, where A is (people, width) with `values[a]` in `columns`."""
    answers, sums = sample.answers, np.zeros((len(wanted), width, width))
    if len(columns) <= _DENSE * len(answers) * width:
        for total, (a, b) in zip(sums, wanted, strict=True):
            weighted = values[a] * answers.case_weights[answers.people]
            _add_products(answers.offsets, columns, weighted, values[b], total)
        return sums
    for people in spans(0, len(answers), 1 + _CELLS_AT_ONCE // width):
        offsets = answers.offsets[people.start : people.stop + 1]
        tables = [spread_out(offsets, columns, entries, width) for entries in values]
        if answers.weights is not None:
            roots = np.sqrt(answers.weights[people.start : people.stop, None])
            tables = [table * roots for table in tables]
        for total, (a, b) in zip(sums, wanted, strict=True):
            total += tables[a].T @ tables[b]
    return sums


@leaf
def _add_products(offsets: Ints, columns: Ints, left: Floats, right: Floats, total: Floats) -> None:
    for person in range(len(offsets) - 1):
        for one in range(offsets[person], offsets[person + 1]):
            for other in range(offsets[person], offsets[person + 1]):
                total[columns[one], columns[other]] += left[one] * right[other]
