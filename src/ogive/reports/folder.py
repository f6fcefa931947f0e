"""The output folder of a run: examinee rows, summary.json and report.html."""

import json
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from ogive._core.errors import InputError, suggestion
from ogive.io.output import whole_folder, write_batches, write_text
from ogive.reports.frames import study_frame
from ogive.simulation.statistics.provenance import versions
from ogive.simulation.study import Study

FORMAT_VERSION = 1
MOST_CSV_ROWS = 1_000_000  # about what a spreadsheet can open
_ROW_FORMATS = ("csv", "parquet", "none")
_SUMMARY = "summary.json"
_OPTIONAL_FILES = ("examinees.csv", "examinees.parquet", "comparison.csv", "report.html")

#: The same examinees under each design, by its name. A lone design's name is empty.
Batch = Mapping[str, Study]


class Outputs:
    """Writes the files of a run to `path`. With no path, it writes nothing."""

    def __init__(self, path: Path | None, rows: str | None, report: bool) -> None:
        if rows is not None and rows not in _ROW_FORMATS:
            raise InputError(f"--rows {rows!r} is unknown.{suggestion(rows, _ROW_FORMATS)}")
        if path and path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file, but --out must name a folder.")
        self.path, self._rows, self._report = path, rows, report
        self._outdated = _files_of_run(path) if path else set()
        self.wants_rows = path is not None and rows != "none"
        self._draft: Path | None = None
        self.written: list[str] = []

    @contextmanager
    def writing(self) -> Iterator[None]:
        """The files appear when this block succeeds, in place of all of an earlier run's."""
        if self.path is None:
            yield
            return
        with whole_folder(self.path, outdated=self._outdated) as self._draft:
            yield

    def write_rows(self, batches: Iterable[Batch], tests: int) -> None:
        """Run through the batches, even if no rows are wanted."""
        if not self.wants_rows:
            deque(batches, maxlen=0)
            return
        form = self._rows or ("csv" if tests <= MOST_CSV_ROWS else "parquet")
        write_batches(map(_rows_of, batches), self._file(f"examinees.{form}"))

    def write_table(self, name: str, table: pl.DataFrame) -> None:
        if self._draft is not None:
            write_batches([table], self._file(name))

    def write_findings(self, found: Any, run: Mapping[str, Any]) -> None:
        """`run` says how to get these findings again."""
        if self._draft is None:
            return
        if self._report:
            from ogive.reports.html.page import page_of

            write_text(page_of(found, run), self._file("report.html"))
        path = self._file(_SUMMARY)
        record = {**run, "versions": versions(), "files": self.written}
        content = {"format_version": FORMAT_VERSION, "run": record, **found.to_dict()}
        write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", path)

    def _file(self, name: str) -> Path:
        assert self._draft is not None
        self.written.append(name)
        return self._draft / name


def _files_of_run(folder: Path) -> set[str]:
    """The files that an earlier run says it wrote here. No others are ours to remove."""
    path = folder / _SUMMARY
    if not path.is_file():
        return set()
    try:
        listed = json.loads(path.read_bytes())["run"]["files"]
        return {name for name in _OPTIONAL_FILES if name in listed}
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path} is not from a study, and would be lost. Choose another folder."
        ) from None


def _rows_of(batch: Batch) -> pl.DataFrame:
    frames = {name: study_frame(study) for name, study in batch.items()}
    if "" in frames:
        return frames[""]
    clash = {"design": "given_design"}
    marked = (
        rows.rename(clash, strict=False).insert_column(0, pl.lit(name).alias("design"))
        for name, rows in frames.items()
    )
    return pl.concat(marked, how="diagonal")
