"""R mirt's tables of coefficients."""

import re
from functools import partial

import numpy as np
import polars as pl

from ogive._core.errors import InputError
from ogive._core.stored import is_reopening
from ogive._core.text import listing
from ogive.io.banks.layouts.columns import numbered, of_model, only, refuse_items
from ogive.io.banks.layouts.layout import Columns, FileFormat, K, Layout, PriorTable, prior_table
from ogive.io.banks.models import MODEL_NAMES
from ogive.io.banks.parameters import ParameterTable
from ogive.io.problems import warn
from ogive.io.tables import cells
from ogive.io.tables.grids import CellGrid
from ogive.io.tables.table import Table
from ogive.irt import Bank
from ogive.irt.checks import MAX_ITEMS

_ASYMPTOTES = {"g": "lower", "u": "upper"}
_SHIFTED = dict.fromkeys(["gpcmirt", "rsm"], "partial_credit")
_SHIFTED |= dict.fromkeys(["grsm", "grsmirt"], "graded")
#: The most that figures given to two decimals are off by.
_ROUNDING = 0.0051


def _adapt(table: ParameterTable) -> None:
    """Each row's model shows in which cells it fills. Category 0 becomes the baseline."""
    intercepts, weights = table.series("intercept", 0), table.series("weight", 0)
    stated = np.array([MODEL_NAMES.get(name, name) for name in table.models])
    softmax = ~np.isnan(intercepts[:, 0])
    weighted = ~np.isnan(weights).all(axis=1)
    table.refuse(weighted & ~softmax, "intercept0", "is blank, but the item has ak columns.")
    if intercepts.shape[1] > 1:
        table.put_series("intercept", intercepts[:, 1:] - np.nan_to_num(intercepts[:, :1]))
        table.models[~np.isnan(intercepts[:, 1])] = "graded"
    table.models[softmax] = "partial_credit"
    if weights.shape[1] > 1:
        weights = weights[:, 1:] - weights[:, :1]
        counting = (weights == np.arange(1, weights.shape[1] + 1)) | np.isnan(weights)
        same_length = (~np.isnan(weights)).sum(axis=1) == (~np.isnan(intercepts[:, 1:])).sum(axis=1)
        nominal = weighted & ~(counting.all(axis=1) & same_length)
        table.models[nominal] = "nominal"
        table.put_series("weight", only(nominal, weights))
    several = ~np.isnan(intercepts[:, 2:]).all(axis=1)
    agrees = np.where(softmax, np.isin(stated, ("partial_credit", "nominal")), stated == "graded")
    if not is_reopening():
        cause = "does not match the row's columns: d1, d2, … are graded, and with d0 are not."
        table.refuse(several & (stated != "") & ~agrees, "model", cause)


def _shifted_steps(table: ParameterTable) -> None:
    """`c` is added to each step's a·(θ − b) in gpcmIRT and rsm, and grsm is a·(θ + b + c)."""
    if (table.models == "").all():
        raise InputError(
            f"{table.name}: R mirt gives the header a1, b1, …, c to several models (gpcmIRT, rsm "
            "and grsm), in which it means different things. Set model to the one that was fitted."
        )
    table.refuse(~table.of_model(*_SHIFTED), "model", "must be gpcmIRT, rsm or grsm beside c.")
    table.refuse(np.isnan(table["shift"]), "shift", "is blank.")
    slope, shift, b = table["a"][:, None], np.nan_to_num(table["shift"])[:, None], table.series("b")
    is_graded = table.of_model("grsm", "grsmirt")[:, None]
    table.put_series("b", np.where(is_graded, -(b + shift), b - shift / np.where(slope, slope, 1)))


def _nominal(table: ParameterTable) -> None:
    """Each category has a slope and an intercept, and mirt centres both on 0."""
    slopes, intercepts = table.series("slope"), table.series("constant")
    off_centre = np.fmax(*(abs(np.nan_to_num(v).mean(axis=1)) for v in (slopes, intercepts)))
    if (table.models == "").all() and (off_centre > _ROUNDING).any():
        raise InputError(
            f"{table.name}: a1, a2, …, c1, c2, … do not sum to 0, as those of R mirt's nominal "
            'items do. If they are each category\'s slope and intercept, set model = "nominal". If '
            "they are a graded item's slopes and intercepts, head the intercepts d1, d2, …."
        )
    table.refuse(~table.of_model("", "nominal", "nrm"), "model", "must be nominal in this layout.")
    table.put_series("weight", slopes[:, 1:] - slopes[:, :1])
    table.put_series("intercept", intercepts[:, 1:] - intercepts[:, :1])


def _is_whole_list(grid: CellGrid) -> bool:
    return any(_is_list_header(cell) for row in [grid.names or [], *grid.head[:5]] for cell in row)


def _is_list_header(cell: str) -> bool:
    return re.fullmatch(r"items\.(a1?|b1?|d1?)", cell) is not None


def _open_whole_list(grid: CellGrid) -> tuple[Table, PriorTable]:
    """All of `coef(fit, simplify = TRUE)`: R repeats the means and covariances down the rows."""
    whole = Table.under_header(grid, _is_list_header)
    frame, names = whole.read(limit=MAX_ITEMS), whole.columns
    after = names[names.index("means") + 1 :] if "means" in names else []
    covariances = [name for name in after if name.startswith("cov.")] or after[:1]
    group = ["means", *covariances] if covariances else []
    items = frame.drop(group).rename(lambda name: name.removeprefix("items."))
    if not group:
        return Table.of_rows(items, grid), None
    moments = frame.select(cells.number(pl.col(name)).alias(name) for name in group).to_numpy()
    k = len(covariances)
    repeats = np.array_equal(moments[k:], moments[:-k])
    if len(moments) < k or np.isnan(moments).any() or not repeats:
        raise InputError(
            f"{grid.name}: the columns {listing(group)} do not repeat one mean and covariance. "
            "Delete them, and state the group's distribution in [prior]."
        )
    return Table.of_rows(items, grid), prior_table(moments[:k, 0], moments[:k, 1:])


def _write(bank: Bank) -> Columns:
    refuse_items(bank, ~bank.scored, "mirt's layout cannot hold trial items")
    if len(bank.traits) > 1 and bank.traits != tuple(f"t{k + 1}" for k in range(len(bank.traits))):
        warn(f"mirt's layout numbers the traits: a1, a2, … are {', '.join(bank.traits)}.")
    logistic, softmax = of_model(bank, "logistic"), of_model(bank, "partial_credit", "nominal")
    columns = {"": bank.ids} | numbered("a", bank.slopes)
    if logistic.any():
        binary = {"d": bank.intercepts[:, 0], "g": bank.lower, "u": bank.upper}
        columns |= {name: only(logistic, values) for name, values in binary.items()}
    if softmax.any():
        baseline = only(softmax, np.zeros(len(bank)))
        columns |= {"ak0": baseline} | numbered("ak", bank.weights) | {"d0": baseline}
    if not logistic.all():
        columns |= numbered("d", only(~logistic, bank.intercepts))
    return columns


_WHOLE_LIST = FileFormat(_is_whole_list, _open_whole_list, is_implied=False)
_layout = partial(Layout, has_scaling=False, file_format=_WHOLE_LIST)

LAYOUTS = (
    _layout(
        "mirt",
        "R mirt's slopes and intercepts, where d is an intercept",
        {rf"a{K}": r"a\1", "a": "a1", r"d(\d*)": r"intercept\1", r"ak(\d+)": r"weight\1"}
        | _ASYMPTOTES,
        needs=r"a1|g|d1 d\d*",
        adapt=_adapt,
        matrix="a# d g u",
        write=_write,
    ),
    _layout(
        "mirt-irt",
        "R mirt's IRTpars, where g and u are the asymptotes",
        {"a1?": "a", rf"b{K}?": r"\g<0>"} | _ASYMPTOTES,
        needs=r"a1? b\d*",
        matrix="a b g u",
    ),
    _layout(
        "mirt-irt-traits",
        "R mirt's IRTpars for several traits, of which each item measures one",
        {rf"a{K}|b{K}?": r"\g<0>"} | _ASYMPTOTES,
        needs=r"a1 a2 b\d*",
    ),
    _layout(
        "mirt-rsm",
        "R mirt's gpcmIRT, rsm and grsm, where c shifts all of an item's steps",
        {"a1": "a", rf"b{K}": r"b\1", "c": "shift"},
        needs="a1 b1 c",
        adapt=_shifted_steps,
        own_models=_SHIFTED,
    ),
    _layout(
        "mirt-nominal",
        "R mirt's IRTpars for nominal items: each category's slope and intercept",
        {rf"a{K}": r"slope\1", rf"c{K}": r"constant\1"},
        needs="a1 a2 c1 c2",
        model="nominal",
        adapt=_nominal,
        own_models={"nominal": "nominal", "nrm": "nominal"},
    ),
)
