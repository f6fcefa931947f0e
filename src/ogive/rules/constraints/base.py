"""The one interface of every constraint on which items come, and on when a test may stop."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar

from ogive._core.arrays import Ints, Mask
from ogive._core.settings import Settings
from ogive.assembly.blueprint import Blueprint
from ogive.cohort import Cohort, Patterns
from ogive.irt import Bank
from ogive.irt.priors import Prior
from ogive.rules.candidates import Candidates
from ogive.rules.stopping.reasons import Stopping, StopReasons
from ogive.rules.stopping.settings import Stop

C = TypeVar("C", bound="Constraint")


@dataclass
class Outline:
    """What a design's tests are like. A constraint may tighten the pool and the lengths."""

    bank: Bank
    prior: Prior
    tables: Mapping[str, Any]
    pool: Mask
    stopping: Stopping
    constraints: "Constraints"
    fewest: int
    longest: int
    #: Whether tests can be of any length from `fewest` to `longest`, even with no stopping rule.
    varies: bool = False
    #: The blueprint whose passages no item may interrupt.
    blueprint: Blueprint | None = None

    @property
    def shortest(self) -> int:
        """The length of the shortest test that can occur."""
        stop = self.stopping.settings
        if not (self.varies or self.stopping.rules or stop.seconds):
            return self.longest
        return min(max(stop.min_items, self.fewest), self.longest)


class Constraint:
    """A subclass defines `of`, and overrides whichever other methods it needs.

    It keeps nothing about an examinee itself. What cannot be worked out from the answers goes in
    `cohort.memory`, which is saved with a session.
    """

    #: The design's table that states it, and that table's class.
    table: ClassVar[str]
    settings: ClassVar[type[Settings]]
    #: Its own reasons for cutting a test short.
    stop_reasons: ClassVar[tuple[str, ...]] = ()
    #: The only items that it ever allows, and the most that it allows in one test.
    pool: Mask | None = None
    max_items: int | None = None
    #: Its table with whatever `prepare` worked out written in, to be stored in place of the stated.
    resolved: Settings | None = None

    @classmethod
    def of(cls, settings: Any, bank: Bank) -> Self | None:
        """The constraint that the table states, or None."""
        raise NotImplementedError

    def among(self, constraints: "Constraints") -> "Constraints":
        """The design's constraints, without any whose job this one takes over."""
        return constraints

    def default_stop(self, usual: Stop) -> Stop:
        """The [stop] of a design that has none."""
        return usual

    def prepare(self, outline: Outline) -> None:
        """Fit into the rest of the design, or refuse it. Called once, as the design is built."""

    def begin(self, cohort: Cohort, allowed: Mask | None) -> None:
        """Set up memory. `allowed` (examinees, items) leaves out what each must never get."""

    def narrow(self, candidates: Candidates) -> None:
        """Require, prescribe or prefer some of the items that may come next."""

    def substitute(self, cohort: Cohort, items: Ints) -> Ints:
        """The items to give now, in place of those that were picked."""
        return items

    def review_stop(self, cohort: Cohort, reasons: StopReasons) -> None:
        """Keep tests going that may not stop yet, and end those that cannot go on."""

    def completed(self, patterns: Patterns) -> Mask | bool:
        """Whose answers make a whole test, even if shorter than the longest."""
        return False

    def columns(self, patterns: Patterns) -> dict[str, Any]:
        """What to report beside each score."""
        return {}

    def remark(self, cohort: Cohort) -> str | None:
        """What `explain` should say of the first examinee's next item."""
        return None


class Constraints(tuple[Constraint, ...]):
    """A design's constraints, applied in turn."""

    def find(self, kind: type[C]) -> C | None:
        return next((constraint for constraint in self if isinstance(constraint, kind)), None)

    @property
    def stop_reasons(self) -> Iterable[str]:
        return (reason for constraint in self for reason in constraint.stop_reasons)

    def begin(self, cohort: Cohort, allowed: Mask | None) -> None:
        for constraint in self:
            constraint.begin(cohort, allowed)

    def narrow(self, candidates: Candidates) -> Candidates:
        for constraint in self:
            constraint.narrow(candidates)
        return candidates

    def substitute(self, cohort: Cohort, items: Ints) -> Ints:
        for constraint in self:
            items = constraint.substitute(cohort, items)
        return items

    def review_stop(self, cohort: Cohort, reasons: StopReasons) -> StopReasons:
        for constraint in self:
            constraint.review_stop(cohort, reasons)
        return reasons
