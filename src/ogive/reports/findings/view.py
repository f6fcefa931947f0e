"""Findings in words and tables, which the terminal, notebooks and the HTML report all show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

import polars as pl

UNKNOWN = "–"
_CHARACTERS = 60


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
        kept = [at for at in range(len(self.header)) if any(r[at] != UNKNOWN for r in self.rows)]
        header, *rows = ([row[at] for at in kept] for row in (self.header, *self.rows))
        return TextTable(self.title, header, rows, self.caption, self.labels)

    def lines(self) -> list[str]:
        rows = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        sides = [str.ljust if at < self.labels else str.rjust for at in range(len(widths))]
        return ["  ".join(map(lambda f, *cell: f(*cell), sides, row, widths)) for row in rows]

    def html(self) -> str:
        def line(tag: str, row: Sequence[str]) -> str:
            sides = ("left" if at < self.labels else "right" for at in range(len(row)))
            cells = (
                f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>'
                for side, cell in zip(sides, row, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        body = "\n".join(line("td", row) for row in self.rows)
        return f"<table><thead>{line('th', self.header)}</thead><tbody>\n{body}</tbody></table>"


@dataclass(frozen=True)
class View:
    """`conclusions` and `cautions` are sentences. Only the HTML report shows the `details`."""

    conclusions: list[str]
    cautions: list[str] = field(default_factory=list)
    tables: list[TextTable] = field(default_factory=list)
    details: list[TextTable] = field(default_factory=list)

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


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def frame_table(frame: pl.DataFrame, most: int, title: str = "") -> TextTable:
    """The first rows of a frame."""

    def cell(value: Any) -> str:
        text = f"{value:z.3f}" if isinstance(value, float) else "" if value is None else str(value)
        return text if len(text) <= _CHARACTERS else text[: _CHARACTERS - 1] + "…"

    rows = [[cell(value) for value in row] for row in frame.head(most).iter_rows()]
    if frame.height > most:
        rows.append([f"{frame.height - most:,} more", *["…"] * (frame.width - 1)])
    return TextTable(title, frame.columns, rows)
