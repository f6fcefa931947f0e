"""Moodle XML."""

import html
import posixpath
import re
from collections.abc import Callable
from fractions import Fraction
from urllib.parse import unquote

from markdown_it import MarkdownIt

from ogive._core.errors import InputError
from ogive.io.questions import keys
from ogive.io.questions.collector import Collector, Draft
from ogive.io.questions.package import Document
from ogive.io.questions.trees import Element, inner_html, is_true, number, text_of
from ogive.io.questions.wording import Fragment, from_base64, from_plain_text

_OWN_FILE = "@@PLUGINFILE@@"
_AUTOMATIC = "moodle_auto_format"
_MARKDOWN = MarkdownIt("commonmark").enable("table")
_LATEX = re.compile(r"(?<!\\)\\\(.{1,4000}?\\\)|(?<!\\)\\\[.{1,4000}?\\\]|\$\$.{1,4000}?\$\$", re.S)
_ORDER_SCORING = {
    "ALL_OR_NOTHING": "all",
    "ABSOLUTE_POSITION": "partial",
    "RELATIVE_NEXT_EXCLUDE_LAST": "adjacent",
    "RELATIVE_ALL_PREVIOUS_AND_NEXT": "pairs",
}


def read_moodle(document: Document, collector: Collector) -> None:
    category = ""
    for question in document.root.iterfind("question"):
        kind, name = question.get("type", ""), text_of(question, "name")
        if kind == "category":
            category = re.sub(r"^(\$\w+\$/?)?(top(/|$))?", "", text_of(question, "category"))
        elif kind == "description":
            collector.notes.append(f"{document.name}: {name}: it is a text, and not a question.")
        else:
            id = text_of(question, "idnumber") or name or f"line {question.sourceline}"
            with collector.question(document.name, id, name) as draft:
                if kind not in _KINDS:
                    raise InputError(f"questions of the type {kind or 'none'} cannot be delivered.")
                draft.category, draft.points = (
                    category,
                    number(text_of(question, "defaultgrade") or "1"),
                )
                draft.text = _stem(question, draft)
                _KINDS[kind](question, draft)


def _stem(question: Element, draft: Draft) -> Fragment:
    if (field := question.find("questiontext")) is None:
        raise InputError("it has no questiontext.")
    # Old exports keep one picture apart from the text.
    if not (picture := text_of(question, "image")):
        return _content(field, draft)
    name = posixpath.basename(picture)
    if content := text_of(question, "image_base64"):
        field.append(field.makeelement("file", name=name))
        field[-1].text = content
    address = f"{_OWN_FILE}/{name}" if content else picture
    return _content(field, draft, f'<p><img src="{html.escape(address)}"></p>')


def _content(field: Element, draft: Draft, after: str = "") -> Fragment:
    """A field's text, in its own format or else the stem's. Its files are its own."""
    stem, given = field.getparent().find("questiontext"), field.find("text")
    format = field.get("format") or stem.get("format") or _AUTOMATIC
    text = "" if given is None else inner_html(given) if len(given) else given.text or ""
    if format == "plain_text":
        text = from_plain_text(text)
    elif format == "markdown":
        # As character references, a formula's signs pass through Markdown untouched.
        text = _MARKDOWN.render(_LATEX.sub(lambda m: "".join(f"&#{ord(c)};" for c in m[0]), text))
    elif format == _AUTOMATIC:
        text = re.sub(r"(?<![>\s])[ \t]*\n(?!\s*<)", "<br>", text.strip())
    files = {each.get("path", "/") + each.get("name", ""): each for each in field.iterfind("file")}

    def fetch(address: str) -> bytes | None:
        file = files.get(unquote(address.partition("?")[0]).removeprefix(_OWN_FILE))
        return None if file is None else from_base64(file.text or "")

    return draft.converter.convert(text + after, fetch)


def _plain(text: str, draft: Draft) -> Fragment:
    return draft.converter.convert(from_plain_text(text), lambda _: None)


def _credit(answer: Element) -> Fraction:
    """Moodle rounds a third to 33.33333, and three of them are still full marks."""
    share = number(answer.get("fraction") or text_of(answer, "fraction") or "0") / 100
    simple = share.limit_denominator(100)
    return simple if abs(simple - share) < Fraction(1, 10_000) else share


def _multichoice(question: Element, draft: Draft) -> None:
    answers = question.findall("answer")
    draft.options, credit = [_content(each, draft) for each in answers], list(map(_credit, answers))
    if is_true(text_of(question, "single") or "true"):
        draft.cells = keys.choice_cells(credit)
    else:
        draft.cells = {"kind": "multiple", "credit": keys.joined(credit), "max_credit": "1"}
    if is_true(text_of(question, "shuffleanswers")):
        draft.shuffle()


def _truefalse(question: Element, draft: Draft) -> None:
    answers = question.findall("answer")
    draft.options = [_plain(text_of(each, "text").capitalize(), draft) for each in answers]
    draft.cells = keys.choice_cells(list(map(_credit, answers)))


def _shortanswer(question: Element, draft: Draft) -> None:
    answers = [each for each in question.iterfind("answer") if text_of(each, "text")]
    patterns = [re.split(r"(?<!\\)\*", text_of(each, "text")) for each in answers]
    texts = ["*".join(keys.escaped(part.replace(r"\*", "*")) for part in p) for p in patterns]
    draft.cells = keys.entry_cells("text", list(zip(texts, map(_credit, answers), strict=True)))
    draft.cells["case_sensitive"] = "yes" if is_true(text_of(question, "usecase")) else "no"
    draft.cells["wildcards"] = "yes" * any(len(parts) > 1 for parts in patterns)


def _numerical(question: Element, draft: Draft) -> None:
    if text_of(question, "unitgradingtype") not in ("", "0"):
        raise InputError("its unit is graded, and only a number can be entered.")
    if unit := text_of(question, "units/unit/unit_name"):
        draft.converter.notes.append(
            f"only a number can be entered, which is taken to be in {unit}."
        )
    accepted, tolerances = [], []
    for answer in question.iterfind("answer"):
        text = text_of(answer, "text") or (answer.text or "").strip()
        accepted.append((".." if text == "*" else keys.written(number(text)), _credit(answer)))
        tolerances.append(keys.written(abs(number(text_of(answer, "tolerance") or "0"))))
    draft.cells = keys.entry_cells("number", accepted, tolerance=tolerances)


def _matching(question: Element, draft: Draft) -> None:
    pairs = [(_content(e, draft), text_of(e, "answer")) for e in question.iterfind("subquestion")]
    matches = list(dict.fromkeys(match for _, match in pairs if match))
    asked = [(option, match) for option, match in pairs if option.plain != ""]
    if not all(match for _, match in asked):
        raise InputError("one of its subquestions has no answer.")
    draft.options, draft.matches = (
        [option for option, _ in asked],
        [_plain(m, draft) for m in matches],
    )
    key = keys.joined(matches.index(match) + 1 for _, match in asked)
    draft.cells = {"kind": "match", "key": key, "scoring": "partial"}
    if is_true(text_of(question, "shuffleanswers") or "true"):
        draft.shuffle()


def _ordering(question: Element, draft: Draft) -> None:
    if (selected := text_of(question, "selecttype").upper()) not in ("", "ALL"):
        raise InputError(f"it shows only some of its options (selecttype {selected}).")
    if (rule := text_of(question, "gradingtype").upper()) not in _ORDER_SCORING:
        raise InputError(
            f"its gradingtype is {rule or 'absent'}, not {' or '.join(_ORDER_SCORING)}."
        )
    draft.options = [_content(each, draft) for each in question.iterfind("answer")]
    key = keys.joined(range(1, len(draft.options) + 1))
    draft.cells = {"kind": "order", "key": key, "scoring": _ORDER_SCORING[rule]}


_KINDS: dict[str, Callable[[Element, Draft], None]] = {
    "multichoice": _multichoice,
    "truefalse": _truefalse,
    "shortanswer": _shortanswer,
    "numerical": _numerical,
    "matching": _matching,
    "match": _matching,
    "ordering": _ordering,
}
