"""Findings in words and tables, which the terminal, notebooks and the HTML report all show."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from operator import add
from typing import Any

import polars as pl

UNKNOWN = "–"
_CHARACTERS = 60
# In characters of the print style: an A4 page's width, and the longest run that cannot wrap.
_PAGE_WIDTH, _LONGEST_WORD = 118, 14


@dataclass(frozen=True)
class TextTable:
    """The first `labels` columns hold names, and the rest numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    labels: int = 1

    def known(self) -> "TextTable":
        """Without the columns in which nothing is known."""
        columns = range(len(self.header))
        return self._only([at for at in columns if any(row[at] != UNKNOWN for row in self.rows)])

    def parts(self) -> list["TextTable"]:
        """Tables narrow enough to print, each of which repeats the first column."""
        widths = [self._least_width(at) for at in range(len(self.header))]
        groups = [[0]]
        for at in range(1, len(widths)):
            if sum(widths[column] for column in groups[-1]) + widths[at] > _PAGE_WIDTH:
                groups.append([0])
            groups[-1].append(at)
        return [self._only(group) for group in groups]

    def _least_width(self, column: int) -> int:
        cells = [row[column] for row in self.rows]
        if column < self.labels:
            cells = [cell[: 2 * _LONGEST_WORD] for cell in cells]
        return 3 + max(map(len, [*_pieces(self.header[column]), *cells]), default=0)

    def _only(self, kept: Sequence[int]) -> "TextTable":
        labels = sum(at < self.labels for at in kept)
        header, *rows = ([row[at] for at in kept] for row in (self.header, *self.rows))
        return TextTable(self.title, header, rows, self.caption, labels)

    def lines(self) -> list[str]:
        rows = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        sides = [str.ljust if at < self.labels else str.rjust for at in range(len(widths))]
        return ["  ".join(map(lambda f, *cell: f(*cell), sides, row, widths)) for row in rows]

    def html(self) -> str:
        def line(tag: str, row: Sequence[str]) -> str:
            return f"<tr>{''.join(cell(tag, *each) for each in enumerate(row))}</tr>"

        def cell(tag: str, column: int, text: str) -> str:
            side = "left" if column < self.labels else "right"
            pieces = _pieces(text) if tag == "th" or column < self.labels else [text]
            content = "<wbr>".join(map(escape, pieces)).replace(" <wbr>", " ")
            return f'<{tag} style="text-align:{side}">{content}</{tag}>'

        body = "\n".join(line("td", row) for row in self.rows)
        return f"<table><thead>{line('th', self.header)}</thead><tbody>\n{body}</tbody></table>"


@dataclass(frozen=True)
class View:
    """`conclusions` and `cautions` are sentences. Only the HTML report shows the `details`."""

    conclusions: list[str]
    cautions: list[str] = field(default_factory=list)
    tables: list[TextTable] = field(default_factory=list)
    details: list[TextTable] = field(default_factory=list)

    def __add__(self, other: "View") -> "View":
        return View(*map(add, vars(self).values(), vars(other).values()))

    def lines(self) -> list[str]:
        lines = [*self.conclusions, *(f"Caution: {caution}" for caution in self.cautions)]
        for table in self.tables:
            lines += ["", *table.lines()]
        return lines

    def text(self) -> str:
        return "\n".join(self.lines())

    def html(self) -> str:
        # A notebook would typeset whatever lies between two dollar signs.
        parts = [f"<p>{escape(' '.join(self.conclusions))}</p>"]
        parts += [f"<p><b>Caution:</b> {escape(caution)}</p>" for caution in self.cautions]
        parts += [table.html() for table in self.tables]
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _pieces(text: str) -> list[str]:
    """The text, cut wherever a line may break: after a separator, or else within a long word."""
    return re.findall(rf"(?s).{{0,{_LONGEST_WORD}}}?[\s_=/,]|.{{1,{_LONGEST_WORD}}}", text)


def number(value: float, form: str = ".3f", error: float = math.nan) -> str:
    """A number, and its Monte Carlo error if it has one."""
    if math.isnan(value):
        return UNKNOWN
    signed = form.startswith("+")
    text = format(value, f"+z{form[1:]}" if signed else f"z{form}")
    return text if math.isnan(error) else f"{text} ± {error:{form.lstrip('+')}}"


def share(count: int, total: int) -> str:
    """A percentage that rounds neither a few to none nor most to all."""
    text = f"{count / total:.1%}"
    if 0 < count < total and text in ("0.0%", "100.0%"):
        return "<0.1%" if text == "0.0%" else ">99.9%"
    return text


def frame_table(frame: pl.DataFrame, most: int, title: str = "") -> TextTable:
    """The first rows of a frame."""

    def cell(value: Any) -> str:
        text = f"{value:z.3f}" if isinstance(value, float) else "" if value is None else str(value)
        return text if len(text) <= _CHARACTERS else text[: _CHARACTERS - 1] + "…"

    rows = [[cell(value) for value in row] for row in frame.head(most).iter_rows()]
    if frame.height > most:
        rows.append([f"{frame.height - most:,} more", *["…"] * (frame.width - 1)])
    return TextTable(title, frame.columns, rows)
