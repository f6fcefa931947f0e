"""One study's summary, in words and tables."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from ogive._core.text import counted
from ogive.engine.decisions import NO_DECISION
from ogive.estimation import STATUSES
from ogive.estimation.outcome import AT_BOUND
from ogive.irt.bank import UNNAMED_TRAIT
from ogive.reports.findings.view import TextTable, View, number, share
from ogive.simulation.statistics.measures import Accuracy, Band, Classification, Trait
from ogive.simulation.statistics.summary import Summary

_ACCURACY = ["Bias", "RMSE", "Mean SE", "95% coverage"]
_POOR_COVERAGE = 0.93
_MOST_ROUTES = 30

GIVEN = (
    "Errors and coverage are measured from the values given as theta. If those were estimated "
    "from the same answers, the figures show agreement with them, and flatter the accuracy."
)


def study_view(summary: Summary) -> View:
    tables = [_accuracy_table(summary)] if summary.unscored < summary.examinees else []
    tables.append(_stops_table(summary))
    if len(summary.routes) > 1:
        tables.append(_routes_table(summary))
    if summary.classification:
        tables.append(_classes_table(summary.classification, summary.compared_with))
    details = [_bands_table(summary, name, trait) for name, trait in summary.traits.items()]
    details += [_content_table(summary)] if summary.content else []
    details += [_exposure_table(summary)]
    return View(list(_conclusions(summary)), list(cautions(summary)), tables, details)


def _conclusions(summary: Summary) -> Iterator[str]:
    length, exposure, level = summary.length, summary.exposure, summary.wording.level
    tests = counted(summary.examinees, f"{'replayed' if summary.replayed else 'simulated'} test")
    took = counted(length.longest, "item")
    if length.shortest < length.longest:
        took = f"{length.mean:.1f} items on average ({length.shortest} to {length.longest})"
    reached = "" if math.isnan(summary.rmse) else f", for an RMSE of {summary.rmse:.3f}"
    yield f"{tests} took {took}{reached}{' over all traits' * bool(reached and _several(summary))}."
    if summary.compared_with == "given":
        yield GIVEN
    if not summary.compared_with:
        yield f"Nobody's true {level} is known, so there is no bias, RMSE or coverage."
    elif summary.target_rmse and summary.by_length:
        needed = summary.items_needed
        outcome = "is not reached" if math.isnan(needed) else f"takes {needed:.1f} items"
        yield f"An RMSE of {summary.target_rmse:g} {outcome}.{by_length_proviso([summary])}"
    if summary.classification and summary.compared_with:
        how = f"as by the given {summary.wording.levels}" if summary.replayed else "correctly"
        yield f"{summary.classification.accuracy:.1%} were classified {how}."
    if not summary.unscored:
        yield "Everyone has a score."
    cap = f" (the cap is {exposure.cap:.1%})" if exposure.cap else ""
    yield f"The maximum exposure rate is {exposure.top_rate:.1%}{cap}, for {exposure.top_item}."
    overlap = f", and two tests overlap by {exposure.overlap:.1%}" * (exposure.overlap >= 0)
    yield f"{exposure.unused:,} of {counted(exposure.items, 'item')} went unused{overlap}."


def cautions(summary: Summary) -> Iterator[str]:
    """What a reader must know before trusting the statistics."""

    def some(count: int) -> str:
        return f"{counted(count, 'examinee')} ({share(count, summary.examinees)})"

    if summary.unscored:
        failures = [name for name in STATUSES[AT_BOUND + 1 :] if name in summary.statuses]
        causes = ", ".join(f"{summary.statuses[name]:,} {name}" for name in failures)
        yield f"no score for {some(summary.unscored)}: {causes}. Errors and SEs leave them out."
    if bounded := summary.statuses.get(STATUSES[AT_BOUND]):
        yield f"the estimate is at a bound for {some(bounded)}."
    if summary.classification:
        for reason, count in summary.classification.no_decision.items():
            yield f"no decision for {some(count)}: {NO_DECISION[reason]}."
    if stuck := summary.stop_reasons.get("blueprint_infeasible"):
        yield f"the blueprint could not be met for {some(stuck)}."
    if summary.replayed and (short := summary.stop_reasons.get("bank_exhausted")):
        yield f"the test ran out of recorded answers for {some(short)}."
    for event, note in summary.notes.items():
        what = event.replace("_", " ")
        yield f"{what} for {some(note.examinees)}, {counted(note.times, 'time')} in all."
    cap, top = summary.exposure.cap, summary.exposure.top_rate
    if cap and top > cap + 3 * math.sqrt(cap * (1 - cap) / summary.examinees):
        yield f"the maximum exposure rate, {top:.1%}, is above the cap of {cap:.1%}."
    for name, trait in summary.traits.items():
        if trait.coverage + 3 * trait.coverage_mcse < _POOR_COVERAGE:
            whose = f"{summary.compared_with} {summary.wording.levels}"
            whose += f" on {name}" * _several(summary)
            yield f"95% intervals cover only {trait.coverage:.1%} of {whose}."


def by_length_proviso(summaries: Iterable[Summary]) -> str:
    """A sentence to append where the error by length is not that of the reported scores."""
    designs = [summary.design for summary in summaries]
    if all(d.estimate.method in ("eap", "map") and d.final == d.estimate for d in designs):
        return ""
    return " That uses the interim estimate, or the MAP while there is none."


def _several(summary: Summary) -> bool:
    return len(summary.traits) > 1


def _accuracy_cells(found: Accuracy, errors: bool) -> list[str]:
    shown = 1.0 if errors else math.nan
    return [
        number(found.bias, "+.3f", shown * found.bias_mcse),
        number(found.rmse, ".3f", shown * found.rmse_mcse),
        number(found.mean_se),
        number(found.coverage, ".1%", shown * found.coverage_mcse),
    ]


def _accuracy_table(summary: Summary) -> TextTable:
    def row(name: str, trait: Trait) -> list[str]:
        reliability = trait.reliability if summary.compared_with else trait.empirical_reliability
        return [name, *_accuracy_cells(trait, errors=True), number(reliability)]

    caption = "± is the Monte Carlo standard error. Reliability is the squared correlation "
    caption += f"between estimate and {summary.compared_with} {summary.wording.level}."
    return TextTable(
        "Accuracy",
        ["Trait", *_ACCURACY, "Reliability"],
        [row(*named) for named in summary.traits.items()],
        caption if summary.compared_with else "Reliability is computed from the SEs.",
    ).known()


def _stops_table(summary: Summary) -> TextTable:
    rows = [
        [reason, f"{count:,}", share(count, summary.examinees)]
        for reason, count in summary.stop_reasons.items()
    ]
    return TextTable("Why tests stopped", ["Stop reason", "Tests", "Share"], rows)


def _routes_table(summary: Summary) -> TextTable:
    """In the panel's order. Past a screenful, only the commonest."""
    shown = {route for route, _ in Counter(summary.routes).most_common(_MOST_ROUTES)}
    rows = [
        [route or "(none)", f"{count:,}", share(count, summary.examinees)]
        for route, count in summary.routes.items()
        if route in shown
    ]
    title = "Routes" if len(rows) == len(summary.routes) else f"The {len(rows)} commonest routes"
    return TextTable(title, ["Route", "Tests", "Share"], rows)


def _classes_table(found: Classification, compared_with: str | None) -> TextTable:
    counts = found.confusion or {"unknown": found.decisions}
    rows = [[true, *(f"{n:,}" for n in decided.values())] for true, decided in counts.items()]
    first = f"{compared_with or 'true'} class".capitalize()
    return TextTable("Decisions", [first, *(f"Classified {c}" for c in found.decisions)], rows)


def _bands_table(summary: Summary, name: str, trait: Trait) -> TextTable:
    def row(band: Band) -> list[str]:
        span = f"{band.low:g} to {band.high:g}"
        if math.isinf(band.high - band.low):
            span = f"below {band.high:g}" if math.isinf(band.low) else f"{band.low:g} and above"
        return [
            span,
            f"{band.examinees:,}",
            number(band.examinees - band.scored if summary.unscored else math.nan, ",.0f"),
            *_accuracy_cells(band, errors=False),
            number(band.length, ".1f"),
            number(band.top_rate, ".1%"),
            number(band.classification_accuracy, ".1%"),
        ]

    by = summary.banded_by
    return TextTable(
        f"By {by.lower()}" + (f": {name}" if name != UNNAMED_TRAIT else ""),
        [by, "Examinees", "No score", *_ACCURACY, "Items", "Max exposure", "Correctly classified"],
        [row(band) for band in trait.by_ability],
    ).known()


def _content_table(summary: Summary) -> TextTable:
    rows = [
        [
            held.attribute,
            held.level or "(blank)",
            f"{held.mean:.2f}",
            f"{held.fewest}",
            f"{held.most}",
        ]
        for held in summary.content
    ]
    header = ["Attribute", "Level", "Mean", "Fewest", "Most"]
    return TextTable("Content", header, rows, "Scored items in one test.", labels=2)


def _exposure_table(summary: Summary) -> TextTable:
    rates = sorted(summary.exposure.rates.items(), key=lambda pair: -pair[1])[:10]
    rows = [[item, f"{rate:.1%}"] for item, rate in rates]
    return TextTable("Most exposed items", ["Item", "Share of tests"], rows)
