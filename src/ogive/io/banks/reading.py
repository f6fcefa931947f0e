"""Reading an item bank from any layout and container."""

import math
import os
import re
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ogive._core.arrays import Mask
from ogive._core.errors import InputError
from ogive._core.stored import is_reopening, refuse_new
from ogive.io.banks.answer_options import with_numbered_keys
from ogive.io.banks.building import build_bank
from ogive.io.banks.layouts import LAYOUTS, named_layouts
from ogive.io.banks.layouts.layout import Layout
from ogive.io.banks.layouts.py_irt import read_parameters
from ogive.io.banks.media import with_media
from ogive.io.banks.models import MODEL_NAMES, OTHER_MODELS, model_name, unknown_model
from ogive.io.banks.parameters import ParameterTable
from ogive.io.banks.recognition import (
    MODEL_HEADERS,
    has_only_questions,
    id_column,
    is_bank_header,
    open_items,
    recognise,
)
from ogive.io.paths import local_path
from ogive.io.problems import within
from ogive.io.tables import cells
from ogive.io.tables.containers import Source, holds_questions
from ogive.io.tables.grids import ROW, FrameGrid
from ogive.io.tables.table import Table, check_last_row, open_grid
from ogive.irt import Bank
from ogive.irt.checks import MAX_ITEMS, MAX_TRAITS, check_size

_OWN_MODELS = [layout.own_models for layout in LAYOUTS]
_OPTION_GAP = re.compile(r"(?:(?<=^option)|(?<=^match))[ _.](?=\d+$)")


class BankReading(NamedTuple):
    """A bank, and how its source was understood. `assumed` is what nothing stated."""

    bank: Bank
    layout: Layout
    container: str
    assumed: str


def read_bank(
    source: Source, *, D: float = 1.0, layout: str | None = None, model: str | None = None
) -> Bank:
    """Read an item bank in Ogive's layout or another program's.

    Parameters
    ----------
    source : path, bytes, file, table or array
        A CSV, Excel, Parquet, JSON Lines or other file; a polars or pandas frame, a dict of
        columns or a list of records; or a matrix whose columns are a, b, c, d.
    D : float, default 1.0
        The scaling constant that the parameters assume, such as 1.702.
    layout : str, optional
        Whose layout it is, such as "mirt" or "catr". By default it is recognised from the header.
    model : str, optional
        The model of items for which the source names none, such as "graded".

    Returns
    -------
    Bank
        The items, with D folded into their slopes and intercepts.

    Examples
    --------
    >>> bank = ogive.read_bank({"id": ["x1", "x2"], "a": [1.0, 2.0], "b": [-1.0, 0.5]})
    >>> bank.ids
    ('x1', 'x2')
    >>> bank.intercepts[:, 0].tolist()
    [1.0, -1.0]
    """
    return inspect_bank(source, D=D, layout=layout, model=model).bank


def inspect_bank(
    source: Source, *, D: float = 1.0, layout: str | None = None, model: str | None = None
) -> BankReading:
    """`read_bank`, with a note of how the source was read."""
    if not isinstance(D, int | float | np.number) or not 0 < D < math.inf:
        raise InputError(f"D is {D!r}, but must be a positive number, such as 1 or 1.702.")
    model = model and model_name(model)
    if model and not any(model in names for names in (MODEL_NAMES, *_OWN_MODELS)):
        raise InputError(f"model {unknown_model(model)}")
    named_layouts(layout)
    if (
        isinstance(source, str | os.PathLike)
        and local_path(source).is_file()
        and holds_questions(local_path(source))
    ):
        raise InputError(
            f"{source} is not a table. If it holds QTI, Canvas or Moodle questions, make a bank of "
            "them with `ogive convert`."
        )
    if fitted := read_parameters(source):
        grid = FrameGrid(pl.DataFrame(fitted[0]), os.fspath(source), "py-irt's parameters")
        table, population = Table.under_header(grid, is_bank_header), fitted[1]
    else:
        table, population = open_items(open_grid(source, is_bank_header, "the bank"), layout, model)
    if not (model or layout) and has_only_questions(table):
        model = "trial"
    found = recognise(table, layout)
    if model and model not in MODEL_NAMES and model not in found.own_models:
        raise InputError(f"model {unknown_model(model)}")
    if found.name == "catr-nrm" and not is_reopening():
        D = 1.0  # catR takes one D for all its models, and leaves it out of this one.
    if D != 1 and not found.has_scaling:
        refuse_new(
            f"{table.name}: D is {D:g}, but {found.name} parameters assume 1, so leave D out. If "
            "these do assume it, give them Ogive's headers: a, b or intercept, lower and upper."
        )
    parameters, attributes = _split(table, found, float(D))
    unstated = (parameters.models == "") & (model is None and not found.model)
    if model in found.own_models:
        parameters.models[parameters.models == ""], model = model, None
    # Absurd values overflow on the way, and are then refused by the bank.
    with np.errstate(over="ignore", invalid="ignore"):
        if found.adapt:
            found.adapt(parameters)
        for own, name in found.own_models.items():
            parameters.models[parameters.models == own] = name
        if found.model:
            parameters.models[parameters.models == ""] = found.model
        bank = build_bank(
            parameters, with_numbered_keys(parameters, attributes), model, float(D), population
        )
    if isinstance(source, str | os.PathLike) and not is_reopening():
        bank = with_media(
            bank.came_from([local_path(source).absolute()]), local_path(source).parent
        )
    assumed = _assumptions(bank, found, unstated, parameters)
    return BankReading(bank, found, table.description, assumed)


def _assumptions(bank: Bank, layout: Layout, unstated: Mask, parameters: ParameterTable) -> str:
    models = sorted(set(compress(bank.models, unstated)))
    notes = [f"{' and '.join(models)} items, as nothing names their model"] if models else []
    if layout.name.startswith("mirt") and {"logistic", "graded"} & set(models):
        notes.append("not mirt's ideal or sequential ones, which have the same headers")
    has_slopes = {*bank.models} - {"trial", "nominal"}
    if has_slopes and not any(re.fullmatch(r"a[_\d].*|a", n) for n in parameters.numbers):
        notes.append("slopes of 1")
    return "; ".join(notes)


def _split(table: Table, layout: Layout, D: float) -> tuple[ParameterTable, dict[str, list[Any]]]:
    """The table's parameters under Ogive's names, and its other columns as attributes."""
    headers = table.lower_case()
    claims = {header: name for h, header in headers.items() if (name := layout.claim(h))}
    _check_claims(table.name, claims)
    id_header = id_column(table)
    table.read_as_shown([id_header])
    frame = table.read(limit=MAX_ITEMS)
    if frame.height > MAX_ITEMS:
        raise InputError(f"{table.name} has more than {MAX_ITEMS:,} items, which is the limit.")
    if not frame.height:
        raise InputError(f"{table.name} has a header, but no items.")
    model_header = next((headers[name] for name in MODEL_HEADERS if name in headers), None)
    numbers = [str(number + 1) for number in range(frame.height)]
    ids = numbers if id_header is None else frame[id_header].fill_null("").to_list()
    check_last_row(table.name, frame[ROW][-1], ids[-1])
    models = [""] * frame.height if model_header is None else frame[model_header].fill_null("")
    parameters = ParameterTable(table.name, frame, ids, list(map(model_name, models)))
    parameters.origins["model"] = model_header or "model"
    _refuse_other_models(parameters, headers, layout)
    for header, name in claims.items():
        parameters.load(name, header)
    taken = {*claims, id_header, model_header, ""}
    kept = {
        _OPTION_GAP.sub("", h): written for h, written in headers.items() if written not in taken
    }
    attributes = {name: _attribute(frame[written], D) for name, written in kept.items()}
    return parameters, attributes


def _check_claims(place: str, claims: dict[str, str]) -> None:
    """Refuse from the header alone what is too large to read, or says one thing twice."""
    headers: dict[str, str] = {}
    for header, name in claims.items():
        if headers.setdefault(name, header) != header:
            raise InputError(f"{place}: columns {headers[name]} and {header} mean the same.")
    traits, categories = sum(name.startswith("a_") for name in headers), 2
    for match in filter(None, (re.fullmatch(r"([a-z]+)(\d+)", name) for name in headers)):
        number = int(match[2][:18])
        if match[1] == "a":
            traits = max(traits, number)
        else:
            categories = max(categories, number + 1 - MAX_TRAITS * (match[1] == "par"))
    with within(place):
        check_size(1, traits, categories)


def _refuse_other_models(table: ParameterTable, headers: dict[str, str], layout: Layout) -> None:
    """Before a layout takes each item's model from its columns, which these share with ours."""
    named = [headers[name] for name in (*MODEL_HEADERS, "item_type") if name in headers]
    for header in () if is_reopening() else named:
        for at, name in enumerate(map(model_name, table.frame[header].fill_null(""))):
            if OTHER_MODELS.fullmatch(name) and name not in layout.own_models:
                table.fault(at, header, unknown_model(name))
    table.raise_faults()


def _attribute(column: pl.Series, D: float) -> list[Any]:
    """Text, except that standard errors are numbers on the same scale as their parameters."""
    name = column.name.lower()
    if name.startswith("se_"):
        numbers = column.to_frame().select(cells.number(pl.first())).to_series()
        if numbers.null_count() == column.null_count():
            scaled = re.fullmatch(r"se_(a|a_.+|intercept\d*)", name)
            return (numbers * D if scaled else numbers).to_list()
    return column.to_list()
