"""What a rule must provide. Users' own rules subclass these too."""

from abc import ABC, abstractmethod
from importlib import import_module
from typing import Any

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.errors import InputError
from ogive.cohort import Cohort
from ogive.irt import Bank


class Criterion(ABC):
    """Says how much each item is worth to each examinee."""

    #: Whether `best` spares the full table of merits, so that blocks can be larger.
    searches = False

    @abstractmethod
    def merit(self, cohort: Cohort) -> Floats:
        """(examinees, items), larger being better."""

    def value(self, cohort: Cohort) -> Floats:
        """The figure that textbooks quote, where it is not the merit itself."""
        return self.merit(cohort)

    def pool(self, bank: Bank) -> Mask:
        """The items that it may ever give."""
        return bank.scored

    def preferred(self, cohort: Cohort) -> Mask | None:
        """The items to keep to for now, as long as any of them is left."""
        return None

    def best(self, cohort: Cohort, eligible: Mask, count: int, draws: Floats) -> Ints | None:
        """A shortcut to what `picking.pick` would choose from the merits; -1 or None for none."""
        return None


class StoppingRule(ABC):
    """Says whose test is over. It is asked once an examinee has answered `min_items`."""

    reason: str = "custom"

    @abstractmethod
    def met(self, cohort: Cohort) -> Mask:
        """(examinees,)."""

    def shortfall(self, cohort: Cohort) -> str:
        """Why it is not met for the first examinee, in words."""
        return f"{self.reason} is not met"


def load_rule(given: Any, kind: type) -> Any:
    """A user's rule: an instance, or the "module:Class" that a design file names."""
    if isinstance(given, kind):
        return given
    module, _, name = str(given).partition(":")
    try:
        found = getattr(import_module(module), name)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(f"cannot load {given!r}: {error}. Is it on PYTHONPATH?") from None
    if not (isinstance(found, type) and issubclass(found, kind)):
        raise InputError(f"{given!r} is not a subclass of ogive.{kind.__name__}.")
    return found()


def rule_name(rule: Any) -> str:
    """The inverse of `load_rule`."""
    return rule if isinstance(rule, str) else f"{type(rule).__module__}:{type(rule).__qualname__}"
