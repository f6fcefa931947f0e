"""The attributes of items or of passages, as constraints see them: text, or numbers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ogive._core.arrays import Floats, Labels, Mask
from ogive._core.errors import InputError, suggestion
from ogive._core.lazy import lazy

_TRUTHS = {"true": 1.0, "false": 0.0}
#: As in R, T and F will do in a condition, and in a column that holds nothing else.
LOGICAL = _TRUTHS | {"t": 1.0, "f": 0.0}
#: The attribute that gives each row's position, counted from 1, by what a row is.
_POSITIONS = {"item": "index", "passage": "stindex"}


def _text(value: Any) -> str:
    """Empty where missing. Whole numbers read alike whether they came as 3 or as 3.0."""
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value)


def _number(text: str, words: Mapping[str, float]) -> float:
    try:
        number = float(words.get(text.lower(), text))
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


class Column:
    """One attribute. A quoted value is compared with its text, and a bare one with its numbers.

    `as_in_r`, a blank among text is the text "", where otherwise any blank is a missing value.
    """

    def __init__(self, name: str, values: Sequence[Any], as_in_r: bool = False) -> None:
        self.name, self.as_in_r = name, as_in_r
        self.text: Labels = np.array([_text(value) for value in values], str)
        self._filled: Mask = (self.text != "") & (self.text != "NA")

    @lazy
    def known(self) -> Mask:
        return self.text != "NA" if self._is_r_text else self._filled

    @property
    def _is_r_text(self) -> bool:
        return self.as_in_r and not self.is_numeric

    @lazy
    def _parsed(self) -> Floats:
        words = LOGICAL if self.is_logical else _TRUTHS
        return np.array([_number(text, words) for text in self.text.tolist()])

    @lazy
    def is_numeric(self) -> bool:
        return not np.isnan(self._parsed[self._filled]).any()

    @lazy
    def is_logical(self) -> bool:
        return all(text.lower() in LOGICAL for text in self.text[self._filled].tolist())

    @property
    def numbers(self) -> Floats:
        if not self.is_numeric:
            word = str(self.text[self._filled & np.isnan(self._parsed)][0])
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
        values = list(map(self.as_value, values))
        words = {value for value in values if isinstance(value, str)}
        if self.name == "id" and (absent := words - set(self.text.tolist())):
            # A mistyped id would silently weaken a list of enemies or of items to include.
            raise InputError(f"there is no id {min(absent)!r}. Correct it, or leave it out.")
        numbers = [value for value in values if not isinstance(value, str)]
        found = np.array([text in words for text in self.text.tolist()])
        return found | np.isin(self.numbers, numbers) if numbers else found

    def as_value(self, value: str | float) -> str | float:
        """A value to look for. R finds the number 1 among text, such as grades of K, 1 and 2."""
        if isinstance(value, str) or not self._is_r_text:
            return value
        return _text(value).upper() if isinstance(value, bool) else _text(value)


class Attributes:
    """Columns by name, in any letter case. `noun` is what a row is: an item or a passage.

    `positions` is each row's place in its own table, if that is not its place here.
    """

    def __init__(
        self,
        noun: str,
        ids: Sequence[str],
        values: Mapping[str, Sequence[Any]],
        as_in_r: bool = False,
        positions: Sequence[int] | None = None,
    ) -> None:
        self.noun, self.ids, self._as_in_r = noun, ids, as_in_r
        self._positions = positions or range(1, len(ids) + 1)
        self._values = {name.lower(): column for name, column in values.items()} | {"id": ids}
        self._values.setdefault(_POSITIONS[noun], self._positions)
        self._columns: dict[str, Column] = {}

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._values

    def __getitem__(self, name: str) -> Column:
        if (key := name.lower()) not in self._values:
            hint = suggestion(key[:60], self._values)
            raise InputError(
                f"{self.noun}s have no attribute {name[:60]!r} (text needs quotes).{hint}"
            )
        if key not in self._columns:
            column = Column(key, self._values[key], self._as_in_r)
            is_position = self._as_in_r and key == _POSITIONS[self.noun]
            if is_position and column.text.tolist() != list(map(str, self._positions)):
                raise InputError(
                    f"to TestDesign, {name} is the {self.noun}'s position, but here a column of "
                    "that name holds something else. Rename it, and use the name that you mean."
                )
            self._columns[key] = column
        return self._columns[key]

    def filled(self, name: str, rows: Mask) -> Column:
        """A column that must have a value in each of these rows."""
        column = self[name]
        for row in np.flatnonzero(rows & ~column.known).tolist():
            raise InputError(f"{self.noun} {self.ids[row]} has no {name}. Fill it in.")
        return column
