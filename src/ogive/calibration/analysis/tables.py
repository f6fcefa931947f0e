"""A calibration's statistics as data frames."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ogive._core.arrays import Floats, Ints
from ogive._core.errors import InputError, prefixed
from ogive._core.lazy import lazy
from ogive.calibration.analysis import classical, pairs
from ogive.calibration.analysis.classical import Choices
from ogive.calibration.analysis.dif import large_groups
from ogive.calibration.analysis.items import ItemAnalysis
from ogive.calibration.analysis.model_fit import ModelFit
from ogive.irt import Bank
from ogive.irt.coding import Coding

_DEGREES = ("df", "uniform_df", "nonuniform_df", "s_x2_df", "lm_df")


@dataclass(frozen=True, eq=False, kw_only=True)
class Statistics:
    """The part of a `Calibration` that is computed only when it is asked for."""

    bank: Bank
    coding: Coding = field(repr=False)
    analysis: ItemAnalysis = field(repr=False)
    _read_choices: Callable[[], Choices] | None = field(default=None, repr=False)

    @lazy
    def items(self) -> pl.DataFrame:
        """One row per item, in bank order: classical statistics, parameters, fit and any DIF.

        Examples
        --------
        >>> rng = np.random.default_rng(0)
        >>> fit = ogive.calibrate(rng.logistic(size=(500, 10)) < rng.normal(size=(500, 1)))
        >>> fit.items.columns[:10]
        ['id', 'model', 'n', 'mean', 'item_rest', 'a', 'se_a', 'b', 'se_b', 'intercept']
        """
        analysis, fitted = self.analysis, self.analysis.bank
        ordered = np.where(np.array(fitted.models) == "nominal", np.nan, 1)
        lowest = self.coding.lowest * (analysis.offered > 2)
        means = analysis.totals.x / analysis.totals.n + lowest
        classic = {
            "n": analysis.answers.counts.sum(axis=1),
            "mean": ordered * means,
            "item_rest": ordered * classical.item_rest_correlations(analysis),
        }
        tests = analysis.goodness_of_fit | analysis.mean_squares()
        columns = self._in_bank_order(classic) | self._parameters | self._in_bank_order(tests)
        table = _frame({"id": self.bank.ids, "model": self.bank.models, **columns})
        if len(large_groups(analysis.estimates)) < 2:
            return table
        return table.hstack(self.dif.drop("id").select(pl.all().name.prefix("dif_")))

    @lazy
    def model_fit(self) -> ModelFit:
        """M2 or C2 and their indices, reliability, and eigenvalues: see `ModelFit`."""
        return ModelFit(self.analysis)

    @property
    def has_choices(self) -> bool:
        """Whether any item's choices were recorded, for its key to mark."""
        return self._read_choices is not None

    @lazy
    def distractors(self) -> pl.DataFrame:
        """One row per option of each item whose choices were recorded and marked by a key."""
        with _computing("Distractors"):
            if self._read_choices is None:
                raise InputError("they need a key, and choices in a file, table or array.")
            return _frame(classical.distractors(self.analysis, self._read_choices()))

    @lazy
    def q3(self) -> pl.DataFrame:
        """One row per pair of items that were given together: Yen's Q3, and Q3 less its mean."""
        with _computing("Q3"):
            correlations, together = pairs.q3(self.analysis)
        ids = pl.Series(self.analysis.bank.ids)
        order = np.argsort(self._rows)
        first, second = (order[each] for each in np.triu_indices(len(order), 1))
        given = together[first, second] > 0
        first, second = first[given], second[given]
        q3, counts = correlations[first, second], np.rint(together[first, second]).astype(int)
        known = q3[np.isfinite(q3)]
        columns = {"id": ids[first], "other": ids[second], "n": counts, "q3": q3}
        return _frame(columns | {"adjusted": q3 - known.sum() / max(len(known), 1)})

    @lazy
    def dif(self) -> pl.DataFrame:
        """One row per item: the tests of uniform and non-uniform DIF, and its size."""
        with _computing("DIF"):
            dif = self.analysis.dif
        names = np.array([*dif.names, None], object)[np.where(dif.df > 0, dif.focal, -1)]
        columns = self._in_bank_order({"group": names, **self.analysis.dif_columns()})
        groups = pl.Series(columns["group"].tolist(), dtype=pl.String)
        return _frame({"id": self.bank.ids, **columns, "group": groups})

    @lazy
    def dtf(self) -> pl.DataFrame:
        """One row per group: what all the items' DIF together does to its expected total score."""
        with _computing("DTF"):
            dif = self.analysis.dif
        columns: dict[str, Any] = {"group": dif.names, "people": dif.sizes}
        for name in ("mean", "sd"):
            values = np.transpose([getattr(prior, name) for prior in dif.priors])
            columns.update(zip(dif.bank.per_trait(name), values, strict=True))
        signed, unsigned = dif.score_differences[:, :, -1]
        return _frame(columns | {"signed": signed, "unsigned": unsigned})

    @lazy
    def _rows(self) -> Ints:
        """Where each item that was fitted stands in the bank."""
        return self.bank.positions(self.analysis.bank.ids)

    def _in_bank_order(self, columns: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """Items that nobody answered are blank, or 0 in a count."""
        ordered = {}
        for name, values in columns.items():
            blank = {"f": np.nan, "O": None}.get(values.dtype.kind, 0)
            ordered[name] = np.full(len(self.bank), blank, values.dtype)
            ordered[name][self._rows] = values
        return ordered

    @lazy
    def _parameters(self) -> dict[str, Floats]:
        """The bank's, each followed by its SE."""
        bank, columns = self.bank, dict[str, Any]()

        def steps(name: str) -> list[str]:
            count = bank.intercepts.shape[1]
            return [f"{name}{step + 1}" for step in range(count)] if count > 1 else [name]

        errors = dict(zip(steps("se_b"), self.analysis.threshold_errors.T, strict=False))
        known = bank.attributes | self._in_bank_order(errors)
        for names, values, shown in (
            (bank.per_trait("a"), bank.slopes, True),
            (steps("b"), bank.thresholds, True),
            (steps("intercept"), bank.intercepts, True),
            (steps("weight"), bank.weights, "nominal" in bank.models),
            (["lower"], bank.lower[:, None], bank.lower.any()),
            (["upper"], bank.upper[:, None], (bank.upper < 1).any()),
        ):
            for name, column in zip(names, values.T, strict=True) if shown else ():
                error = known.get(f"se_{name}".lower(), [None] * len(bank))
                numbers = pl.Series(error, dtype=pl.Float64, strict=False).to_numpy()
                columns |= {name: column, f"se_{name}": numbers}
        return {name: np.where(bank.scored, row, np.nan) for name, row in columns.items()}


def _frame(columns: Mapping[str, Any]) -> pl.DataFrame:
    """With NaN as blank, and degrees of freedom as whole numbers."""
    series = (pl.Series(name, values, nan_to_null=True) for name, values in columns.items())
    return pl.DataFrame([s.cast(pl.Int64) if s.name in _DEGREES else s for s in series])


def _computing(name: str) -> AbstractContextManager[None]:
    return prefixed(f"{name} cannot be computed:")
