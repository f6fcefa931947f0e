"""Questions on their way into a bank, and the list of what is left out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

from ogive._core.errors import InputError
from ogive.content.markup import render
from ogive.content.questions import parse_question
from ogive.content.row import QuestionRow
from ogive.engine.questions import check_options_differ
from ogive.io.questions.keys import Cells, joined, written
from ogive.io.questions.package import LimitError
from ogive.io.questions.wording import Converter, Fragment
from ogive.io.responses.columns import CARRIED_HEADERS, PERSON_HEADERS, normalised
from ogive.io.tables.table import is_summary

_LONGEST_ID = 80


@dataclass
class Draft:
    """`cells` are the bank's columns that say how it is answered and marked."""

    id: str
    converter: Converter
    title: str = ""
    category: str = ""
    #: What its best answer was worth in the source.
    points: Fraction | None = None
    text: Fragment | None = None
    options: Sequence[Fragment] = ()
    matches: Sequence[Fragment] = ()
    cells: Cells = field(default_factory=dict)
    #: The passage's id, and its text.
    passage: tuple[str, Fragment] | None = None

    def shuffle(self, fixed: Sequence[bool] = ()) -> None:
        """`fixed` marks the options that stay in their place."""
        held = joined(number for number, is_fixed in enumerate(fixed, 1) if is_fixed)
        self.cells |= {"shuffle": "yes", "fixed_options": held}

    def row(self, with_passage: bool) -> Cells:
        """Plain text, unless any part of it needs more."""
        shown = {"text": self.text} if self.text else {}
        shown |= {f"option{n}": each for n, each in enumerate(self.options, 1)}
        shown |= {f"match{n}": each for n, each in enumerate(self.matches, 1)}
        shown |= {"passage_text": self.passage[1]} if self.passage and with_passage else {}
        for name in (name for name, each in shown.items() if each.plain == ""):
            raise InputError(f"its {name.replace('_', ' ')} is empty.")
        is_markdown = any(each.plain is None for each in shown.values())
        cells = self.cells | {name: each.cell(is_markdown) for name, each in shown.items()}
        cells["format"] = "markdown" if is_markdown else "plain"
        return {name: cell for name, cell in cells.items() if cell}


class Collector:
    """`rows` are for the bank. `refusals` and `notes` are lines that each name a question."""

    def __init__(self, folder: Path) -> None:
        """Pictures and sounds are gathered in `folder`."""
        self._folder = folder
        self.rows: list[Cells] = []
        self.refusals: list[str] = []
        self.notes: list[str] = []
        self._ids, self._passage_ids = UniqueIds(), UniqueIds()
        self._passages: dict[tuple[str, Fragment], str] = {}
        self._seen: set[object] = set()

    @contextmanager
    def question(self, file: str, id: str, title: str, origin: str = "") -> Iterator[Draft]:
        """A draft to fill in. Bad input in the block refuses this question alone.

        A copy names the id of its `origin`, and counts only if it has come to differ from that.
        """
        draft = Draft(id, Converter(self._folder), " ".join(title.split()))
        place = f"{file}: {id[:_LONGEST_ID]}" + f" ({draft.title[:60]})" * (
            draft.title not in ("", id)
        )
        try:
            yield draft
            self._check(draft)
        except LimitError:
            raise
        except InputError as error:
            if self._is_new(id, origin, cause := str(error).removeprefix(f"item {id}: ")):
                self.refusals.append(f"{place}: {cause}")
            return
        meaning = {name: cell for name, cell in draft.row(True).items() if name != "shuffle"}
        if self._is_new(id, origin, tuple(meaning.items())):
            self.notes += [f"{place}: {note}" for note in dict.fromkeys(draft.converter.notes)]
            self._add(draft)

    def _is_new(self, id: str, origin: str, outcome: object) -> bool:
        is_new = not origin or (origin, outcome) not in self._seen
        self._seen.add((origin or id, outcome))
        return is_new

    @staticmethod
    def _check(draft: Draft) -> None:
        """As the page would, so that whatever is imported can be served."""
        converter = draft.converter
        if converter.missing:
            raise InputError(f"the export lacks {', '.join(dict.fromkeys(converter.missing))}.")
        row = draft.row(with_passage=True)
        check_options_differ(parse_question(QuestionRow(draft.id, row)))
        shown = [draft.text, *draft.options, *draft.matches, draft.passage and draft.passage[1]]
        for content in shown:
            if content and content.plain is None:
                converter.notes += render(content.cell(True), converter.media).warnings

    def _add(self, draft: Draft) -> None:
        is_first = draft.passage is not None and draft.passage not in self._passages
        if draft.passage and is_first:
            self._passages[draft.passage] = self._passage_ids.take(draft.passage[0])
        about = {
            "id": self._ids.take(draft.id),
            "title": draft.title,
            "category": draft.category,
            "points": "" if draft.points is None else written(draft.points),
            "passage": self._passages[draft.passage] if draft.passage else "",
        }
        self.rows.append(about | draft.row(with_passage=is_first))


class UniqueIds:
    """Ids that differ in more than case, and that a table of responses can have as headers."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}

    def take(self, wanted: str) -> str:
        name = base = " ".join(wanted.split()).strip("*^ ")[:_LONGEST_ID].strip() or "question"
        is_reserved = normalised(base) in (*PERSON_HEADERS, *CARRIED_HEADERS) or is_summary(base)
        while name.casefold() in self._counts or (is_reserved and name == base):
            self._counts[base.casefold()] = self._counts.get(base.casefold(), 0) + 1
            name = f"{base}-{self._counts[base.casefold()]}"
        self._counts[name.casefold()] = 1
        return name
