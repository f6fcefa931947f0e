"""Text to show, as it is written and as it is rendered."""

from collections.abc import Mapping
from typing import NamedTuple

FORMATS = ("plain", "markdown")


class SourceText(NamedTuple):
    source: str
    format: str = "plain"


class Rendered(NamedTuple):
    """`html` is None for plain text. `text` suits a terminal.

    `media` gives the type of each file that it uses, by digest. `warnings` are for the author.
    """

    text: str
    html: str | None = None
    media: Mapping[str, str] = {}
    warnings: tuple[str, ...] = ()

    @property
    def for_page(self) -> str:
        return self.text if self.html is None else self.html
