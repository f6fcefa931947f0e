"""A calibration, in words and tables."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from ogive._core.text import counted, listing
from ogive.calibration.diagnostics.flags import KINDS, TO_ACT_ON, Flag
from ogive.calibration.result import Calibration
from ogive.io.banks.writing import bank_table
from ogive.reports.findings.factors import factor_tables
from ogive.reports.findings.view import TextTable, View, frame_table, number

_MOST_ITEMS, _MOST_LISTED = 2000, 20


def calibration_view(fit: Calibration) -> View:
    problems = [flag for flag in fit.problems if flag.item]
    urgent = [flag for flag in problems if flag.kind in TO_ACT_ON]
    # A long list would bury what matters, so it is counted by kind and given in full further down.
    leading = problems if len(problems) <= _MOST_LISTED else urgent[:_MOST_LISTED]
    tables = [_problems_table("Flagged items", leading)] if leading else []
    details = [_items_table(fit)]
    if len(leading) < len(problems):
        tables.append(_kinds_table(problems))
        details.append(_problems_table("Every flagged item", problems[:_MOST_ITEMS]))
    tables += [_population_table(fit), *[_groups_table(fit)] * bool(fit.groups), _fit_table(fit)]
    tables += factor_tables(fit.factors)
    cautions = [flag.message for flag in fit.problems if not flag.item]
    return View(list(_answer(fit)), cautions, tables, details)


def flagged_items(fit: Calibration) -> list[str]:
    return list(dict.fromkeys(flag.item for flag in fit.problems if flag.item))


def _answer(fit: Calibration) -> Iterator[str]:
    items = counted(int(fit.bank.scored.sum()), "item")
    outcome = "converged" if fit.converged else "did not converge"
    yield fit.verdict
    yield f"The calibration of {items} on {fit.people:,} people {outcome}."
    if (answers := fit.estimates.answers).weights is not None:
        yield f"With their weights, they count as {answers.size:,.0f} people."
    urgent = [flag.item for flag in fit.problems if flag.item and flag.kind in TO_ACT_ON]
    if flagged := list(dict.fromkeys(urgent)):
        yield f"Look at {counted(len(flagged), 'item')} before using the bank: {listing(flagged)}."
    elif not flagged_items(fit):
        yield "No item was flagged."


def _problems_table(title: str, problems: Sequence[Flag]) -> TextTable:
    rows = [[str(flag.item), flag.message] for flag in problems]
    return TextTable(title, ["Item", "Why"], rows, labels=2)


def _kinds_table(problems: Sequence[Flag]) -> TextTable:
    rows = []
    for kind, flags in groupby(problems, lambda flag: flag.kind):
        items = list(dict.fromkeys(str(flag.item) for flag in flags))
        rows.append([KINDS[kind].capitalize(), listing(items), f"{len(items):,}"])
    return TextTable("Flags by kind", ["Kind", "Items", "Count"], rows, labels=2)


def _population_table(fit: Calibration) -> TextTable:
    traits, spread = fit.bank.traits, fit.prior.sd
    correlations = fit.prior.covariance / np.outer(spread, spread)
    correlated = bool(np.triu(correlations, 1).any())
    figures = np.column_stack([fit.prior.mean, spread, correlations][: 2 + correlated])
    rows = [[trait, *map(number, row)] for trait, row in zip(traits, figures, strict=True)]
    header = ["Trait", "Mean", "SD", *(f"r with {trait}" for trait in traits)]
    return TextTable("Population", header[: len(rows[0])], rows)


def _groups_table(fit: Calibration) -> TextTable:
    rows = [
        [name, trait, f"{people:,}", number(mean), number(sd)]
        for name, (people, prior) in fit.groups.items()
        for trait, mean, sd in zip(fit.bank.traits, prior.mean, prior.sd, strict=True)
    ]
    return TextTable("Groups", ["Group", "Trait", "People", "Mean", "SD"], rows, labels=2)


def _fit_table(fit: Calibration) -> TextTable:
    header = ["Answers", "Parameters", "Log-likelihood", "AIC", "BIC"]
    figures = (f"{figure:,.1f}" for figure in (fit.log_likelihood, fit.aic, fit.bic))
    return TextTable(
        "Fit", header, [[f"{fit.answers:,}", f"{fit.parameters:,}", *figures]], labels=0
    )


def _items_table(fit: Calibration) -> TextTable:
    described = [name for name in fit.bank.attributes if not name.startswith("se_")]
    return frame_table(bank_table(fit.bank).drop(described), _MOST_ITEMS, "Item parameters")
