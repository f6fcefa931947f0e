"""Each pattern's posterior, integrated by the cheapest rule that reaches the tolerance."""

from collections.abc import Callable, Iterator, Sequence
from operator import methodcaller

import numpy as np
from numpy.typing import ArrayLike

from ogive._core.arguments import checked
from ogive._core.arrays import Floats, Ints
from ogive._core.errors import InputError
from ogive.cohort import Patterns
from ogive.estimation.modes import posterior_peaks
from ogive.estimation.outcome import NOT_CONVERGED, OK, UNIDENTIFIED, Estimates, check_level
from ogive.irt.priors import Jeffreys
from ogive.quadrature import RULES, CheckedRule, Feature, Integrand, Quadrature
from ogive.quadrature.density import log_density, spans_all_traits

_FOR_SELECTION = 5  # times the tolerance, which past two traits suffices to choose an item
_NO_ROWS = np.empty(0, np.intp)


class Posterior:
    """Some people's posterior distributions of ability, as `ogive.posterior` returns them.

    Attributes
    ----------
    patterns : Patterns
        Their answers, with the bank and the prior.
    bounds : array of shape (2, traits)
        Where the posteriors are cut off.
    keeps : bool
        Whether to carry the nodes over from the last answer, as a test in progress does.

    Examples
    --------
    >>> bank = ogive.read_bank({"a": [1, 1, 1], "b": [-1, 0, 1]})
    >>> ogive.posterior(bank, [[1, 1, 0]])
    <Posterior of 1 on theta>
    """

    def __init__(
        self, patterns: Patterns, bounds: Floats | None = None, keeps: bool = False
    ) -> None:
        self.patterns = patterns
        self.bounds = patterns.prior.bounds if bounds is None else bounds
        self._integrand = Integrand(patterns, self.bounds, posterior_peaks, keeps)

    def __repr__(self) -> str:
        return f"<Posterior of {len(self.patterns):,} on {', '.join(self.patterns.bank.traits)}>"

    @checked
    def interval(self, level: float = 0.95) -> Floats:
        """Each trait's equal-tailed credible interval.

        Parameters
        ----------
        level : float
            The posterior probability that it holds.

        Returns
        -------
        array of shape (people, traits, 2)
            The lower and upper ends, or NaN where there is no score.

        Examples
        --------
        >>> bank = ogive.read_bank({"a": [1, 1], "b": [0, 0]})
        >>> ogive.posterior(bank, [[1, 0]]).interval(0.9).round(2)
        array([[[-1.37,  1.37]]])
        """
        check_level(level)
        levels = np.array([1 - level, 1 + level]) / 2
        (ends, _), failed = self._ask(lambda rule: rule.quantiles(levels), self.tolerance)
        ends[self._status(failed) != OK] = np.nan
        return ends

    @checked
    def spread(self, point: ArrayLike) -> Floats:
        """The root mean squared distance of each trait from any point.

        Parameters
        ----------
        point : float or array
            A number, one for each trait, or a row for each person.

        Returns
        -------
        array of shape (people, traits)
            At the posterior mean, this is the posterior SD.

        Examples
        --------
        >>> bank = ogive.read_bank({"a": [1, 1], "b": [0, 0]})
        >>> ogive.posterior(bank, [[1, 0]]).spread(1.0).round(2)
        array([[1.3]])
        """
        theta, covariance, _ = self.moments().reported()
        if np.shape(point) not in ((), (1,), theta.shape[1:], theta.shape):
            raise InputError(
                "point must be a number, one for each trait, or a row for each person."
            )
        return np.sqrt(covariance.diagonal(0, 1, 2) + (theta - np.asarray(point, float)) ** 2)  # type: ignore[no-any-return]

    @property
    def tolerance(self) -> float:
        """The largest error in a posterior mean or SD."""
        traits = self.patterns.prior.traits
        return 1e-5 if traits == 1 else 1e-3 if traits <= 4 else 1e-2

    def moments(self) -> Estimates:
        """Posterior means and covariances."""
        (mean, covariance, _), failed = self._ask(lambda rule: rule.moments(), self.tolerance)
        return Estimates(mean, covariance, self._status(failed))

    def expect(self, feature: Feature, tilted: bool = False) -> Floats:
        """See `Feature.means`."""
        tolerance = self.tolerance * (_FOR_SELECTION if self.patterns.prior.traits > 2 else 1)
        return self._ask(lambda rule: rule.expectations(feature, tilted), tolerance)[0][0]

    def rule_for(self, row: int) -> tuple[str, Quadrature]:
        """The name of the rule that serves one pattern, and its nodes and weights."""
        for rule in self.rules():
            if (found := rule.quadrature(row)).error <= self.tolerance:
                break
        return rule.name, found

    def rules(self) -> Iterator[CheckedRule]:
        """Those that suit these posteriors, cheapest first."""
        return (kind(self._integrand, self.tolerance) for kind in self._kinds())

    def log_density(self, row: int, nodes: Floats) -> Floats:
        """One pattern's unscaled log-posterior at each column of `nodes`."""
        low, high = self.bounds[:, :, None]
        inside = ((low <= nodes) & (nodes <= high)).all(axis=0)
        return np.where(inside, log_density(self._integrand.density(row), nodes), -np.inf)

    def _kinds(self) -> Iterator[type[CheckedRule]]:
        return filter(methodcaller("suits", self._integrand), RULES)

    def _ask(
        self, question: Callable[[CheckedRule], Sequence[Floats]], tolerance: float
    ) -> tuple[Sequence[Floats], Ints]:
        """Ask each rule about the patterns that those before it left. An answer ends in its errors.

        Also returns the rows for which no rule reached the tolerance.
        """
        kinds = self._kinds()
        answer = question(next(kinds)(self._integrand, tolerance))
        while len(rows := _rows_over(answer[-1], tolerance)) and (kind := next(kinds, None)):
            rest = question(kind(self._integrand.take(rows), tolerance))
            for whole, part in zip(answer, rest, strict=True):
                whole[rows] = part
        return answer, rows

    def _status(self, failed: Ints) -> Ints:
        status = np.zeros(len(self.patterns), np.int8)
        if len(failed):
            status[failed] = NOT_CONVERGED
        if isinstance(self.patterns.prior, Jeffreys):
            status[~spans_all_traits(*self.patterns.arrays[1:])] = UNIDENTIFIED
        return status


def _rows_over(errors: Floats, tolerance: float) -> Ints:
    """Those whose error is too large, or NaN. There are seldom any, which is quick to see."""
    if len(errors) and errors.item(errors.argmax()) <= tolerance:
        return _NO_ROWS
    return np.flatnonzero(~(errors <= tolerance))
