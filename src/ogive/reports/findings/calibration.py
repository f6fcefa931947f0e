"""A calibration, in words and tables."""

from collections.abc import Iterator

import numpy as np

from ogive.calibration.fit import Calibration
from ogive.io.banks.writing import bank_table
from ogive.io.problems import listing
from ogive.reports.findings.view import TextTable, View, counted, frame_table, number

_MOST_ITEMS = 2000


def calibration_view(fit: Calibration) -> View:
    problems = [[flag.item, flag.message] for flag in fit.problems if flag.item]
    tables = [TextTable("Flagged items", ["Item", "Why"], problems, labels=2)] if problems else []
    tables += [_population_table(fit), _fit_table(fit)]
    cautions = [flag.message for flag in fit.problems if not flag.item]
    return View(list(_answer(fit)), cautions, tables, [_items_table(fit)])


def flagged_items(fit: Calibration) -> list[str]:
    return list(dict.fromkeys(flag.item for flag in fit.problems if flag.item))


def _answer(fit: Calibration) -> Iterator[str]:
    items = counted(int(fit.bank.scored.sum()), "item")
    outcome = "converged" if fit.converged else "did not converge"
    yield f"The calibration of {items} on {fit.people:,} people {outcome}."
    if flagged := flagged_items(fit):
        yield f"Look at {counted(len(flagged), 'item')} before using the bank: {listing(flagged)}."
    else:
        yield "No item was flagged."


def _population_table(fit: Calibration) -> TextTable:
    traits, spread = fit.bank.traits, np.sqrt(fit.prior.covariance.diagonal())
    correlations = fit.prior.covariance / np.outer(spread, spread)
    figures = np.column_stack([fit.prior.mean, spread, correlations][: 2 + (len(traits) > 1)])
    rows = [[trait, *map(number, row)] for trait, row in zip(traits, figures, strict=True)]
    header = ["Trait", "Mean", "SD", *(f"r with {trait}" for trait in traits)]
    return TextTable("Population", header[: len(rows[0])], rows)


def _fit_table(fit: Calibration) -> TextTable:
    header = ["Answers", "Parameters", "Log-likelihood", "AIC", "BIC"]
    figures = (f"{figure:,.1f}" for figure in (fit.log_likelihood, fit.aic, fit.bic))
    return TextTable(
        "Fit", header, [[f"{fit.answers:,}", f"{fit.parameters:,}", *figures]], labels=0
    )


def _items_table(fit: Calibration) -> TextTable:
    described = [name for name in fit.bank.attributes if not name.startswith("se_")]
    return frame_table(bank_table(fit.bank).drop(described), _MOST_ITEMS, "Item parameters")
