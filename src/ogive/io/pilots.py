"""A calibration's inputs: pilot responses, the table that describes the items, past estimates."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ogive._core.arrays import Floats
from ogive._core.errors import InputError, suggestion
from ogive._core.text import listing
from ogive.calibration.analysis.classical import Choices
from ogive.calibration.banks import as_trials, overlaid, trial_bank, without_keys
from ogive.calibration.model.fixing import FIXABLE
from ogive.content.marking import Marking
from ogive.io.banks.media import with_media
from ogive.io.banks.reading import read_bank
from ogive.io.banks.recognition import parameter_headers
from ogive.io.harnesses.logs import Logs
from ogive.io.problems import Problems, within
from ogive.io.responses.columns import (
    ITEM_HEADERS,
    ItemNames,
    columns_called,
    person_columns,
)
from ogive.io.responses.items import chosen_items, new_items, possible_items
from ogive.io.responses.reading import ResponseStream, read_responses
from ogive.io.tables import cells
from ogive.io.tables.containers import Source
from ogive.io.tables.grids import ROW
from ogive.io.tables.table import Table, open_table
from ogive.irt import Bank, Responses
from ogive.irt.bank import listed_ids
from ogive.irt.coding import Coding


def read_pilot(
    source: Source, known: Bank | None, coding: Coding, columns: Sequence[str]
) -> Responses:
    """Answers to the `known` items, in their categories, and to any others that the source names.

    An array's columns are the known items in order, or with none are called 1, 2, …. The named
    `columns` describe the people.
    """
    if isinstance(source, Responses):
        return source
    if isinstance(source, list | tuple | np.ndarray):
        width = np.array(source[0] if np.iterable(source) and len(source) else (), object).shape
        if len(width) != 1:
            raise InputError("responses must have one row per person and one column per item.")
        numbered = trial_bank([str(column + 1) for column in range(width[0])])
        return read_responses(source, known or numbered, coding)
    coding = coding.with_extras(columns)
    if known:
        stream = ResponseStream(source, None, coding)
        source, new = stream.grid, _new_items(stream, known.ids)
        known = overlaid(known, trial_bank(new, known.traits)) if new else known
    try:
        return read_responses(source, known, coding)
    except Problems as problems:
        # `ogive check` cannot list the rest, as there is no bank yet.
        first, *rest = problems.messages
        advice = "If some columns are not items, name those that are in keep."
        raise InputError(first + f" (And {len(rest):,} more. {advice})" * bool(rest)) from None


def items_not_kept(source: Source, keep: Sequence[str], coding: Coding) -> tuple[Source, list[str]]:
    """The source, now open, and those of its possible items that `keep` does not name."""
    if isinstance(source, Responses):
        items = source.item_ids
    else:
        stream = ResponseStream(source, None, coding)
        if stream.layout == "headerless":
            raise InputError(f"keep names columns, but {stream.table.name} has no header.")
        source, is_wide = stream.grid, stream.layout == "wide"
        table, coding = stream.table, stream.marking.coding
        items = possible_items(table, coding, stream.export) if is_wide else _listed(stream)
    kept = chosen_items(keep, items)
    return source, [item for item in items if item not in kept]


def read_logged_pilot(
    source: str | os.PathLike[str], known: Bank | None, coding: Coding
) -> tuple[Responses, Bank]:
    """The answers in a harness's logs, and the `known` items with what the logs say of theirs."""
    logs = Logs(source, coding, known)
    attributes = logs.attributes()
    bank = trial_bank(attributes.pop("id"), known.traits if known else None, attributes)
    bank = overlaid(overlaid(known, bank), known) if known else bank
    return read_responses(logs.table(bank), bank, coding), bank


def choice_reader(
    source: Source, read: Responses, known: Bank | None, coding: Coding, columns: Sequence[str]
) -> Callable[[], Choices] | None:
    """How to get the choices that were marked to give `read`, if the source can be read again."""
    if not (coding.keys or coding.recorded in ("choices", "texts")):
        return None
    if isinstance(source, str | os.PathLike):
        source = Path(source).absolute()
    once_only = isinstance(source, Responses | Iterator) or hasattr(source, "read")
    if once_only or (isinstance(source, Path) and not source.is_file()):
        return None
    return partial(_read_choices, source, read.item_ids, known, coding, columns)


def _read_choices(
    source: Source, items: Sequence[str], known: Bank | None, coding: Coding, columns: Sequence[str]
) -> Choices:
    """Each keyed item's options are read as if they were its categories."""
    bank = overlaid(as_trials(known, None), trial_bank(items)) if known else trial_bank(items)
    marking, options, recode = Marking(bank, coding), {}, dict(coding.recode)
    for item in filter(marking.takes_choices, items):
        if not marking.takes_entries(item):
            key = marking.keys.for_answers(item)
            valid = {word: to for word, to in key.choices.items() if word not in coding.absences}
            offered = list(dict.fromkeys(valid.values()))
            options[item] = {choice.upper(): choice in key.right for choice in offered}
            recode[item] = {word: offered.index(choice) for word, choice in valid.items()}
    if not options:
        raise InputError("no item's responses are choices of one option.")
    unmarked = Coding.of(coding.given() | {"recode": recode, "key": None}, "responses")
    with warnings.catch_warnings(action="ignore"):  # They were given at the first reading.
        return Choices(options, read_pilot(source, without_keys(bank, options), unmarked, columns))


def _new_items(stream: ResponseStream, known: Sequence[str]) -> list[str]:
    if stream.layout == "wide":
        return new_items(stream.table, stream.marking.coding, stream.export, known)
    return ItemNames(known).lacking(_listed(stream))


def _listed(stream: ResponseStream) -> list[str]:
    """The items that a long table names."""
    if stream.layout != "long":
        return []
    table = stream.table
    column = columns_called(ITEM_HEADERS, table.columns)[0]
    labels = (batch[column].drop_nulls().unique(maintain_order=True) for batch in table.batches())
    return list(dict.fromkeys(label for batch in labels for label in batch))


def groups_in(responses: Responses, column: str) -> Sequence[Any]:
    return responses.labelled(_extra(responses, column))


def _extra(responses: Responses, column: str) -> str:
    for name in responses.extras:
        if name.lower() == column.lower():
            return name
    raise InputError(
        f"the responses have no column {column!r} with one value for each person."
        + suggestion(column, responses.extras)
    )


def weights_in(responses: Responses, weights: Any) -> Floats:
    """From the name of a column, or from one number per person. A blank is NaN."""
    if not isinstance(weights, str):
        try:
            return np.array(weights, float)
        except (TypeError, ValueError):
            raise InputError("weights must be a column's name, or one number per person.") from None
    texts = pl.Series("text", responses.extras[_extra(responses, weights)], pl.String, strict=False)
    numbers = texts.to_frame().select(cells.number(pl.col("text"))).to_series()
    for row in (numbers.is_null() & texts.is_not_null()).arg_true():
        raise InputError(f"person {row + 1}: {weights} is {texts[row]!r}, but must be a number.")
    return numbers.to_numpy()


def specific_traits(
    bifactor: str | Mapping[str, Iterable[Any]], known: Bank | None
) -> dict[str, list[str]]:
    """Each one's items, as they are listed or as an attribute of the `known` items names it."""
    if not isinstance(bifactor, str):
        return {name: list(map(str, listed_ids(ids))) for name, ids in bifactor.items()}
    if known is None or bifactor.lower() not in known.attributes:
        hint = suggestion(bifactor.lower(), known.attributes) if known else " Give one in items."
        raise InputError(f"bifactor is {bifactor!r}, but no table of items has that column.{hint}")
    members: dict[str, list[str]] = {}
    for item, name in zip(known.ids, known.attribute(bifactor), strict=True):
        if name is not None:
            members.setdefault(str(name), []).append(item)
    return members


class ItemList(NamedTuple):
    """`bank` holds the items as trials, with the table's other columns as attributes."""

    bank: Bank
    models: dict[str, str]
    traits: dict[str, list[str]]
    fixed: dict[str, dict[str, float]]


def read_item_list(source: Source, coding: Coding) -> ItemList:
    """Columns `id`, and perhaps `model`, parameters to fix, and either `trait` or a 0 or 1 under
    each `a_<trait>`.

    What the coding lists in `extras` is left out: a row, or a column that looks like a parameter.
    """
    table = open_table(source, name="the table of items")
    headers, frame = table.lower_case(), table.read()
    if "id" not in headers:
        raise InputError(f"{table.name} needs a column id, but has {listing(table.columns)}.")
    extras = [h for h in parameter_headers(table) if coding.is_extra(h)]
    frame = frame.drop(*map(headers.pop, extras))
    frame = frame.filter([not coding.is_extra(id or "") for id in frame[headers["id"]]])
    ids, marks = frame[headers["id"]], [name for name in headers if name.startswith("a_")]
    held = list(filter(FIXABLE.fullmatch, headers))
    for name in parameter_headers(table):
        if name in headers and name not in (*held, *marks):
            raise InputError(
                f"{table.name}: the column {headers[name]} looks like a parameter. To fix it, call "
                "it a, b, b1, intercept, intercept1, lower or upper. If it is none, list it in "
                "extras."
            )
    fixed: dict[str, dict[str, float]] = {}
    for name in held:
        for item, value in zip(ids, _numbers(table, frame, headers[name]), strict=True):
            if value is not None:
                fixed.setdefault(item, {})[name] = value
    taken = [ROW, *(headers[name] for name in ("model", "trait", *marks, *held) if name in headers)]
    with within(table.name):
        bank = read_bank(frame.drop(taken).with_columns(model=pl.lit("trial")))
    if isinstance(source, str | os.PathLike):
        bank = with_media(bank, Path(source).parent)
    models = frame[headers["model"]] if "model" in headers else [None] * len(ids)
    traits = {headers[name][2:]: _marked(table, frame, headers[name], ids) for name in marks}
    if "trait" in headers:
        for item, names in zip(ids, frame[headers["trait"]], strict=True):
            for name in filter(None, map(str.strip, re.split("[,;+]", names or ""))):
                traits.setdefault(name, []).append(item)
    stated = {
        item: model for item, model in zip(ids, models, strict=True) if model not in (None, "trial")
    }
    return ItemList(bank, stated, traits, fixed)


def _marked(table: Table, frame: pl.DataFrame, column: str, ids: pl.Series) -> list[str]:
    marks = frame[column].fill_null("0").cast(pl.Float64, strict=False)
    for row, mark in frame.filter(~marks.is_in([0.0, 1.0]).fill_null(False))[ROW, column].rows():
        advice = "must be 1 if the item measures that trait, and 0 or blank if not"
        raise InputError(f"{table.name}, row {row}: {column} is {mark}, but {advice}.")
    return ids.filter(marks == 1).to_list()


def read_estimates(source: Source) -> Floats:
    """(people, traits): the columns `theta` or `theta_<trait>`, or else all but the ids."""
    table = open_table(source, lambda cell: cell.lower().startswith(("id", "theta")), "estimates")
    frame, people = table.read(), person_columns(table, table.columns, Coding())
    columns = [name for name in table.columns if name.lower().split("_")[0] == "theta"]
    columns = columns or [name for name in table.columns if name not in people]
    return pl.DataFrame([_numbers(table, frame, name) for name in columns]).to_numpy()


def _numbers(table: Table, frame: pl.DataFrame, column: str) -> pl.Series:
    numbers = frame.select(cells.number(pl.col(column)).alias(column)).to_series()
    for row, value in frame.filter(numbers.is_null() & frame[column].is_not_null())[
        ROW, column
    ].rows():
        raise InputError(f"{table.name}, row {row}: {column} is {value!r}, but must be a number.")
    return numbers
