"""The best solution of a program, found by first making the program small.

The result is a function of the arguments alone: nothing carries over from one call to the next.
"""

from collections.abc import Callable

import numpy as np

from ogive._core.arrays import Ints, Mask
from ogive.assembly.solver.branching import BranchAndBound, is_solution
from ogive.assembly.solver.highs import linear_solver
from ogive.assembly.solver.program import Goal, Program, drop_dominated, remainder, tighten

#: How many columns are worth branching on all at once.
_CORE = 400


def maximise(program: Program, must: Mask, may: Mask, equivalents: Ints, goal: Goal) -> Mask | None:
    """The chosen columns, or None if no choice meets every row."""
    must, may = must.copy(), may.copy()
    if not tighten(program, must, may):
        return None
    free = np.flatnonzero(may > must)
    drop_dominated(
        program, must, may, equivalents, free[np.argsort(-goal.objective[free], kind="stable")]
    )
    return _completed(program, must, may, goal, _by_core)


def _completed(
    program: Program,
    must: Mask,
    may: Mask,
    goal: Goal,
    solve: Callable[[Program, Goal], Mask | None],
) -> Mask | None:
    """The settled columns, and those of the rest that `solve` chooses."""
    free, (rest, _) = np.flatnonzero(may > must), remainder(program, must, may)
    goal = goal._replace(
        objective=goal.objective[free], priority_from=int(free.searchsorted(goal.priority_from))
    )
    if len(rest.low) and not len(rest.values):
        return None  # A row fails, and no column is left that could satisfy it.
    if (chosen := solve(rest, goal) if len(rest.low) else goal.objective > 0) is None:
        return None
    must[free] = chosen
    return must


def _by_branching(program: Program, goal: Goal) -> Mask | None:
    return BranchAndBound(program, goal).run()


def _by_core(program: Program, goal: Goal) -> Mask | None:
    """Branch only on the columns that the relaxation finds cheapest to move.

    That core grows until moving any other column would cost more than is left to gain.
    """
    if len(goal.objective) <= _CORE:
        return _by_branching(program, goal)
    solver = linear_solver()
    solver.load(program, goal.objective)
    if (x := solver.solve(goal.deadline)) is None:
        return None
    if is_solution(program, x):
        return x > 0.5
    costs = solver.reduced_costs()
    ranked, size = np.sort(costs), _CORE // 2
    while True:
        core = costs <= max(ranked[min(size, len(x)) - 1], goal.gap)
        must, may, chosen = (x > 0.5) & ~core, (x > 0.5) | core, None
        if tighten(program, must, may):
            chosen = _completed(program, must, may, goal, _by_branching)
        lost = np.inf if chosen is None else ((x - chosen) * goal.objective).sum() - goal.gap
        needed, size = int(np.count_nonzero(costs < lost)), int(np.count_nonzero(core))
        if needed <= size:
            return chosen
        size = min(needed, 4 * size)
