"""Opening whatever holds a table: a file of any kind, a frame, an array or plain columns."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import polars as pl

from ogive._core.errors import InputError
from ogive.io.paths import file_and_sheet, local_path
from ogive.io.tables.files import File
from ogive.io.tables.frames import grid_in_memory
from ogive.io.tables.grids import CellGrid, FrameGrid
from ogive.io.tables.limits import MAX_TABLE_EXPANSION, check_expansion

#: A path, bytes, an open file, a polars or pandas frame, an array, a dict of columns, records,
#: or a grid that is open already.
Source = Any

#: What a row of Parquet is counted as, beyond a byte for each cell.
_ROW_BYTES = 16
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml", "_rels/.rels", "_rels\\.rels"}
_XML = re.compile(
    rb"[\xef\xbb\xbf\xfe\xff\s]*<(\?xml|!--|!DOCTYPE|quiz|questestinterop|manifest|[\w:-]*assessment)"
)
_PROGRAMS = (
    ("SPSS", re.compile(rb"\$FL[23]")),
    # Before Stata 13: the format's number, the byte order, and 1.
    ("Stata", re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00")),
)


def open_grids(source: Source, name: str) -> Sequence[CellGrid]:
    """One grid, or one for each sheet of a workbook. `name` is for a source that has none."""
    if isinstance(source, CellGrid):
        return [source]
    return _file_grids(source) if is_file(source) else [grid_in_memory(source, name)]


def is_file(source: Source) -> bool:
    return isinstance(source, str | bytes | os.PathLike | File) or _is_open(source)


def rereadable(source: Source) -> Source:
    """For a job that reads its source twice, which a pipe or an open file would not allow."""
    is_pipe = isinstance(source, str | os.PathLike) and local_path(source).is_fifo()
    return File(source) if is_pipe or _is_open(source) else source


def _is_open(source: Source) -> bool:
    return callable(getattr(source, "read", None))


def holds_questions(path: Path) -> bool:
    """Whether this is an export of questions: XML, a folder, or an archive that is no workbook."""
    if not path.is_file():
        return path.is_dir()
    start = File(path).start(200)
    if not start.startswith(b"PK"):
        return _XML.match(start.replace(b"\0", b"")) is not None
    try:
        with ZipFile(path) as archive:
            return _WORKBOOK_PARTS.isdisjoint(archive.namelist())
    except (BadZipFile, NotImplementedError, ValueError, OSError):
        return path.suffix.lower() in (".zip", ".imscc")


def _file_grids(source: Source) -> Sequence[CellGrid]:
    sheet = None
    if isinstance(source, str | os.PathLike):
        source, sheet = file_and_sheet(source)
    file = source if isinstance(source, File) else File(source)
    signature = file.start(4)
    # Each reader is imported only for its own files: together they cost a third of a second.
    if signature in _WORKBOOK_SIGNATURES or sheet:
        from ogive.io.tables.workbooks.reading import sheet_grids

        return sheet_grids(file, sheet)
    if signature == b"PAR1" and not file.start(5)[4:].decode("latin-1").isprintable():
        return [_parquet_grid(file)]
    if program := next((name for name, start in _PROGRAMS if start.match(file.start(12))), None):
        from ogive.io.tables.statistical import StatisticalGrid

        return [StatisticalGrid(file, program)]
    with file.text() as stream:
        is_json = stream.read(1000).lstrip().startswith(('{"', "{ ", "{\n", "{\r"))
    if is_json or file.name.lower().endswith((".jsonl", ".ndjson", ".json")):
        from ogive.io.tables.jsonlines import JsonLinesGrid

        return [JsonLinesGrid(file)]
    from ogive.io.tables.delimited import DelimitedGrid

    return [DelimitedGrid(file)]


def _parquet_grid(file: File) -> CellGrid:
    try:
        frame = pl.scan_parquet(file.content, glob=False)
        rows, width = frame.select(pl.len()).collect().item(), len(frame.collect_schema())
        # A run of equal values takes no room, however long it is.
        check_expansion(file.name, file.size, rows * (width + _ROW_BYTES), MAX_TABLE_EXPANSION)
        return FrameGrid(frame, file.name, "Parquet", packed_size=file.size)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(f"{file.name} is not a whole Parquet file: {error}") from None
