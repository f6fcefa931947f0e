"""The boundary with HiGHS."""

import threading
from time import monotonic
from typing import Any

import numpy as np

from ogive._core.arrays import Floats, Mask
from ogive._core.errors import InputError
from ogive._core.workers import is_abandoned, stop_if_abandoned
from ogive.assembly.solver.program import SLACK, Program


class OutOfTime(Exception):
    """A solve ran past its deadline."""


class Highs:
    """A solver that maximises over columns from 0 to 1. Loading a program forgets the last."""

    def __init__(self, **options: Any) -> None:
        import highspy  # Designs without a blueprint never load it.

        self._solver: Any = highspy.Highs()  # type: ignore[no-untyped-call]
        self._status, self._error = highspy.HighsModelStatus, highspy.HighsStatus.kError
        self._layout = int(highspy.MatrixFormat.kRowwise), int(highspy.ObjSense.kMinimize)
        for name, value in {"output_flag": False, "threads": 1, **options}.items():
            self._solver.setOptionValue(name, value)

    def interruptible(self) -> "Highs":
        """Have an integer solve, which can take many seconds, end if its thread is abandoned."""
        self._solver.cbMipInterrupt += lambda event: event.interrupt(is_abandoned())
        return self

    def load(self, program: Program, objective: Floats, whole: Mask | bool = False) -> None:
        width = len(objective)
        shape = width, len(program.low), len(program.values)
        bounds = np.zeros(width), np.ones(width), program.low, program.high
        matrix = program.starts, program.columns, program.values
        kinds = np.full(width, whole, np.int32)
        self._solver.passModel(*shape, *self._layout, 0.0, -objective, *bounds, *matrix, kinds)

    def bound(self, must: Mask, may: Mask) -> None:
        columns = np.arange(len(may), dtype=np.int32)
        self._solver.changeColsBounds(len(may), columns, must.astype(float), may.astype(float))

    def fix(self, column: int, value: float) -> None:
        self._solver.changeColBounds(column, value, value)

    def start_from(self, x: Floats) -> None:
        """Give an integer solve a solution to improve on."""
        self._solver.setSolution(len(x), np.arange(len(x), dtype=np.int32), x)

    def solve(self, deadline: float, beat: float = -np.inf) -> Floats | None:
        """The best point; None if there is none, or once it is plain that none passes `beat`."""
        solver = self._solver
        if (left := deadline - monotonic()) <= 0:
            raise OutOfTime
        solver.setOptionValue("time_limit", solver.getRunTime() + left)
        solver.setOptionValue("objective_bound", -beat)
        if solver.run() == self._error:
            # HiGHS refuses to run if other code on this thread began it with more threads.
            solver.setOptionValue("threads", 0)
            solver.run()
        stop_if_abandoned()
        status, known = solver.getModelStatus(), self._status
        if status == known.kOptimal:
            return np.array(solver.getSolution().col_value)
        if status in (known.kTimeLimit, known.kInterrupt):
            raise OutOfTime
        if status in (known.kInfeasible, known.kUnboundedOrInfeasible, known.kObjectiveBound):
            return None
        outcome = solver.modelStatusToString(status)
        raise InputError(f"HiGHS failed on the blueprint ({outcome}). Round its sums and means.")

    def best_found(self, deadline: float, nodes: int) -> Floats | None:
        """`solve`, but content with the best so far after so many nodes, or at the deadline."""
        import highspy

        # The search goes on past its nodes for as long as it has found nothing.
        self._solver.cbMipInterrupt += lambda event: event.interrupt(
            is_abandoned()
            or (event.data_out.mip_node_count > nodes and event.data_out.mip_primal_bound < np.inf)
        )
        try:
            return self.solve(deadline)
        except OutOfTime:
            if self._solver.getInfo().primal_solution_status != highspy.kSolutionStatusFeasible:
                raise
        return np.array(self._solver.getSolution().col_value)

    def objective(self) -> float:
        """The negative of the maximum, as HiGHS minimises."""
        return float(self._solver.getInfo().objective_function_value)

    def prices(self) -> Floats:
        """What the maximum would gain for each unit that each row's bound rose."""
        return -np.array(self._solver.getSolution().row_dual)

    def reduced_costs(self) -> Floats:
        """The least that it costs to move each column off the bound on which it rests."""
        return np.abs(self._solver.getSolution().col_dual)  # type: ignore[no-any-return]


_own = threading.local()


def linear_solver() -> Highs:
    """This thread's solver of relaxations, kept because making one costs as much as a solve."""
    if not hasattr(_own, "solver"):
        _own.solver = Highs(presolve="off", simplex_scale_strategy=0)
    return _own.solver  # type: ignore[no-any-return]


def integer_solver(gap: float) -> Highs:
    solver = Highs(mip_rel_gap=0.0, mip_abs_gap=gap, mip_feasibility_tolerance=SLACK / 10)
    return solver.interruptible()
