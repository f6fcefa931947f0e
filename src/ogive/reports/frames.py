"""Banks, scores, sessions, studies and their statistics as data frames."""

from dataclasses import replace
from functools import singledispatch
from typing import Any

import polars as pl

from ogive.engine.scores import Scores
from ogive.engine.session import Session
from ogive.io.banks.writing import bank_table
from ogive.io.scoring import scores_table
from ogive.irt import Bank
from ogive.reports.findings.comparison import headline
from ogive.reports.path import path_of
from ogive.reports.transcripts import transcripts
from ogive.simulation.comparison import Comparison
from ogive.simulation.exact import ExactEvaluation
from ogive.simulation.statistics.summary import Summary
from ogive.simulation.study import Study


@singledispatch
def frame_of(thing: Any) -> pl.DataFrame:
    raise TypeError(f"a {type(thing).__name__} has no data frame.")


frame_of.register(Scores, scores_table)
frame_of.register(Bank, bank_table)


@frame_of.register
def _answers(session: Session) -> pl.DataFrame:
    """One row per response, with the estimate after it."""
    schema = {"item": pl.String, "response": pl.Int8, "outcome": pl.String, "seconds": pl.Float64}
    answers = pl.DataFrame([tuple(answer) for answer in session.answers], schema, orient="row")
    after = scores_table(path_of(session)).drop("id").slice(1)
    return answers.with_row_index("number", 1).hstack(after)


@frame_of.register
def _bands(summary: Summary) -> pl.DataFrame:
    """One row per trait and band of ability."""
    traits = summary.traits.items()
    rows = [{"trait": name, **vars(band)} for name, trait in traits for band in trait.by_ability]
    if not rows:
        return pl.DataFrame()
    return (
        pl.DataFrame(rows)
        .select("trait", "low", "high", pl.exclude("trait", "low", "high"))
        .fill_nan(None)
    )


@frame_of.register
def _designs(comparison: Comparison) -> pl.DataFrame:
    """One row per design, with its differences from the first."""
    first, needed, rows = next(iter(comparison.summaries)), comparison.items_needed(), []
    for name, summary in comparison.summaries.items():
        row = {"design": name, **headline(summary), "items_needed": needed[name]}
        for figure, found in comparison.difference(name, first).items():
            row |= {f"{figure}_difference": found.value, f"{figure}_difference_mcse": found.mcse}
        rows.append(row)
    return pl.DataFrame(rows, infer_schema_length=None).fill_nan(None)


@frame_of.register
def _abilities(found: ExactEvaluation) -> pl.DataFrame:
    """One row per true ability."""
    names = "theta", "mean", "bias", "sem", "rmse", "accuracy"
    columns = {name: values for name in names if (values := getattr(found, name)) is not None}
    return pl.DataFrame(columns | {f"route_{r}": share for r, share in found.route_shares.items()})


@frame_of.register
def study_frame(study: Study) -> pl.DataFrame:
    """One row per examinee."""
    scores, truth = study.scores, study.reference_columns()
    more: dict[str, Any] = {
        **truth,
        "length": study.length,
        "stop_reason": pl.Series(study.design.stop_reasons).gather(study.reason_codes),
        "notes": _notes(study),
        **transcripts(study),
    }
    people: Any = study.numbers + 1 if scores.ids is None else scores.ids
    table = scores_table(replace(scores, report=scores.report | more, ids=people))
    return table.select("id", *truth, pl.exclude("id", *truth))


def _notes(study: Study) -> pl.Series:
    """One column, as a file's columns are fixed before it is known which notes will occur."""
    if not study.notes:
        return pl.repeat(None, len(study), dtype=pl.String, eager=True)
    parts = [
        pl.when(pl.col(event) > 0).then(pl.lit(f"{event}=") + pl.col(event).cast(pl.String))
        for event in sorted(study.notes)
    ]
    joined = pl.concat_str(parts, separator=" ", ignore_nulls=True).replace("", None)
    return pl.DataFrame(study.notes).select(joined).to_series()
