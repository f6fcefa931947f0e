"""Turning a source's HTML into what a bank can show, with its pictures and sounds as files."""

import base64
import hashlib
import html
import re
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, unquote_to_bytes

from ogive._core.errors import InputError
from ogive.content.markup import TAGS, from_html
from ogive.io.banks.media import MAX_MEDIA_BYTES
from ogive.io.questions.trees import Element, inner_html, parse_html, replace, unwrap
from ogive.irt.media import MEDIA_TYPES, MediaFile, media_type

#: The content of the file that an address names, or None if the export lacks it.
Fetch = Callable[[str], bytes | None]

#: What stands in a sentence for the box that the answer was typed in.
BLANK = "______"

_CANNOT_SHOW = {"applet", "canvas", "form", "input", "map", "select", "svg", "textarea", "video"}
_EMBEDS = {"embed": "src", "iframe": "src", "object": "data"}
_RENAMED = {"tt": "code", "samp": "code", "font": "span", "dfn": "em"}
_RENAMED |= dict.fromkeys(
    ["address", "article", "aside", "center", "footer", "header", "section"], "div"
)
_ELSEWHERE = re.compile(r"//|[a-z][a-z0-9+.-]*:", re.IGNORECASE)
_DATA = re.compile(r"data:([\w/+.-]+)[^,]*?(;base64)?,(.*)", re.DOTALL)
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_HIDDEN_CLASSES = {"hidden-readable", "screenreader-only", "sr-only", "accesshide", "qti-hidden"}
_CLASS_STYLES = {"qti-underline": "text-decoration: underline", "qti-italic": "font-style: italic"}
_LATEX = re.compile(r"\\[(\[]|\$\$")
_SAME_IN_MARKDOWN = re.compile(r"(?:[^\W_]|[ .,;:?'%/+=()-])*")
#: WIRIS writes MathML with other signs for XML's own.
_WIRIS, _WIRIS_SIGNS = re.compile("«math.*?«/math»", re.DOTALL), str.maketrans("«»¨§`", "<>\"&'")


class Fragment(NamedTuple):
    """`plain` is its text, or None if that would not show all that it means."""

    html: str
    plain: str | None

    def cell(self, is_markdown: bool) -> str:
        if self.plain is None or (is_markdown and not _SAME_IN_MARKDOWN.fullmatch(self.plain)):
            return from_html(self.html)
        return self.plain


def from_plain_text(text: str) -> str:
    return html.escape(text.strip(), quote=False).replace("\n", "<br>")


class Converter:
    """For one question. It gathers `notes` for the author, its `media`, and those `missing`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.notes: list[str] = []
        self.missing: list[str] = []
        self.media: dict[str, MediaFile] = {}

    def convert(self, source: str, fetch: Fetch) -> Fragment:
        body = parse_html(_WIRIS.sub(lambda found: found[0].translate(_WIRIS_SIGNS), source))
        self._convert_children(body, fetch)
        while _is_only_a_wrapper(body):
            unwrap(body[0])
        return Fragment(inner_html(body).strip(), _plain_text(body))

    def _convert_children(self, parent: Element, fetch: Fetch) -> None:
        for element in list(parent):
            tag, classes = element.tag, element.get("class", "").split()
            is_hidden = "hidden" in element.attrib or _HIDDEN.search(element.get("style", ""))
            if is_hidden or _HIDDEN_CLASSES.intersection(classes) or tag in ("style", "title"):
                replace(element)
            elif tag.rpartition(":")[2] == "math":
                _convert_mathml(element)
            elif tag == "script":
                self._convert_script(element)
            elif tag == "img":
                self._convert_picture(element, fetch)
            elif tag == "audio" or tag in _EMBEDS or (tag == "a" and _is_sound(element)):
                self._convert_embedded(element, fetch)
            elif tag in _CANNOT_SHOW:
                raise InputError(f"it holds <{tag}>, which cannot be shown.")
            else:
                self._convert_children(element, fetch)
                self._convert_text(element, classes)

    def _convert_text(self, element: Element, classes: list[str]) -> None:
        if element.tag == "a" and (address := element.get("href", "#"))[:1] not in ("#", ""):
            if not _ELSEWHERE.match(address):
                raise InputError(f"it links to {address[:120]}, which a taker could not open.")
            self.notes.append(f"the link to {address[:120]} keeps only its text.")
        styles = [element.get("style", ""), *map(_CLASS_STYLES.get, classes)]
        styles += [f"color: {element.get('color')}"] if element.get("color") else []
        element.tag = _RENAMED.get(element.tag, element.tag)
        if style := "; ".join(filter(None, styles)):
            element.set("style", style)
        if element.tag not in TAGS:
            unwrap(element)

    def _convert_script(self, element: Element) -> None:
        if element.get("type", "").startswith("math/tex"):
            replace(element, rf"\({element.text}\)")
        else:
            self.notes.append("its script is left out.")
            replace(element)

    def _convert_picture(self, element: Element, fetch: Fetch) -> None:
        """An equation's picture is on its program's site, but carries its own source."""
        latex = element.get("data-equation-content") or element.get("title")
        if mathml := element.get("data-mathml"):
            formula = parse_html(mathml.translate(_WIRIS_SIGNS) if "«" in mathml else mathml)
            self._convert_children(formula, fetch)
            replace(element, formula.text or "", *formula)
        elif latex and "equation_image" in element.get("class", "").split():
            replace(element, rf"\({latex}\)")
        else:
            kept = {name: v for name, v in element.items() if name in ("alt", "width", "height")}
            address = self._store(element.get("src", ""), fetch)
            replace(element, element.makeelement("img", {"src": address} | kept))

    def _convert_embedded(self, element: Element, fetch: Fetch) -> None:
        addresses = [element.get(_EMBEDS.get(element.tag, "href" if element.tag == "a" else "src"))]
        addresses = list(filter(None, addresses + [e.get("src") for e in element.iter("source")]))
        # A player offers the same sound in several formats.
        address = next(filter(_type_of, addresses), next(iter(addresses), ""))
        label = element.get("aria-label") or element.get("title") or ""
        if _is_sound(element) or _type_of(address).startswith("audio"):
            tag, attributes = "audio", {"aria-label": label} if label else {}
        elif _type_of(address) or element.get("type", "").startswith("image"):
            tag, attributes = "img", {"alt": label or element.text_content().strip()}
        else:
            raise InputError(
                f"it embeds {address[:120] or 'something'}, which is no picture or sound."
            )
        replace(
            element, element.makeelement(tag, {"src": self._store(address, fetch)} | attributes)
        )

    def _store(self, address: str, fetch: Fetch) -> str:
        """Copy a file under a name that no different file can have, and return that name."""
        name, content = _in_address(address) or (_file_name(address), None)
        if content is None and _ELSEWHERE.match(address):
            raise InputError(f"it shows {address[:120]}, which is on another site.")
        if (content := content or fetch(address)) is None:
            self.missing.append(unquote(address)[:200] or "a picture with no address")
            return address
        if not media_type(name):
            raise InputError(f"{name[:80]} is not one of {', '.join(MEDIA_TYPES)}.")
        if len(content) > MAX_MEDIA_BYTES:
            raise InputError(f"{name[:80]} is over the limit of {MAX_MEDIA_BYTES // 2**20} MB.")
        digest, path = hashlib.sha256(content).hexdigest(), PurePosixPath(name.lower())
        stem = re.sub(r"[^a-z0-9]+", "-", path.stem)[:40].strip("-") or "file"
        stored = f"media/{stem}-{digest[:10]}{path.suffix}"
        if not (target := self._folder / stored).exists():
            target.parent.mkdir(exist_ok=True)
            target.write_bytes(content)
        self.media[stored] = MediaFile(digest, target)
        return stored


def from_base64(text: str) -> bytes:
    try:
        return base64.b64decode(text + "==")
    except ValueError:
        raise InputError("a file in it is not valid base64.") from None


def _in_address(address: str) -> tuple[str, bytes] | None:
    if not (data := _DATA.match(address)):
        return None
    suffix = next((end for end, kind in MEDIA_TYPES.items() if kind == data[1]), "")
    content = from_base64(unquote(data[3])) if data[2] else unquote_to_bytes(data[3])
    return f"embedded{suffix}", content


def _file_name(address: str) -> str:
    return re.split(r"[/\\]", unquote(address.partition("?")[0].partition("#")[0]))[-1].strip()


def _type_of(address: str) -> str:
    return media_type(_file_name(address))


def _is_sound(element: Element) -> bool:
    declared = element.get("data-media-type") or element.get("type") or ""
    is_linked = _type_of(element.get("href", "")).startswith("audio")
    is_comment = "audio_comment" in element.get("class", "")
    return element.tag == "audio" or declared.startswith("audio") or is_linked or is_comment


def _convert_mathml(math: Element) -> None:
    for element in list(math.iter()):
        element.tag = element.tag.rpartition(":")[2]
    # Only an annotation in LaTeX is of use, as the formula's text in a terminal.
    for element in list(math.iter("annotation", "annotation-xml")):
        if "tex" not in element.get("encoding", "").lower().rpartition("/")[2].removeprefix("text"):
            replace(element)
    for element in list(math.iter()):
        if element.tag == "mfenced":
            _spell_out_fences(element)
        elif element.tag not in TAGS:
            raise InputError(f"its formula has <{element.tag}>, which browsers do not draw.")


def _spell_out_fences(fenced: Element) -> None:
    """Browsers have dropped `mfenced`, and would show what it holds without the brackets."""

    def sign(text: str) -> Element:
        operator = fenced.makeelement("mo")
        operator.text = text
        return operator

    separators = "".join(fenced.get("separators", ",").split())
    for at, part in enumerate(fenced[1:] if separators else ()):
        part.addprevious(sign(separators[min(at, len(separators) - 1)]))
    fenced.insert(0, sign(fenced.get("open", "(")))
    fenced.append(sign(fenced.get("close", ")")))
    fenced.tag = "mrow"
    fenced.attrib.clear()


def _is_only_a_wrapper(body: Element) -> bool:
    """Whether all that it holds is one bare `div`."""
    if len(body) != 1 or body[0].tag != "div" or body[0].attrib:
        return False
    return not f"{body.text or ''}{body[0].tail or ''}".strip()


def _plain_text(body: Element) -> str | None:
    is_styled = any({"style", "dir", "lang"}.intersection(each.attrib) for each in body.iter())
    if is_styled or {each.tag for each in body.iter()} - {"body", "br", "div", "p", "span"}:
        return None
    elements = list(deepcopy(body).iter())
    for each in elements:
        edge = "\n" * (each.tag != "span")
        each.text = edge + re.sub(r"[ \t\r\n]+", " ", each.text or "")
        each.tail = edge + re.sub(r"[ \t\r\n]+", " ", each.tail or "")
    lines = (re.sub(" +", " ", line).strip() for line in elements[0].text_content().split("\n"))
    text = "\n".join(filter(None, lines))
    return None if _LATEX.search(text) else text
