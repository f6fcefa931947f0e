"""Writing a bank in Ogive's layout or another program's."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from ogive._core.arrays import Floats, Mask
from ogive._core.errors import InputError, suggestion
from ogive.io.banks.answer_options import key_header
from ogive.io.output import Destination, write_table
from ogive.io.problems import listing, warn
from ogive.irt import Bank

Columns = dict[str, Any]


def write_bank(bank: Bank, path: Destination | None, layout: str = "ogive") -> None:
    """Write `bank_table` as CSV, TSV, Excel or Parquet, by the path's extension."""
    write_table(bank_table(bank, layout), path)


def bank_table(bank: Bank, layout: str = "ogive") -> pl.DataFrame:
    """The bank as a table that `read_bank` reads back, with D folded in: read it with D = 1.

    `ogive` holds everything exactly; `ogive-b` gives difficulties in place of intercepts. The
    others refuse items that they cannot hold, and warn of attributes that they leave out.
    """
    name = layout.lower()
    if name not in WRITERS:
        raise InputError(f"layout {layout!r} cannot be written.{suggestion(name, WRITERS)}")
    columns = WRITERS[name](bank)
    kept = {column.lower() for column in columns}
    if "key" in columns:
        header = key_header(bank.attributes)
        columns = {header if column == "key" else column: row for column, row in columns.items()}
    if lost := [attribute for attribute in bank.attributes if attribute not in kept]:
        warn(f"the {name} layout has no place for {listing(lost)}, which was left out.")
    if bank.population:
        stated = " and ".join(f"{key} = {value}" for key, value in bank.population.items())
        warn(f"no layout that Ogive writes holds a population. Give [prior] {stated}.")
    frame = pl.DataFrame(
        [_series(values).alias(str(at)) for at, values in enumerate(columns.values())]
    )
    frame.columns = list(columns)
    return frame


def _ogive(bank: Bank, difficulties: bool = False) -> Columns:
    columns: Columns = {"id": bank.ids, "model": bank.models}
    slopes = np.where(bank.scored[:, None], bank.slopes, np.nan)
    columns |= dict(zip(bank.per_trait("a"), slopes.T, strict=True))
    prefix, values = ("b", _difficulties(bank)) if difficulties else ("intercept", bank.intercepts)
    columns |= {prefix: values[:, 0]} if values.shape[1] == 1 else _numbered(prefix, values)
    if (nominal := _is(bank, "nominal")).any():
        columns |= _numbered("weight", _only(nominal, bank.weights))
    for name, asymptotes, default in (("lower", bank.lower, 0), ("upper", bank.upper, 1)):
        if (asymptotes != default).any():
            columns[name] = _only(_is(bank, "logistic"), asymptotes)
    if clashes := [name for name in bank.attributes if name in columns]:
        raise InputError(f"the attribute {clashes[0]!r} has the name of a parameter. Rename it.")
    return columns | dict(bank.attributes)


def _mirt(bank: Bank) -> Columns:
    _refuse(bank, ~bank.scored, "mirt's layout cannot hold trial items")
    if len(bank.traits) > 1 and bank.traits != tuple(f"t{k + 1}" for k in range(len(bank.traits))):
        warn(f"mirt's layout numbers the traits: a1, a2, … are {', '.join(bank.traits)}.")
    logistic, softmax = _is(bank, "logistic"), _is(bank, "partial_credit", "nominal")
    columns = {"": bank.ids} | _numbered("a", bank.slopes)
    if logistic.any():
        binary = {"d": bank.intercepts[:, 0], "g": bank.lower, "u": bank.upper}
        columns |= {name: _only(logistic, values) for name, values in binary.items()}
    if softmax.any():
        baseline = _only(softmax, np.zeros(len(bank)))
        columns |= {"ak0": baseline} | _numbered("ak", bank.weights) | {"d0": baseline}
    if not logistic.all():
        columns |= _numbered("d", _only(~logistic, bank.intercepts))
    return columns


def _catr(bank: Bank) -> Columns:
    """catR takes one model per bank, but a 2PL item is a two-category item of any of them."""
    _refuse_beyond_one_trait(bank, "catR's")
    numbered = bank.ids == tuple(str(number + 1) for number in range(len(bank)))
    columns: Columns = {} if numbered else {"": bank.ids}
    slopes, polytomous = bank.slopes[:, 0], bank.categories > 2
    models = set(np.array(bank.models)[polytomous | _is(bank, "nominal")])
    if models:
        asymptotic = (bank.lower > 0) | (bank.upper < 1)
        _refuse(bank, asymptotic, "catR's layout cannot mix asymptotes with polytomous items")
    if not models:
        columns |= {"a": slopes, "b": _difficulties(bank)[:, 0], "c": bank.lower, "d": bank.upper}
    elif "graded" in models:
        others = ~_is(bank, "graded") & (polytomous | _is(bank, "nominal"))
        _refuse(bank, others, "catR's layout cannot mix graded items with other polytomous ones")
        columns |= {"alphaj": slopes} | _numbered("betaj", _difficulties(bank))
    elif "nominal" in models:
        weights = np.where(np.isnan(bank.intercepts), np.nan, np.nan_to_num(bank.weights, nan=1))
        for k in range(weights.shape[1]):
            columns[f"alpha{k + 1}"] = slopes * weights[:, k]
            columns[f"c{k + 1}"] = bank.intercepts[:, k]
    else:
        columns |= {"alphaj": slopes} | _numbered("deltaj", _difficulties(bank))
    return columns | ({"Group": bank.attributes["group"]} if "group" in bank.attributes else {})


def _testdesign(bank: Bank) -> Columns:
    _refuse_beyond_one_trait(bank, "TestDesign's")
    _refuse(bank, bank.upper < 1, "TestDesign's layout cannot hold an upper asymptote")
    guessed = bank.lower > 0
    values = np.column_stack([bank.slopes, _difficulties(bank)])
    if guessed.any():
        values = np.pad(values, ((0, 0), (0, values.shape[1] < 3)), constant_values=np.nan)
        values[guessed, 2] = bank.lower[guessed]
    kinds = [guessed, bank.categories == 2, _is(bank, "graded")]
    models = np.select(kinds, ["3PL", "2PL", "GR"], "GPC")
    return {"ID": bank.ids, "MODEL": models.tolist()} | _numbered("PAR", values)


def _difficulties(bank: Bank) -> Floats:
    """Each item's b: its difficulty, thresholds or steps."""
    if len(bank.traits) > 1:
        raise InputError(f"difficulties need one trait, but the bank has {len(bank.traits)}.")
    _refuse(bank, _is(bank, "nominal"), "this layout gives difficulties, which nominal items lack")
    flat = bank.scored & (bank.slopes[:, 0] == 0)
    _refuse(bank, flat, "this layout gives difficulties, which items of slope 0 lack")
    steps = np.diff(bank.intercepts, axis=1, prepend=0)
    intercepts = np.where(_is(bank, "partial_credit")[:, None], steps, bank.intercepts)
    exact = -intercepts / np.where(bank.scored[:, None], bank.slopes, np.nan)
    # Rounding off the last bits gives back the figures that were read, such as 0.3.
    return np.array([float(f"{b:.14g}") for b in exact.ravel()]).reshape(exact.shape)


def _refuse_beyond_one_trait(bank: Bank, whose: str) -> None:
    if len(bank.traits) > 1:
        raise InputError(
            f"{whose} layout holds one trait, but the bank has {len(bank.traits)}. "
            "Write Ogive's or mirt's."
        )
    _refuse(bank, ~bank.scored, f"{whose} layout cannot hold trial items")


def _refuse(bank: Bank, items: Mask, cause: str) -> None:
    if items.any():
        names = listing([bank.ids[at] for at in np.flatnonzero(items)])
        raise InputError(f"{cause}: {names}. The ogive layout holds every bank.")


def _is(bank: Bank, *models: str) -> Mask:
    return np.isin(bank.models, models)


def _only(items: Mask, values: Floats) -> Floats:
    return np.where(items, values.T, np.nan).T


def _numbered(prefix: str, values: Floats) -> Columns:
    return {f"{prefix}{k}": column for k, column in enumerate(values.T, 1)}


def _series(values: Any) -> pl.Series:
    if isinstance(values, np.ndarray):
        return pl.Series(values + 0.0, nan_to_null=True)  # Adding 0 drops the sign of -0.
    given = [value for value in values if value is not None]
    if given and all(isinstance(value, float) for value in given):
        return pl.Series(values, dtype=pl.Float64).fill_nan(None)
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)


WRITERS: dict[str, Callable[[Bank], Columns]] = {
    "ogive": _ogive,
    "ogive-b": lambda bank: _ogive(bank, difficulties=True),
    "mirt": _mirt,
    "catr": _catr,
    "testdesign": _testdesign,
}
