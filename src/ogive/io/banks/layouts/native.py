"""Ogive's own layout."""

from dataclasses import replace

import numpy as np

from ogive._core.errors import InputError
from ogive.io.banks.layouts.columns import difficulties, numbered, of_model, only
from ogive.io.banks.layouts.layout import Columns, K, Layout
from ogive.irt import Bank


def _write(bank: Bank, as_difficulties: bool = False) -> Columns:
    columns: Columns = {"id": bank.ids, "model": bank.models}
    slopes = np.where(bank.scored[:, None], bank.slopes, np.nan)
    columns |= dict(zip(bank.per_trait("a"), slopes.T, strict=True))
    prefix, values = (
        ("b", difficulties(bank)) if as_difficulties else ("intercept", bank.intercepts)
    )
    columns |= {prefix: values[:, 0]} if values.shape[1] == 1 else numbered(prefix, values)
    if (nominal := of_model(bank, "nominal")).any():
        columns |= numbered("weight", only(nominal, bank.weights))
    for name, asymptotes, default in (("lower", bank.lower, 0), ("upper", bank.upper, 1)):
        if (asymptotes != default).any():
            columns[name] = only(of_model(bank, "logistic"), asymptotes)
    if clashes := [name for name in bank.attributes if name in columns]:
        raise InputError(f"the attribute {clashes[0]!r} has the name of a parameter. Rename it.")
    return columns | dict(bank.attributes)


OGIVE = Layout(
    "ogive",
    "Ogive's own",
    {rf"a|a_(?!(?:se|sd|err\w*|std\w*)$).+|lower|upper|(b|intercept){K}?|weight{K}": r"\g<0>"},
    needs="",
    aliases=("py-irt",),
    write=_write,
)
OGIVE_B = replace(
    OGIVE,
    name="ogive-b",
    meaning="Ogive's own, with difficulties",
    aliases=(),
    write=lambda bank: _write(bank, as_difficulties=True),
)
