"""Responses that come with no header: one column per item, in the bank's order."""

from collections.abc import Sequence
from itertools import islice

from ogive._core.errors import InputError
from ogive.content.marking import Marking
from ogive.io.responses.columns import ItemNames
from ogive.io.tables import cells
from ogive.io.tables.grids import CellGrid
from ogive.io.tables.table import Table, counts_up
from ogive.irt import Bank
from ogive.irt.coding import normalized_code

_USUAL_CATEGORIES = 10
_SAMPLED_KEYS = 20


def possible_answers(marking: Marking) -> frozenset[str]:
    """The spellings that some item could have as an answer."""
    bank, coding = marking.bank, marking.coding
    most = int(bank.categories[bank.scored].max(initial=2)) if bank else _USUAL_CATEGORIES
    keyed = islice(marking.keys.stated, _SAMPLED_KEYS)
    choices = [marking.keys.for_answers(i).choices for i in keyed if marking.takes_choices(i)]
    return coding.unanswered.union(
        coding.codes("", most), *map(coding.codes, coding.recode), *choices
    )


def starts_with_answers(grid: CellGrid, names: ItemNames, answers: frozenset[str]) -> bool:
    """Whether the first row is a person's, in a grid where no name marks a header."""
    title = _title_rows(grid, answers)
    first = grid.head[title]
    labels = [row[0] for row in grid.head[title + 1 :] if any(row)]
    numbers = first if cells.is_number(first[0]) else first[1:]
    if len(set(numbers)) == len(numbers) > 1 and all(map(cells.is_number, numbers)):
        if not first[0] and _are_row_names(labels, answers):
            return False  # R and pandas leave their header blank.
        are_items = not names.ids or all(names.find(cell) is not None for cell in numbers)
        if are_items or (len(numbers) > 2 and counts_up(numbers)):
            raise InputError(
                f"{grid.name}: the first row could be a header or a person's answers. Set "
                '[responses] layout (--responses-layout) to "wide" if it is a header, or else to '
                '"headerless".'
            )
    return all(_could_be_answer(cell, answers) for cell in first[1:] or first)


def is_unnamed_frame(columns: Sequence[str], names: ItemNames) -> bool:
    """Whether a frame has only the labels that pandas and polars give an array's columns."""
    is_counted = counts_up(columns) and columns[0] != "1"
    return is_counted and any(names.find(column) is None for column in columns)


def in_bank_order(grid: CellGrid, bank: Bank | None, answers: frozenset[str], person: str) -> Table:
    """The grid under the bank's ids, after the column `person` if its first one holds ids."""
    title = 0 if grid.is_array or grid.names else _title_rows(grid, answers)
    rows = [row for row in grid.head[title:] if any(row)] or grid.head
    width = max(map(len, rows), default=len(grid.names or ()))
    filled = max((at + 1 for row in rows for at, cell in enumerate(row) if cell), default=0)
    firsts = [row[0] for row in rows]
    could_be_ids = width > 1 and len(set(firsts)) == len(firsts)
    if bank is None:
        has_ids = could_be_ids and not all(_could_be_answer(cell, answers) for cell in firsts)
        items: Sequence[str] = [str(number + 1) for number in range(width - has_ids)]
    else:
        # A surplus column of possible answers might as well be an item that the bank lacks.
        has_ids = could_be_ids and not answers.issuperset(map(normalized_code, firsts))
        has_ids, items = has_ids and width > len(bank), bank.ids
        if not filled <= len(items) + has_ids <= width:
            raise InputError(
                f"{grid.name} has no header, so it needs a column for each of the bank's "
                f"{len(items)} items, in order, but it has {width - has_ids}."
            )
    return Table(grid, [person] * has_ids + list(items), title)


def _title_rows(grid: CellGrid, answers: frozenset[str]) -> int:
    """How many rows at the top are empty, or hold only some words in their first cell."""
    for at, row in enumerate(grid.head):
        if any(row[1:]) or (any(row) and _could_be_answer(row[0], answers)):
            return at
    return next((at for at, row in enumerate(grid.head) if any(row)), 0)


def _are_row_names(labels: list[str], answers: frozenset[str]) -> bool:
    are_distinct = all(labels) and len(set(labels)) == len(labels)
    are_counted = len(labels) > 2 and counts_up(labels)
    return are_distinct and (are_counted or not answers.issuperset(map(normalized_code, labels)))


def _could_be_answer(cell: str, answers: frozenset[str]) -> bool:
    return cells.is_number(cell) or normalized_code(cell) in answers
