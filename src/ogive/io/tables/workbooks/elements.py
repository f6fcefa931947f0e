"""Reading a sheet's XML quickly: polars cuts out its cells, and each distinct one is parsed once.

A sheet of answers has millions of cells and few different ones, and Python takes microseconds to
parse an element.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

import polars as pl

from ogive.io.tables.workbooks.archives import PROLOGUE, Archive

_CHARACTERS_AT_ONCE = 2**22
#: So few that they are gone before the garbage collector looks, which would double the time.
_PARSED_AT_ONCE = 128
_PREFIX = r"(?:[A-Za-z0-9_.\-]+:)?"
_ATTRIBUTES = r"""(?:[ \t\r\n](?:[^>"']|"[^"]*"|'[^']*')*?)?"""
_ROOT = re.compile(rf"<([\w:.\-]+){_ATTRIBUTES}>")


class Elements:
    """Those of an archive's part whose names match `whole`, none of which holds another.

    The start tags of their `parents` come too, and no batch ends within a parent's children.
    """

    def __init__(self, archive: Archive, part: str, whole: str, parents: str = "") -> None:
        self._archive, self._part = archive, part
        parent, name = f"{_PREFIX}(?:{parents or whole})", f"{_PREFIX}(?:{whole})"
        # One that is never closed takes all the rest, so that the parser refuses it.
        filled = rf"<{name}{_ATTRIBUTES}(?:/>|>.*?(?:</{name}\s*>|\z))"
        self._pattern = rf"(?s)<!--.*?(?:-->|\z)|{filled}|<{parent}{_ATTRIBUTES}/?>"
        self._parent = rf"\A(<{parent}{_ATTRIBUTES})/?>\z"
        self._last_start = re.compile(rf"(?s).*(?=<{parent}[\s/>])")

    def texts(self, repeats_end_with: str = "") -> Iterator[pl.Series]:
        """The XML of each, in batches. What repeats, if it is told how to find it, is cut once."""
        for text in self._stretches():
            pieces = pl.Series([text])
            if repeats_end_with:
                pieces = pieces.str.split(repeats_end_with, inclusive=True).explode()
            pieces, order = _distinct(pieces)
            found = pieces.str.extract_all(self._pattern).gather(order).explode().drop_nulls()
            yield found.filter(~found.str.starts_with("<!"))

    def described(
        self, texts: pl.Series, describe: Callable[[Element], tuple[Any, ...]], schema: pl.Schema
    ) -> tuple[pl.DataFrame, pl.Series]:
        """A row for each distinct element, in order, and which row each of `texts` has."""
        different, order = _distinct(texts)
        closed = different.str.replace(self._parent, "$1/>").to_list()
        # The part's root declares the namespaces.
        start, end = self._root[0].rstrip("/>") + ">", f"</{self._root[1]}>"
        rows: list[tuple[Any, ...]] = []
        for at in range(0, len(closed), _PARSED_AT_ONCE):
            some = "".join(closed[at : at + _PARSED_AT_ONCE])
            rows += map(describe, fromstring(start + some + end))
        return pl.DataFrame(rows, schema, orient="row"), order

    def _stretches(self) -> Iterator[str]:
        with self._archive.open(self._part) as stream:
            text = stream.read(PROLOGUE)
            if not (root := _ROOT.search(text)):
                raise ParseError(f"{self._part} is not XML")
            self._root = root
            text += stream.read(_CHARACTERS_AT_ONCE)
            while more := stream.read(max(_CHARACTERS_AT_ONCE, len(text))):
                cut = last.end() if (last := self._last_start.match(text)) else 0
                yield text[:cut]
                text = text[cut:] + more
        if f"</{root[1]}" not in text and not root[0].endswith("/>"):
            raise ParseError(f"{self._part} is cut short")
        yield text


def _distinct(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The different texts, and for each of `texts` which of those it is."""
    different = texts.unique(maintain_order=True)
    return different, texts.cast(pl.Enum(different)).to_physical().cast(pl.UInt32)
