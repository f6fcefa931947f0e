"""A table as a file: CSV that is sent as it is made, or an Excel workbook."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import polars as pl

from ogive._core.batches import batches
from ogive._core.errors import InputError
from ogive.io.output import csv_bytes, write_table
from ogive.service.errors import Conflict

_CELLS_AT_ONCE = 2**14
#: A workbook is made in memory.
_MAX_WORKBOOK_CELLS = 5_000_000


class Download(NamedTuple):
    columns: list[str]
    rows: Iterable[Mapping[str, Any]]

    def as_csv(self) -> Iterator[bytes]:
        yield csv_bytes(pl.DataFrame(schema=dict.fromkeys(self.columns, pl.String)))
        for cells in self._by_column():
            texts = [
                pl.Series(name, [None if v is None else str(v) for v in values], pl.String)
                for name, values in cells.items()
            ]
            yield csv_bytes(pl.DataFrame(texts), header=False)

    def as_workbook(self) -> bytes:
        """Text stays text, so 007 keeps its zeros."""
        parts, size = [pl.DataFrame(schema=dict.fromkeys(self.columns, pl.Null))], 0
        for cells in self._by_column():
            parts.append(pl.DataFrame(cells, strict=False))
            if (size := size + parts[-1].height * len(cells)) > _MAX_WORKBOOK_CELLS:
                raise InputError(
                    f"the table has over {_MAX_WORKBOOK_CELLS:,} cells. Download it as CSV."
                )
        with TemporaryDirectory() as folder:
            write_table(pl.concat(parts, how="vertical_relaxed"), file := Path(folder, "t.xlsx"))
            return file.read_bytes()

    def _by_column(self) -> Iterator[dict[str, list[Any]]]:
        known = set(self.columns)
        for batch in batches(self.rows, max(100, _CELLS_AT_ONCE // len(known))):
            if any(row[name] is not None for row in batch for name in row.keys() - known):
                # Half a file is cut off, so that it cannot pass for a whole one.
                raise Conflict("results gained a column during the download. Ask for it again.")
            yield {name: [row.get(name) for row in batch] for name in self.columns}
