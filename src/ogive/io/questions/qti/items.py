"""Items, with the passages that they refer to or that their test's sections give."""

import posixpath
import re
from collections.abc import Sequence
from copy import deepcopy

from ogive._core.errors import InputError
from ogive.io.questions.collector import Collector, Draft
from ogive.io.questions.package import Document, Package
from ogive.io.questions.qti.interactions import INTERACTIONS, Interaction
from ogive.io.questions.qti.processing import TEMPLATES, Processor, template_rules
from ogive.io.questions.trees import Element, inner_html, is_true, replace, text_of, unwrap
from ogive.io.questions.wording import BLANK, Fragment

#: A passage's id, the element that holds its text, and the file that this is in.
Passage = tuple[str, Element, str]

_INLINE = ("textEntryInteraction", "inlineChoiceInteraction")
_NOT_FIXED = ("printedVariable", "templateBlock", "templateInline", "include")


def read_qti(documents: Sequence[Document], package: Package, collector: Collector) -> None:
    reader = _ItemReader(documents, package)
    for document in (each for each in documents if each.root.tag == "assessmentItem"):
        id = document.root.get("identifier") or posixpath.basename(document.name)
        with collector.question(document.name, id, document.root.get("title", "")) as draft:
            reader.read(document, draft)


class _ItemReader:
    def __init__(self, documents: Sequence[Document], package: Package) -> None:
        self._package = package
        self._documents = {document.name: document for document in documents}
        self._rubrics: dict[str | None, list[Passage]] = {}
        for name, test, _ in documents:
            for reference in test.iter("assessmentItemRef"):
                item = package.find(reference.get("href", ""), posixpath.dirname(name))
                self._rubrics[item] = [
                    (section.get("identifier", ""), rubric, name)
                    for section in reversed(list(reference.iterancestors("assessmentSection")))
                    for rubric in filter(_is_for_candidates, section.iterfind("rubricBlock"))
                ]

    def read(self, document: Document, draft: Draft) -> None:
        item, is_early = document.root, document.namespace.endswith(("v2p0", "v2p1"))
        element = _only_interaction(item)
        response = element.get("responseIdentifier", "")
        processor = Processor(item, self._rules(document, response), response, not is_early)

        def content(part: Element) -> Fragment:
            return self._content(part, document, draft)

        INTERACTIONS[element.tag](
            Interaction(element, processor, content, int(not is_early)), draft
        )
        _leave_prompt(element)
        draft.text = content(item.find("itemBody"))
        if passages := [*self._rubrics.get(document.name, ()), *self._stimuli(document)]:
            parts = [
                self._content(body, self._documents[file], draft) for _, body, file in passages
            ]
            plain = [part.plain for part in parts if part.plain is not None]
            whole = "".join(f"<div>{part.html}</div>" for part in parts)
            text = Fragment(whole, "\n".join(plain) if len(plain) == len(parts) else None)
            draft.passage = passages[-1][0], text
        if item.find("stylesheet") is not None:
            draft.converter.notes.append("its style sheet is left out. See that it reads the same.")

    def _rules(self, document: Document, response: str) -> Element:
        """Its own, or a standard template's, or those in a file. A template is never fetched."""
        if (own := document.root.find("responseProcessing")) is None:
            raise InputError("it has no response processing, so it sets no SCORE.")
        template, location = own.get("template", ""), own.get("templateLocation", "")
        if len(own) or not (template or location):
            return own
        if _template_name(template) not in TEMPLATES and (
            file := self._referred(location, document)
        ):
            return deepcopy(file.root)
        if (name := _template_name(template or location)) not in TEMPLATES:
            raise InputError(f"it is scored by the template {name}, which is not in the export.")
        return template_rules(name, response)

    def _stimuli(self, document: Document) -> list[Passage]:
        found = []
        for reference in document.root.iterfind("assessmentStimulusRef"):
            file = self._referred(address := reference.get("href", ""), document)
            if file is None or (body := file.root.find("stimulusBody")) is None:
                raise InputError(f"the export lacks its passage, {address}.")
            found.append((file.root.get("identifier", ""), body, file.name))
        return found

    def _referred(self, address: str, document: Document) -> Document | None:
        if (name := self._package.find(address, posixpath.dirname(document.name))) is None:
            return None
        if name not in self._documents:
            self._documents[name] = self._package.document(name)
        return self._documents[name]

    def _content(self, element: Element, document: Document, draft: Draft) -> Fragment:
        """What a candidate sees of it before answering."""
        shown = deepcopy(element)
        for part in shown.iterdescendants(*_NOT_FIXED):
            raise InputError(f"its text has {part.tag}, which is filled in only when it is shown.")
        for part in list(shown.iterdescendants("rubricBlock", "feedbackBlock", "feedbackInline")):
            is_rubric = part.tag == "rubricBlock"
            if not (
                _is_for_candidates(part) if is_rubric else _starts_visible(part, document.root)
            ):
                replace(part)
        for part in shown.iterdescendants("rubricBlock", "feedbackBlock", "prompt"):
            part.tag = "div"
        for part in list(shown.iterdescendants("contentBody", "feedbackInline")):
            unwrap(part)
        for part in list(shown.iterdescendants("catalogInfo", "stylesheet")):
            replace(part)

        def fetch(address: str) -> bytes | None:
            return self._package.media(address, posixpath.dirname(document.name))

        source = inner_html(shown)
        is_reversed = shown.get("dir") == "rtl"
        return draft.converter.convert(
            f'<div dir="rtl">{source}</div>' if is_reversed else source, fetch
        )


def _only_interaction(item: Element) -> Element:
    if item.find("templateDeclaration") is not None:
        raise InputError("it has a templateDeclaration, so its values differ each time.")
    if is_true(item.get("adaptive")):
        raise InputError("it is adaptive: it changes as it is answered.")
    found = [each for each in item.iterfind("itemBody//*") if each.tag.endswith("Interaction")]
    for each in found:
        if each.tag not in INTERACTIONS:
            raise InputError(f"its {each.tag} cannot be delivered.")
    if len(found) != 1:
        raise InputError(f"it has {len(found) or 'no'} interactions, and a question has one.")
    return found[0]


def _leave_prompt(interaction: Element) -> None:
    """Take the interaction out of the text. In a sentence, a blank shows where it stood."""
    blocks = interaction.iterancestors("p", "div", "li", "td", "blockquote", "itemBody")
    sentence, prompts = next(blocks), interaction.findall("prompt")
    interaction.clear(keep_tail=True)
    is_inline = sentence.tag != "itemBody" or (sentence.text or interaction.tail or "").strip()
    has_blank = (
        interaction.tag in _INLINE and is_inline and (text_of(sentence) or sentence.tag == "td")
    )
    replace(interaction, *prompts, BLANK if has_blank else "")


def _template_name(address: str) -> str:
    return re.sub(r"\.xml$", "", address.strip().rpartition("/")[2])


def _is_for_candidates(rubric: Element) -> bool:
    return "candidate" in rubric.get("view", "").split()


def _starts_visible(feedback: Element, item: Element) -> bool:
    outcomes = item.iterfind("outcomeDeclaration")
    own = (each for each in outcomes if each.get("identifier") == feedback.get("outcomeIdentifier"))
    initial = {text_of(value) for each in own for value in each.iterfind("defaultValue/value")}
    return bool((feedback.get("identifier") in initial) == (feedback.get("showHide") != "hide"))
