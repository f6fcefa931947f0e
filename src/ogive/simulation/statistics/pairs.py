"""Differences between designs, paired by examinee so that shared sampling error cancels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Floats
from ogive.simulation.records import Records
from ogive.simulation.statistics.summary import mcse
from ogive.simulation.statistics.tally import MARGIN, classes_of


@dataclass(frozen=True)
class Difference:
    """A paired difference between two designs, from `Comparison.difference`.

    Attributes
    ----------
    value, mcse : float
        The difference, and its Monte Carlo standard error.
    pairs : int
        The number of examinees for whom both designs have the statistic.

    Examples
    --------
    >>> design = ogive.read_design("demo/design.toml")
    >>> lengths = {f"{n} items": design.replace(stop={"max_items": n}) for n in (3, 12)}
    >>> comparison = ogive.compare(lengths, 100)
    >>> comparison.difference("12 items", "3 items")["length"]
    Difference(value=9.0, mcse=0.0, pairs=100)
    """

    value: float
    mcse: float
    pairs: int


def _measures(study: Records) -> dict[str, Floats]:
    """What each statistic is the mean of (an RMSE, the root of); NaN where there is nothing."""
    bank, error = study.design.bank, (study.theta - study.true_theta).T
    covered = np.where(np.isnan(error), np.nan, np.abs(error) <= MARGIN * study.se.T)
    correct = np.full(len(study), np.nan)
    if study.design.classifier:
        correct = np.where(np.isnan(study.true_theta[:, 0]), np.nan, np.equal(*classes_of(study)))
    return {
        "length": study.length.astype(float),
        "rmse": np.square(error).mean(axis=0),
        "mean_se": study.se.mean(axis=1),
        "coverage": covered.mean(axis=0),
        "classification_accuracy": correct,
        **dict(zip(bank.per_trait("bias"), error, strict=True)),
        **dict(zip(bank.per_trait("rmse"), np.square(error), strict=True)),
    }


class Pairs:
    """For each measure x and each two designs, the sums of 1, x, x² and the two xs' product."""

    def __init__(self) -> None:
        self._sums: dict[str, Floats] = {}

    def add(self, studies: Sequence[Records]) -> None:
        """Count the same examinees under each design."""
        measured = [_measures(study) for study in studies]
        for name in measured[0]:
            values = np.array([measures[name] for measures in measured])
            known = np.isfinite(values)
            x, ones = np.where(known, values, 0), known.astype(float)
            sums = [
                np.einsum("an,bn", *two) for two in ((ones, ones), (x, ones), (x * x, ones), (x, x))
            ]
            self._sums[name] = self._sums.get(name, 0) + np.array(sums)

    def difference(self, one: int, other: int) -> dict[str, Difference]:
        """The statistics of one design minus those of the other."""
        found = {}
        for name, (count, total, squares, products) in self._sums.items():
            if not (pairs := count[one, other]):
                continue
            both = [one, other], [other, one]
            means, mean_squares = total[both] / pairs, squares[both] / pairs
            figures, slopes = means, np.array([1.0, -1.0])
            with np.errstate(invalid="ignore", divide="ignore"):
                if name.startswith("rmse"):
                    # The delta method: a root changes by 1 / (2 root) for a unit of its square.
                    figures = np.sqrt(means)
                    slopes /= 2 * figures
                square = slopes**2 @ mean_squares + 2 * slopes.prod() * products[one, other] / pairs
                error = mcse(slopes @ means, square, pairs)
            found[name] = Difference(float(figures[0] - figures[1]), float(error), int(pairs))
        return found
