"""The attributes of items or of passages, as constraints see them: text, or numbers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ogive.arrays import Floats, Labels, Mask
from ogive.errors import InputError, suggestion
from ogive.lazy import lazy

_LOGICAL = {"true": 1.0, "false": 0.0}


def _text(value: Any) -> str:
    """Empty where missing. Whole numbers read alike whether they came as 3 or as 3.0."""
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value)


def _number(text: str) -> float:
    try:
        number = float(_LOGICAL.get(text.lower(), text))
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


class Column:
    """One attribute. A quoted value is compared with its text, and a bare one with its numbers."""

    def __init__(self, name: str, values: Sequence[Any]) -> None:
        self.name = name
        self.text: Labels = np.array([_text(value) for value in values], str)
        self.known: Mask = (self.text != "") & (self.text != "NA")

    @lazy
    def _parsed(self) -> Floats:
        return np.array([_number(text) for text in self.text.tolist()])

    @lazy
    def is_numeric(self) -> bool:
        return not np.isnan(self._parsed[self.known]).any()

    @property
    def numbers(self) -> Floats:
        if not self.is_numeric:
            word = str(self.text[self.known & np.isnan(self._parsed)][0])
            raise InputError(f"{self.name} is used as a number, but holds text such as {word!r}.")
        return self._parsed

    @property
    def sortable(self) -> Floats | Labels:
        return self.numbers if self.is_numeric else self.text

    def against(self, value: str | float) -> tuple[Any, Any]:
        """This column and a value, in a form in which they can be compared."""
        return self.text if isinstance(value, str) else self.numbers, value

    def beside(self, other: "Column") -> tuple[Any, Any]:
        numeric = self.is_numeric and other.is_numeric
        return (self.numbers, other.numbers) if numeric else (self.text, other.text)

    def among(self, values: Sequence[str | float]) -> Mask:
        words = {value for value in values if isinstance(value, str)}
        if self.name == "id" and (absent := words - set(self.text.tolist())):
            # A mistyped id would silently weaken a list of enemies or of items to include.
            raise InputError(f"there is no id {min(absent)!r}. Correct it, or leave it out.")
        numbers = [value for value in values if not isinstance(value, str)]
        found = np.array([text in words for text in self.text.tolist()])
        return found | np.isin(self.numbers, numbers) if numbers else found


class Attributes:
    """Columns by name, in any letter case. `noun` is what a row is: an item or a passage."""

    def __init__(self, noun: str, ids: Sequence[str], values: Mapping[str, Sequence[Any]]) -> None:
        self.noun, self.ids = noun, ids
        self._values = {name.lower(): column for name, column in values.items()} | {"id": ids}
        self._columns: dict[str, Column] = {}

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, name: str) -> Column:
        if (key := name.lower()) not in self._values:
            hint = suggestion(key[:60], self._values)
            raise InputError(
                f"{self.noun}s have no attribute {name[:60]!r} (text needs quotes).{hint}"
            )
        if key not in self._columns:
            self._columns[key] = Column(key, self._values[key])
        return self._columns[key]

    def filled(self, name: str, rows: Mask) -> Column:
        """A column that must have a value in each of these rows."""
        column = self[name]
        for row in np.flatnonzero(rows & ~column.known).tolist():
            raise InputError(f"{self.noun} {self.ids[row]} has no {name}. Fill it in.")
        return column
