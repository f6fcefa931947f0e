"""Responses with one row per answer. They stay sparse, and keep each person's order."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from ogive._core.arrays import Ints, Mask
from ogive._core.errors import InputError, suggestion
from ogive._core.workers import spans
from ogive.content.marking import Marking
from ogive.io.problems import listing
from ogive.io.responses.columns import (
    ANSWER_HEADERS,
    ITEM_HEADERS,
    ItemNames,
    columns_called,
    is_declared_extra,
    person_columns,
)
from ogive.io.responses.marking import INVALID, Decoder, factorise
from ogive.io.tables.grids import ROW
from ogive.io.tables.table import Table
from ogive.irt import UNANSWERED, Responses, SparseResponses

_BATCH_PEOPLE = 2**16
_SAMPLED_ROWS = 10_000
_MAX_HINTS = 20


class LongReader:
    """A person's rows may lie anywhere in the file, so iterating reads all of it first."""

    def __init__(self, table: Table, marking: Marking) -> None:
        bank, coding = marking.bank, marking.coding
        self.table, self._bank, self._marking = table, bank, marking
        columns = [name for name in table.columns if not is_declared_extra(name, coding)]
        self._candidates = person_columns(table, columns, coding)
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
        parts = list(self._compact_batches())
        if not parts:
            return
        frame = pl.concat(parts)
        del parts
        ids, people = factorise(frame[self.person])
        self._check_person_column(frame, len(ids))
        items, values = self._decode(frame, ids, people)
        extras = self._extras(frame, people)
        self.extras = list(extras)
        order = np.flatnonzero((items >= 0) & (values != UNANSWERED))
        order = order[np.argsort(people[order], kind="stable")]
        offsets = np.append(0, np.bincount(people[order], minlength=len(ids)).cumsum())
        for span in spans(0, len(ids), _BATCH_PEOPLE):
            some, rows = (
                slice(span.start, span.stop),
                order[offsets[span.start] : offsets[span.stop]],
            )
            yield SparseResponses(
                item_ids=self.item_ids,
                ids=ids[some],
                extras={name: column[some] for name, column in extras.items()},
                offsets=offsets[span.start : span.stop + 1] - offsets[span.start],
                items=items[rows],
                values=values[rows],
            )

    def _compact_batches(self) -> Iterator[pl.DataFrame]:
        labels = pl.exclude(ROW).fill_null("").cast(pl.Categorical)
        for number, batch in enumerate(self.table.batches()):
            if not number:
                # A column of times would cost more than all the rest, and soon shows what it is.
                top = batch.head(_SAMPLED_ROWS)
                self.extras = list(self._extras(top, factorise(top[self.person])[1]))
            kept = {*self._candidates, self._item, self._answer, *self.extras, ROW}
            yield batch[[name for name in batch.columns if name in kept]].with_columns(labels)

    def _check_person_column(self, frame: pl.DataFrame, people: int) -> None:
        if people < frame.height:
            return
        for other in self._candidates[1:]:
            if frame[other].n_unique() < people:
                raise InputError(
                    f"{self.table.name}: {self.person} differs in every row, so {other} may be "
                    "what names each person. Set id to the right column."
                )

    def _decode(self, frame: pl.DataFrame, ids: list[str], people: Ints) -> tuple[Ints, Ints]:
        """Each row's item and category."""
        labels, places = factorise(frame[self._item])
        self.item_ids = self._bank.ids if self._bank else tuple(filter(None, labels))
        if not self.item_ids:
            raise InputError(f"{self.table.name}: the column {self._item} is empty.")
        found = list(map(ItemNames(self.item_ids).find, labels))
        present = (at for at in found if at is not None)
        decoder = Decoder(self.table.name, self.item_ids, present, self._marking)
        items = np.array([-1 if at is None else at for at in found], np.int32)[places]
        vocabulary, codes = factorise(frame[self._answer])
        values = decoder.lookup(vocabulary)[decoder.schemes[items], codes]
        rows, known = frame[ROW].to_numpy(), items >= 0
        if "" in ids:
            decoder.fault(f"row {rows[people == ids.index('')][0]}: {self.person} is blank.")
        # A row with neither an item nor an answer stands for a person who answered nothing.
        is_blank = np.array([not label for label in labels])[places]
        for at in _firsts(~known & ~(is_blank & (values < 0) & (values != INVALID)), places):
            label = labels[places[at]]
            hint = suggestion(label, self.item_ids) if len(decoder.faults) < _MAX_HINTS else ""
            cause = f"{label!r} is not in the bank.{hint}" if label else "is blank."
            decoder.fault(f"row {rows[at]}: item {cause}")
        for at in _firsts(known & (values == INVALID), items.astype(int) * len(vocabulary) + codes):
            decoder.refuse(rows[at], items[at], vocabulary[codes[at]])
        answered = np.flatnonzero(known & (values != UNANSWERED) & (values != INVALID))
        pairs = pl.Series(people[answered].astype(int) * len(self.item_ids) + items[answered])
        for at in answered[~pairs.is_first_distinct().to_numpy()]:
            cause = f"{ids[people[at]]!r} has already answered item {self.item_ids[items[at]]}"
            decoder.fault(f"row {rows[at]}: {cause}. Keep one answer.")
        decoder.observe(items[answered], values[answered, None])
        counts = np.bincount(people[answered], minlength=len(ids))
        decoder.observe_silent(pl.Series(ids).filter(counts == 0))
        decoder.finish()
        return items, values

    def _extras(self, frame: pl.DataFrame, people: Ints) -> dict[str, list[str | None]]:
        """The other columns that describe the person. Those that vary by answer are left."""
        extras: dict[str, list[str | None]] = {}
        for name in self.extras:
            texts, codes = factorise(frame[name])
            blank = texts.index("") if "" in texts else len(texts)
            # It is enough for one of a person's rows to give the value.
            given, own = codes != blank, np.full(people.max() + 1, blank)
            own[people[given]] = codes[given]
            if (codes == own[people])[given].all():
                extras[name] = [None if code == blank else texts[code] for code in own.tolist()]
        return extras


def _firsts(faulty: Mask, kinds: Ints) -> Ints:
    """The first faulty row of each kind, in the file's order."""
    rows = np.flatnonzero(faulty)
    return np.sort(rows[np.unique(kinds[rows], return_index=True)[1]])
