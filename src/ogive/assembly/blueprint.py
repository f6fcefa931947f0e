"""A blueprint as a program: the tests that meet it, and the best of them."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.errors import InputError
from ogive.assembly import sequence
from ogive.assembly.conflicts import Demand, conflict
from ogive.assembly.constraint import Constraint
from ogive.assembly.objective import GAP, ONE_ITEM, worth_of
from ogive.assembly.rows import Columns, counting
from ogive.assembly.solver.branching import Goal
from ogive.assembly.solver.highs import OutOfTime
from ogive.assembly.solver.program import Program
from ogive.assembly.solver.search import maximise
from ogive.rules.stopping.settings import Stop

MOST_ENTRIES = 5_000_000
#: The seconds allowed to a solve that has no earlier test to fall back on.
PATIENCE = 60.0
KEPT_SOLVES = 2**14


class Progress(NamedTuple):
    """The items that a test `must` hold, and those that it `may`, which include them."""

    must: Mask
    may: Mask


class Model:
    """A test is an array of bank positions, empty where no test is possible."""

    def __init__(self, columns: Columns, constraints: Sequence[Constraint], seconds: float) -> None:
        self.columns, self.time_limit, self.patience = columns, seconds, max(seconds, PATIENCE)
        self.sequence, self.demands = sequence.Sequence.free(columns), list[Demand]()
        self._read(constraints)
        # Row 0 is the length, which each solve sets anew.
        self._base = [counting(np.flatnonzero(columns.scored), 1, np.inf), *columns.links()]
        self._program = self._program_of(self.demands)
        self._twins = self._program.twins(len(columns))
        self._solved: dict[bytes, Ints] = {}
        self.shortest, self.longest = self.lengths([])
        capped = self._program.high[0] < np.inf or self.shortest == self.longest
        #: The most items in a test, where the constraints mean to set that.
        self.max_items = self.longest if capped else None
        sizes = [c.bounds[1] for c in constraints if c.is_passage_length]
        #: A bound on the items given from one passage.
        self.widest = int(min([max(map(len, columns.members.values()), default=0), *sizes]))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_solved": {}}

    def _read(self, constraints: Sequence[Constraint]) -> None:
        entries = 0
        for number, constraint in enumerate(constraints, 1):
            label, rows = constraint.label(number), []
            try:
                if constraint.type == "order":
                    self.sequence = self.sequence.ordered(constraint, self.columns)
                else:
                    rows = list(self.columns.rows(constraint))
            except InputError as error:
                raise InputError(f"{label}: {error}") from None
            self.demands.append(Demand(label, rows))
            if (entries := entries + sum(len(row.columns) for row in rows)) > MOST_ENTRIES:
                raise InputError(f"the constraints match over {MOST_ENTRIES:,} items in all.")
        self.demands += [Demand(*own) for own in self.columns.own_bounds()]

    def _program_of(self, demands: Sequence[Demand]) -> Program:
        length, *rows = self._base
        for row in (row for demand in demands for row in demand.rows):
            if np.array_equal(row.columns, length.columns) and (row.values == 1).all():
                length = length._replace(low=max(length.low, row.low))
                length = length._replace(high=min(length.high, row.high))
            else:
                rows.append(row)
        return Program.of([length, *rows])

    def default_stop(self, usual: Stop) -> Stop:
        """The stopping rules of a design that states none: the usual, at the blueprint's length."""
        if self.shortest == self.longest:
            return Stop(max_items=self.longest)
        return Stop(
            se=usual.se, max_items=self.max_items or max(usual.max_items or 0, self.shortest)
        )

    def count_of(self, label: str, items: Mask, low: float, high: float) -> Demand:
        """A demand from outside [content], on how many of these items a test holds."""
        return Demand(label, [counting(np.flatnonzero(items & self.columns.scored), low, high)])

    def lengths(self, further: Sequence[Demand]) -> tuple[int, int]:
        """The shortest and the longest that a test can be under further demands."""
        demands = [*self.demands, *further]
        with self.patiently() as deadline:
            if not (shortest := self._extreme(demands, -1, deadline)):
                raise self._conflict(demands)
            return shortest, self._extreme(demands, 1, deadline)

    def _extreme(self, demands: Sequence[Demand], sign: int, deadline: float) -> int:
        """The length of the longest test, the shortest or any, by `sign`."""
        program, scored = self._program_of(demands), self.columns.scored
        anything = Progress(np.zeros_like(scored), scored)
        twins = program.twins(len(self.columns))
        test = self._maximise(
            program, twins, anything, np.where(scored, sign, 0.0), ONE_ITEM, deadline
        )
        return len(test)

    def _conflict(self, demands: Sequence[Demand]) -> InputError:
        deadline = monotonic() + self.patience

        def impossible(some: list[Demand]) -> bool:
            try:
                return not self._extreme(some, 0, deadline)
            except OutOfTime:
                return False  # The set named is then larger than it need be, but still conflicts.

        return conflict(demands, impossible)

    @contextmanager
    def patiently(self) -> Iterator[float]:
        """A deadline for solves that cannot be done without."""
        try:
            yield monotonic() + self.patience
        except OutOfTime:
            raise InputError(
                f"no test that meets the blueprint was found or ruled out in {self.patience:g} s. "
                "Widen its tightest bounds, or set [content] time_limit to more than that."
            ) from None

    def progress(self, history: Ints, available: Mask) -> Progress | None:
        """Where a test stands after these items, or None if they came out of order."""
        must, may = np.zeros_like(available), available.copy()
        if not sequence.shut_out(self.sequence, history, may):
            return None
        must[history] = self.columns.scored[history]
        return Progress(must, may | must)

    def meets(self, test: Mask) -> bool:
        """Whether these items, and no others, make a test."""
        chosen, passages = self._widened(test, False), self.columns.passage_of[test]
        chosen[len(test) + passages[passages >= 0]] = True
        return self._program.holds(chosen)

    def best(
        self, progress: Progress, worth: Floats, gap: float, lengths: range, deadline: float
    ) -> Ints:
        """The test of most worth. Examinees who pose the same problem share one solve."""
        problem = hashlib.sha256(repr((gap, lengths)).encode())
        for array in (*progress, worth):
            problem.update(array.data)
        try:
            return self._solved[problem.digest()]
        except KeyError:
            pass
        low, high = self._program.low.copy(), self._program.high.copy()
        low[0], high[0] = max(low[0], lengths.start), min(high[0], lengths.stop - 1)
        program = self._program._replace(low=low, high=high)
        test = self._maximise(program, self._twins, progress, worth, gap, deadline)
        self._solved[problem.digest()] = test
        if len(self._solved) > KEPT_SOLVES:
            self._solved = {}
        return test

    def form(self, merit: Floats, pool: Mask, length: int) -> Ints:
        """The best fixed form from the pool, in an order in which it can be given."""
        start, lengths = Progress(np.zeros_like(pool), pool), range(length, length + 1)
        with self.patiently() as deadline:
            test = self.best(start, worth_of(merit, pool), GAP * length, lengths, deadline)
        if not len(test):
            exact = self.count_of(f"length = {length}", self.columns.scored, length, length)
            raise self._conflict([*self.demands, exact, self.confined_to(pool)])
        return self.sequence.arranged(test[np.argsort(-merit[test], kind="stable")])

    def confined_to(self, pool: Mask) -> Demand:
        return self.count_of("the items that [select] may give", ~pool, 0, 0)

    def _maximise(
        self,
        program: Program,
        twins: Ints,
        progress: Progress,
        worth: Floats,
        gap: float,
        deadline: float,
    ) -> Ints:
        must, may = self._widened(progress.must, False), self._widened(progress.may, True)
        goal = Goal(self._widened(worth, 0), gap, deadline, len(worth))
        possible = program.low[0] <= program.high[0]
        chosen = maximise(program, must, may, twins, goal) if possible else None
        return np.flatnonzero([] if chosen is None else chosen[: len(worth)])

    def _widened(self, items: Any, fill: float) -> Any:
        """An array over items, with a value added for each passage."""
        return np.concatenate((items, np.full(len(self.columns.passages), fill, items.dtype)))
