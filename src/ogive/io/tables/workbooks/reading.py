"""Opening a workbook of any kind, and choosing among its sheets."""

from ogive._core.errors import InputError, suggestion
from ogive.io.tables.files import File
from ogive.io.tables.workbooks import ods, xls, xlsx
from ogive.io.tables.workbooks.archives import Archive, reading
from ogive.io.tables.workbooks.sheets import Sheet, SheetGrid


def sheet_grids(file: File, wanted: str | None) -> list[SheetGrid]:
    """The sheet of this name, or every visible one."""
    with reading(file.name):
        sheets = _sheets(file)
        chosen = [s for s in sheets if (s.name == wanted if wanted else s.is_visible)]
        if wanted and not chosen:
            hint = suggestion(wanted, [sheet.name for sheet in sheets])
            raise InputError(f"{file.name} has no sheet {wanted!r}.{hint}")
        places = [f"{file.name}#{s.name}" if len(chosen) > 1 else file.name for s in chosen]
        return list(map(SheetGrid, chosen, places))


def _sheets(file: File) -> list[Sheet]:
    if file.start(2) != b"PK":
        return xls.sheets(file)
    archive = Archive(file)
    return ods.sheets(archive) if "content.xml" in archive else xlsx.sheets(archive)
