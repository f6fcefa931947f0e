"""What Qualtrics, REDCap and Ogive's own service put in an export beside the answers."""

import re
from typing import NamedTuple

from ogive.io.responses.columns import normalised
from ogive.io.tables.grids import CellGrid
from ogive.io.tables.table import Table

_QUALTRICS_FIELDS = re.compile(
    r"(start|end|recorded)date|status|ipaddress|progress|durationinseconds|finished|responseid"
    r"|recipient((last|first)name|email)|external(data)?reference|location(latitude|longitude)"
    r"|distributionchannel|userlanguage"
)
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']\s*:\s*["']([^"']*)""")
#: Free text, the order of display, timings, Qualtrics's own scores and its quality checks.
_NOT_AN_ANSWER = re.compile(r"QID.*_(TEXT.*|DO|\w+_CLICK|PAGE_SUBMIT|CLICK_COUNT)|(SC|FL|BL|Q)_.*")
_REDCAP_FIELDS = re.compile(r"redcap_\w+|\w+_(complete|timestamp)")
_REDCAP_OCCASIONS = ("redcap_event_name", "redcap_repeat_instrument", "redcap_repeat_instance")
_SERVICE_START, _SESSION_ID = ["id", "examinee"], re.compile(r"s[0-9a-f]{20}")


class Export(NamedTuple):
    """What is known of a wide table's columns from the program that wrote it."""

    program: str = ""
    #: The column that names each person, unless the table has a usual one.
    person: tuple[str, ...] = ()
    #: Columns that are no items, though they may hold numbers.
    metadata: frozenset[str] = frozenset()
    #: Columns that tell one person's rows apart.
    occasions: tuple[str, ...] = ()
    #: Whether skips are written out, so that a blank is an item that was not given.
    records_skips: bool = False


SERVICE = Export("Ogive's service", records_skips=True)


def open_qualtrics(grid: CellGrid) -> tuple[Table, Export] | None:
    """Under its header come a row of the questions' wording and, except in Excel, one of ids."""
    # A header that is kept apart stands in the row before the first.
    top = -1 if grid.names else _qualtrics_header(grid.head)
    rows = [grid.names, *grid.head[:2]] if grid.names else grid.head[top : top + 3]
    header = rows[0] if rows else []
    fields = {name for name in header if _QUALTRICS_FIELDS.fullmatch(normalised(name))}
    person = tuple(name for name in header if normalised(name) == "responseid")
    count = next((at + 1 for at, row in enumerate(rows) if any(map(_IMPORT_ID.match, row))), 0)
    if count > 1:
        ids = (match[1] if (match := _IMPORT_ID.match(cell)) else "" for cell in rows[count - 1])
        named = zip(header, ids, strict=False)
        fields |= {name for name, id in named if _NOT_AN_ANSWER.fullmatch(id)}
    elif person and "StartDate" in header:
        dates = (cell for row in rows[1:2] for cell in row[header.index("StartDate") :][:1])
        count = 1 + any(cell and not re.search(r"\d", cell) for cell in dates)
    else:
        return None
    table = Table(grid, header, top + count)
    return table, Export("Qualtrics", person, frozenset(fields))


def _qualtrics_header(head: list[list[str]]) -> int:
    """The first row with several cells, below any title."""
    return next((at for at, row in enumerate(head) if sum(map(bool, row)) > 2), 0)


def recognise_export(table: Table) -> Export:
    columns = table.columns
    if columns[:2] == _SERVICE_START and all(map(_SESSION_ID.fullmatch, table.sample("id"))):
        return SERVICE
    first = tuple(name for name in columns if name not in table.row_names())[:1]
    # A project may rename record_id, but it always comes first.
    if "recordid" in map(normalised, first) or any(name.startswith("redcap_") for name in columns):
        occasions = tuple(name for name in columns if name in _REDCAP_OCCASIONS)
        fields = frozenset(filter(_REDCAP_FIELDS.fullmatch, columns))
        return Export("REDCap", tuple(n for n in first if n not in fields), fields, occasions)
    return Export()
