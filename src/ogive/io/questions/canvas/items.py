"""Items in quizzes and banks, with their wording, passages and files."""

import html
import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from textwrap import shorten

from ogive._core.errors import InputError
from ogive.io.questions.canvas.kinds import CanvasItem, read_responses
from ogive.io.questions.collector import Collector, Draft
from ogive.io.questions.package import Document, Package
from ogive.io.questions.trees import (
    Element,
    inner_html,
    is_true,
    number,
    outer_html,
    text_of,
)
from ogive.io.questions.wording import BLANK, Fragment, from_plain_text

_TYPES = re.compile(
    r"(multiple_(choice|answers)|true_false|short_answer|numerical|matching|ordering)_question"
    r"|cc\.(multiple_(choice|response)|true_false|fib)\..*|"
)
_FILE_BASE = re.compile(r"(\$|%24)IMS[-_]CC[-_]FILE_?BASE(\$|%24)/?")
_PASSAGE = "parent_stimulus_item_ident"
_SHARED_MATERIALS = "presentation_material//material"
_LONGEST_TITLE = 60
_FULL_QUIZZES = "non_cc_assessments"
#: New Quizzes labels the two ends of an order.
_ENDS = {"top": "↑ ", "bottom": "↓ "}


def read_canvas(documents: Sequence[Document], package: Package, collector: Collector) -> None:
    """Banks come first, so that a quiz's copy of a question is known for one."""
    full = {
        posixpath.basename(name).partition(".")[0]
        for name, root, _ in documents
        if _FULL_QUIZZES in name and root.find(".//item") is not None
    }
    files = [
        document
        for document in sorted(documents, key=lambda each: each.root.find("objectbank") is None)
        if document.root.tag == "questestinterop"
        and not (document.name.endswith("assessment_qti.xml") and _folder_name(document) in full)
    ]
    known = {each.get("ident") for file in files for each in file.root.iter("objectbank", "item")}
    quizzes = (root for _, root, _ in documents if root.tag == "quiz")
    shuffled = {q.get("identifier") for q in quizzes if is_true(text_of(q, "shuffle_answers"))}
    for document in files:
        _QuizReader(document, package, collector, shuffled).read()
        for group in document.root.iter("section", "bankentry_item"):
            bank = text_of(group, "selection_ordering//sourcebank_ref") or group.get("item_ref")
            if bank and bank not in known and group.find(".//item") is None:
                name = group.get("title") or group.get("ident") or bank
                cause = "it draws on a bank that is not in the export. Export the whole course."
                collector.refusals.append(f"{document.name}: {name}: {cause}")


def _folder_name(document: Document) -> str:
    return posixpath.basename(posixpath.dirname(document.name))


class _QuizReader:
    def __init__(
        self, document: Document, package: Package, collector: Collector, shuffled: set[str]
    ) -> None:
        self._document, self._package, self._collector = document, package, collector
        self._shuffled = shuffled
        self._items = {item: _metadata(item) for item in document.root.iter("item")}
        self._texts = {item.get("ident"): item for item in filter(self._is_text, self._items)}
        # Each of these searches all the items that an element holds.
        self._shared_materials = cache(lambda group: group.findall(_SHARED_MATERIALS))
        self._category = cache(_category)

    def read(self) -> None:
        name, passages = self._document.name, set(map(self._passage_of, self._items))
        for item, about in self._items.items():
            id, title = item.get("ident") or f"line {item.sourceline}", _title(item)
            if not self._is_text(item):
                origin = about.get("assessment_question_identifierref", "")
                with self._collector.question(name, id, title, origin) as draft:
                    self._read_item(item, about, draft)
            elif id not in passages:
                self._collector.notes.append(f"{name}: {id}: it is a text, and not a question.")

    def _is_text(self, item: Element) -> bool:
        return self._items[item].get("question_type") == "text_only_question"

    def _passage_of(self, item: Element) -> str | None:
        groups = (group.get(_PASSAGE) for group in item.iterancestors("section"))
        return self._items[item].get(_PASSAGE) or next(filter(None, groups), None)

    def _read_item(self, item: Element, about: dict[str, str], draft: Draft) -> None:
        kind = about.get("question_type") or about.get("cc_profile", "")
        if not _TYPES.fullmatch(kind):
            raise InputError(f"questions of the type {kind} cannot be delivered.")
        if (presentation := item.find("presentation")) is None:
            raise InputError("it has no presentation.")
        content = partial(self._content, draft)
        taken = read_responses(
            CanvasItem(item, kind, about.get("scoring_algorithm", ""), content), draft
        )
        rubrics = (
            e for e in item.iterfind("rubric") if e.get("view", "All") in ("All", "Candidate")
        )
        parts = (
            e for top in (*rubrics, presentation) for e in top.iter("material", "response_label")
        )
        draft.text = content(e for e in parts if _is_stem(e, taken))
        draft.passage = self._passage(item, draft, content)
        if about.get("points_possible"):
            draft.points = number(about["points_possible"])
        for holder in item.iterancestors("assessment", "objectbank"):
            draft.category = self._category(holder)
            is_shuffled = holder.get("ident") in self._shuffled and "true_false" not in kind
            if is_shuffled and draft.options and "shuffle" not in draft.cells:
                draft.shuffle()

    def _passage(
        self, item: Element, draft: Draft, content: Callable[..., Fragment]
    ) -> tuple[str, Fragment] | None:
        if (id := self._passage_of(item)) in self._texts:
            text = self._texts[id]
            materials = text.iterfind("presentation//material")
            return str(id), content(materials, text.get("instructions", ""))
        if self._items[item].get(_PASSAGE):
            raise InputError(f"the export lacks its passage, {id}.")
        if id:
            draft.converter.notes.append(f"its group names a passage, {id}, that the export lacks.")
        for section in item.iterancestors("section"):
            if materials := self._shared_materials(section):
                return section.get("ident", ""), content(materials)
        return None

    def _content(self, draft: Draft, materials: Iterable[Element], heading: str = "") -> Fragment:
        parts = [f"<p>{from_plain_text(heading)}</p>"] * bool(heading)
        for each in materials:
            source = _ENDS.get(each.get("position"), "") + " ".join(map(_html, each))
            is_inline = each.getparent().tag == "render_fib"
            parts.append(
                BLANK if each.tag != "material" else source if is_inline else f"<div>{source}</div>"
            )
        return draft.converter.convert(" ".join(parts), self._fetch)

    def _fetch(self, address: str) -> bytes | None:
        """A quiz lies in the export's own folder or one below it, and its files beside either."""
        own = posixpath.dirname(self._document.name)
        folders = [
            posixpath.join(top, sub)
            for top in (own, posixpath.dirname(own))
            for sub in ("web_resources", "")
        ]
        return self._package.media(_FILE_BASE.sub("", address), *folders)


def _title(item: Element) -> str:
    """Canvas calls every question "Question" until it is renamed, so its first words say more."""
    title, stem = str(item.get("title", "")), item.find("presentation//mattext")
    if title != "Question" or stem is None or "uri" in stem.attrib:
        return title
    words = html.unescape(re.sub("<[^>]*>?", "", _html(stem)[:2000].replace("</p>", " ")))
    return shorten(words, _LONGEST_TITLE, placeholder="…") or title


def _metadata(element: Element) -> dict[str, str]:
    """From its first block of fields, which is the one to trust."""
    block = element.find("itemmetadata" if element.tag == "item" else "qtimetadata")
    fields = [] if block is None else list(block.iter("qtimetadatafield"))
    return {text_of(each, "fieldlabel"): text_of(each, "fieldentry") for each in reversed(fields)}


def _category(holder: Element) -> str:
    return holder.get("title") or _metadata(holder).get("bank_title", "")


def _is_stem(element: Element, taken: set[Element]) -> bool:
    """Any material that is not an option; and the box to type in, where text surrounds it."""
    if element.tag == "material":
        return element not in taken
    box = element.getparent()
    return bool(box.tag == "render_fib" and box.find("material") is not None)


def _html(part: Element) -> str:
    """One part of a `material`."""
    tag, address = part.tag, part.get("uri")
    if tag in ("mattext", "matemtext") and not address:
        text = inner_html(part) if len(part) else part.text or ""
        is_html = len(part) or "html" in part.get("texttype", "")
        text = text if is_html else from_plain_text(text)
        return f"<em>{text}</em>" if tag == "matemtext" else text
    if tag in ("matimage", "mataudio"):
        kind = part.get("imagtype") or part.get("audiotype") or "image/jpeg"
        source = html.escape(address or f"data:{kind};base64,{text_of(part)}")
        label = html.escape(part.get("label", ""))
        return (
            f'<img src="{source}" alt="{label}">'
            if tag == "matimage"
            else f'<audio src="{source}"></audio>'
        )
    if tag == "math":
        return outer_html(part)
    if tag not in ("matbreak", "altmaterial", "qticomment"):
        raise InputError(f"its text has {tag}, which cannot be shown.")
    return "<br>" if tag == "matbreak" else ""
