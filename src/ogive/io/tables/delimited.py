"""CSV and its relatives, read a block at a time."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import TextIO

import numpy as np
import polars as pl

from ogive._core.errors import InputError
from ogive._core.stored import refuse_new
from ogive.io.problems import warn
from ogive.io.tables import cells
from ogive.io.tables.files import File
from ogive.io.tables.grids import ROW, CellGrid, clean, head_rows
from ogive.io.tables.limits import check_sparseness

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_SPACED_SUFFIXES = (".txt", ".dat", ".prn")
_DIALECT_SAMPLE = 4096
_BLOCK_CHARACTERS = 2**23
_MIN_BLOCK_ROWS = 500
_LONGEST_CELL_LINES = 1000
_QUOTED = r'"(?:[^"]|"")*+"'
_QUOTE, _NEWLINE, _RETURN = b'"\n\r'


class DelimitedGrid(CellGrid):
    """Polars parses blocks that keep to RFC 4180; the csv module takes hand-typed ones."""

    def __init__(self, file: File) -> None:
        self.name, self._file, self.text_file = file.name, file, file
        with file.text() as stream:
            lines: list[str] = []
            while (line := stream.readline()) and len(lines) < head_rows(len(line) // 2):
                lines.append(line)
            opening = "".join(lines) + line
            opening += _rest_of_record(opening, stream)
        if "\0" in opening:
            raise InputError(f"{self.name} is not a table. Save it as CSV, Excel or Parquet.")
        line_end = re.search(r"\r*\n|\r", opening)
        self._line_end = line_end[0] if line_end else "\n"
        opening = opening.replace(self._line_end, "\n")
        self.separator = _separator(opening, self.name.lower().endswith(_SPACED_SUFFIXES))
        self.description = f"{file.encoding} text separated by {_SEPARATORS[self.separator]}"
        rows = self._records(opening, 0)
        self._width = max(map(len, rows), default=0)
        self.check_width(self._width)
        flat = pl.DataFrame({"cell": [cell for row in rows for cell in row]}, {"cell": pl.String})
        cleaned = iter(_cleaned(flat, opening)["cell"].fill_null(""))
        self.head = [list(islice(cleaned, len(row))) for row in rows]

    def batches(self, skip: int, integers: Collection[int] = ()) -> Iterator[pl.DataFrame]:
        done = 0
        with self._file.text(self._line_end[-1]) as stream:
            # Skipped rows are parsed apart, so that a title or header never slows a block.
            while done < skip and (line := stream.readline()):
                record = (line + _rest_of_record(line, stream)).replace(self._line_end, "\n")
                rows = self._records(record, done)
                if rows[skip - done :]:
                    yield _cleaned(self._frame(rows[skip - done :]), record).with_row_index(
                        ROW, skip + 1
                    )
                done += len(rows)
            while block := stream.read(max(_BLOCK_CHARACTERS, 2 * _MIN_BLOCK_ROWS * self._width)):
                block += "" if block.endswith("\n") else stream.readline()
                block += _rest_of_record(block, stream)
                frame = self._parse(block.replace(self._line_end, "\n"), done, integers)
                yield _cleaned(frame, block).with_row_index(ROW, done + 1)
                done += frame.height

    def _parse(self, block: str, done: int, integers: Collection[int]) -> pl.DataFrame:
        raw = block.encode()
        self._check_sparseness(raw.count(b"\n"), self._width, len(raw))
        if self._is_regular(raw):
            # Small integers parse twice as fast as text, but a block may hold other codes.
            for small in (integers, ()) if integers else ((),):
                try:
                    return self._read_regular(raw, small)
                except (pl.exceptions.ComputeError, pl.exceptions.SchemaError):
                    continue
        rows = self._records(block, done)
        self._note_short_rows(rows, done)
        return self._frame(rows)

    def _read_regular(self, raw: bytes, integers: Collection[int]) -> pl.DataFrame:
        schema = {str(at): pl.Int8 if at in integers else pl.String for at in range(self._width)}
        # Without another column to fill it, a row of NA would pass for an empty row.
        has_gaps = b"N" in raw and len(integers) < self.expected_cells
        return pl.read_csv(
            raw,
            has_header=False,
            separator=self.separator,
            schema=schema,
            null_values={str(at): "NA" for at in integers} if has_gaps else None,
            missing_columns="insert",
        )

    def _is_regular(self, raw: bytes) -> bool:
        """Whether quotes only ever enclose whole cells, and no row lacks cells."""
        octets, separator = np.frombuffer(raw, np.uint8), ord(self.separator)
        ends = np.flatnonzero(octets == _NEWLINE)
        if self.separator == " " or (_RETURN in raw and raw.count(b"\r") > raw.count(b"\r\n")):
            return False
        separators = int(np.count_nonzero(octets == separator))
        if _QUOTE in raw:
            quotes, padded = np.flatnonzero(octets == _QUOTE), np.frombuffer(b"\n%b\n" % raw, "u1")
            neighbours = np.concatenate([padded[quotes[::2]], padded[quotes[1::2] + 2]])
            if len(quotes) % 2 or not np.isin(neighbours, [separator, *b'"\r\n']).all():
                return False
            ends = ends[np.searchsorted(quotes, ends) % 2 == 0]
        filled = np.count_nonzero(np.diff(ends, prepend=-1, append=len(raw)) > 1)
        return bool(separators >= filled * (self._width - 1))

    def _records(self, text: str, done: int) -> list[list[str]]:
        # The csv module skips spaces before a cell, but not those after its closing quote.
        if self.separator == " ":
            text = re.sub(r"(?m) +$", "", text)
        elif '"' in text:
            text = re.sub(rf"(?m)((?:^|{re.escape(self.separator)}) *{_QUOTED}) *", r"\1", text)
        lines = io.StringIO(text, newline="")
        rows: list[list[str]] = []
        try:
            rows.extend(
                csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
            )
        except csv.Error as error:
            raise InputError(
                f"{self.name}, row {done + len(rows) + 1}: a quoted cell does not close properly "
                f"({error}). Put quotes round the whole cell, and double those inside it."
            ) from None
        return rows

    def _frame(self, rows: list[list[str]]) -> pl.DataFrame:
        width = max(self._width, *map(len, rows))
        self.check_width(width)
        self._check_sparseness(len(rows), width, sum(map(len, rows)))
        padded = [row + [""] * (width - len(row)) for row in rows]
        return pl.DataFrame(padded, {str(at): pl.String for at in range(width)}, orient="row")

    def _check_sparseness(self, rows: int, width: int, filled: int) -> None:
        check_sparseness(
            self.name, rows, width, filled, "Delete its empty rows and stray separators."
        )

    def _note_short_rows(self, rows: Iterable[list[str]], done: int) -> None:
        for number, row in enumerate(rows, done + 1):
            if len(row) < self.expected_cells and any(map(str.strip, row)):
                count = f"has {len(row)} of {self.expected_cells} cells"
                if self.separator == " ":
                    # Between spaces, a gap anywhere moves every later cell to the left.
                    refuse_new(f"{self.name}, row {number} {count}. Write NA in each gap.")
                warn(f"{self.name}, row {number} {count}; the rest were read as blank.")
                return


def _cleaned(frame: pl.DataFrame, text: str) -> pl.DataFrame:
    """`text` is what the frame was parsed from. It shows which slow steps can be left out."""
    frame = clean(frame, text.isascii())
    return frame.with_columns(cells.unescaped(pl.col(pl.String))) if "'" in text else frame


def _separator(opening: str, may_be_spaces: bool) -> str:
    candidates = [mark for mark in _SEPARATORS if mark != " " or may_be_spaces]
    # What is quoted tells nothing, and a long header must not crowd the data out of the sample.
    outline = re.sub(rf"(?<![^\s,;|]){_QUOTED}", "text", opening)
    lines = [line.rstrip(" ")[:_DIALECT_SAMPLE] for line in outline.split("\n") if line.strip()]
    count = max(3, int(np.searchsorted(np.cumsum(list(map(len, lines))), _DIALECT_SAMPLE)))
    sample = "\n".join(lines[:count])
    if set(sample).intersection(candidates) <= {","}:
        return ","
    import clevercsv  # It takes a tenth of a small command to load.

    dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
    return dialect.delimiter if dialect and dialect.delimiter in candidates else ","


def _rest_of_record(text: str, stream: TextIO) -> str:
    """The further lines that a quoted cell, left open by `text`, runs over."""
    lines: list[str] = []
    is_open = '"' in text and text.count('"') % 2 == 1
    while is_open and len(lines) < _LONGEST_CELL_LINES and (line := stream.readline()):
        lines.append(line)
        is_open = line.count('"') % 2 == 0
    return "".join(lines)
