"""Responses with one row per answer. They stay sparse, and keep each person's order."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from ogive._core.arrays import Ints, Mask
from ogive._core.errors import InputError, suggestion
from ogive._core.text import listing
from ogive.content.marking import Marking
from ogive.io.responses.columns import (
    ANSWER_HEADERS,
    ITEM_HEADERS,
    ItemNames,
    columns_called,
    person_columns,
)
from ogive.io.responses.exports import Export
from ogive.io.responses.marking import INVALID, Decoder
from ogive.io.responses.vocabulary import Vocabulary
from ogive.io.tables.grids import ROW
from ogive.io.tables.spool import Spool
from ogive.io.tables.table import Table
from ogive.irt import UNANSWERED, Responses, SparseResponses

_BATCH_PEOPLE, _BATCH_ANSWERS = 2**16, 2**19
_MAX_HINTS = 20


class LongReader:
    """A person's rows may lie anywhere in the file, so iterating reads all of it first.

    The rows wait in a spool as numbers, and come back for one range of people at a time.
    """

    def __init__(self, table: Table, marking: Marking, export: Export) -> None:
        bank, coding = marking.bank, marking.coding
        self.table, self._bank, self._marking = table, bank, marking
        columns = [name for name in table.columns if not coding.is_extra(name)]
        self._candidates = person_columns(table, columns, coding, export.person)
        items, answers = (
            columns_called(usual, columns) for usual in (ITEM_HEADERS, ANSWER_HEADERS)
        )
        if not (self._candidates and items and answers):
            raise InputError(
                f"{table.name}: long responses need the columns person, item and response, but "
                f"the header has {listing(table.columns)}. Set id if another names the person."
            )
        if len(answers) > 1 and answers[0].lower() != "response":
            raise InputError(
                f"{table.name}: any of {listing(answers)} could hold the answers. "
                "Rename the one to be scored response."
            )
        self.person, self._item, self._answer = self._candidates[0], items[0], answers[0]
        table.read_as_shown([self.person, self._item])
        if coding.recorded == "texts":
            table.read_as_shown([self._answer])
        taken = (self.person, self._item, self._answer, "")
        self.extras = [name for name in table.columns if name not in taken]
        self.item_ids: Sequence[str] = bank.ids if bank else ()

    def __iter__(self) -> Iterator[Responses]:
        people, labels, codes = Vocabulary(), Vocabulary(), Vocabulary()
        extras = {name: _PersonColumn() for name in self.extras}
        spool, counts = Spool(), np.zeros(0, int)
        for batch in self.table.batches():
            person = people.encode(batch[self.person])
            counts = _padded(counts, len(people)) + np.bincount(person, minlength=len(people))
            extras = {name: each for name, each in extras.items() if each.add(batch[name], person)}
            rows = {"person": person, "row": batch[ROW], "label": labels.encode(batch[self._item])}
            spool.add(pl.DataFrame(rows | {"code": codes.encode(batch[self._answer])}))
        if not len(people):
            return
        self.extras = list(extras)
        self._check_person_column(counts)
        names = labels.texts().to_list()
        self.item_ids = self._bank.ids if self._bank else tuple(filter(None, names))
        if not self.item_ids:
            raise InputError(f"{self.table.name}: the column {self._item} is empty.")
        decoder = _RowDecoder(
            self.table.name, self.item_ids, self._marking, names, codes.texts().to_list()
        )
        ids = people.texts().alias(self.person)
        described = {name: each.texts() for name, each in extras.items()}
        for span, frame in _by_people(spool, counts):
            offsets, items, values = decoder.decode(frame, ids[span])
            if not decoder.faults:
                yield SparseResponses(
                    item_ids=self.item_ids,
                    ids=ids[span].to_list(),
                    extras={name: texts[span].to_list() for name, texts in described.items()},
                    offsets=offsets,
                    items=items,
                    values=values,
                )
        decoder.finish()

    def _check_person_column(self, counts: Ints) -> None:
        for other in self._candidates[1:] if counts.max() == 1 else ():
            names = pl.concat(batch[other] for batch in self.table.batches())
            if names.n_unique() < len(counts):
                raise InputError(
                    f"{self.table.name}: {self.person} differs in every row, so {other} may be "
                    "what names each person. Set id to the right column."
                )


class _RowDecoder(Decoder):
    """Decodes rows whose `label` and `code` are places in the file's `labels` and `codes`."""

    def __init__(
        self, name: str, items: Sequence[str], marking: Marking, labels: list[str], codes: list[str]
    ) -> None:
        found = list(map(ItemNames(items).find, labels))
        super().__init__(name, items, (at for at in found if at is not None), marking)
        self._labels, self._vocabulary, self._categories = labels, codes, self.lookup(codes)
        self._item_of_label = np.array([-1 if at is None else at for at in found], np.int32)
        self._unknown: set[str] = set()

    def decode(self, frame: pl.DataFrame, ids: pl.Series) -> tuple[Ints, Ints, Ints]:
        """These people's answers, as the offsets, items and values of `SparseResponses`."""
        people, rows, labels, codes = (column.to_numpy() for column in frame)
        items = self._item_of_label[labels]
        values, known = self._categories[self.schemes[items], codes], items >= 0
        self.mark_entries(items, codes, self._vocabulary, values)
        for at in np.flatnonzero((ids == "").to_numpy()[people])[:1]:
            self.fault(f"row {rows[at]}: {ids.name} is blank.")
        # A row with neither an item nor an answer stands for a person who answered nothing.
        is_blank = np.array([not label for label in self._labels])[labels]
        for at in _firsts(~known & ~(is_blank & (values < 0) & (values != INVALID)), labels):
            self._refuse_label(rows[at], self._labels[labels[at]])
        pairs = items.astype(int) * len(self._vocabulary) + codes
        for at in _firsts(known & (values == INVALID), pairs):
            self.refuse(rows[at], items[at], self._vocabulary[codes[at]])
        answered = np.flatnonzero(known & (values != UNANSWERED) & (values != INVALID))
        given = pl.Series(people[answered].astype(int) * len(self.items) + items[answered])
        for at in answered[~given.is_first_distinct().to_numpy()]:
            cause = f"{ids[int(people[at])]!r} has already answered item {self.items[items[at]]}"
            self.fault(f"row {rows[at]}: {cause}. Keep one answer.")
        self.observe(items[answered], values[answered, None])
        counts = np.bincount(people[answered], minlength=len(ids))
        self.observe_silent(ids.filter(counts == 0))
        order = answered[np.argsort(people[answered], kind="stable")]
        return np.append(0, counts.cumsum()), items[order], values[order]

    def _refuse_label(self, row: int, label: str) -> None:
        if label not in self._unknown:
            self._unknown.add(label)
            hint = suggestion(label, self.items) if len(self.faults) < _MAX_HINTS else ""
            cause = f"{label!r} is not in the bank.{hint}" if label else "is blank."
            self.fault(f"row {row}: item {cause}")


class _PersonColumn:
    """A column that may describe the person. It is enough for one of their rows to fill it."""

    def __init__(self) -> None:
        self._vocabulary = Vocabulary()
        self._codes: Ints = np.zeros(0, np.int32)
        self._vocabulary.encode(pl.Series([""]))  # So that 0 is blank.

    def add(self, column: pl.Series, people: Ints) -> bool:
        """Whether the column still has one value for each person."""
        self._codes = _padded(self._codes, people.max() + 1)
        codes = self._vocabulary.encode(column)
        people, codes = people[codes > 0], codes[codes > 0]
        earlier = self._codes[people]
        self._codes[people] = np.where(earlier > 0, earlier, codes)
        return bool((self._codes[people] == codes).all())

    def texts(self) -> pl.Series:
        return self._vocabulary.texts().replace("", None).gather(self._codes)


def _by_people(spool: Spool, counts: Ints) -> Iterator[tuple[slice, pl.DataFrame]]:
    """Ranges of people, each with its rows in the file's order and its people counted from 0."""
    load = (counts.cumsum() - counts) // _BATCH_ANSWERS + np.arange(len(counts)) // _BATCH_PEOPLE
    _, starts, range_of = np.unique(load, return_index=True, return_inverse=True)
    sorted_out = Spool()
    for frame in spool.frames():
        ranged = frame.with_columns(range=range_of[frame["person"].to_numpy()])
        for (number,), part in ranged.partition_by("range", as_dict=True).items():
            sorted_out.add(part.drop("range"), number)
    for number, (start, stop) in enumerate(pairwise([*starts.tolist(), len(counts)])):
        rows = pl.concat(sorted_out.frames(number))
        yield slice(start, stop), rows.with_columns(pl.col("person") - start)


def _padded(values: Ints, length: int) -> Ints:
    return np.pad(values, (0, max(length - len(values), 0)))


def _firsts(faulty: Mask, kinds: Ints) -> Ints:
    """The first faulty row of each kind, in the file's order."""
    rows = np.flatnonzero(faulty)
    return np.sort(rows[np.unique(kinds[rows], return_index=True)[1]])
