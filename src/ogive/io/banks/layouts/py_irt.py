"""py-irt's `parameters.json` and `best_parameters.json`: one object, with a list per parameter."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from ogive._core.errors import InputError
from ogive.io.banks.layouts.layout import Columns, PriorTable, prior_table
from ogive.io.tables.files import read_text

_ASYMPTOTES = {"3pl": "lower", "4pl": "upper"}


def read_parameters(source: Any) -> tuple[Columns, PriorTable] | None:
    """Such a file's items under Ogive's headers, and its subjects' distribution. Else None."""
    if not isinstance(source, str | os.PathLike) or Path(source).suffix.lower() != ".json":
        return None
    text = read_text(source)
    if '"irt_model"' not in text:
        return None
    try:
        fit = json.loads(text)
        return _items(fit), _population(fit)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{source} is not a whole file of py-irt's parameters: {error}.") from None


def _items(fit: dict[str, Any]) -> Columns:
    ids = [str(fit["item_ids"][str(at)]) for at in range(len(fit["item_ids"]))]
    difficulties = np.array(fit["diff"], float).reshape(len(ids), -1)
    slopes = np.array(fit.get("disc", np.ones_like(difficulties)), float).reshape(len(ids), -1)
    traits = slopes.shape[1]
    headers = ["a"] if traits == 1 else [f"a_t{trait + 1}" for trait in range(traits)]
    columns = {"id": ids, **dict(zip(headers, slopes.T, strict=True))}
    columns["intercept"] = -(slopes * difficulties).sum(axis=1)
    if "lambdas" in fit:
        if fit["irt_model"] not in _ASYMPTOTES:
            raise ValueError(f"lambdas has no known meaning in {fit['irt_model']!r}")
        columns[_ASYMPTOTES[fit["irt_model"]]] = np.array(fit["lambdas"], float).reshape(len(ids))
    return columns


def _population(fit: dict[str, Any]) -> PriorTable:
    """py-irt leaves the scale free, so a standard normal would be the wrong prior."""
    abilities = np.array(fit["ability"], float).reshape(len(fit["ability"]), -1)
    if len(abilities) <= abilities.shape[1]:
        raise ValueError("it has too few abilities to give their distribution")
    if not np.isfinite(abilities).all():
        raise ValueError("an ability is not a finite number")
    return prior_table(abilities.mean(axis=0), np.atleast_2d(np.cov(abilities.T)))
