"""Reading a list of people as it is pasted or uploaded, and finding what is wrong with it."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from statistics import median_high

from ogive._core.errors import InputError, suggestion
from ogive.engine.design import Design
from ogive.io.tables.grids import ROW, CellGrid
from ogive.io.tables.table import open_grid
from ogive.service.programme import roster_headings as headings
from ogive.service.programme.enrolment import (
    MAX_ATTRIBUTES,
    MAX_EXTRA_TIME,
    MAX_LABEL,
    MAX_PEOPLE,
    Enrollee,
)
from ogive.service.storage.queries import SessionQueries

#: A line's number, and its cells up to the last that is filled.
_Cells = tuple[int, list[str]]

_MAX_TITLE_LINES = 10
_ADDRESS = r"([^\s,;<>@]+@[^\s,;<>@]+)"
_RECIPIENT = re.compile(rf"(?:[^<>@]*<{_ADDRESS}>|{_ADDRESS})[\s,;]*")


@dataclass
class RosterLine:
    """A line with a `problem` cannot be enrolled. A `duplicate` can, but probably should not be."""

    line: int
    person: Enrollee
    problem: str | None = None
    duplicate: str | None = None
    is_retake: bool = False


@dataclass
class Roster:
    columns: list[str]
    has_header: bool
    examinee_columns: list[str]
    lines: list[RosterLine]


def read_roster(
    content: bytes,
    design: Design,
    has_header: bool | None = None,
    examinee: Sequence[str] = (),
    earlier_columns: Sequence[str] = (),
) -> Roster:
    """`examinee` names the columns that together name each person. What is not given is guessed.

    A column that is one of `earlier_columns`, in another case, takes that one's name.
    """
    grid = open_grid(content, headings.is_known, "the roster")
    rows = _rows(grid)
    at = _header_position(rows) if has_header is not False else None
    at = 0 if has_header and at is None else at
    header, body = ([], rows) if at is None else (rows[at][1], rows[at + 1 :])
    if not body:
        raise InputError("the roster has a header, but no people.")
    if len(body) > MAX_PEOPLE:
        raise InputError(f"the roster has over {MAX_PEOPLE:,} people. Split it.")
    people = [cells for _, cells in body]
    columns = _column_names(header, people, design, earlier_columns)
    for name in set(examinee).difference(columns):
        raise InputError(f"the roster has no column {name!r}.{suggestion(name, columns)}")
    is_split = grid.separator == "," and _are_split_names(columns, people)
    filled = [name for at, name in enumerate(columns) if _column(people, at)]
    naming = list(examinee) or (columns if is_split else headings.examinee_columns(filled))
    # A comma may be part of a name, whereas a tab or a sheet's cell never is.
    usual = len(header) or median_high(map(len, people))
    expected = {*(columns[:usual] if grid.separator == "," else columns), *naming}
    lines = [
        RosterLine(line, Enrollee(" ".join(filter(None, cells))), "is above the header")
        for line, cells in rows[: at or 0]
    ]
    reader = _LineReader(columns, naming, expected, design)
    lines += [reader.read(line, cells, cells == header) for line, cells in body]
    return Roster(columns, at is not None, naming, lines)


def mark_duplicates(roster: Roster, store: SessionQueries, name: str) -> None:
    """Within the roster, and against the sessions that this design has already."""
    lines = [line for line in roster.lines if not line.problem]
    states = store.states_of(name, [line.person.examinee for line in lines])
    first: dict[str, int] = {}
    for line in lines:
        own = states.get(line.person.examinee, set())
        line.is_retake = "finished" in own
        if (earlier := first.setdefault(line.person.examinee.casefold(), line.line)) != line.line:
            line.duplicate = f"is also on line {earlier}"
        elif own - {"finished"}:
            line.duplicate = "is taking this test now" if "running" in own else "has an unused link"


def _rows(grid: CellGrid) -> list[_Cells]:
    lines = islice(_filled_lines(grid), MAX_PEOPLE + _MAX_TITLE_LINES + 2)
    first = list(islice(lines, 2))
    if len(first) == 1 and len(addresses := _addresses(", ".join(first[0][1]))) > 1:
        return [(first[0][0], [address]) for address in addresses]
    rows = []
    for line, cells in chain(first, lines):
        if len(cells) > MAX_ATTRIBUTES:
            raise InputError(f"line {line} of the roster has over {MAX_ATTRIBUTES} columns.")
        rows.append((line, cells))
    return rows


def _filled_lines(grid: CellGrid) -> Iterator[_Cells]:
    grid.shown_columns = frozenset(range(MAX_ATTRIBUTES))  # 25% and 007, not 0.25 and 7
    grid.allows_dates = True
    if grid.names:
        yield 0, list(grid.names)
    for batch in grid.batches(0):
        for line, values in zip(batch[ROW], batch.drop(ROW).iter_rows(), strict=True):
            cells = [" ".join(unicodedata.normalize("NFC", cell or "").split()) for cell in values]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield line, cells


def _addresses(line: str) -> list[str]:
    """Each one once, if the line is a list of recipients as a mail program writes it."""
    found, at = dict[str, str](), 0
    while recipient := _RECIPIENT.match(line, at):
        address, at = recipient[1] or recipient[2], recipient.end()
        found.setdefault(address.casefold(), address)
    return list(found.values()) if at == len(line) else []


def _header_position(rows: Sequence[_Cells]) -> int | None:
    """The line with most of the usual headings, or else a first line that is unlike the rest."""
    top = [cells for _, cells in rows[:_MAX_TITLE_LINES]]
    known = [sum(map(headings.is_known, cells)) for cells in top]
    at, filled = known.index(max(known)), [sum(map(bool, cells)) for cells in top]
    # One such word could be a person's role, so it counts only with nothing but titles above it.
    if known[at] > 1 or (known[at] and filled[at] > max(filled[:at], default=0)):
        return at
    first, *rest = (cells for _, cells in rows)
    if len(first) > 1 and len(rest) > 1 and not re.search(r"[@\d]", "".join(first)):
        for column in range(len(first)):
            if first[column] and _all(_column(rest, column), re.compile(r"[@\d]").search):
                return 0
    return None


def _column_names(
    header: Sequence[str], body: Sequence[list[str]], design: Design, earlier: Sequence[str]
) -> list[str]:
    """A column with no heading is named by what it holds, or else by its place."""
    names: list[str] = []
    groups, by = design.population.groups or {}, design.population.by
    for at in range(max(map(len, [header, *body]))):
        name, cells = "".join(header[at : at + 1]).lstrip("*^ ")[:MAX_LABEL], _column(body, at)
        if not name and _all(cells, lambda cell: "@" in cell):
            name = "email"
        elif not name and at and _all(cells, groups.__contains__):
            name = by or "group"
        name = next((other for other in earlier if other.casefold() == name.casefold()), name)
        is_usable = name and name.isprintable() and name.casefold() not in map(str.casefold, names)
        names.append(name if is_usable else f"column {at + 1}")
    return names


def _are_split_names(columns: Sequence[str], body: Sequence[list[str]]) -> bool:
    """Lines such as "Lee, Ann". By the first cell alone, every Lee would be one person."""
    surnames = sum(len(cells) == 2 and " " not in cells[0] for cells in body)
    has_codes = any(re.search(r"[@\d]", "".join(cells)) for cells in body)
    return list(columns) == ["column 1", "column 2"] and not has_codes and surnames > len(body) / 2


def _column(rows: Iterable[list[str]], at: int) -> list[str]:
    """Its filled cells."""
    return [cells[at] for cells in rows if any(cells[at : at + 1])]


def _all(cells: Sequence[str], test: Callable[[str], object]) -> bool:
    return bool(cells) and all(map(test, cells))


class _LineReader:
    def __init__(
        self, columns: list[str], naming: list[str], expected: set[str], design: Design
    ) -> None:
        self._columns, self._naming, self._expected = columns, naming, expected
        self._groups, by = design.population.groups or {}, design.population.by or "group"
        self._group = headings.find(columns, [by, "group"]) if self._groups else None
        self._extra_time = headings.extra_time_column(columns)
        self._is_percent = bool(headings.find(columns, headings.PERCENT_EXTRA))

    def read(self, line: int, cells: list[str], is_header: bool) -> RosterLine:
        row = {name: cell for name, cell in zip(self._columns, cells, strict=False) if cell}
        examinee = " ".join(row[name] for name in self._naming if name in row)
        used = {self._group, self._extra_time, *self._naming[: len(self._naming) == 1]}
        attributes = {name: cell for name, cell in row.items() if name not in used}
        group, extra = row.get(self._group or ""), row.get(self._extra_time or "", "0")
        percent = _percent(extra, self._is_percent)
        problems = {
            "repeats the header": is_header,
            f"has nothing under {' or '.join(self._naming)}": not re.search(r"\w", examinee),
            "has more cells than the others. Put quotes round a name with a comma": (
                row.keys() - self._expected
            ),
            f"has a cell of over {MAX_LABEL} characters": max(map(len, [examinee, *cells]))
            > MAX_LABEL,
            "has a control character": re.search(r"[\x00-\x1f\x7f]", "".join(cells)),
            f"has the group {group!r}, which is not one of {', '.join(self._groups)}": (
                group and group not in self._groups
            ),
            f"has the extra time {extra!r}, which must be a percentage such as 25%": percent
            is None,
        }
        problem = next((text for text, is_found in problems.items() if is_found), None)
        return RosterLine(line, Enrollee(examinee, group, attributes, percent or 0), problem)


def _percent(cell: str, is_headed_so: bool) -> int | None:
    """A bare number may be minutes under another heading, and a small one a multiple."""
    if cell.casefold() in ("0", "no", "none", "n/a", "-"):
        return 0
    found = re.fullmatch(r"\+?([0-9]{1,4}) ?(%?)", cell)
    if not found or (percent := int(found[1])) > MAX_EXTRA_TIME:
        return None
    return percent if found[2] or (is_headed_so and percent >= 5) else None
