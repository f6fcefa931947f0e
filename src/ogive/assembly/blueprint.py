"""A blueprint as a program: the tests that meet it, and the best of them."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.errors import InputError, prefixed
from ogive.assembly.conflicts import Requirement, conflict
from ogive.assembly.constraint import ContentConstraint
from ogive.assembly.objective import GAP, ONE_ITEM, objective_of
from ogive.assembly.ordering import Ordering, exclude_passed
from ogive.assembly.rows import Columns, counting
from ogive.assembly.solver.highs import OutOfTime
from ogive.assembly.solver.program import Goal, Program
from ogive.assembly.solver.search import maximise

MOST_ENTRIES = 5_000_000
#: The seconds allowed to a solve that has no earlier test to fall back on.
SETUP_SECONDS = 60.0
KEPT_SOLVES = 2**14


class Progress(NamedTuple):
    """The items that a test `must` hold, and those that it `may`, which include them."""

    must: Mask
    may: Mask

    def of(self, row: int) -> "Progress":
        return Progress(self.must[row], self.may[row])


class Blueprint:
    """The content constraints of a whole test.

    A test is an array of bank positions, empty where no test is possible.
    """

    def __init__(
        self, columns: Columns, constraints: Sequence[ContentConstraint], seconds: float
    ) -> None:
        self.columns, self.time_limit, self.setup_seconds = (
            columns,
            seconds,
            max(seconds, SETUP_SECONDS),
        )
        self.ordering, self.requirements = Ordering.free(columns), list[Requirement]()
        self._read(constraints)
        # Row 0 is the length, which each solve sets anew.
        self._base = [counting(np.flatnonzero(columns.scored), 1, np.inf), *columns.links()]
        self._program, self._equivalents = self._program_of(self.requirements)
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

    def _read(self, constraints: Sequence[ContentConstraint]) -> None:
        entries = 0
        for number, constraint in enumerate(constraints, 1):
            label, rows = constraint.label(number), []
            with prefixed(f"{label}:"):
                if constraint.type == "order":
                    self.ordering = self.ordering.ordered(constraint, self.columns)
                else:
                    rows = list(self.columns.rows(constraint))
            self.requirements.append(Requirement(label, rows))
            if (entries := entries + sum(len(row.columns) for row in rows)) > MOST_ENTRIES:
                raise InputError(f"the constraints match over {MOST_ENTRIES:,} items in all.")
        self.requirements += [Requirement(*own) for own in self.columns.own_bounds()]

    def _program_of(self, requirements: Sequence[Requirement]) -> tuple[Program, Ints]:
        """With the `equivalents` of its columns."""
        length, *rows = self._base
        for row in (row for requirement in requirements for row in requirement.rows):
            if np.array_equal(row.columns, length.columns) and (row.values == 1).all():
                length = length._replace(low=max(length.low, row.low))
                length = length._replace(high=min(length.high, row.high))
            else:
                rows.append(row)
        program = Program.of([length, *rows])
        return program, program.equivalents(len(self.columns))

    def count_of(self, label: str, items: Mask, low: float, high: float) -> Requirement:
        """A requirement from outside [content], on how many of these items a test holds."""
        return Requirement(
            label, [counting(np.flatnonzero(items & self.columns.scored), low, high)]
        )

    def lengths(self, further: Sequence[Requirement]) -> tuple[int, int]:
        """The shortest and the longest that a test can be under further requirements."""
        requirements = [*self.requirements, *further]
        stated = self._program_of(requirements) if further else (self._program, self._equivalents)
        with self.setup_deadline() as deadline:
            if not (shortest := self._extreme(*stated, -1, deadline)):
                raise self._conflict(requirements)
            return shortest, self._extreme(*stated, 1, deadline)

    def _extreme(self, program: Program, equivalents: Ints, sign: int, deadline: float) -> int:
        """The length of the longest test, the shortest or any, by `sign`."""
        scored = self.columns.scored
        anything = Progress(np.zeros_like(scored), scored)
        test = self._maximise(
            program, equivalents, anything, np.where(scored, sign, 0.0), ONE_ITEM, deadline
        )
        return len(test)

    def _conflict(self, requirements: Sequence[Requirement]) -> InputError:
        deadline = monotonic() + self.setup_seconds

        def impossible(some: list[Requirement]) -> bool:
            try:
                return not self._extreme(*self._program_of(some), 0, deadline)
            except OutOfTime:
                return False  # The set named is then larger than it need be, but still conflicts.

        return conflict(requirements, impossible)

    @contextmanager
    def setup_deadline(self) -> Iterator[float]:
        """A deadline for a solve that has no earlier test to fall back on."""
        try:
            yield monotonic() + self.setup_seconds
        except OutOfTime:
            raise InputError(
                "no test that meets the blueprint was found or ruled out in "
                f"{self.setup_seconds:g} s. Widen its tightest bounds, or set [content] time_limit "
                "to more than that."
            ) from None

    def progress(self, history: Ints, available: Mask) -> Progress | None:
        """Where a test stands after these items, or None if they came out of order."""
        progress, in_order = self.progress_of_each(history[None], available[None])
        return progress.of(0) if in_order[0] else None

    def progress_of_each(self, histories: Ints, available: Mask) -> tuple[Progress, Mask]:
        """Where each test stands, with one row for each, and whether its items came in order."""
        must, may = np.zeros_like(available), available.copy()
        in_order = exclude_passed(self.ordering, histories.astype(np.intp), may)
        np.put_along_axis(must, histories, self.columns.scored[histories], axis=1)
        return Progress(must, may | must), in_order

    def meets(self, test: Mask) -> bool:
        """Whether these items, and no others, make a test."""
        chosen, passages = self._widened(test.copy(), False), self.columns.passage_of[test]
        chosen[len(test) + passages[passages >= 0]] = True
        return self._program.holds(chosen)

    def best(
        self, progress: Progress, objective: Floats, gap: float, lengths: range, deadline: float
    ) -> Ints:
        """The optimal test. Examinees who pose the same problem share one solve."""
        problem = hashlib.sha256(repr((gap, lengths)).encode())
        for array in (*progress, objective):
            problem.update(array.data)
        try:
            return self._solved[problem.digest()]
        except KeyError:
            pass
        low, high = self._program.low.copy(), self._program.high.copy()
        low[0], high[0] = max(low[0], lengths.start), min(high[0], lengths.stop - 1)
        program = self._program._replace(low=low, high=high)
        test = self._maximise(program, self._equivalents, progress, objective, gap, deadline)
        self._solved[problem.digest()] = test
        if len(self._solved) > KEPT_SOLVES:
            self._solved = {}
        return test

    def form(self, merit: Floats, pool: Mask, length: int) -> Ints:
        """The best fixed form from the pool, in an order in which it can be given."""
        start, lengths = Progress(np.zeros_like(pool), pool), range(length, length + 1)
        with self.setup_deadline() as deadline:
            test = self.best(
                start, objective_of(merit[None], pool[None])[0], GAP * length, lengths, deadline
            )
        if not len(test):
            exact = self.count_of(f"length = {length}", self.columns.scored, length, length)
            raise self._conflict([*self.requirements, exact, self.confined_to(pool)])
        return self.ordering.arranged(test[np.argsort(-merit[test], kind="stable")])

    def confined_to(self, pool: Mask) -> Requirement:
        return self.count_of("the items that [select] may give", ~pool, 0, 0)

    def _maximise(
        self,
        program: Program,
        equivalents: Ints,
        progress: Progress,
        objective: Floats,
        gap: float,
        deadline: float,
    ) -> Ints:
        must, may = self._widened(progress.must, False), self._widened(progress.may, True)
        goal = Goal(self._widened(objective, 0), gap, deadline, len(objective))
        possible = program.low[0] <= program.high[0]
        chosen = maximise(program, must, may, equivalents, goal) if possible else None
        return np.flatnonzero([] if chosen is None else chosen[: len(objective)])

    def _widened(self, items: Any, fill: float) -> Any:
        """An array over items, with a value added for each passage."""
        count = len(self.columns.passages)
        return np.concatenate((items, np.full(count, fill, items.dtype))) if count else items
