"""A program in variables that are 0 or 1, and what can be settled about it without a solver.

Two masks say what is settled: the columns that `must` be 1, and those that `may` be.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import inlined, kernel

#: By how much a row may miss its bounds, through rounding alone.
SLACK = 1e-8
#: How near to 0 or 1 a relaxed column must be to count as that.
WHOLE = 1e-6


class Row(NamedTuple):
    """low ≤ Σ values·x[columns] ≤ high."""

    columns: Ints
    values: Floats
    low: float
    high: float


class Program(NamedTuple):
    """Rows, stored end to end: row r has the entries from `starts[r]` to `starts[r + 1]`."""

    starts: Ints
    columns: Ints
    values: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Program":
        columns, values, low, high = zip(*rows, strict=True)
        return cls(
            np.cumsum([0, *map(len, columns)], dtype=np.int32),
            np.concatenate(columns, dtype=np.int32),
            np.concatenate(values, dtype=float),
            np.array(low, float),
            np.array(high, float),
        )

    def holds(self, chosen: Mask) -> bool:
        return tighten(self, chosen, chosen)

    def equivalents(self, width: int) -> Ints:
        """A number for each column, shared by those that count alike in every row."""
        kinds, unused = np.zeros(width, np.int64), 1
        for first, last in zip(self.starts, self.starts[1:], strict=False):
            columns = self.columns[first:last]
            pairs = kinds[columns] + 1j * self.values[first:last]
            kinds[columns] = unused + np.unique(pairs, return_inverse=True)[1]
            unused += len(columns)
        return np.unique(kinds, return_inverse=True)[1]


class Goal(NamedTuple):
    """Maximise the columns' `objective` to within `gap`, by `deadline` on the monotonic clock.

    Columns from `priority_from` on decide many others, and are branched on first.
    """

    objective: Floats
    gap: float
    deadline: float
    priority_from: int


@inlined
def activity(
    program: Program, row: int, must: Mask, may: Mask
) -> tuple[float, float, float, float]:
    """A row's settled part; the least and the most that it can come to; its largest open value."""
    settled = falls = rises = largest = 0.0
    for at in range(program.starts[row], program.starts[row + 1]):
        column, value = program.columns[at], program.values[at]
        # Products, not branches: which columns are open is as good as random.
        settled += value * must[column]
        value *= may[column] > must[column]
        falls, rises = falls + min(value, 0.0), rises + max(value, 0.0)
        largest = max(largest, abs(value))
    return settled, settled + falls, settled + rises, largest


@kernel
def tighten(program: Program, must: Mask, may: Mask) -> bool:
    """Settle in place each column that some row forces in or out. False if a row cannot hold."""
    changed = True
    while changed:
        changed = False
        for row in range(len(program.low)):
            _, least, most, largest = activity(program, row, must, may)
            above, below = program.high[row] - least + SLACK, most - program.low[row] + SLACK
            if above < 0 or below < 0:
                return False
            if largest > min(above, below):
                changed = True
                for at in range(program.starts[row], program.starts[row + 1]):
                    column, value = program.columns[at], program.values[at]
                    if abs(value) > min(above, below) and may[column] > must[column]:
                        must[column] = may[column] = (abs(value) > above) == (value < 0)
    return True


@kernel
def drop_dominated(
    program: Program, must: Mask, may: Mask, equivalents: Ints, best_first: Ints
) -> None:
    """Of open columns that count alike, keep only as many of the best as could go together."""
    room = np.full(len(may), np.inf)
    for row in range(len(program.low)):
        spare = program.high[row] - activity(program, row, must, may)[1] + SLACK
        for at in range(program.starts[row], program.starts[row + 1]):
            if program.values[at] > 0:
                kind = equivalents[program.columns[at]]
                room[kind] = min(room[kind], spare / program.values[at])
    for column in best_first:
        room[equivalents[column]] -= 1
        may[column] = room[equivalents[column]] >= 0


@kernel
def remainder(program: Program, must: Mask, may: Mask) -> tuple[Program, Ints]:
    """The program in the open columns alone, and its rows' numbers: those that can still fail."""
    place, width = np.empty(len(may), np.int32), 0
    for column in range(len(may)):
        place[column] = width if may[column] > must[column] else -1
        width += place[column] >= 0
    starts, columns = np.zeros(len(program.starts), np.int32), np.empty_like(program.columns)
    values = np.empty_like(program.values)
    low, high = np.empty_like(program.low), np.empty_like(program.high)
    kept, rows, size = np.empty(len(low), np.int32), 0, 0
    for row in range(len(low)):
        settled, least, most, _ = activity(program, row, must, may)
        if least < program.low[row] - SLACK or most > program.high[row] + SLACK:
            for at in range(program.starts[row], program.starts[row + 1]):
                columns[size], values[size] = place[program.columns[at]], program.values[at]
                size += columns[size] >= 0
            low[rows], high[rows] = program.low[row] - settled, program.high[row] - settled
            kept[rows] = row
            rows += 1
            starts[rows] = size
    rest = Program(starts[: rows + 1], columns[:size], values[:size], low[:rows], high[:rows])
    return rest, kept[:rows]
