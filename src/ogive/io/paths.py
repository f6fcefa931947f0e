"""The places that users' paths stand for."""

import os
from pathlib import Path


def local_path(path: str | os.PathLike[str]) -> Path:
    """With a leading ~ as the home folder."""
    # Unlike pathlib's, this leaves alone a name such as Excel's ~$book.xlsx.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def file_and_sheet(source: str | os.PathLike[str]) -> tuple[str, str | None]:
    """The two parts of book.xlsx#Sheet, unless a file has that whole name."""
    whole = os.fspath(source)
    book, mark, sheet = whole.rpartition("#")
    names_sheet = mark and not local_path(whole).exists() and local_path(book).is_file()
    return (book, sheet) if names_sheet else (whole, None)
