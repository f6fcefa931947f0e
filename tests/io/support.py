from ogive.io.tables.grids import ROW
from ogive.io.tables.table import open_table


def read_table(source):
    """Any table as stripped text, null where blank, under its header as written."""
    return open_table(source).read().drop(ROW)
