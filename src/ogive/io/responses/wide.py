"""Responses with one row per person and one column per item."""

import string
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from ogive._core.arrays import Ints
from ogive._core.errors import InputError
from ogive._core.text import listing
from ogive.content.marking import Marking
from ogive.io.responses.columns import CARRIED_HEADERS, ItemNames, person_columns
from ogive.io.responses.exports import Export
from ogive.io.responses.items import new_items
from ogive.io.responses.marking import INVALID, MAX_PROBLEMS, Decoder
from ogive.io.responses.vocabulary import Vocabulary
from ogive.io.tables.grids import ROW
from ogive.io.tables.table import Table, check_last_row
from ogive.irt import SKIPPED, UNANSWERED, DenseResponses, Responses, SparseResponses
from ogive.irt.coding import BLANKS, Coding, normalized_code

_GAP = -128
#: What each byte of an Int8 column stands for.
_BYTE_CODES = ["" if code == _GAP else str(code) for code in np.arange(256).astype(np.int8)]
#: A file with fewer than one in this many of the bank's items is held sparsely.
_SPARSE_SHARE = 8


class WideReader:
    """Iterating reads the table afresh, a batch at a time."""

    def __init__(
        self, table: Table, marking: Marking, export: Export, answers: frozenset[str], is_file: bool
    ) -> None:
        """`answers` are the spellings that some item could have as an answer."""
        bank, coding = marking.bank, marking.coding
        self.table, self._marking, self._coding, self._export = table, marking, coding, export
        names = ItemNames(bank.ids if bank else new_items(table, coding, export))
        self.item_ids = names.ids
        found = {column: names.find(column) for column in table.columns}
        self._positions = {column: at for column, at in found.items() if at is not None}
        others = [column for column in table.columns if column not in self._positions]
        self.person = next(iter(person_columns(table, others, coding, export.person)), None)
        self.extras = [column for column in others if column not in (self.person, "")]
        table.read_as_shown([self.person, *(self._positions if coding.recorded == "texts" else ())])
        self._column_faults = list(self._check_columns(names, answers))
        # On an answer sheet, a blank choice is as likely a skip as an item that was not given.
        is_declared = BLANKS & set(map(normalized_code, (*coding.missing, *coding.skipped)))
        may_be_skips = is_file and not is_declared and not export.records_skips
        items = (self.item_ids[at] for at in self._positions.values())
        self._skippable = np.array([may_be_skips and marking.takes_choices(i) for i in items])

    def __iter__(self) -> Iterator[Responses]:
        decoder = Decoder(self.table.name, self.item_ids, self._positions.values(), self._marking)
        decoder.faults += self._column_faults
        people, hashes, first_row, last = 0, [], 0, None
        is_typed = self._marking.takes_entries  # 007 may be the very text that was asked for.
        coded = [name for name, at in self._positions.items() if not is_typed(self.item_ids[at])]
        for last in self.table.batches(integers=coded):
            values, if_skipped = self._decode(last, decoder)
            if self.person is None:
                ids = pl.int_range(people + 1, people + last.height + 1, eager=True).cast(pl.String)
                first_row = first_row or last[ROW][0]
                self._check_numbering(last[ROW], first_row + people)
            else:
                ids = last[self.person]
                hashes.append(self._sittings(last).filter(ids.is_not_null()).to_numpy())
                for row in last[ROW].filter(ids.is_null()):
                    decoder.fault(f"row {row}: {self.person or 'id'} is blank.")
            people += last.height
            decoder.observe_silent(ids.filter((values == UNANSWERED).all(axis=0)))
            if not decoder.faults:
                other = None if if_skipped is None else self._responses(last, ids, if_skipped)
                yield replace(self._responses(last, ids, values), if_skipped=other)
        if last is not None:
            label = self.table.columns[0] if self.person is None else self.person
            check_last_row(self.table.name, last[ROW][-1], str(last[label][-1]))
        if last is not None and self.person is not None:
            self._check_repeats(self.person, np.concatenate(hashes), decoder)
        decoder.finish()

    def _check_columns(self, names: ItemNames, answers: frozenset[str]) -> Iterator[str]:
        place, seen = self.table.name, dict[int, str]()
        if not self._positions:
            raise InputError(
                f"{place}: no column is named after an item. The header has "
                f"{listing(self.table.columns)}; the items are {listing(self.item_ids) or 'none'}."
            )
        for column, at in self._positions.items():
            if seen.setdefault(at, column) != column:
                raise InputError(f"{place}: columns {seen[at]} and {column} are the same item.")
        unknown = (name for name in self.extras if name not in self._export.metadata)
        undeclared = [name for name in unknown if not self._coding.is_extra(name)]
        lookalikes = names.lookalikes(undeclared[:MAX_PROBLEMS], seen)
        for column, hint in lookalikes.items():
            yield (
                f"{place}: column {column!r} looks like an item, but is not in the bank.{hint} "
                "If it is not meant to be scored, list it in extras."
            )
        known = {*lookalikes, *person_columns(self.table, undeclared, Coding())}
        for column in undeclared[:MAX_PROBLEMS] if len(seen) < len(self.item_ids) else ():
            is_known = column in known or column.lower() in CARRIED_HEADERS
            if not is_known and _holds_answers(self.table.sample(column), answers):
                absent = [item for at, item in enumerate(self.item_ids) if at not in seen]
                yield (
                    f"{place}: column {column!r} could hold answers, but matches no item. If it "
                    f"does, head it with the item's id (the file lacks {listing(absent)}). "
                    "If not, list it in extras."
                )

    def _check_numbering(self, rows: pl.Series, first_row: int) -> None:
        """People with no ids are known by their place, which an empty row leaves in doubt."""
        expected = first_row + np.arange(len(rows))
        for row in expected[rows.to_numpy() != expected][:1]:
            raise InputError(
                f"{self.table.name}, row {row} is empty, and people have no ids. Write NA in it "
                "if it is someone who answered nothing, and delete it if not."
            )

    def _decode(self, batch: pl.DataFrame, decoder: Decoder) -> tuple[Ints, Ints | None]:
        """(the file's items, people): categories; and with blanks as skips, if any could be."""
        vocabulary, codes = _codes(batch.select(map(batch.get_column, self._positions)))
        positions = list(self._positions.values())
        lookup, values = decoder.lookup(vocabulary), np.empty(codes.shape, np.int8)
        for column, scheme in enumerate(decoder.schemes[positions]):
            lookup[scheme].take(codes[column], out=values[column], mode="clip")
        decoder.mark_entries(np.array(positions), codes, vocabulary, values)
        if values.min() == INVALID:
            people, columns = np.nonzero(values.T == INVALID)
            pairs = columns * len(vocabulary) + codes[columns, people]
            for at in np.sort(np.unique(pairs, return_index=True)[1]):
                code = vocabulary[codes[columns[at], people[at]]]
                decoder.refuse(batch[ROW][int(people[at])], positions[columns[at]], code)
        decoder.observe(np.array(positions), values)
        if not self._skippable.any():
            return values, None
        is_blank = np.array([normalized_code(code) in BLANKS for code in vocabulary])[codes]
        is_blank &= self._skippable[:, None]
        return values, np.where(is_blank, SKIPPED, values) if is_blank.any() else None

    def _responses(self, batch: pl.DataFrame, ids: pl.Series, values: Ints) -> Responses:
        extras = {name: batch[name].to_list() for name in self.extras}
        positions = np.array(list(self._positions.values()), np.int32)
        if len(positions) * _SPARSE_SHARE < len(self.item_ids):
            answered = values.T != UNANSWERED
            return SparseResponses(
                item_ids=self.item_ids,
                ids=ids.to_list(),
                extras=extras,
                offsets=np.append(0, answered.sum(axis=1).cumsum()),
                items=np.broadcast_to(positions, answered.shape)[answered],
                values=values.T[answered],
            )
        by_item = np.full((len(self.item_ids), batch.height), UNANSWERED, np.int8)
        by_item[positions] = values
        return DenseResponses(
            item_ids=self.item_ids, ids=ids.to_list(), extras=extras, values=by_item.T
        )

    def _sittings(self, batch: pl.DataFrame) -> pl.Series:
        """A hash of each row's person, and of the occasion where a person may have several."""
        return batch[[self.person or "", *self._export.occasions]].hash_rows()

    def _check_repeats(self, person: str, hashes: Ints, decoder: Decoder) -> None:
        """Only hashes of the ids were kept, so a repeat takes a second pass to name."""
        hashes.sort()
        repeated = pl.Series(np.unique(hashes[1:][hashes[1:] == hashes[:-1]])).implode()
        first_rows: dict[tuple[str, ...], int] = {}
        for batch in self.table.batches(self._positions) if len(repeated[0]) else ():
            suspects = batch.filter(self._sittings(batch).is_in(repeated))
            for row, name, *occasion in suspects[[ROW, person, *self._export.occasions]].rows():
                if (first := first_rows.setdefault((name, *occasion), row)) != row:
                    decoder.fault(
                        f"row {row}: {name!r} is also in row {first}. "
                        "Give each sitting its own id, or set id to a column that has one."
                    )


def _holds_answers(sample: list[str], answers: frozenset[str]) -> bool:
    words = set(map(normalized_code, set(sample))) - BLANKS
    return bool(words) and words <= answers.union(string.digits)


def _codes(answers: pl.DataFrame) -> tuple[list[str], Ints]:
    """The distinct codes, and for each (column, row) which of them it holds."""
    if set(answers.dtypes) == {pl.Int8}:
        codes = answers.fill_null(pl.lit(_GAP, pl.Int8)).to_numpy().T
        if np.count_nonzero(codes == _GAP) == sum(column.null_count() for column in answers):
            return _BYTE_CODES, codes.view(np.uint8)
    vocabulary = Vocabulary()
    places = vocabulary.encode(pl.concat(answers.cast(pl.String).get_columns()))
    return vocabulary.texts().to_list(), places.reshape(answers.width, answers.height)
