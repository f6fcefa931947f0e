"""Answer keys kept in a file."""

from pathlib import Path

from ogive._core.errors import InputError
from ogive._core.stored import is_reopening, refuse_new
from ogive._core.text import listing
from ogive.content.row import OR
from ogive.io.banks.recognition import id_column
from ogive.io.problems import within
from ogive.io.tables.grids import ROW
from ogive.io.tables.table import open_table
from ogive.irt.coding import Coding

_KEY_HEADERS = ("key", "answer", "correct", "key_number", "key_letter", "key_text")


def load_key(coding: Coding, folder: Path = Path()) -> Coding:
    """The coding with its key file, if it names one, replaced by what the file holds.

    The file has an item and its key in each row, and a row for each right choice if there are
    several. Or it has the items in its header, over a single row of keys.
    """
    if not isinstance(coding.key, str):
        return coding
    table = open_table(
        folder / coding.key, lambda cell: cell.lower() in ("id", "item", *_KEY_HEADERS)
    )
    headers = table.lower_case()
    items = id_column(table)
    rights = next((headers[name] for name in _KEY_HEADERS if name in headers), None)
    table.read_as_shown([items, rights] if rights else table.columns)
    frame = table.read()
    if items is not None and rights:
        pairs = list(zip(frame[items], frame[rights], strict=True))
    elif frame.height == 1:
        pairs = [(name, frame[name][0]) for name in frame.columns if name not in (items, ROW)]
    else:
        found = listing(table.columns)
        raise InputError(f"{table.name}: a key needs the columns id and key, but has {found}.")
    key: dict[str, tuple[str, ...]] = {}
    for item, right in pairs:
        if right is not None:
            choices = [right] if is_reopening() else right.split(OR)
            key[item or ""] = (*key.get(item or "", ()), *map(str.strip, choices))
    if not key:
        refuse_new(f"{table.name} gives no item a key.")
    with within(table.name):
        return Coding.of(coding.given() | {"key": key}, "responses")
