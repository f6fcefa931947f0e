"""The zipped XML that holds a modern workbook, read without ever holding a whole sheet's tree."""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser
from zipfile import BadZipFile, ZipFile

import polars as pl

from ogive._core.errors import InputError
from ogive.io.tables.files import File
from ogive.io.tables.limits import MAX_EXPANSION, check_expansion

_BYTES_AT_ONCE = 2**13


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
        *_, (root, _) = self.growing(part)
        return root

    def growing(self, part: str) -> Iterator[tuple[Element, bool]]:
        """A part's tree as it is parsed, and whether it is whole. Delete what has been used.

        This is twice as quick as `iterparse`, which comes back to Python for every element.
        """
        entry = self._parts[part.lower()]
        self.count(entry.file_size)  # Reading stops there, even if the entry understates it.
        builder = TreeBuilder()
        holder, parser = builder.start("holder", {}), XMLParser(target=builder)
        with self._zip.open(entry) as stream:
            while data := stream.read(_BYTES_AT_ONCE):
                if not len(holder) and b"<!ENTITY" in data.replace(b"\0", b""):
                    raise ParseError("it defines XML entities")
                parser.feed(data)
                if len(holder):
                    yield holder[0], False
        builder.end("holder")
        parser.close()
        yield holder[0], True


def finished_children(parent: Element, is_whole: bool) -> list[Element]:
    """Take from a growing element all its children but the one that may still be open."""
    done = slice(None if is_whole else -1)
    children = parent[done]
    del parent[done]
    return children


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
