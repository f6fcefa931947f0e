"""XML and HTML as trees, without namespaces, entities or anything fetched from elsewhere."""

import html
import re
from copy import deepcopy
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any

from lxml import etree
from lxml.html import HTMLParser, document_fromstring

from ogive._core.errors import InputError

MAX_DEPTH = 100

#: An element of lxml's, which has no type annotations.
Element = Any

_MAX_DIGITS = 60
_HYPHEN = re.compile(r"-([a-z])")
#: Blank lines, and the claim of UTF-16 that .NET leaves in text which it then saves as UTF-8.
_FALSE_START = re.compile(rb"\A(\xef\xbb\xbf|)\s*(<\?xml[^>]*utf-16[^>]*>)?", re.IGNORECASE)
_TOO_DEEP = etree.XPath(f"boolean({'/'.join('*' * MAX_DEPTH)})")


def parse_xml(content: bytes) -> tuple[Element, str]:
    """The root and its namespace. QTI 3's `qti-map-entry map-key` becomes `mapEntry mapKey`."""
    # `huge_tree` admits a long picture in base64. With no entities, it admits nothing else.
    parser = etree.XMLParser(
        resolve_entities=False,
        no_network=True,
        huge_tree=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        root = etree.fromstring(_FALSE_START.sub(rb"\1", content, 1), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"it is not well-formed XML: {error.msg}.") from None
    declared = root.getroottree().docinfo.internalDTD
    if (declared is not None and declared.entities()) or any(True for _ in root.iter(etree.Entity)):
        raise InputError("it has XML entities of its own, which are never expanded.")
    _check_depth(root)
    namespace = etree.QName(root).namespace or ""
    for element in root.iter():
        tag = element.tag.rpartition("}")[2]
        if tag.startswith("qti-"):
            tag, attributes = _camel_case(tag[4:]), element.items()
            element.attrib.clear()
            element.attrib.update({_camel_case(n): v for n, v in attributes if "}" not in n})
        element.tag = tag
    etree.cleanup_namespaces(root)
    return root, namespace


def parse_html(source: str) -> Element:
    """A `body` that holds this HTML."""
    parser = HTMLParser(remove_comments=True, remove_pis=True, huge_tree=True, encoding="utf-8")
    body = document_fromstring(f"<body>{source}".encode(), parser).body
    _check_depth(body)
    return body


def inner_html(element: Element) -> str:
    return html.escape(element.text or "", quote=False) + "".join(map(outer_html, element))


def outer_html(element: Element) -> str:
    """With the text that follows it."""
    return str(etree.tostring(deepcopy(element), method="html", encoding="unicode"))


def replace(element: Element, *parts: Element | str) -> None:
    """Put elements and texts in an element's place."""
    parent = element.getparent()
    for part in (*parts, element.tail or ""):
        if not isinstance(part, str):
            element.addprevious(part)
        elif (before := element.getprevious()) is None:
            parent.text = (parent.text or "") + part
        else:
            before.tail = (before.tail or "") + part
    parent.remove(element)


def unwrap(element: Element) -> None:
    replace(element, element.text or "", *element)


def text_of(element: Element, path: str = ".") -> str:
    """Stripped, and blank if there is no such element."""
    found = element.find(path)
    return "" if found is None else "".join(found.itertext()).strip()


def is_true(text: str | None) -> bool:
    return (text or "").strip().lower() in ("true", "yes", "1")


def number(text: str | None) -> Fraction:
    try:
        value = Decimal(text or "")
    except InvalidOperation:
        value = Decimal("nan")
    if not value.is_finite() or max(abs(value.adjusted()), len(str(value))) > _MAX_DIGITS:
        raise InputError(f"{(text or '')[:40]!r} stands where a number should.")
    return Fraction(value)


def _camel_case(name: str) -> str:
    return _HYPHEN.sub(lambda found: found[1].upper(), name)


def _check_depth(root: Element) -> None:
    if _TOO_DEEP(root):
        raise InputError(f"it is nested more than {MAX_DEPTH} levels deep, which is the limit.")
