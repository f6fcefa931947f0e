"""The fit of the whole model, its reliability and its dimensionality."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import numpy as np

from ogive._core.errors import InputError
from ogive._core.lazy import lazy
from ogive.calibration.analysis.classical import alpha, check_ordered
from ogive.calibration.analysis.m2 import Margins, blas_threads, m2
from ogive.calibration.analysis.pairs import parallel_analysis
from ogive.calibration.analysis.sample import Sample

MOST_MARGINS = 5500  # a little over 100 items
_MOST_WORK = 2 * 10**11

_M2 = ("m2", "df", "p", "rmsea", "rmsea_lower", "rmsea_upper", "srmsr", "cfi", "tli", "people")
_EIGENVALUES = ("eigenvalues", "parallel_eigenvalues", "factors")


@dataclass(frozen=True, eq=False, repr=False)
class ModelFit(Mapping[str, Any]):
    """The statistics of a whole calibration, by name. Each is computed when first asked for.

    One that cannot be computed is NaN, with a warning that says why.

    Attributes
    ----------
    statistic : str
        What `m2` is: "M2", or "C2" if any item has more than two categories.
    not_computed : list of str
        A sentence for each statistic that is NaN.

    Notes
    -----
    The keys are `m2`, `df`, `p`, `rmsea`, its 90% interval `rmsea_lower` to `rmsea_upper`, `srmsr`,
    `cfi`, `tli` and the `people` that they rest on; for each trait `marginal_reliability`,
    `empirical_reliability` and `alpha`; and the `eigenvalues`, the `parallel_eigenvalues` that
    chance would give, and the number of `factors` that exceed those.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> fit = ogive.calibrate(rng.logistic(size=(1000, 10)) < rng.normal(size=(1000, 1)))
    >>> fit.model_fit["df"], fit.model_fit["rmsea"] < 0.03, fit.model_fit["factors"]
    (35, True, 1)
    """

    _sample: Sample
    _values: dict[str, Any] = field(default_factory=dict)
    _reasons: dict[str, str] = field(default_factory=dict)

    @lazy
    def statistic(self) -> str:
        return "M2" if self._sample.bank.categories.max() == 2 else "C2"

    @lazy
    def _parts(self) -> dict[str, tuple[Sequence[str], Callable[[Sample], list[Any]]]]:
        """Each part's title, its keys, and the function that gives their values."""
        per_trait = self._sample.bank.per_trait
        return {
            self.statistic: (_M2, _limited_information),
            "Marginal reliability": (per_trait("marginal_reliability"), _marginal),
            "Empirical reliability": (per_trait("empirical_reliability"), _empirical),
            "Alpha": (per_trait("alpha"), _alphas),
            "Eigenvalues": (_EIGENVALUES, _eigenvalues),
        }

    @lazy
    def _titles(self) -> dict[str, str]:
        return {key: title for title, (keys, _) in self._parts.items() for key in keys}

    def __iter__(self) -> Iterator[str]:
        return iter(self._titles)

    def __len__(self) -> int:
        return len(self._titles)

    def __contains__(self, key: object) -> bool:
        return key in self._titles

    def __getitem__(self, key: str) -> Any:
        if reason := self.why_not(key):
            warnings.warn(reason, stacklevel=2)
        return self._value(key)

    def __repr__(self) -> str:
        def shown(value: Any) -> str:
            if isinstance(value, tuple):
                return ", ".join(map(shown, value[:5])) + ", …" * (len(value) > 5)
            return f"{value:.3f}" if isinstance(value, float) else str(value)

        values = self.to_dict()
        lines = [f"{key}: {shown(value)}" for key, value in values.items() if value == value]
        return "\n".join(lines + self.not_computed)

    @property
    def not_computed(self) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self.why_not, self))))

    def why_not(self, key: str) -> str | None:
        """The reason that this statistic cannot be computed, if there is one."""
        self._value(key)
        return self._reasons.get(self._titles[key])

    def to_dict(self) -> dict[str, Any]:
        """Every statistic, without the warnings.

        Returns
        -------
        dict
            Each statistic by its key, and NaN for one that cannot be computed.

        Examples
        --------
        >>> rng = np.random.default_rng(0)
        >>> fit = ogive.calibrate(rng.logistic(size=(500, 2)) < rng.normal(size=(500, 1)), "rasch")
        >>> fit.model_fit.to_dict()["m2"]
        nan
        """
        return {key: self._value(key) for key in self}

    def _value(self, key: str) -> Any:
        if key not in self._values:
            keys, compute = self._parts[title := self._titles[key]]
            try:
                values = compute(self._sample)
            except InputError as error:
                values = [np.nan] * len(keys)
                self._reasons[title] = f"{title} cannot be computed: {error}"
            self._values.update(zip(keys, values, strict=True))
        return self._values[key]


def _limited_information(sample: Sample) -> list[Any]:
    bank, count = sample.bank, len(sample.bank)
    margins = int((bank.categories - 1).sum()) + count * (count - 1) // 2
    if margins > MOST_MARGINS:
        raise InputError(
            f"{count:,} items have {margins:,} margins; the limit is {MOST_MARGINS:,}."
        )
    matrix, weights = sample.complete(sample.answers.values)
    nodes, mass = sample.nodes(items=4)
    if len(nodes) * margins**2 > _MOST_WORK:
        raise InputError(f"{count:,} items are too many, with this many traits or groups.")
    model = Margins(bank.categories, bank.probabilities(nodes), mass)
    with blas_threads(margins):
        found = m2(model, sample.directions(nodes), matrix, weights) | {"people": len(matrix)}
    return [found[key] for key in _M2]


def _marginal(sample: Sample) -> list[Any]:
    """One less the error variance of the whole bank, averaged over the population."""
    (nodes, mass), prior = sample.nodes(items=4), sample.estimates.prior
    parts = np.array_split(nodes, 1 + nodes.size * len(sample.bank) // 2**21)
    precisions = np.concatenate([sample.bank.test_information(part) for part in parts])
    errors = mass @ np.linalg.inv(precisions + prior.precisions).diagonal(0, 1, 2)
    return list((1 - errors / prior.sd**2).tolist())


def _empirical(sample: Sample) -> list[Any]:
    (theta, covariances), answers = sample.scores, sample.answers
    weights = answers.case_weights * answers.answered
    variances = np.atleast_2d(np.cov(theta.T, aweights=weights)).diagonal()
    errors = np.average(covariances.diagonal(0, 1, 2), axis=0, weights=weights)
    return list((variances / (variances + errors)).tolist())


def _alphas(sample: Sample) -> list[Any]:
    check_ordered(sample.bank)
    matrix, weights = sample.complete(sample.recorded)
    return [alpha(matrix[:, slopes != 0], weights) for slopes in sample.bank.slopes.T]


def _eigenvalues(sample: Sample) -> list[Any]:
    found, chance = parallel_analysis(sample)
    factors = len(list(takewhile(bool, found > chance)))
    return [tuple(found.tolist()), tuple(chance.tolist()), factors]
