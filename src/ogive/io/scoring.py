"""Scoring a source of responses into a table, a batch at a time."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from ogive._core.text import listing
from ogive._core.workers import in_order
from ogive.engine.design import Design
from ogive.engine.scores import Scores
from ogive.estimation import STATUSES
from ogive.io.output import Destination, write_batches
from ogive.io.problems import warn
from ogive.io.responses.reading import ResponseStream
from ogive.io.tables.containers import Source


def score_file(
    design: Design, source: Source, path: Destination | None
) -> tuple[Counter[str], Counter[str]]:
    """Write everyone's scores. Returns how many have each status, and each `no_decision`."""
    statuses, undecided = Counter[str](), Counter[str]()

    def tables() -> Iterator[pl.DataFrame]:
        batches = ResponseStream(source, design.bank, design.file_coding)
        # One batch is scored while the next is read and the last is written.
        for scores in in_order(design.score, batches, ahead=2):
            table = scores_table(scores)
            statuses.update(dict(table["status"].value_counts().rows()))
            if design.classifier:
                undecided.update(dict(table["no_decision"].drop_nulls().value_counts().rows()))
            yield table

    write_batches(tables(), path)
    return statuses, undecided


def scores_table(scores: Scores) -> pl.DataFrame:
    """Ids, the scores' own columns, and then the extra columns that came with the responses."""
    ids = range(1, len(scores) + 1) if scores.ids is None else scores.ids
    # Looking the names up here is far quicker than converting NumPy's text.
    status = pl.Series(STATUSES).gather(scores.status_codes)
    columns = {"id": pl.Series(ids)} | scores.columns() | {"status": status}
    for name in columns.keys() & {"decision", "no_decision", "accuracy_caution"}:
        columns[name] = pl.Series(columns[name], dtype=pl.String).replace("", None)
    clashes = [name for name in scores.extras if name.lower() in columns]
    if clashes:
        warn(f"the responses' own {listing(clashes)} is written with the prefix given_.")
    for name, values in scores.extras.items():
        header = name
        while header.lower() in columns:
            header = f"given_{header}"
        columns[header] = pl.Series(values, dtype=pl.String, strict=False)
    return pl.DataFrame(columns, nan_to_null=True)
