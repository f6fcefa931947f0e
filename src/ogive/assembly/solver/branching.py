"""Branch and bound on a program's relaxations.

HiGHS's integer solver takes many times longer to start than a shadow test's relaxation takes to
solve, and that relaxation is whole or nearly so. So a short search of our own goes first, and the
integer solver takes over only where neither that nor enumeration finishes.
"""

import heapq
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Mask
from ogive._core.errors import InputError
from ogive._core.workers import interruptibly
from ogive.assembly.solver.enumeration import enumerated
from ogive.assembly.solver.highs import integer_solver, linear_solver
from ogive.assembly.solver.program import WHOLE, Goal, Program, tighten

#: Turns of so much work for enumeration, and then of branching up to so many nodes. Neither
#: always wins: the first is the quicker with sums, and the second with passages.
_TURNS = ((500_000, 100), (40_000_000, 300))


def is_solution(program: Program, x: Floats) -> bool:
    return bool(np.abs(x - (x > 0.5)).max() < WHOLE) and program.holds(x > 0.5)


class _Branch(NamedTuple):
    """Ordered so that a heap gives the highest bound first, and of equals the latest."""

    minus_bound: float
    minus_number: int
    must: Mask
    may: Mask


class BranchAndBound:
    def __init__(self, program: Program, goal: Goal) -> None:
        self.program, self.goal, self.solver = program, goal, linear_solver()
        self.best: Mask | None = None
        self.to_beat, self.nodes = -np.inf, 0
        self.waiting: list[_Branch] = []

    def run(self) -> Mask | None:
        program, goal, width = self.program, self.goal, len(self.goal.objective)
        self.solver.load(program, goal.objective)
        if (x := self.solver.solve(goal.deadline)) is None:
            return None
        if is_solution(program, x):
            return x > 0.5
        prices = self.solver.prices()
        self.waiting = [_Branch(-np.inf, 0, np.zeros(width, bool), np.ones(width, bool))]
        for work, nodes in _TURNS:
            if (best := enumerated(program, goal, x, prices, work)) is not None:
                return best
            while self.nodes < nodes:
                self.dive(*heapq.heappop(self.waiting)[2:])
                if not self.waiting or -self.waiting[0].minus_bound <= self.to_beat:
                    return self.best
        return self.solve_with_highs()

    def dive(self, must: Mask, may: Mask) -> None:
        """Take one fractional column after another, leaving the branches without them to wait."""
        objective, priority_from = self.goal.objective, self.goal.priority_from
        while (x := self.relaxed(must, may)) is not None:
            if (bound := float((x * objective).sum())) <= self.to_beat:
                return
            chosen = x > 0.5
            if is_solution(self.program, x):
                self.best, self.to_beat = chosen, bound + self.goal.gap
                return
            if self.best is not None:
                too_costly = (self.solver.reduced_costs() > bound - self.to_beat) & (may > must)
                must[too_costly] = may[too_costly] = chosen[too_costly]
            fraction = np.where(may > must, np.abs(x - chosen), -1)
            first = priority_from if fraction[priority_from:].max(initial=0) >= WHOLE else 0
            if fraction[column := first + fraction[first:].argmax()] < 0:
                return
            without = _Branch(-bound, -self.nodes, must.copy(), may.copy())
            without.may[column], must[column] = False, True
            heapq.heappush(self.waiting, without)

    def relaxed(self, must: Mask, may: Mask) -> Floats | None:
        self.nodes += 1
        if self.nodes > 1:
            if not tighten(self.program, must, may):
                return None
            self.solver.bound(must, may)
        return self.solver.solve(self.goal.deadline, self.to_beat)

    def solve_with_highs(self) -> Mask | None:
        solver = integer_solver(self.goal.gap)
        solver.load(self.program, self.goal.objective, whole=True)
        if (x := interruptibly(lambda: solver.solve(self.goal.deadline))) is None:
            return None
        if not self.program.holds(x > 0.5):
            raise InputError("a sum or mean cannot be met to within rounding. Widen its bounds.")
        return x > 0.5
