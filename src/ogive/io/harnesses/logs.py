"""A folder of logs as one table of responses, in which each model is an examinee."""

import os
from array import array
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ogive._core.errors import InputError
from ogive._core.text import listing
from ogive.io.harnesses import inspect_ai, journals, lm_eval
from ogive.io.harnesses.marks import LoggedMark, check_unchanged, item_id
from ogive.io.paths import local_path
from ogive.io.problems import warn, within
from ogive.io.tables.grids import FrameGrid
from ogive.irt import UNANSWERED, Bank
from ogive.irt.coding import DIGEST, TASK, Coding

Reader = Callable[[Path, Coding], Iterator[LoggedMark]]


def holds_logs(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    path = local_path(source)
    return path.is_dir() or _reader(path) is not None


def read_marks(path: Path, coding: Coding) -> Iterator[LoggedMark]:
    """Those of one log. Any other file has none."""
    if read := _reader(path):
        with within(os.fspath(path)):
            try:
                yield from read(path, coding)
            except InputError:
                raise
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
                raise InputError(f"this log is damaged or cut short: {error!r}.") from None


def _reader(path: Path) -> Reader | None:
    formats = (lm_eval, inspect_ai, journals) if path.is_file() else ()
    return next((each.read for each in formats if each.matches(path)), None)


class Logs:
    """Every log at or under a path. The items that a `bank` has must not have changed."""

    def __init__(self, source: str | os.PathLike[str], coding: Coding, bank: Bank | None) -> None:
        self._name, self._bank, path = os.fspath(source), bank, local_path(source)
        self._positions: dict[str, int] = {}
        self._items: list[tuple[LoggedMark, Path]] = []
        self._responses: dict[str, array[int]] = {}
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            for mark in read_marks(file, coding):
                self._add(mark, file)
        if not self._responses:
            of_tasks = f" of {listing(coding.tasks)}" if coding.tasks else ""
            raise InputError(
                f"{self._name} holds no Inspect logs or lm-eval samples{of_tasks}. Run lm-eval "
                "with --log_samples. For a table of responses, name the file, not its folder."
            )

    def attributes(self) -> dict[str, list[Any]]:
        """Each item's id, and what the bank is to keep about it."""
        marks = [mark for mark, _ in self._items]
        tasks, digests = [mark.task for mark in marks], [mark.digest for mark in marks]
        return {"id": list(self._positions), TASK: tasks, DIGEST: digests}

    def table(self, bank: Bank | None) -> FrameGrid:
        """One row per model and item. Items that the bank lacks are left out."""
        ids, models = list(self._positions), sorted(self._responses)
        known = np.array([bank is None or item in bank for item in ids])
        if not known.all():
            others = [item for item, is_known in zip(ids, known, strict=True) if not is_known]
            if not known.any():
                raise InputError(f"{self._name}: the bank has none of {listing(others)}.")
            warn(f"{self._name}: left out {len(others):,} that the bank lacks: {listing(others)}.")
        matrix = np.full((len(models), len(ids)), UNANSWERED, np.int8)
        for row, model in zip(matrix, models, strict=True):
            row[: len(self._responses[model])] = self._responses[model]
        # A model whose every sample failed still gets a row, as does such an item.
        listed = (matrix >= 0) & known
        listed[:, known.argmax()] = True
        listed[0] = known
        rows, columns = (each.astype(np.uint32) for each in np.nonzero(listed))
        frame = pl.DataFrame(
            {
                "id": pl.Series(models, dtype=pl.Enum(models)).gather(rows),
                "item": pl.Series(ids, dtype=pl.Enum(ids)).gather(columns),
                "response": pl.Series(matrix[listed]).replace(UNANSWERED, None),
            }
        )
        return FrameGrid(frame, self._name, "an evaluation harness's logs")

    def _add(self, mark: LoggedMark, file: Path) -> None:
        item = item_id(mark.task, mark.sample, self._bank)
        at = self._positions.setdefault(item, len(self._positions))
        if at == len(self._items):
            self._items.append((mark, file))
        first, first_file = self._items[at]
        if first.task != mark.task:
            raise InputError(
                f"{file}: the tasks {first.task} and {mark.task} both have an item {item}. "
                "Choose one with --tasks, or with tasks in [responses]."
            )
        if mark.digest and first.digest not in (None, mark.digest):
            raise InputError(
                f"{file}: item {item} is not the question that it is in {first_file}. The data set "
                "has changed, or has been shuffled. Keep the logs of one version."
            )
        if mark is first or (mark.digest and not first.digest):
            self._items[at] = mark, file
            if self._bank and item in self._bank:
                with within(os.fspath(file)):
                    check_unchanged(self._bank, item, mark.digest)
        row = self._responses.setdefault(mark.model, array("b"))
        row.extend([UNANSWERED] * (at + 1 - len(row)))
        if mark.response is not None:
            if row[at] not in (UNANSWERED, mark.response):
                raise InputError(
                    f"{file}: {mark.model} got another mark on item {item} in an earlier log. "
                    "Keep one run of each model."
                )
            row[at] = mark.response
