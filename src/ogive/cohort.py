"""The state of n examinees, as arrays with one row each."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import kernel, leaf
from ogive._core.draws import Keys
from ogive.irt import UNANSWERED, Bank
from ogive.irt.families import project, terms, weight
from ogive.irt.priors import Prior


@dataclass(eq=False)
class Patterns:
    """Answers to be scored.

    `items` (int32 bank positions) and `responses` (int8 categories, negative where there is
    nothing to score) are filled up to column `length`. `horizon` is the length that they are
    expected to reach, which sizes grids. `cache` holds whatever can be worked out again.
    """

    bank: Bank
    prior: Prior
    items: Ints
    responses: Ints
    length: int
    horizon: int
    cache: dict[Hashable, Any] = field(default_factory=dict, kw_only=True)

    def __len__(self) -> int:
        return len(self.items)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cache": {}}

    @property
    def arrays(self) -> tuple[Floats, Floats, Ints, Ints, int]:
        """The arguments with which kernels on patterns begin."""
        return self.bank.curves, self.bank.slopes, self.items, self.responses, self.length

    @property
    def filled(self) -> tuple[Ints, Ints]:
        """The items and the responses so far."""
        return self.items[:, : self.length], self.responses[:, : self.length]

    def of(self, items: Ints, responses: Ints) -> "Patterns":
        """The same people with other answers."""
        answers = np.require(items, np.int32, "C"), np.require(responses, np.int8, "C")
        length = items.shape[1]
        return Patterns(self.bank, self.prior, *answers, length, max(self.horizon, length))

    def count_answers(self, most: int | None = None) -> Ints:
        """How many scored answers each has, counting no further than `most`."""
        return _count(self.bank.scored, *self.arrays[2:], most or self.length)

    def pattern(self, row: int) -> tuple[Floats, Floats, Ints, Ints]:
        """The arguments with which kernels on one pattern begin."""
        given = np.s_[row, : self.length]
        return self.bank.curves, self.bank.slopes, self.items[given], self.responses[given]

    def information(self, theta: Floats, observed: bool = False) -> Floats:
        """(n, traits, traits): what each row's answers tell at its row of `theta`."""
        information = np.zeros((len(self), theta.shape[1], theta.shape[1]))
        _add_information(*self.arrays, theta, observed or None, information)
        return information

    def take(self, rows: Ints) -> Self:
        """A copy of some rows."""
        return self._rebuilt(lambda array: array.take(rows, 0), self.prior.take(rows))

    def copy(self) -> Self:
        return self._rebuilt(np.ndarray.copy, self.prior)

    def _rebuilt(self, change: Callable[[Any], Any], prior: Prior) -> Self:
        other = object.__new__(type(self))
        other.__dict__ = _with_arrays_changed(vars(self), change)
        other.prior = prior
        return other


def _with_arrays_changed(values: dict[Any, Any], change: Callable[[Any], Any]) -> dict[Any, Any]:
    changed, array = values.copy(), np.ndarray
    for key, value in values.items():
        if (kind := type(value)) is array:
            changed[key] = change(value)
        elif kind is dict:
            changed[key] = _with_arrays_changed(value, change) if value else {}
    return changed


@dataclass(eq=False, kw_only=True)
class Cohort(Patterns):
    """Examinees in mid-test, all at the same step. This is what selection and stopping rules see.

    Every array has one row per examinee.

    Attributes
    ----------
    bank : Bank
    theta, se, covariance : array of float
        The working estimates, (n, traits) and (n, traits, traits). Where the design's estimator
        has none yet, as `status` says, they are the MAP's.
    items, responses : array of int
        Bank positions and categories, up to column `length`; -1 where nothing is scored.
    given, answered, seconds : array
        The items so far other than trial items, those that were scored, and the time taken.
    available : array of bool, (n, items)
        The scored items that each may still get, out of `items_available` at the start.
    memory, notes : dict of arrays
        Rules' own state, and their counts of anything that gave way. A session saves both.
    keys, rows : array of int
        The seed of each examinee's draws, and their place in the starting cohort.

    Examples
    --------
    >>> session = ogive.read_design("demo/design.toml").start(seed=1)
    >>> cohort = session.answer(session.item, 1).cohort
    >>> len(cohort), cohort.length, cohort.theta.shape
    (1, 1, (1, 3))
    """

    keys: Keys
    rows: Ints
    available: Mask
    items_available: Ints
    theta: Floats
    covariance: Floats
    status: Ints
    previous_theta: Floats
    previous_covariance: Floats
    given: Ints
    answered: Ints
    seconds: Floats
    memory: dict[str, Any] = field(default_factory=dict)
    notes: dict[str, Ints] = field(default_factory=dict)

    @property
    def se(self) -> Floats:
        return standard_errors(self.covariance)

    @property
    def estimated(self) -> Mask:
        """Whose working estimate is the design's own: those with status ok or at_bound."""
        return self.status < 2

    def count_answers(self, most: int | None = None) -> Ints:
        return self.answered if most is None else np.minimum(self.answered, most)

    def item_weights(self) -> Floats:
        """Each item's w at each estimate, its information matrix being w·aaᵀ.

        Returns
        -------
        array of float, (n, items)

        Examples
        --------
        >>> ogive.Design(ogive.Bank([1.0, 2.0], [0.0, 0.0])).start().cohort.item_weights().tolist()
        [[0.25, 0.25]]
        """
        return self.bank.weights_at(self.theta)

    def precision(self, with_prior: bool = True) -> Floats:
        """The expected information of the answers so far, at each estimate.

        Parameters
        ----------
        with_prior : bool
            Whether to add the prior's precision.

        Returns
        -------
        array of float, (n, traits, traits)

        Examples
        --------
        >>> ogive.Design(ogive.Bank([1.0, 2.0], [0.0, 0.0])).start().cohort.precision().tolist()
        [[[1.0]]]
        """
        information = self.information(self.theta)
        return information + self.prior.precisions if with_prior else information

    def record(self, items: Ints, responses: Ints) -> Ints:
        """Append one item and its answer to every row. Returns the rows with nothing to score."""
        if self.length == self.items.shape[1]:
            more = ((0, 0), (0, self.length))
            self.items = np.pad(self.items, more, constant_values=UNANSWERED)
            self.responses = np.pad(self.responses, more, constant_values=UNANSWERED)
        unscored = _record(
            self.bank.scored,
            items,
            responses,
            self.length,
            self.items,
            self.responses,
            self.available,
            self.items_available,
            self.given,
            self.answered,
        )
        self.length += 1
        return unscored

    def note(self, event: str, rows: Ints | Mask) -> None:
        """Count something that the report must show, such as a cap giving way."""
        self.notes.setdefault(event, np.zeros(len(self), np.int32))[rows] += 1


def standard_errors(covariance: Floats) -> Floats:
    return np.sqrt(covariance.diagonal(0, -2, -1))


@kernel
def _count(scored: Mask, items: Ints, responses: Ints, length: int, most: int) -> Ints:
    counts = np.zeros(len(items), np.int32)
    for row in range(len(items)):
        for position in range(length):
            counts[row] += responses[row, position] >= 0 and scored[items[row, position]]
            if counts[row] == most:
                break
    return counts


@kernel
def _record(
    scored: Mask,
    new_items: Ints,
    new_responses: Ints,
    column: int,
    items: Ints,
    responses: Ints,
    available: Mask,
    items_available: Ints,
    given: Ints,
    answered: Ints,
) -> Ints:
    unscored, count = np.empty(len(new_items), np.int64), 0
    for row in range(len(new_items)):
        item = items[row, column] = new_items[row]
        responses[row, column] = new_responses[row]
        # Answers rebuilt from elsewhere may be to items that this design would never have given.
        items_available[row] += scored[item] and not available[row, item]
        available[row, item] = False
        given[row] += scored[item]
        if scored[item] and new_responses[row] >= 0:
            answered[row] += 1
        else:
            unscored[count], count = row, count + 1
    return unscored[:count]


@leaf
def _add_information(
    curves: Floats,
    slopes: Floats,
    items: Ints,
    responses: Ints,
    length: int,
    theta: Floats,
    observed: bool | None,
    out: Floats,
) -> None:
    """None for `observed` leaves its code uncompiled."""
    traits = slopes.shape[1]
    for row in range(len(items)):
        for position in range(length):
            item, category = items[row, position], responses[row, position]
            if category >= 0:
                z = project(slopes, item, theta, row)
                if observed is None:
                    w = weight(curves, item, z)
                else:
                    w = -terms(curves, item, category, z)[3]
                for p in range(traits):
                    along = w * slopes[item, p]
                    for q in range(p + 1):
                        out[row, p, q] += along * slopes[item, q]
        for p in range(traits):
            for q in range(p):
                out[row, q, p] = out[row, p, q]
