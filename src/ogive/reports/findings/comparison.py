"""A comparison, in words and tables."""

import math
from collections.abc import Iterator

import numpy as np

from ogive._core.text import counted
from ogive.irt import Bank
from ogive.reports.findings.study import GIVEN, by_length_proviso, cautions
from ogive.reports.findings.view import UNKNOWN, TextTable, View, number
from ogive.simulation.comparison import Comparison
from ogive.simulation.statistics.pairs import Difference
from ogive.simulation.statistics.summary import Summary

_PAIRED = {
    "length": ("Items", "+.2f"),
    "rmse": ("RMSE", "+.4f"),
    "mean_se": ("Mean SE", "+.4f"),
    "coverage": ("95% coverage", "+.1%"),
    "classification_accuracy": ("Correctly classified", "+.1%"),
}


def comparison_view(comparison: Comparison) -> View:
    summaries = comparison.summaries.items()
    warnings = [f"{name}: {caution}" for name, found in summaries for caution in cautions(found)]
    warnings += _other_parameters(comparison)
    tables = [_designs_table(comparison), _differences_table(comparison)]
    return View(list(_conclusions(comparison)), warnings, tables)


def headline(summary: Summary) -> dict[str, float]:
    """The statistics on which designs are compared; over all traits, if there are several."""
    traits, classes = summary.traits.values(), summary.classification
    return {
        "length": summary.length.mean,
        "rmse": summary.rmse,
        "mean_se": float(np.mean([trait.mean_se for trait in traits])),
        "coverage": float(np.mean([trait.coverage for trait in traits])),
        "classification_accuracy": classes.accuracy if classes else math.nan,
        "top_rate": summary.exposure.top_rate,
        "unused": summary.exposure.unused,
        "overlap": summary.exposure.overlap,
        "unscored": summary.unscored,
    }


def _conclusions(comparison: Comparison) -> Iterator[str]:
    summaries, ranking, target = comparison.summaries, comparison.ranking, comparison.target_rmse
    figures = {name: headline(found) for name, found in summaries.items()}

    def extreme(figure: str, sign: int = 1) -> str | None:
        known = [name for name in figures if not math.isnan(figures[name][figure])]
        return min(known, key=lambda name: sign * figures[name][figure], default=None)

    def result(name: str) -> str:
        found = figures[name]
        error = f"an RMSE of {found['rmse']:.3f}"
        if not comparison.first.compared_with:
            error = f"a mean SE of {number(found['mean_se'])}"
        return f"“{name}”, with {error} in {found['length']:.1f} items"

    if ranking:
        merit = f"shortest design that reaches an RMSE of {target:g}" if target else "most accurate"
        passed_over = summaries[ranking[-1]].unscored and not summaries[ranking[0]].unscored
        opening = "Of those that score everyone, the" if passed_over else "The"
        yield f"{opening} {merit} is {result(ranking[0])}."
        yield from _close_calls(comparison)
        yield from _exposure_cost(comparison)
    elif closest := extreme("rmse" if comparison.first.compared_with else "mean_se"):
        if target:
            yield f"No design reaches an RMSE of {target:g}."
        yield f"The {'closest' if target else 'most precise'} is {result(closest)}."
    lengths = {round(found["length"], 1) for found in figures.values()}
    if not target and len(lengths) > 1 and (shortest := extreme("length")):
        yield f"The shortest is {result(shortest)}."
    if name := extreme("classification_accuracy", -1):
        accuracy = f"{figures[name]['classification_accuracy']:.1%} correct"
        if sum(bool(found.classification) for found in summaries.values()) > 1:
            yield f"“{name}” classifies best: {accuracy}."
        else:
            yield f"Only “{name}” classifies examinees: {accuracy}."
    who = counted(
        comparison.first.examinees, "recorded examinee" if comparison.first.replayed else "simulee"
    )
    yield f"All designs tested the same {who}, who gave the same responses."
    if comparison.first.compared_with == "given":
        yield GIVEN


def _other_parameters(comparison: Comparison) -> Iterator[str]:
    """As when a panel was written out before its bank was calibrated again."""
    first, bank = next(iter(comparison.summaries)), comparison.first.design.bank
    for name, found in comparison.summaries.items():
        if count := _changed_items(bank, found.design.bank):
            items = counted(count, "item")
            yield f"{name}: the parameters of {items} differ from those in “{first}”."


def _changed_items(one: Bank, other: Bank) -> int:
    """How many of the items that both banks hold have other curves, to judge by three abilities."""
    if one is other:
        return 0
    _, own, theirs = np.intersect1d(one.ids, other.ids, return_indices=True)
    points = np.outer([-1, 0, 1], np.linspace(1, 2, len(one.traits)))
    here, there = (bank.probabilities(points)[:, :, 0] for bank in (one, other))
    return int((np.abs(here[:, own] - there[:, theirs]) > 1e-6).any(axis=0).sum())


def _close_calls(comparison: Comparison) -> Iterator[str]:
    """Where another seed might well pick another design."""
    best, *others = comparison.ranking
    if target := comparison.target_rmse:
        length = comparison.summaries[best].length.mean
        for name, found in comparison.summaries.items():
            if found.length.mean <= length and abs(found.rmse - target) < 2 * found.rmse_mcse:
                yield f"The RMSE of “{name}” is within Monte Carlo error of the target."
    figure = "length" if target else "rmse"
    gap = comparison.difference(best, others[0]).get(figure) if others else None
    if gap and abs(gap.value) <= 2 * gap.mcse:
        yield f"Its lead over “{others[0]}” is within Monte Carlo error."


def _exposure_cost(comparison: Comparison) -> Iterator[str]:
    """The ranking ignores exposure, so say if another design exposes items far less."""
    rates = {name: comparison.summaries[name].exposure.top_rate for name in comparison.ranking}
    best, safest = comparison.ranking[0], min(rates, key=lambda name: rates[name])
    if rates[safest] < 0.75 * rates[best]:
        rival = f"{rates[safest]:.0%} for “{safest}”"
        yield f"Its maximum exposure rate is {rates[best]:.0%}, against {rival}."


def _designs_table(comparison: Comparison) -> TextTable:
    needed = comparison.items_needed()
    anyone_unscored = any(found.unscored for found in comparison.summaries.values())

    def row(name: str, found: dict[str, float]) -> list[str]:
        never = "not reached" if comparison.first.compared_with else UNKNOWN
        return [
            name,
            number(found["length"], ".1f"),
            number(found["rmse"]),
            number(found["mean_se"]),
            number(found["coverage"], ".1%"),
            number(found["classification_accuracy"], ".1%"),
            never if math.isnan(needed[name]) else f"{needed[name]:.1f}",
            number(found["top_rate"], ".1%"),
            number(found["unused"], ",.0f"),
            number(found["overlap"], ".1%"),
            number(found["unscored"], ",.0f") if anyone_unscored else UNKNOWN,
        ]

    header = ["Design", *(title for title, _ in _PAIRED.values())]
    header += [f"Items to {comparison.common_rmse:g}", "Max exposure", "Unused", "Overlap"]
    caption = f"“Items to {comparison.common_rmse:g}” is the mean length at which the RMSE falls "
    caption += "to that level, if tests are cut short."
    caption += by_length_proviso(comparison.summaries.values())
    rows = [row(name, headline(found)) for name, found in comparison.summaries.items()]
    caption = caption if comparison.first.compared_with else ""
    return TextTable("Designs", [*header, "No score"], rows, caption).known()


def _differences_table(comparison: Comparison) -> TextTable:
    first, *others = comparison.summaries

    def cell(found: Difference | None, form: str) -> str:
        return number(found.value, form, found.mcse) if found else UNKNOWN

    differences = {name: comparison.difference(name, first) for name in others}
    rows = [
        [name, *(cell(found.get(figure), form) for figure, (_, form) in _PAIRED.items())]
        for name, found in differences.items()
    ]
    header = [f"Minus “{first}”", *(title for title, _ in _PAIRED.values())]
    caption = "± is the Monte Carlo standard error of the paired difference. A difference under "
    caption += "twice that may be chance."
    return TextTable("Paired differences", header, rows, caption).known()
