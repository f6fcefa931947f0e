"""The slope A and intercept B for which θ on the reference scale is A·θ + B."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Mask
from ogive._core.errors import InputError
from ogive._core.lazy import lazy
from ogive.irt import Bank, tables
from ogive.irt.priors import Prior

_UNITS = np.linspace(-4, 4, 41)  # SDs of the reference population
_ROOT_WEIGHTS = np.sqrt(np.exp(-(_UNITS**2) / 2) / np.exp(-(_UNITS**2) / 2).sum())[:, None, None]
_MOST_STEPS, _NUDGE = 200, 1e-6


class Line(NamedTuple):
    slope: float
    intercept: float


@dataclass(frozen=True, eq=False)
class CommonItems:
    """The same items in the same order, as each bank has them, and the reference's population."""

    own: Bank
    reference: Bank
    population: Prior

    def only(self, kept: Mask) -> "CommonItems":
        ids = list(compress(self.own.ids, kept))
        return CommonItems(self.own.select(ids), self.reference.select(ids), self.population)

    def mean_mean(self, average: Callable[[Floats], float] = np.mean) -> Line:
        (own, _), (reference, _) = self._parameters
        return self._centred(average(own) / average(reference), average)

    def mean_sigma(self) -> Line:
        (_, own), (_, reference) = self._parameters
        if not (own.std() and reference.std()):
            raise InputError("mean-sigma needs common items that differ in difficulty.")
        return self._centred(reference.std() / own.std(), np.mean)

    def haebara(self) -> Line:
        """Least squares on each category's curve."""
        return self._least_squares(lambda gaps: gaps.ravel())

    def stocking_lord(self) -> Line:
        """Least squares on the test characteristic curve."""
        return self._least_squares(lambda gaps: gaps.sum(axis=2) @ self._scores)

    def robust(self) -> Line:
        """The least sum of the items' `distances`, which a few drifting items hardly move."""

        def weights(found: Floats) -> Floats:
            return (np.square(found).sum(axis=0) + 1e-5) ** -0.25  # type: ignore[no-any-return]

        return self._least_squares(self._score_gaps, weights, tolerance=1e-3)

    def distances(self, line: Line) -> Floats:
        """The RMS difference between each item's two expected scores, as a share of its range."""
        return np.linalg.norm(self._score_gaps(self._gaps(line)), axis=0)  # type: ignore[no-any-return]

    @lazy
    def _parameters(self) -> list[tuple[Floats, Floats]]:
        """Each bank's slopes and thresholds, of the items whose categories are ordered in both."""
        banks = self.own, self.reference
        usable = np.all(
            [(np.array(bank.models) != "nominal") & (bank.slopes[:, 0] != 0) for bank in banks], 0
        )
        if not usable.any():
            raise InputError("the methods of moments need common items with a difficulty.")
        thresholds = (bank.thresholds[usable] for bank in banks)
        return [
            (k.slopes[usable, 0], b[np.isfinite(b)]) for k, b in zip(banks, thresholds, strict=True)
        ]

    def _centred(self, slope: float, average: Callable[[Floats], float]) -> Line:
        if not 0 < slope < np.inf:
            raise InputError(
                "the common items' slopes have opposite signs in the two banks, so their scales "
                "run in opposite directions. Was one calibrated on reversed responses?"
            )
        (_, own), (_, reference) = self._parameters
        return Line(float(slope), float(average(reference) - slope * average(own)))

    @lazy
    def _scores(self) -> Floats:
        return np.arange(float(self.own.categories.max()))

    @lazy
    def _nodes(self) -> Floats:
        return self.population.mean + self.population.sd * _UNITS

    @lazy
    def _target(self) -> Floats:
        return self._curves(self.reference, self._nodes)

    def _curves(self, bank: Bank, theta: Floats) -> Floats:
        return tables.probabilities(bank.curves, np.outer(theta, bank.slopes), len(self._scores))

    def _gaps(self, line: Line) -> Floats:
        """(nodes, categories, items): weighted differences in probability."""
        own = self._curves(self.own, (self._nodes - line.intercept) / line.slope)
        return (own - self._target) * _ROOT_WEIGHTS  # type: ignore[no-any-return]

    def _score_gaps(self, gaps: Floats) -> Floats:
        return self._scores @ gaps / (self.own.categories - 1)

    def _least_squares(
        self,
        residuals: Callable[[Floats], Floats],
        weights: Callable[[Floats], Floats | float] = lambda _: 1.0,
        tolerance: float = 1e-7,
    ) -> Line:
        """Gauss-Newton in log A and in B, which is counted in SDs of the population."""
        sd = float(self.population.sd[0])

        def line_at(x: Floats) -> Line:
            return Line(float(np.exp(x[0])), float(x[1] * sd))

        nominal = set(self.own.models) == {"nominal"} or set(self.reference.models) == {"nominal"}
        start = Line(1.0, 0.0) if nominal else self.mean_mean(np.median)
        x = np.array([np.log(start.slope), start.intercept / sd])
        for _ in range(_MOST_STEPS):
            here, *nudged = (
                residuals(self._gaps(line_at(x + step))) for step in _NUDGE * np.eye(3, 2, -1)
            )
            scale = weights(here)
            jacobian = np.array([((each - here) * scale).ravel() for each in nudged]) / _NUDGE
            step = np.linalg.lstsq(jacobian @ jacobian.T, jacobian @ (here * scale).ravel())[0]
            x -= step / max(1, 2 * np.abs(step).max())
            if np.abs(step).max() < tolerance:
                return line_at(x)
        raise InputError(
            "no line brings the common items' curves together. Are they the same items?"
        )


#: Each method, by the name that users give.
METHODS: dict[str, Callable[[CommonItems], Line]] = {
    "stocking-lord": CommonItems.stocking_lord,
    "haebara": CommonItems.haebara,
    "mean-mean": CommonItems.mean_mean,
    "mean-sigma": CommonItems.mean_sigma,
}
