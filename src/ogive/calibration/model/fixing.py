"""The columns by which the table of items fixes a parameter."""

import math
import re
from itertools import compress

from ogive._core.errors import InputError
from ogive.calibration.model.specification import Fixed
from ogive.irt import Bank

FIXABLE = re.compile(r"a|lower|upper|slope_.+|(b|intercept|weight)([1-9]\d*)?")


def fixing_order(column: str) -> tuple[bool, int]:
    """Slopes first, since a threshold's intercept follows from them, and then step by step."""
    kind = column.rstrip("0123456789")
    return kind in ("b", "intercept"), int(column[len(kind) :] or 0)


def check_fixed_anchors(bank: Bank, fixed: Fixed) -> None:
    """The table may repeat an anchor's parameters, but not change them."""
    for item in map(bank.__getitem__, fixed.keys() & set(compress(bank.ids, bank.scored))):
        own = {"a": item.discrimination, "lower": item.lower, "upper": item.upper}
        own |= {f"slope_{t.lower()}": a for t, a in zip(bank.traits, item.slopes, strict=True)}
        steps = {"b": item.thresholds, "intercept": item.intercepts, "weight": item.weights}
        for kind, values in steps.items():
            own |= {f"{kind}{step}": value for step, value in enumerate(values, 1)}
            own |= {kind: values[0]} if len(values) == 1 else {}
        for column, value in fixed[item.id].items():
            if not math.isclose(own.get(column, math.nan), value, abs_tol=1e-6):
                raise InputError(
                    f"item {item.id} is an anchor, whose {column} is not {value:g}. To estimate it "
                    "again with that value fixed, name it in refit."
                )
