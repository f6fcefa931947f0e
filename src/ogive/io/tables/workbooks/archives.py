"""The zipped XML that holds a modern workbook."""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO
from xml.etree.ElementTree import Element, ParseError, fromstring
from zipfile import BadZipFile, ZipFile

import polars as pl

from ogive._core.errors import InputError
from ogive.io.tables.files import File
from ogive.io.tables.limits import MAX_EXPANSION, check_expansion

#: A part's declarations and its root's start tag are within so many characters of its start.
PROLOGUE = 2**14


class Archive:
    """It counts what is unpacked from it, and refuses too much."""

    def __init__(self, file: File) -> None:
        self.name, self._size, self._unpacked = file.name, file.size, 0
        self.max_expansion = MAX_EXPANSION
        self._zip = ZipFile(io.BytesIO(file.start(file.size)))
        self._parts = {
            part.filename.replace("\\", "/").lower(): part for part in self._zip.filelist
        }

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._parts

    def count(self, size: int) -> None:
        self._unpacked += size
        check_expansion(self.name, self._size, self._unpacked, self.max_expansion)

    def tree(self, part: str) -> Element:
        with self.open(part) as stream:
            return fromstring(stream.read())

    def open(self, part: str) -> TextIO:
        entry = self._parts[part.lower()]
        self.count(entry.file_size)  # Reading stops there, even if the entry understates it.
        with self._zip.open(entry) as stream:
            start = stream.read(PROLOGUE)
        if b"<!ENTITY" in start.replace(b"\0", b""):
            raise ParseError("it defines XML entities")
        encoding = "utf-16" if b"\0" in start else "utf-8-sig"
        return io.TextIOWrapper(self._zip.open(entry), encoding, newline="")


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Report a damaged workbook as bad input."""
    unpacking = (BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ParseError)
    try:
        yield
    except InputError:
        raise
    except (*unpacking, LookupError, ValueError, OverflowError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(
            f"{name} cannot be read as a workbook ({cause}). Save it as .xlsx, with no password."
        ) from None
