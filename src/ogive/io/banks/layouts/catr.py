"""catR's matrices, one for each of its models."""

from dataclasses import replace

import numpy as np

from ogive.io.banks.layouts.columns import (
    difficulties,
    numbered,
    of_model,
    refuse_items,
    require_one_trait,
)
from ogive.io.banks.layouts.layout import Columns, K, Layout
from ogive.io.banks.parameters import ParameterTable
from ogive.irt import Bank


def _modified_graded(table: ParameterTable) -> None:
    table.put_series("b", table["location"][:, None] - table.series("b"))


def _rating_scale(table: ParameterTable) -> None:
    table.put_series("b", table["location"][:, None] + table.series("b"))


def _write(bank: Bank) -> Columns:
    """catR takes one model per bank, but a 2PL item is a two-category item of any of them."""
    require_one_trait(bank, "catR's")
    is_counted = bank.ids == tuple(str(number + 1) for number in range(len(bank)))
    columns: Columns = {} if is_counted else {"": bank.ids}
    slopes, polytomous = bank.slopes[:, 0], bank.categories > 2
    models = set(np.array(bank.models)[polytomous | of_model(bank, "nominal")])
    if models:
        asymptotic = (bank.lower > 0) | (bank.upper < 1)
        refuse_items(bank, asymptotic, "catR's layout cannot mix asymptotes with polytomous items")
    if not models:
        columns |= {"a": slopes, "b": difficulties(bank)[:, 0], "c": bank.lower, "d": bank.upper}
    elif "graded" in models:
        others = ~of_model(bank, "graded") & (polytomous | of_model(bank, "nominal"))
        refuse_items(
            bank, others, "catR's layout cannot mix graded items with other polytomous ones"
        )
        columns |= {"alphaj": slopes} | numbered("betaj", difficulties(bank))
    elif "nominal" in models:
        weights = np.where(np.isnan(bank.intercepts), np.nan, np.nan_to_num(bank.weights, nan=1))
        for k in range(weights.shape[1]):
            columns[f"alpha{k + 1}"] = slopes * weights[:, k]
            columns[f"c{k + 1}"] = bank.intercepts[:, k]
    else:
        columns |= {"alphaj": slopes} | numbered("deltaj", difficulties(bank))
    return columns | ({"Group": bank.attributes["group"]} if "group" in bank.attributes else {})


_GPCM = Layout(
    "catr-gpcm",
    "catR's partial credit model, generalised if it has alphaj",
    {"alphaj": "a", rf"deltaj{K}": r"b\1"},
    needs="deltaj1",
    model="partial_credit",
    matrix="alphaj deltaj#",
    matrix_models=("gpc", "gpcm"),
)
LAYOUTS = (
    Layout(
        "catr",
        "catR's and catsim's, where d is the upper asymptote",
        {"a": "a", "b": "b", "c": "lower", "d": "upper"},
        needs="b c",
        aliases=("catsim",),
        matrix="a b c d",
        write=_write,
    ),
    Layout(
        "catr-grm",
        "catR's graded response model",
        {"alphaj": "a", rf"betaj{K}": r"b\1"},
        needs="alphaj betaj1",
        model="graded",
        matrix="alphaj betaj#",
        matrix_models=("graded", "gr", "grm"),
    ),
    Layout(
        "catr-mgrm",
        "catR's modified graded response model",
        {"alphaj": "a", "bj": "location", rf"c{K}": r"b\1"},
        needs="alphaj bj c1",
        model="graded",
        adapt=_modified_graded,
        own_models={"mgrm": "graded"},
        matrix="alphaj bj c#",
    ),
    _GPCM,
    replace(_GPCM, name="catr-pcm", matrix="deltaj#", matrix_models=("pc", "pcm")),
    Layout(
        "catr-rsm",
        "catR's rating scale model",
        {"lambdaj": "location", rf"delta{K}": r"b\1"},
        needs="lambdaj delta1",
        model="partial_credit",
        adapt=_rating_scale,
        own_models={"rsm": "partial_credit"},
        matrix="lambdaj delta#",
    ),
    Layout(
        "catr-nrm",
        "catR's nominal response model",
        {rf"alpha{K}": r"weight\1", rf"c{K}": r"intercept\1"},
        needs="alpha1 c1",
        model="nominal",
        has_scaling=False,
        matrix="alpha# c#",
        matrix_models=("nominal", "nrm"),
    ),
)
