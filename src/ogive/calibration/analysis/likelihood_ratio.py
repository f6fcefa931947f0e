"""Comparing fits to the same responses, by likelihood ratio, AIC and BIC."""

import hashlib
import json
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ogive._core.errors import InputError
from ogive.calibration.fitted_model import FittedModel
from ogive.calibration.model.answers import Answers

_COLUMNS = {
    "fit": str,
    "parameters": int,
    "log_likelihood": float,
    "aic": float,
    "bic": float,
    "against": str,
    "x2": float,
    "df": int,
    "p": float,
}


class Likelihood(NamedTuple):
    """What a comparison needs of a fit, as its summary.json holds it."""

    parameters: int
    max_log_likelihood: float
    aic: float
    bic: float
    converged: bool
    responses_checksum: str
    #: How many items of more than two categories are graded.
    graded_items: int
    #: Whether there are several traits, and every item measures them all.
    exploratory: bool

    def may_contain(self, other: "Likelihood") -> bool:
        """False where `other` is known not to be a special case of this model."""
        return (
            other.parameters < self.parameters
            and other.graded_items == self.graded_items
            and (self.exploratory or not other.exploratory)
        )


def model_and_data(estimates: FittedModel) -> dict[str, Any]:
    """The fields of `Likelihood` that say which responses were fitted, and by what model."""
    bank = estimates.bank
    return {
        "responses_checksum": _checksum(estimates.answers),
        "graded_items": int(((np.array(bank.models) == "graded") & (bank.categories > 2)).sum()),
        "exploratory": len(bank.traits) > 1 and bool(bank.slopes.all()),
    }


def _checksum(answers: Answers) -> str:
    """It is the same for the same responses, in any order and whichever items are reversed."""
    counts = (sorted(row[row > 0].tolist()) for row in answers.counts)
    squares = float(np.sort(answers.case_weights**2 * np.diff(answers.offsets) ** 2).sum())
    described = [sorted(zip(answers.item_ids, counts, strict=True)), f"{squares:.9g}"]
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:16]


def compare_likelihoods(fits: Mapping[str, Likelihood]) -> pl.DataFrame:
    """From the fewest parameters to the most, each tested against the nearest that it contains."""
    from scipy.special import chdtrc

    if len(fits) < 2:
        raise InputError("a comparison needs at least two fits.")
    (first, reference), *_ = fits.items()
    for name, fit in fits.items():
        if fit.responses_checksum != reference.responses_checksum:
            raise InputError(
                f"{name} and {first} were fitted to different responses, so their likelihoods "
                "cannot be compared. Give both the same people, items, weights and scoring."
            )
        if not fit.converged:
            warnings.warn(f"{name} did not converge, so its likelihood is too low.", stacklevel=4)
    ordered = sorted(fits.items(), key=lambda named: named[1].parameters)
    rows = []
    for name, fit in ordered:
        row = {"fit": name, "parameters": fit.parameters, "log_likelihood": fit.max_log_likelihood}
        row |= {"aic": fit.aic, "bic": fit.bic}
        for against, smaller in [named for named in ordered if fit.may_contain(named[1])][-1:]:
            x2 = 2 * (fit.max_log_likelihood - smaller.max_log_likelihood)
            df = fit.parameters - smaller.parameters
            row |= {"x2": x2, "df": df, "p": chdtrc(df, max(x2, 0)), "against": against}
        rows.append(row)
    return pl.DataFrame(rows, _COLUMNS)
