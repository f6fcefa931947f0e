"""R mirt's tables of coefficients."""

import numpy as np

from ogive._core.stored import is_reopening
from ogive.io.banks.layouts.columns import numbered, of_model, only, refuse_items
from ogive.io.banks.layouts.layout import Columns, K, Layout
from ogive.io.banks.models import MODEL_NAMES
from ogive.io.banks.parameters import ParameterTable
from ogive.io.problems import warn
from ogive.irt import Bank

_ASYMPTOTES = {"g": "lower", "u": "upper"}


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


LAYOUTS = (
    Layout(
        "mirt",
        "R mirt's slopes and intercepts, where d is an intercept",
        {rf"a{K}": r"a\1", "a": "a1", r"d(\d*)": r"intercept\1", r"ak(\d+)": r"weight\1"}
        | _ASYMPTOTES,
        needs=r"a1|g|d1 d\d*",
        adapt=_adapt,
        has_scaling=False,
        matrix="a# d g u",
        write=_write,
    ),
    Layout(
        "mirt-irt",
        "R mirt's IRTpars, where g and u are the asymptotes",
        {"a1?": "a", rf"b{K}?": r"\g<0>"} | _ASYMPTOTES,
        needs=r"a1? b\d*",
        has_scaling=False,
        matrix="a b g u",
    ),
)
