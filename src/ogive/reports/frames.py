"""Banks, scores, sessions and studies as data frames."""

import json
import re
from dataclasses import replace
from functools import singledispatch
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from ogive.arrays import Ints
from ogive.engine.scores import Scores
from ogive.engine.study import Study
from ogive.files.scoring import scores_table
from ogive.items.checks import MAX_CATEGORIES


@singledispatch
def frame_of(thing: Any) -> pl.DataFrame:
    raise TypeError(f"a {type(thing).__name__} has no data frame.")


frame_of.register(Scores, scores_table)


@frame_of.register
def study_frame(study: Study, as_text: bool = False) -> pl.DataFrame:
    """A row an examinee. `items` and `answers` are lists, or `as_text` words between spaces."""
    bank, scores = study.design.bank, study.scores
    truth = dict(zip(bank.per_trait("true_theta"), study.true_theta.T, strict=True))
    truth = {} if np.isnan(study.true_theta).all() else truth
    if as_text:
        ids = pl.Series([_one_word(item) for item in bank.ids])
        answers = pl.Series([*map(str, range(MAX_CATEGORIES)), "."])
    else:
        ids = pl.Series(bank.ids)
        answers = pl.Series([*range(MAX_CATEGORIES), None], dtype=pl.Int8)
    lists = {
        "items": _lists(study, study.items, ids),
        "answers": _lists(study, study.responses, answers),
    }
    more: dict[str, Any] = {
        **truth,
        "length": study.length,
        "stop_reason": pl.Series(study.design.stop_reasons).gather(study.reason_codes),
        "notes": _notes(study),
        **{name: values.list.join(" ") if as_text else values for name, values in lists.items()},
    }
    people: Any = study.numbers + 1 if scores.ids is None else scores.ids
    table = scores_table(replace(scores, report=scores.report | more, ids=people))
    return table.select("id", *truth, pl.exclude("id", *truth))


def _one_word(item: str) -> str:
    return json.dumps(item, ensure_ascii=False) if re.search(r'[\s"]', item) else item


def _lists(study: Study, codes: Ints, values: pl.Series) -> pl.Series:
    """For each examinee, the values that their codes stand for. Code -1 is the last value."""
    flat = values.gather(codes[study.items >= 0])
    offsets = np.append(0, study.length.cumsum())
    return pl.Series(pa.LargeListArray.from_arrays(offsets, flat.to_arrow()))


def _notes(study: Study) -> pl.Series:
    """One column, as a file's columns are fixed before it is known what will give way."""
    if not study.notes:
        return pl.repeat(None, len(study), dtype=pl.String, eager=True)
    parts = [
        pl.when(pl.col(event) > 0).then(pl.lit(f"{event}=") + pl.col(event).cast(pl.String))
        for event in sorted(study.notes)
    ]
    joined = pl.concat_str(parts, separator=" ", ignore_nulls=True).replace("", None)
    return pl.DataFrame(study.notes).select(joined).to_series()
