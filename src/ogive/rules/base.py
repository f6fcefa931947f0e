"""What a rule must provide. Users' own rules subclass these too."""

from abc import ABC, abstractmethod
from importlib import import_module
from typing import Any

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.errors import InputError
from ogive.cohort import Cohort
from ogive.irt import Bank
from ogive.rules.candidates import Eligible, Subset


class Criterion(ABC):
    """An item selection criterion. Subclass it and define `merit` to write your own.

    Examples
    --------
    >>> class Steepest(ogive.Criterion):
    ...     def merit(self, cohort):
    ...         return np.tile(cohort.bank.discrimination, (len(cohort), 1))
    >>> bank = ogive.Bank([1.0, 2.0, 1.5], [0.0, 3.0, 0.0])
    >>> ogive.Design(bank, select={"criterion": Steepest()}).start().item
    '2'
    """

    @abstractmethod
    def merit(self, cohort: Cohort) -> Floats:
        """How good each item would be as each examinee's next.

        Parameters
        ----------
        cohort : Cohort
            The examinees who are still being tested.

        Returns
        -------
        array of float, (examinees, items)
            Larger is better. The engine leaves out the items that may not be given.

        Examples
        --------
        >>> session = ogive.Design(ogive.Bank([1.0, 2.0], [0.0, 0.0])).start()
        >>> session.design.criterion.merit(session.cohort).tolist()
        [[0.25, 1.0]]
        """

    def value(self, cohort: Cohort) -> Floats:
        """The figure that textbooks quote, where it is not the merit itself."""
        return self.merit(cohort)

    def pool(self, bank: Bank) -> Mask:
        """The items that it may ever give."""
        return bank.scored

    def preferred(self, cohort: Cohort) -> Subset | None:
        """The items to keep to for now, as long as any of them is left."""
        return None

    def searches(self, bank: Bank) -> bool:
        """Whether it has a pruned search, `best`, for this bank."""
        return False

    def best(self, cohort: Cohort, eligible: Eligible, count: int, draws: Floats) -> Ints | None:
        """A shortcut to what `picking.pick` would choose from the merits; -1 or None for none."""
        return None


class StoppingRule(ABC):
    """A stopping rule. Subclass it and define `met` to write your own.

    It is asked once an examinee has answered `[stop] min_items`.

    Attributes
    ----------
    reason : str
        The `stop_reason` of the tests that it ends.

    Examples
    --------
    >>> class FirstMistake(ogive.StoppingRule):
    ...     reason = "mistake"
    ...     def met(self, cohort):
    ...         return cohort.responses[:, cohort.length - 1] == 0
    >>> design = ogive.read_design("demo/design.toml").replace(stop={"rules": [FirstMistake()]})
    >>> design.run(lambda item: 0).stop_reason
    'mistake'
    """

    reason: str = "custom"

    @abstractmethod
    def met(self, cohort: Cohort) -> Mask:
        """Whose test is over.

        Parameters
        ----------
        cohort : Cohort
            The examinees who are still being tested.

        Returns
        -------
        array of bool, (examinees,)

        Examples
        --------
        >>> session = ogive.Design(ogive.Bank([1.0, 2.0], [0.0, 0.0]), stop={"se": 0.3}).start()
        >>> session.design.stopping_rules[0].met(session.cohort).tolist()
        [False]
        """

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
