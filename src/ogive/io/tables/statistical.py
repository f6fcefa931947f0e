"""SPSS and Stata files. They hold codes, and declare what each means and which are missing."""

import io
from collections.abc import Collection, Sequence
from typing import Any

import polars as pl

from ogive._core.errors import InputError
from ogive.io.tables.cells import is_number
from ogive.io.tables.files import File
from ogive.io.tables.frames import from_columns
from ogive.io.tables.grids import FrameGrid
from ogive.io.tables.limits import MAX_TABLE_EXPANSION, check_expansion
from ogive.irt.coding import normalized_code

#: What a cell is counted as, as Python holds it on the way.
_CELL_BYTES = 32
_NUMBER_TYPES = {int, float, type(None)}


class StatisticalGrid(FrameGrid):
    """A declared missing value is a blank, unless it is among the codes to keep."""

    def __init__(self, file: File, program: str) -> None:
        columns, about = _read(file, program)
        self._columns, self._declared = _with_missing_values(columns, about)
        self.labels = {
            name: {str(code).removesuffix(".0"): label for code, label in labels.items()}
            for name, labels in about.variable_value_labels.items()
            if len(set(labels.values())) == len(labels)  # Or else two groups would become one.
        }
        self.name, self.description = file.name, f"{program} data"
        self.keep_codes(())

    def keep_codes(self, codes: Collection[str]) -> None:
        blanked = (
            pl.col(name).replace(
                [code for code in missing if normalized_code(code) not in codes], None
            )
            for name, missing in self._declared.items()
        )
        super().__init__(self._columns.with_columns(blanked), self.name, self.description)


def _read(file: File, program: str) -> tuple[pl.DataFrame, Any]:
    """The cells, and pyreadstat's metadata."""
    try:
        import pyreadstat
    except ImportError:
        advice = "To read SPSS and Stata files, install the extra ogive[spss]."
        raise InputError(f"{file.name} holds {program} data. {advice}") from None
    read: Any = pyreadstat.read_sav if program == "SPSS" else pyreadstat.read_dta
    content = file.start(file.size)
    try:
        _, about = read(io.BytesIO(content), metadataonly=True, output_format="dict")
        cells = (about.number_rows or 0) * about.number_columns
        check_expansion(file.name, file.size, cells * _CELL_BYTES, MAX_TABLE_EXPANSION)
        columns, about = read(io.BytesIO(content), user_missing=True, output_format="dict")
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        OverflowError,
        UnicodeError,
    ) as error:
        raise InputError(f"{file.name} cannot be read as {program} data: {error}.") from None
    return from_columns(((n, _packed(cells)) for n, cells in columns.items()), file.name), about


def _packed(cells: list[Any]) -> Any:
    """Numbers stay numbers, which is several times as quick as making text of each."""
    return pl.Series(cells, dtype=pl.Float64) if set(map(type, cells)) <= _NUMBER_TYPES else cells


def _with_missing_values(
    frame: pl.DataFrame, about: Any
) -> tuple[pl.DataFrame, dict[str, list[Any]]]:
    """The frame, and for each column the declared missing values that it holds."""
    declared: dict[str, list[Any]] = {}
    for name, letters in about.missing_user_values.items():
        # Stata writes these as .a to .z, which also keeps them apart from choices.
        declared[name] = [f".{letter}" for letter in letters]
        frame = frame.with_columns(pl.col(name).replace(letters, declared[name]))
    for name, ranges in about.missing_ranges.items():
        codes = frame[name].drop_nulls().unique()
        declared[name] = [code for code in codes if _is_within(code, ranges)]
    return frame, declared


def _is_within(code: Any, ranges: Sequence[dict[str, Any]]) -> bool:
    if isinstance(ranges[0]["lo"], str):
        return any(code == each["lo"] for each in ranges)
    return is_number(str(code)) and any(each["lo"] <= float(code) <= each["hi"] for each in ranges)
