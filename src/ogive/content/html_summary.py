"""What a piece of HTML holds: its tags, its media, and its text for a terminal."""

import re
from html.parser import HTMLParser
from typing import NamedTuple

_LINES = ("p", "div", "tr", "pre", "caption", "blockquote", *(f"h{n}" for n in range(1, 7)))
_LAYOUTS = ("frac", "sqrt", "root", "sub", "sup", "subsup", "over", "under", "underover", "tr")
#: What stands for each tag's start and end in plain text.
_MARKS = {
    **dict.fromkeys(_LINES, ("\n", "\n")),
    **dict.fromkeys(("b", "strong", "i", "em", "u"), ("*", "*")),
    **dict.fromkeys(("s", "strike", "del"), ("~", "~")),
    **dict.fromkeys(("td", "th"), ("", " | ")),
    **dict.fromkeys(("mi", "mn", "mo", "mtext"), ("", " ")),
    **{f"m{name}": (f"{name}(", ") ") for name in _LAYOUTS},
    **{"br": ("\n", ""), "li": ("\n- ", ""), "sub": ("_", ""), "sup": ("^", "")},
    "mrow": ("(", ") "),
}


class MediaUse(NamedTuple):
    address: str
    is_sound: bool
    label: str


class HtmlSummary(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.tags: set[str] = set()
        self.media: list[MediaUse] = []
        self._parts: list[str] = []
        self._formula_start = 0
        self.feed(html)
        self.close()

    @property
    def text(self) -> str:
        return re.sub(r"\s*\n", "\n", "".join(self._parts)).strip()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.add(tag)
        given = dict(reversed(attrs))  # Browsers take the first of two.
        if tag == "math":
            self._formula_start = len(self._parts)
        elif tag == "annotation":
            del self._parts[self._formula_start :]  # Its LaTeX reads better.
        elif tag in ("img", "audio", "source") and (address := given.get("src")):
            label = given.get("alt") or given.get("aria-label") or ""
            self.media.append(MediaUse(address, tag != "img", label))
            self._parts.append(f"[{'picture' if tag == 'img' else 'sound'} {address[:80]}")
            self._parts.append(f": {label}]" if label else "]")
        self._parts.append(_MARKS.get(tag, ("", ""))[0])

    def handle_endtag(self, tag: str) -> None:
        self._parts.append(_MARKS.get(tag, ("", ""))[1])

    def handle_data(self, data: str) -> None:
        self._parts.append(data)
