"""TestDesign's item pools, whose columns PAR1, PAR2, … depend on each row's model."""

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

#: TestDesign's models in the order of their numbers, with what PAR1, PAR2, … hold.
_MODELS = {
    "1pl": ("b1",),
    "2pl": ("a", "b1"),
    "3pl": ("a", "b1", "lower"),
    "pc": ("b",),
    "gpc": ("a", "b"),
    "gr": ("a", "b"),
}


def _adapt(table: ParameterTable) -> None:
    values = table.series("par")
    count = values.shape[1]
    table.numbers["a"] = np.ones(len(table))
    for number, (model, meanings) in enumerate(_MODELS.items(), 1):
        rows = table.of_model(model, str(number))
        table.models[rows] = model
        steps = [f"b{k + 1}" for k in range(max(count - len(meanings), 0) + 1)]
        columns = [*meanings[:-1], *steps] if meanings[-1] == "b" else meanings
        table.distribute(rows, columns, len(meanings))
    known = table.of_model(*_MODELS)
    table.refuse(~known, "model", "must be 1PL, 2PL, 3PL, PC, GPC or GR, or 1 to 6.")


def _write(bank: Bank) -> Columns:
    require_one_trait(bank, "TestDesign's")
    refuse_items(bank, bank.upper < 1, "TestDesign's layout cannot hold an upper asymptote")
    guessed = bank.lower > 0
    values = np.column_stack([bank.slopes, difficulties(bank)])
    if guessed.any():
        values = np.pad(values, ((0, 0), (0, values.shape[1] < 3)), constant_values=np.nan)
        values[guessed, 2] = bank.lower[guessed]
    kinds = [guessed, bank.categories == 2, of_model(bank, "graded")]
    models = np.select(kinds, ["3PL", "2PL", "GR"], "GPC")
    return {"ID": bank.ids, "MODEL": models.tolist()} | numbered("PAR", values)


TESTDESIGN = Layout(
    "testdesign",
    "TestDesign's item pool",
    {rf"par{K}": r"par\1"},
    needs="model par1",
    adapt=_adapt,
    write=_write,
)
