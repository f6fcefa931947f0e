"""Text to show, as it is written and as it is rendered."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ogive.content.html_summary import HtmlSummary

FORMATS = ("plain", "markdown")
MAY_USE_MEDIA = re.compile(r"!\[|<img|<audio|<source", re.IGNORECASE)


class SourceText(NamedTuple):
    source: str
    format: str = "plain"


class Rendered(NamedTuple):
    """`html` is None for plain text. `named` is that text, or the HTML with its files' own names.

    `media` gives the type of each file that it uses, by digest. `warnings` are for the author.
    """

    named: str
    html: str | None = None
    media: Mapping[str, str] = {}
    warnings: tuple[str, ...] = ()

    @property
    def for_page(self) -> str:
        return self.named if self.html is None else self.html

    @property
    def text(self) -> str:
        """For a terminal."""
        return self.named if self.html is None else HtmlSummary(self.named).text
