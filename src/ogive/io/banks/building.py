"""Building a `Bank` from columns in Ogive's layout."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from ogive._core.arrays import Floats, Mask
from ogive._core.errors import InputError
from ogive._core.stored import is_reopening, refuse_new
from ogive._core.text import listing
from ogive.io.banks.models import MODEL_NAMES, WITHOUT_SLOPES, unknown_model
from ogive.io.banks.parameters import ParameterTable
from ogive.io.problems import within
from ogive.io.tables import cells
from ogive.io.tables.table import is_text_column
from ogive.irt import Bank, BankError
from ogive.irt.checks import check_size
from ogive.irt.coding import BLANKS, normalized_code

_STEEPEST_USUAL_SLOPE = 10
_FEWER_PARAMETERS = {"lower": ("rasch", "1pl", "2pl"), "upper": ("rasch", "1pl", "2pl", "3pl")}


def build_bank(
    table: ParameterTable,
    attributes: Mapping[str, Sequence[Any]],
    model: str | None,
    D: float,
    population: Mapping[str, Any] | None,
) -> Bank:
    """The bank, or `Problems` with every fault in the file's own rows and columns."""
    columns, traits = _slope_columns(table)
    difficulties, given_intercepts = _thresholds(table, "b"), _thresholds(table, "intercept")
    width = max(difficulties.shape[1], given_intercepts.shape[1], table.series("weight").shape[1])
    with within(table.name):
        check_size(len(table), len(columns), width + 1)
    difficulties, intercepts = _widened(difficulties, width), _widened(given_intercepts, width)
    by_difficulty = _any_given(difficulties)
    models = _models(table, model, _any_given(np.fmax(difficulties, intercepts)[:, 1:]))
    if columns[0] not in table.numbers and len(columns) == 1:
        _check_slopes_are_one(table, attributes, models)
    slopes = np.column_stack([table[column] for column in columns])
    if len(columns) == 1:
        absent = columns[0] not in table.numbers
        slopes[np.isnan(slopes[:, 0]) & (absent | table.of_model("rasch", "1pl"))] = 1
    _check_difficulties(table, by_difficulty, intercepts, models, slopes)
    steps = (models == "partial_credit")[:, None]
    # Unlike cumsum, this leaves a gap as a gap, for the bank to find.
    sums = np.where(np.isnan(difficulties), np.nan, np.nancumsum(difficulties, axis=1))
    locations = np.where(steps, sums, difficulties)
    # A faulty slope is reported by itself, without dragging the thresholds along.
    scale = np.nan_to_num(slopes.sum(axis=1, keepdims=True), nan=1.0)
    intercepts = np.where(by_difficulty[:, None], -scale * locations, intercepts)
    weights = _widened(table.series("weight"), width)
    unused = _any_given(weights) & (models != "nominal")
    table.refuse(unused, "weight1", "is given, but only nominal items have weights.")
    _check_upper(table, table["upper"])
    used = np.flatnonzero(_any_given(np.fmax(intercepts, weights).T)).max(initial=0) + 1
    try:
        bank = Bank(
            D * slopes,
            D * intercepts[:, :used],
            ids=table.ids,
            traits=traits,
            models=models.tolist(),
            weights=weights[:, :used],
            lower=_asymptote(table, "lower", 0.0),
            upper=_asymptote(table, "upper", 1.0),
            attributes=attributes,
            D=D,
            population=population,
        )
    except BankError as error:
        _translate(error, table, columns, traits, by_difficulty)
    table.raise_faults()
    return bank


def _slope_columns(table: ParameterTable) -> tuple[list[str], list[str] | None]:
    """The slope columns, and the traits if their headers name them."""
    named = [column for column in table.numbers if column.startswith("a_")]
    if named and "a" in table.numbers:
        raise InputError(
            f"{table.name}: columns a and {table.origins[named[0]]} both look like slopes. "
            "Give every slope a trait, as a_verbal, or rename the one that is not a slope."
        )
    if named:
        # Capitals in a trait's name are meant only if the rest of the header has none.
        headers = [table.origins[column] for column in named]
        return named, list(map(trait_of, headers))
    if any(re.fullmatch(r"a\d+", column) for column in table.numbers):
        return [f"a{trait + 1}" for trait in range(table.series("a").shape[1])], None
    return ["a"], None


def _check_slopes_are_one(
    table: ParameterTable, attributes: Mapping[str, Sequence[Any]], models: Any
) -> None:
    """With no slope column, another column of numbers may be one under a name unknown to us."""
    if (table.of_model(*WITHOUT_SLOPES) | np.isin(models, ("nominal", "trial"))).all():
        return
    if suspects := [name for name, row in attributes.items() if _could_be_slopes(name, row)]:
        rasch = "pcm" if "partial_credit" in models else "rasch"
        declare = "add a column a of ones" if "graded" in models else f'set model = "{rasch}"'
        refuse_new(
            f"{table.name} has no column of slopes, but {listing(suspects)} could be one. "
            f"Rename it a if it is. If every slope is 1, {declare}."
        )


def _could_be_slopes(name: str, values: Sequence[Any]) -> bool:
    """Mostly small numbers, and not all whole as those of grades and levels are."""
    given = [str(value) for value in values if normalized_code(value) not in BLANKS]
    numeric = list(filter(cells.is_number, given))
    if name.startswith("se_") or is_text_column(name) or 2 * len(numeric) < len(given):
        return False
    numbers = pl.select(cells.number(pl.lit(pl.Series(numeric, dtype=pl.String)))).to_numpy()
    return bool((numbers % 1).any() and 0 < np.median(numbers) < _STEEPEST_USUAL_SLOPE)


def _check_upper(table: ParameterTable, upper: Floats) -> None:
    """Other programs' `d` may be an intercept, and their `slipping` the chance of a slip."""
    header = table.origins.get("upper", "upper")
    if header.lower() not in ("upper", "u") and not is_reopening():
        for at in np.flatnonzero((upper > 0) & (upper <= 0.5)).tolist():
            table.fault(
                at,
                "upper",
                f"is {upper[at]:g}, which is very low for an upper asymptote. Use the headers a, "
                "b, lower and upper to say what is meant; upper is 1 minus the chance of a slip.",
            )


def _thresholds(table: ParameterTable, prefix: str) -> Floats:
    """A mixed bank may hold its binary items' `b` apart from the others' `b1`."""
    values, single = table.series(prefix), table[prefix]
    is_single = ~np.isnan(single)
    both = is_single & _any_given(values)
    other = table.origins.get(f"{prefix}1", "numbered ones")
    advice = (
        "If the numbered ones are offsets from it, add it to each of them. Then leave it blank."
    )
    table.refuse(both, prefix, f"is given as well as {other}. {advice}")
    values[is_single, 0] = single[is_single]
    return values


def _any_given(values: Floats) -> Mask:
    return np.asarray(~np.isnan(values).all(axis=1))


def _widened(values: Floats, width: int) -> Floats:
    return np.pad(values, ((0, 0), (0, width - values.shape[1])), constant_values=np.nan)


def _models(table: ParameterTable, declared: str | None, polytomous: Mask) -> Any:
    """Each item's model. The declared one serves items whose model the file leaves open."""
    is_open = table.models == ""
    if declared:
        family = MODEL_NAMES[declared]
        binary = ~np.isnan(np.fmax(table["b"], table["intercept"])) & polytomous.any()
        # "pcm" says more than the "partial_credit" that a layout implies.
        is_open |= (table.models == family) & (declared in ("pc", "pcm"))
        table.models[is_open & ~(binary & (family != "logistic"))] = declared
        if family not in {MODEL_NAMES.get(name or "logistic") for name in set(table.models)}:
            raise InputError(f"{table.name} gives each item's model, and none is {declared}.")
    elif is_open.all() and polytomous.any():
        raise InputError(
            f"{table.name}: the header is the same for graded and for partial-credit items. "
            'Set model to "graded" or "partial_credit", or add a model column.'
        )
    for name in set(table.models) - set(MODEL_NAMES) - {""}:
        table.refuse(table.models == name, "model", unknown_model(name))
    return np.array([MODEL_NAMES.get(name or "logistic", name) for name in table.models])


def _check_difficulties(
    table: ParameterTable, given: Mask, intercepts: Floats, models: Any, slopes: Floats
) -> None:
    column = "b" if "b" in table.numbers else "b1"
    twice = given & _any_given(intercepts)
    table.refuse(twice, column, "is given as well as an intercept. Keep one or the other.")
    several = (
        "needs one trait, but the item has slopes on several. Give the intercept in a·θ + "
        "intercept instead: in R mirt, leave IRTpars off."
    )
    table.refuse(given & (np.count_nonzero(np.nan_to_num(slopes), axis=1) > 1), column, several)
    table.refuse(
        given & (models == "nominal"), column, "is given, but nominal items need intercepts."
    )


def _asymptote(table: ParameterTable, column: str, default: float) -> Floats:
    values = np.nan_to_num(table[column], nan=default)
    contradicted = table.of_model(*_FEWER_PARAMETERS[column]) & (values != default)
    table.refuse(contradicted, column, f"is given, but the item's model has no {column} asymptote.")
    return values


def _translate(
    error: BankError,
    table: ParameterTable,
    slope_columns: list[str],
    traits: list[str] | None,
    by_difficulty: Mask,
) -> None:
    """File the bank's complaints under the columns that the values came from."""
    names = traits or [f"t{trait + 1}" for trait in range(len(slope_columns))]
    slopes = dict(zip((f"a_{name}" for name in names), slope_columns, strict=True))
    slopes["a"] = slope_columns[0]
    has_intercepts = any(column.startswith("intercept") for column in table.numbers)
    for at, column, cause in error.problems:
        if column.startswith("intercept"):
            prefix = "intercept" if has_intercepts and not by_difficulty[at] else "b"
            column = column.replace("intercept", prefix)
            if column == f"{prefix}1" and column not in table.numbers:
                column = prefix
        table.fault(at, slopes.get(column, column), cause)


def trait_of(header: str) -> str:
    """Of `a_<trait>`. Where a spreadsheet has put the header in capitals, they mean nothing."""
    return header[2:] if header.startswith("a_") else header[2:].lower()
