"""Writing files that appear whole or not at all, and whose text never becomes a formula."""

import io
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO, Any

import polars as pl

from ogive._core.errors import InputError, suggestion
from ogive._core.text import listing
from ogive.io import drafts
from ogive.io.paths import file_and_sheet, local_path
from ogive.io.tables import cells

Destination = str | os.PathLike[str]
#: A frame, or a column of values for each name. NaN and None are written blank.
Columns = pl.DataFrame | Mapping[str, Any]

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_SUFFIXES = (*_SEPARATORS, ".xlsx", ".parquet")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_575, 16_384, 32_767


def write_table(table: Columns, path: Destination | None) -> None:
    """Write CSV, TSV, Excel or Parquet by the path's extension, or CSV to standard output."""
    write_batches([table], path)


def write_batches(batches: Iterable[Columns], path: Destination | None) -> None:
    """`write_table` for a table that arrives in parts. Only a workbook is held in memory."""
    frames = map(_frame, batches)
    suffix = ".csv" if path is None else Path(path).suffix.lower()
    if suffix not in _SUFFIXES:
        hint = suggestion(suffix, [known for known in _SUFFIXES if known[:3] == suffix[:3]])
        raise InputError(f"{path}: Ogive writes tables only as {listing(_SUFFIXES)}.{hint}")
    with _whole_output() if path is None else whole_file(path) as stream:
        if suffix == ".xlsx":
            _write_workbook(pl.concat(frames), stream)
        elif suffix == ".parquet":
            _write_parquet(frames, stream, Path(stream.name).parent)
        else:
            for at, frame in enumerate(frames):
                _write_delimited(frame, stream, _SEPARATORS[suffix], header=not at)


def check_not_input(path: Path | None, *inputs: Path) -> None:
    """Refuse to write over a file that the command reads."""
    if not path or not (target := local_path(path)).exists():
        return
    files = (local_path(file_and_sheet(source)[0]) for source in inputs)
    if any(file.exists() and file.samefile(target) for file in files):
        raise InputError(f"{path} is also an input, and would be lost. Choose another output.")


def csv_bytes(table: Columns, header: bool = True) -> bytes:
    """The table as UTF-8 CSV, for a download."""
    stream = io.BytesIO()
    _write_delimited(_frame(table), stream, ",", header)
    return stream.getvalue()


def write_text(text: str, path: Destination) -> None:
    with whole_file(path) as stream:
        stream.write(text.encode())


@contextmanager
def whole_file(path: Destination) -> Iterator[IO[bytes]]:
    """A stream that replaces the file at `path` only if the block ends without an error."""
    with _writing(path):
        target = local_path(path).resolve()
        with drafts.draft_in(target.parent, is_folder=False) as draft:
            with draft.open("r+b") as stream:
                yield stream
            with drafts.lock:
                _replace(draft, target)


@contextmanager
def whole_folder(path: Destination, outdated: Iterable[str] = ()) -> Iterator[Path]:
    """A scratch folder whose files move to `path` only if the block ends without an error.

    A new folder appears in one step. In an existing one, other files stay unless `outdated`.
    """
    with _writing(path):
        target = local_path(path).resolve()
        with drafts.draft_in(target if target.exists() else target.parent, is_folder=True) as draft:
            yield draft
            with drafts.lock:
                if draft.parent != target:
                    draft.rename(target)
                    return
                dropped = [target / name for name in outdated if not (draft / name).exists()]
                for file in sorted(file for file in draft.rglob("*") if file.is_file()):
                    place = target / file.relative_to(draft)
                    place.parent.mkdir(parents=True, exist_ok=True)
                    _replace(file, place)
                for file in dropped:
                    file.unlink(missing_ok=True)


@contextmanager
def _whole_output() -> Iterator[IO[bytes]]:
    with TemporaryFile() as spool:
        yield spool
        spool.seek(0)
        sys.stdout.flush()
        shutil.copyfileobj(spool, sys.stdout.buffer)
        sys.stdout.buffer.flush()


@contextmanager
def _writing(path: Destination) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from None


def _replace(draft: Path, target: Path) -> None:
    if target.is_file():
        shutil.copymode(target, draft)  # Scores that were private stay so.
    draft.replace(target)


def _frame(table: Columns) -> pl.DataFrame:
    frame = table if isinstance(table, pl.DataFrame) else pl.DataFrame(dict(table))
    labels = pl.selectors.by_dtype(pl.Null) | pl.selectors.categorical() | pl.selectors.enum()
    return frame.with_columns(pl.selectors.float().fill_nan(None), labels.cast(pl.String))


def _write_delimited(frame: pl.DataFrame, stream: IO[bytes], separator: str, header: bool) -> None:
    names = pl.DataFrame([frame.columns], orient="row")
    for part in (names, frame) if header else (frame,):
        safe = part.with_columns(cells.written(pl.col(pl.String)))
        safe.write_csv(stream, separator=separator, include_header=False, quote_style="never")


def _write_parquet(frames: Iterable[pl.DataFrame], stream: IO[bytes], beside: Path) -> None:
    """Polars cannot add to a Parquet file, so the parts wait on disk to be streamed into one."""
    with drafts.draft_in(beside, is_folder=True) as folder:
        folder.chmod(0o700)
        parts = []
        for at, frame in enumerate(frames):
            parts.append(folder / str(at))
            with drafts.lock:
                frame.write_ipc(parts[-1], compression="lz4")
        pl.scan_ipc(parts, glob=False).sink_parquet(stream)


def _write_workbook(frame: pl.DataFrame, stream: IO[bytes]) -> None:
    from xlsxwriter import Workbook

    texts = (column.str.len_chars() for column in frame if column.dtype == pl.String)
    too_long = any((lengths > _CELL_CHARACTERS).any() for lengths in texts)
    if frame.height > _SHEET_ROWS or frame.width > _SHEET_COLUMNS or too_long:
        raise InputError("the table is too large for an Excel sheet. Write CSV or Parquet.")
    with (
        drafts.draft_in(Path(gettempdir()), is_folder=True) as scratch,
        Workbook(stream, {"constant_memory": True, "tmpdir": scratch}) as book,
    ):
        sheet, as_text = book.add_worksheet(), book.add_format({"num_format": "@"})
        for row, values in enumerate([frame.columns, *frame.iter_rows()]):
            for column, value in enumerate(values):
                if isinstance(value, int | float) and abs(value) < float("inf"):
                    sheet.write(row, column, value)
                elif value is not None:
                    sheet.write_string(row, column, str(value), as_text)
