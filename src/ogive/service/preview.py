"""One HTML file that shows each question as the taker's page does, with its key and problems."""

import base64
import html
import json
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ogive._core.errors import InputError
from ogive._core.text import counted
from ogive.content.wording import Rendered
from ogive.engine.base import BaseDesign
from ogive.engine.questions import presentation
from ogive.engine.settings.delivery import WORDING

_PAGES = Path(__file__).with_name("pages")
_IMPORT = re.compile(r'from "(\.[^"]+)"')


class QuestionPreview(NamedTuple):
    """`problems` stop the test from being served, and `warnings` do not."""

    name: str
    question: dict[str, Any] | None = None
    key: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


class Preview:
    """`seed` picks the taker whose shuffled options are shown."""

    def __init__(self, design: BaseDesign, seed: int = 0) -> None:
        self._design, self._seed, self._shown = design, seed, presentation(design)
        self._media: dict[str, str] = {}
        self.entries = [self._instructions(), *map(self._question, design.bank.ids)]

    def page(self) -> str:
        delivery, files = self._design.delivery, self._design.bank.media.values()
        media = {
            f"media/{file.digest}": _data_address(self._media[file.digest], file.read())
            for file in files
            if file.digest in self._media
        }
        test = {"language": delivery.language, "direction": delivery.direction}
        content = {
            "test": test | {"wording": WORDING | delivery.wording, "format": delivery.format},
            "instructions": "" if self.entries[0].problems else self._shown.instructions.for_page,
            "questions": [entry.question for entry in self.entries],
            "media": media,
        }
        parts = {
            "title": html.escape(delivery.title),
            "style": "".join(map(_source, (_PAGES / "style.css", _PAGES / "take.css"))),
            "summary": self.summary,
            "entries": "\n".join(map(_section, self.entries)),
            "content": json.dumps(content).replace("<", r"\u003c"),
            "script": _module(_PAGES / "preview.js"),
        }
        return re.sub(r"\{(\w+)\}", lambda name: parts[name[1]], _source(_PAGES / "preview.html"))

    @property
    def summary(self) -> str:
        problems = sum(len(entry.problems) for entry in self.entries)
        warnings = sum(len(entry.warnings) for entry in self.entries)
        counts = {"question": len(self._design.bank), "problem": problems, "warning": warnings}
        return ", ".join(counted(n, name) for name, n in counts.items())

    def _instructions(self) -> QuestionPreview:
        try:
            warnings = self._use([self._shown.instructions], "[delivery] instructions")
        except InputError as error:
            return QuestionPreview("Instructions", problems=(str(error),))
        unused = tuple(
            f"the column {name} is taken for an attribute of your own. If it is meant for the "
            "questions, check its cells, and give each question a kind, such as choice."
            for name in self._design.marking.questions.unused_columns
        )
        return QuestionPreview("Instructions", warnings=(*warnings, *unused))

    def _question(self, item: str) -> QuestionPreview:
        found, shown = QuestionPreview(item), self._shown
        try:
            found = found._replace(
                question=shown[item].for_page(shown.order(item, self._seed)),
                warnings=self._use(shown[item].parts, f"item {item}"),
            )
            shown.check_complete(item)
            shown.check(item)
            problems = tuple(self._design.marking.problems([item]))
            return found._replace(key=() if problems else self._key(item), problems=problems)
        except InputError as error:
            return found._replace(problems=(str(error),))

    def _key(self, item: str) -> tuple[str, ...]:
        marking, shown = self._design.marking, self._shown[item]
        order = self._shown.order(item, self._seed)
        options = _names(shown.options, order.options, "option")
        matches = _names(shown.matches, order.matches, "match")
        if shown.question.scores:
            return tuple(shown.question.describe_key(options, matches))
        scored = zip(options, marking.options(item), strict=True)
        if marking.has_key(item):
            return tuple(f"Right: {text}" for text, option in scored if option.category)
        return ("No key: a rating scale", *(f"{text} scores {o.category}" for text, o in scored))

    def _use(self, parts: list[Rendered], place: str) -> tuple[str, ...]:
        for part in parts:
            self._media.update(part.media)
        return tuple(f"{place}: {warning}" for part in parts for warning in part.warnings)


def _names(parts: Sequence[Rendered], order: Sequence[int], what: str) -> list[str]:
    """By their text. A formula, a picture or a sound is named by where it is shown."""
    return [
        f"the {_ordinal(order.index(number) + 1)} {what} shown"
        if part.media or "<math" in (part.html or "")
        else f"“{part.text}”"
        for number, part in enumerate(parts, 1)
    ]


def _ordinal(number: int) -> str:
    endings = {} if number // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"


def _section(entry: QuestionPreview) -> str:
    notes = [("problem", entry.problems), ("warning", entry.warnings), ("key", entry.key)]
    lines = "".join(
        f'<li class="{kind}">{html.escape(line)}</li>' for kind, lines in notes for line in lines
    )
    heading, listing = f"<h2>{html.escape(entry.name)}</h2>", f"<ul>{lines}</ul>" * bool(lines)
    return f'<section>{heading}<div class="card" hidden></div>{listing}</section>'


@cache
def _module(path: Path) -> str:
    """A script as a data address, with those that it imports inside it."""
    script = _IMPORT.sub(
        lambda found: f'from "{_module((path.parent / found[1]).resolve())}"', _source(path)
    )
    return _data_address("text/javascript;charset=utf-8", script.encode())


def _source(path: Path) -> str:
    return path.read_text("utf-8")


def _data_address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
