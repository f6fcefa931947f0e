"""Keeps the methods that only Ogive itself calls out of the API reference."""

import re
from pathlib import Path

import griffe

_PAGES = [page for page in Path("docs").glob("*.md") if page.name != "architecture.md"]
_MANUAL = "".join(page.read_text("utf-8") for page in _PAGES)


class OnlyPublic(griffe.Extension):
    def on_class_members(self, *, cls: griffe.Class, **_: object) -> None:
        """A member is public if it has an example, or the manual or its class names it."""
        prose = _MANUAL + (cls.docstring.value if cls.docstring else "")
        for name, member in cls.members.items():
            if not member.is_alias and member.docstring:
                is_named = re.search(rf"\w\.{name}\b|`{name}[`(]", prose)
                if not is_named and ">>>" not in member.docstring.value:
                    member.docstring = None
