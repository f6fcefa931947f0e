"""Loadings and the shares of variance that follow from them, as a report's tables."""

from collections.abc import Iterator
from dataclasses import replace

from ogive.calibration.factors.loadings import Factors
from ogive.reports.findings.view import TextTable, number

_MOST_ITEMS = 2000


def factor_tables(factors: Factors) -> Iterator[TextTable]:
    """None for one trait, whose slopes say as much."""
    if len(factors.traits) == 1 or not factors.ids:
        return
    if factors.general:
        parts = {factors.general: factors.summary()} | factors.subscales
        names = "ecv", "omega", "omega_hierarchical"
        yield TextTable(
            "General and specific traits",
            ["Trait", "ECV", "Omega", "Omega hierarchical"],
            [[trait, *(number(part[name]) for name in names)] for trait, part in parts.items()],
            "ECV is the trait's share of the common variance. Omega is the reliability of the "
            "total of its items, and omega hierarchical the part of that due to the trait alone.",
        )
    table = _bifactor_loadings(factors) if factors.general else _loadings(factors)
    caption = f"Standardised. The first {_MOST_ITEMS:,} items."
    many = len(table.rows) > _MOST_ITEMS
    yield replace(
        table, rows=table.rows[:_MOST_ITEMS], caption=caption if many else "Standardised."
    )


def _loadings(factors: Factors) -> TextTable:
    rows = [
        [item, *(number(value) if value else "" for value in loadings), number(communality)]
        for item, loadings, communality in zip(
            factors.ids, factors.loadings, factors.communalities, strict=True
        )
    ]
    return TextTable("Loadings", ["Item", *factors.traits, "Communality"], rows)


def _bifactor_loadings(factors: Factors) -> TextTable:
    """The specific traits share a column, so that any number of them fits on a page."""
    rows = []
    for item, row, communality in zip(
        factors.ids, factors.loadings, factors.communalities, strict=True
    ):
        loadings = {trait: value for trait, value in zip(factors.traits, row, strict=True) if value}
        general = loadings.pop(str(factors.general))
        trait, specific = next(((t, number(value)) for t, value in loadings.items()), ("", ""))
        shares = number(communality), number(general**2 / communality)
        rows.append([item, trait, number(general), specific, *shares])
    header = ["Item", "Specific trait", "General", "Specific", "Communality", "ECV"]
    return TextTable("Loadings", header, rows, labels=2)
