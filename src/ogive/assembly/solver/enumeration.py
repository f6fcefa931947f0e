"""Implicit enumeration near a relaxation's optimum, which needs no further relaxation.

For any prices y of the rows, c·x = Σ y·(a row's activity) + Σ (a column's reduced cost)·x. Taking
each term at its best gives a bound. At the relaxation's prices few columns are cheap enough to
move, and a node costs a hundredth of a relaxation. That suits sums, which are hard to round.
"""

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import kernel, leaf
from ogive.assembly.solver.program import Goal, Program, activity, remainder, tighten

#: How far below the relaxation to look first, and by what factor to look further.
_FIRST_LOSS, _GROWTH = 0.01, 1.6


def enumerated(
    program: Program, goal: Goal, relaxed: Floats, prices: Floats, work: int
) -> Mask | None:
    """The best solution, or None if none is certain after visiting `work` of the rows' entries."""
    reduced = _reduced_costs(program, goal.objective, prices)
    costs, bound = np.abs(reduced), float((relaxed * goal.objective).sum())
    loss = max(_FIRST_LOSS, goal.gap)
    while work > 0 and loss < _GROWTH * (1 + np.abs(goal.objective).sum()):
        must = (costs >= loss) & (reduced > 0)
        may = must | (costs < loss)
        work -= len(program.values)
        if tighten(program, must, may):
            if np.count_nonzero(may > must) ** 2 > work:
                return None
            free, (rest, rows) = np.flatnonzero(may > must), remainder(program, must, may)
            # Passages go first, the likeliest of them first. Cheap items are left to fit the rows.
            is_item = free < goal.priority_from
            order = np.lexsort((np.where(is_item, -costs[free], costs[free]), is_item))
            floor, best = bound - loss - goal.objective[must].sum(), relaxed[free] > 0.5
            found, work = _depth_first(
                rest, goal.objective[free], prices[rows], order, floor, goal.gap, work, best
            )
            if found:
                must[free] = best
                return must
        loss *= _GROWTH
    return None


@kernel
def _reduced_costs(program: Program, objective: Floats, prices: Floats) -> Floats:
    reduced = objective.copy()
    for row in range(len(prices)):
        for at in range(program.starts[row], program.starts[row + 1]):
            reduced[program.columns[at]] -= prices[row] * program.values[at]
    return reduced


@leaf
def _bound(program: Program, reduced: Floats, prices: Floats, must: Mask, may: Mask) -> float:
    bound = 0.0
    for row in range(len(prices)):
        if prices[row]:
            _, least, most, _ = activity(program, row, must, may)
            least, most = max(least, program.low[row]), min(most, program.high[row])
            bound += max(prices[row] * least, prices[row] * most)
    for column in range(len(reduced)):
        bound += max(reduced[column] * must[column], reduced[column] * may[column])
    return bound


@kernel
def _depth_first(
    program: Program,
    objective: Floats,
    prices: Floats,
    order: Ints,
    floor: float,
    gap: float,
    work: int,
    best: Mask,
) -> tuple[bool, int]:
    """Whether `best`, at first a guess, is now the best solution above `floor`; the work left."""
    reduced, width = _reduced_costs(program, objective, prices), len(objective)
    # A stack of nodes. Each branch settles a column, which bounds its depth.
    musts, mays = np.zeros((width + 1, width), np.bool_), np.ones((width + 1, width), np.bool_)
    top, found = 0, False
    while top >= 0 and work > 0:
        must, may = musts[top], mays[top]
        work -= len(program.values) + width
        spare = 0.0
        if tighten(program, must, may):
            spare = _bound(program, reduced, prices, must, may) - floor
        if spare <= 0:
            top -= 1
            continue
        branch, is_leaf = -1, True
        for column in order:
            if may[column] > must[column]:
                is_leaf = False
                if abs(reduced[column]) >= spare:
                    must[column] = may[column] = reduced[column] > 0
                elif branch < 0:
                    branch = column
        if is_leaf:
            for column in range(width):
                best[column] = must[column]
            floor, found, top = floor + spare + gap, True, top - 1
        elif branch >= 0:
            top += 1
            for column in range(width):
                musts[top, column], mays[top, column] = must[column], may[column]
            musts[top, branch] = mays[top, branch] = best[branch]
            must[branch] = may[branch] = not best[branch]
    return found and top < 0, work
