"""Reading people's answers from any layout and container."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ogive._core.errors import InputError
from ogive.content.marking import Marking
from ogive.io.harnesses.logs import Logs, holds_logs
from ogive.io.responses import headerless
from ogive.io.responses.columns import (
    ANSWER_HEADERS,
    CARRIED_HEADERS,
    ITEM_HEADERS,
    PERSON_HEADERS,
    ItemNames,
    columns_called,
    normalised,
)
from ogive.io.responses.exports import SERVICE, Export, open_qualtrics, recognise_export
from ogive.io.responses.keys import load_key
from ogive.io.responses.long import LongReader
from ogive.io.responses.wide import WideReader
from ogive.io.tables.containers import Source, is_file
from ogive.io.tables.grids import CellGrid
from ogive.io.tables.table import Table, header_row, open_grid
from ogive.irt import Bank, DenseResponses, Responses, SparseResponses
from ogive.irt.coding import Coding, normalized_code

_USUAL_HEADERS = {*PERSON_HEADERS, *ITEM_HEADERS, *ANSWER_HEADERS, *CARRIED_HEADERS, "recordid"}


class ResponseStream:
    """A source of responses, opened and recognised. Iterating yields them batch by batch.

    No batch follows a fault, but the rest is still read, so that one error holds every fault.
    """

    def __init__(
        self,
        source: Source,
        bank: Bank | None = None,
        coding: Coding | dict[str, Any] | None = None,
    ) -> None:
        self.coding = coding = load_key(Coding.of(coding, "responses"))
        self.marking = marking = Marking(bank, coding)
        self._names = ItemNames(bank.ids if bank else ())
        self._answers = headerless.possible_answers(marking)
        if holds_logs(source):
            source = Logs(source, coding, bank).table(bank)
        self.grid = grid = open_grid(source, self._is_header, "the table of responses")
        grid.keep_codes(set(map(normalized_code, coding.skipped)))
        if qualtrics := open_qualtrics(grid):
            (table, self.export), self.layout = qualtrics, "wide"
        elif self._is_headerless(grid):
            table = headerless.in_bank_order(grid, bank, self._answers, coding.id or "id")
            self.export, self.layout = Export(), "headerless"
        else:
            table = Table.under_header(grid, self._is_header)
            self.export = recognise_export(table)
            self.layout = "long" if self._is_long(table) else "wide"
        self.table, self._is_file = table, is_file(source)
        if self.export is SERVICE and coding.id not in (None, *table.columns):
            # A design's id is that of its pilot's file. The service names people its own way.
            self.marking = Marking(bank, Coding.of(coding.given() | {"id": None}, "responses"))

    @cached_property
    def reader(self) -> LongReader | WideReader:
        if self.layout == "long":
            return LongReader(self.table, self.marking, self.export)
        return WideReader(self.table, self.marking, self.export, self._answers, self._is_file)

    def __iter__(self) -> Iterator[Responses]:
        is_empty = True
        for batch in self.reader:
            is_empty = False
            yield replace(batch, labels=self.table.labels)
        if is_empty:
            raise InputError(f"{self.table.name} has a header, but no people.")

    def _is_header(self, cell: str) -> bool:
        """Whether a cell is a header that could not be an answer."""
        if normalised(cell) in _USUAL_HEADERS or cell == self.coding.id:
            return True
        return self._names.find(cell) is not None and normalized_code(cell) not in self._answers

    def _is_headerless(self, grid: CellGrid) -> bool:
        if self.coding.layout == "headerless":
            return True
        if grid.names is not None:
            return headerless.is_unnamed_frame(grid.names, self._names)
        if grid.is_array:
            return True
        if self.coding.layout or header_row(grid, self._is_header) is not None:
            return False
        return headerless.starts_with_answers(grid, self._names, self._answers)

    def _is_long(self, table: Table) -> bool:
        if self.coding.layout in ("wide", "long"):
            return self.coding.layout == "long"
        if any(self._names.find(column) is not None for column in table.columns):
            return False
        return all(columns_called(usual, table.columns) for usual in (ITEM_HEADERS, ANSWER_HEADERS))


def read_responses(
    source: Source, bank: Bank | None = None, coding: Coding | dict[str, Any] | None = None
) -> Responses:
    """Read people's answers, as categories of the bank's items.

    Parameters
    ----------
    source : path, bytes, file, table or array
        Wide (one row per person), long (one row per answer), or with no header in bank order.
        A folder holds the logs of Inspect or lm-evaluation-harness.
    bank : Bank, optional
        The items. With none, as for calibration, they are those that the source names.
    coding : dict, optional
        The settings of a design's ``[responses]`` table, such as ``{"lowest": 1}``.

    Returns
    -------
    Responses
        With the people's `ids`, and the source's other columns as `extras`.

    Examples
    --------
    >>> bank = ogive.read_bank({"id": ["x1", "x2"], "b": [-1.0, 1.0]})
    >>> answers = {"id": ["007"], "x1": ["B"], "x2": ["A"]}
    >>> responses = ogive.read_responses(answers, bank, {"key": {"x1": "B", "x2": "C"}})
    >>> responses.ids, responses.matrix(range(1)).tolist()
    (['007'], [[1, 0]])
    """
    if isinstance(source, Responses):
        if bank and tuple(source.item_ids) != bank.ids:
            raise InputError("these responses were read for another bank's items.")
        return source
    is_numbers = isinstance(source, np.ndarray) and source.dtype.kind in "biuf"
    if bank and is_numbers and not Coding.of(coding, "responses").given():
        return DenseResponses.from_array(source, bank)
    return _joined(list(ResponseStream(source, bank, coding)))


def _joined(batches: list[Any]) -> Responses:
    first = batches[0]
    shared = {
        "item_ids": first.item_ids,
        "labels": first.labels,
        "ids": list(chain.from_iterable(batch.ids for batch in batches)),
        "extras": {
            name: list(chain.from_iterable(batch.extras[name] for batch in batches))
            for name in first.extras
        },
        "values": np.ascontiguousarray(np.concatenate([batch.values for batch in batches])),
    }
    if any(batch.if_skipped for batch in batches):
        shared["if_skipped"] = _joined([batch.if_skipped or batch for batch in batches])
    if isinstance(first, DenseResponses):
        return DenseResponses(**shared)
    counts = np.concatenate([np.diff(batch.offsets) for batch in batches])
    items = np.concatenate([batch.items for batch in batches])
    return SparseResponses(offsets=np.append(0, counts.cumsum()), items=items, **shared)
