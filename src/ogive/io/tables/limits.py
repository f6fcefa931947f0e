"""Limits that keep the time and memory which a file costs in proportion to its size."""

from ogive._core.errors import InputError

#: Any file may unpack to so many bytes, and a larger one to so many times its size.
FREE_BYTES, MAX_EXPANSION = 16 * 2**20, 100
#: The same for Parquet and JSON Lines, which store a repeated value once.
MAX_TABLE_EXPANSION = 2000
#: Any table may span so many cells, and a larger one so many times those that are filled.
FREE_CELLS, MAX_CELLS_PER_FILLED = 5_000_000, 200


def check_expansion(
    name: str,
    packed: int,
    unpacked: int,
    most: int = MAX_EXPANSION,
    advice: str = "Save it as CSV.",
) -> None:
    if unpacked > max(FREE_BYTES, most * packed):
        raise InputError(
            f"{name} unpacks to over {unpacked // 2**20:,} MB. The limit is "
            f"{FREE_BYTES // 2**20} MB, or {most:,} times the file's size if that is more. "
            + advice
        )


def check_sparseness(name: str, rows: int, columns: int, filled: int, advice: str) -> None:
    if rows * columns > max(FREE_CELLS, MAX_CELLS_PER_FILLED * filled):
        raise InputError(
            f"{name} spans {rows:,} rows and {columns:,} columns, but is nearly empty. The limit "
            f"is {FREE_CELLS:,} cells, or {MAX_CELLS_PER_FILLED} times those that are filled. "
            + advice
        )
