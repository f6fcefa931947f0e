"""A bank's table on its way to a `Bank`: columns under Ogive's names, and the faults found."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from ogive._core.arrays import Floats, Mask
from ogive.io.problems import Problems
from ogive.io.tables import cells
from ogive.io.tables.grids import ROW


class ParameterTable:
    """`numbers` holds a column for each of Ogive's names, with NaN for blank.

    `origins` gives the header that each came from, so that messages speak in the file's terms.
    `models` holds each item's model as the file or its layout gives it, or "" where neither does.
    """

    def __init__(self, name: str, frame: pl.DataFrame, ids: list[str], models: list[str]) -> None:
        self.name, self.frame, self.ids = name, frame, ids
        self.models = np.array(models, dtype=object)
        self.numbers: dict[str, Floats] = {}
        self.origins: dict[str, str] = {}
        #: For layouts in which a column's meaning changes from row to row.
        self.row_origins: dict[tuple[int, str], str] = {}
        self._faults: dict[tuple[int, str], str] = {}

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, column: str) -> Floats:
        """A column, all blank if the file has none of that name."""
        return self.numbers.get(column, np.full(len(self), np.nan))

    def load(self, column: str, header: str) -> None:
        """Parse the file's column `header` as Ogive's `column`."""
        text = pl.first()
        parsed = self.frame[header].to_frame().select(n=cells.number(text), b=cells.is_blank(text))
        values = parsed["n"].to_numpy(writable=True)
        self.numbers[column], self.origins[column] = values, header
        for at in np.flatnonzero(~np.isfinite(values) & ~parsed["b"].to_numpy()).tolist():
            self.fault(at, column, f"is {self.frame[header][at][:60]!r}, which is not a number.")
            values[at] = np.nan

    def series(self, prefix: str, first: int = 1) -> Floats:
        """(items, n): the columns prefix1, prefix2, …, as far as the last that the file has."""
        numbers = (re.fullmatch(rf"{prefix}(\d+)", column) for column in self.numbers)
        last = max([first, *(int(number[1]) for number in numbers if number)])
        return np.column_stack([self[f"{prefix}{k}"] for k in range(first, last + 1)])

    def put_series(self, prefix: str, values: Floats) -> None:
        self.numbers.update({f"{prefix}{k}": column for k, column in enumerate(values.T, 1)})

    def distribute(self, rows: Mask, columns: Iterable[str], required: int) -> None:
        """Give these rows' par1, par2, … their meanings, and refuse any left over."""
        names = list(columns)
        for k, name in enumerate(names, 1):
            values = self[f"par{k}"]
            self.numbers[name] = np.where(rows, values, self[name])
            for at in np.flatnonzero(rows).tolist():
                self.row_origins[at, name] = self.origins.get(f"par{k}", f"PAR{k}")
            if k <= required:
                self.refuse(rows & np.isnan(values), f"par{k}", "is blank.")
        for k in range(len(names) + 1, self.series("par").shape[1] + 1):
            extra = f"is given, but this item's model has {len(names)} parameters."
            self.refuse(rows & ~np.isnan(self[f"par{k}"]), f"par{k}", extra)

    def of_model(self, *models: str) -> Mask:
        return np.isin(self.models, models)

    def refuse(self, faulty: Mask, column: str, cause: str) -> None:
        for at in np.flatnonzero(faulty).tolist():
            self.fault(at, column, cause)

    def fault(self, at: int, column: str, cause: str) -> None:
        """Note a fault. A cell keeps its first, as later ones tend to follow from it."""
        header = self.row_origins.get((at, column), self.origins.get(column, column))
        self._faults.setdefault((at, header), cause)

    def raise_faults(self) -> None:
        if self._faults:
            raise Problems(list(self._messages()))

    def _messages(self) -> Iterable[str]:
        rows = self.frame[ROW].to_list()
        for (at, header), cause in sorted(self._faults.items(), key=lambda fault: fault[0][0]):
            item = f" (item {self.ids[at]})" if self.ids[at] else ""
            yield f"{self.name}, row {rows[at]}{item}: {header} {cause}"
