"""The table that describes items before they have parameters: their models, traits and wording."""

import re
from typing import NamedTuple

import polars as pl

from ogive._core.errors import InputError
from ogive.io.banks.reading import read_bank
from ogive.io.banks.recognition import parameter_headers
from ogive.io.problems import listing, within
from ogive.io.responses.columns import is_declared_extra
from ogive.io.tables.containers import Source
from ogive.io.tables.grids import ROW
from ogive.io.tables.table import Table, open_table
from ogive.irt import Bank
from ogive.irt.coding import Coding


class ItemList(NamedTuple):
    """`bank` holds the items as trials, with the table's other columns as attributes."""

    bank: Bank
    models: dict[str, str]
    traits: dict[str, list[str]]


def read_item_list(source: Source, coding: Coding) -> ItemList:
    """Columns `id`, and perhaps `model` and either `trait` or a 0 or 1 under each `a_<trait>`.

    What the coding lists in `extras` is left out: a row, or a column that looks like a parameter.
    """
    table = open_table(source, name="the table of items")
    headers, frame = table.lower_case(), table.read()
    if "id" not in headers:
        raise InputError(f"{table.name} needs a column id, but has {listing(table.columns)}.")
    extras = [h for h in parameter_headers(table) if is_declared_extra(h, coding)]
    frame = frame.drop(*map(headers.pop, extras))
    frame = frame.filter([not is_declared_extra(id or "", coding) for id in frame[headers["id"]]])
    ids, marks = frame[headers["id"]], [name for name in headers if name.startswith("a_")]
    taken = [ROW, *(headers[name] for name in ("model", "trait", *marks) if name in headers)]
    with within(table.name):
        bank = read_bank(frame.drop(taken).with_columns(model=pl.lit("trial")))
    models = frame[headers["model"]] if "model" in headers else [None] * len(ids)
    traits = {headers[name][2:]: _marked(table, frame, headers[name], ids) for name in marks}
    if "trait" in headers:
        for item, names in zip(ids, frame[headers["trait"]], strict=True):
            for name in filter(None, map(str.strip, re.split("[,;+]", names or ""))):
                traits.setdefault(name, []).append(item)
    stated = {item: model for item, model in zip(ids, models, strict=True) if model}
    return ItemList(bank, stated, traits)


def _marked(table: Table, frame: pl.DataFrame, column: str, ids: pl.Series) -> list[str]:
    marks = frame[column].fill_null("0").cast(pl.Float64, strict=False)
    for row, mark in frame.filter(~marks.is_in([0.0, 1.0]).fill_null(False))[ROW, column].rows():
        mend = "must be 1 if the item measures that trait, and 0 or blank if not"
        raise InputError(f"{table.name}, row {row}: {column} is {mark}, but {mend}.")
    return ids.filter(marks == 1).to_list()
