"""Comparing fits to the same responses, by likelihood ratio, AIC and BIC."""

import hashlib
import json
import warnings
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from ogive._core.errors import InputError
from ogive.calibration.model.answers import Answers


class Likelihood(NamedTuple):
    """What a comparison needs of a fit, as its summary.json holds it."""

    parameters: int
    max_log_likelihood: float
    aic: float
    bic: float
    converged: bool
    responses_checksum: str


def checksum(answers: Answers) -> str:
    """It is the same for the same responses, in any order and whichever items are reversed."""
    counts = (sorted(row[row > 0].tolist()) for row in answers.counts)
    squares = float(np.sort(answers.case_weights**2 * np.diff(answers.offsets) ** 2).sum())
    described = [sorted(zip(answers.item_ids, counts, strict=True)), f"{squares:.9g}"]
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:16]


def compare_likelihoods(fits: Mapping[str, Likelihood]) -> pl.DataFrame:
    """From the fewest parameters to the most, each tested against the one before it."""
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
    table = pl.DataFrame([{"fit": name, **fit._asdict()} for name, fit in fits.items()])
    table = table.rename({"max_log_likelihood": "log_likelihood"})
    table = table.drop("converged", "responses_checksum").sort("parameters", maintain_order=True)
    x2, df = 2 * table["log_likelihood"].diff().to_numpy(), table["parameters"].diff().to_numpy()
    x2, df = np.where(df > 0, [x2, df], np.nan)
    tests = pl.DataFrame({"x2": x2, "df": df, "p": chdtrc(df, x2.clip(0))}, nan_to_null=True)
    return table.hstack(tests.cast({"df": pl.Int64}))
