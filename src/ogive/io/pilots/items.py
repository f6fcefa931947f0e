"""The table that describes a pilot's items: their models, traits and fixed parameters."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import polars as pl

from ogive._core.errors import InputError, suggestion
from ogive._core.text import listing
from ogive.calibration.model.fixing import FIXABLE
from ogive.io.banks.building import trait_of
from ogive.io.banks.media import with_media
from ogive.io.banks.reading import read_bank
from ogive.io.banks.recognition import parameter_headers
from ogive.io.paths import local_path
from ogive.io.problems import within
from ogive.io.tables.containers import Source
from ogive.io.tables.grids import ROW
from ogive.io.tables.table import Table, open_table
from ogive.irt import Bank
from ogive.irt.bank import listed_ids
from ogive.irt.coding import Coding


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
        for item, value in zip(ids, table.numbers(frame, headers[name]), strict=True):
            if value is not None:
                fixed.setdefault(item, {})[name] = value
    taken = [ROW, *(headers[name] for name in ("model", "trait", *marks, *held) if name in headers)]
    with within(table.name):
        bank = read_bank(frame.drop(taken).with_columns(model=pl.lit("trial")))
    if isinstance(source, str | os.PathLike):
        bank = with_media(bank, local_path(source).parent)
    models = frame[headers["model"]] if "model" in headers else [None] * len(ids)
    traits = {trait_of(h): _marked(table, frame, h, ids) for h in map(headers.__getitem__, marks)}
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
