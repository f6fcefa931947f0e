"""Wording made safe to show: cleaned HTML, with media under names that reveal nothing."""

import posixpath
import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import unquote

import nh3

from ogive._core.errors import InputError
from ogive.content.html_summary import HtmlSummary, MediaUse
from ogive.content.markdown import to_html
from ogive.content.wording import MAY_USE_MEDIA, Rendered
from ogive.irt.media import MEDIA_TYPES, MediaFile, media_type

MAX_CHARACTERS = 100_000
#: A server holds several versions of a bank, which share nearly all of their cells.
_CELLS_KEPT = 2**18

_HTML = """
    abbr audio b bdi bdo blockquote br caption cite code col colgroup dd del div dl dt em figcaption
    figure h1 h2 h3 h4 h5 h6 hr i img ins kbd li mark ol p pre q rp rt ruby s small source span
    strike strong sub sup table tbody td tfoot th thead tr u ul var"""
_MATHML = """
    annotation math menclose mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot
    mrow ms mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover none
    semantics"""
_MATHML_ATTRIBUTES = """
    accent accentunder columnspan depth display displaystyle fence form height largeop
    linethickness lspace mathcolor mathsize mathvariant maxsize minsize movablelimits notation
    rowspan rspace scriptlevel separator stretchy symmetric voffset width"""
_STYLES = """
    background-color border border-bottom border-left border-right border-top caption-side color
    font-style font-weight justify-items list-style-type math-depth math-shift math-style
    padding-bottom padding-left padding-right padding-top text-align text-decoration"""

_BLANK_LINE = re.compile(r"(?:\r\n|\r(?!\n)|\n)(?=[ \t]*[\r\n])")
TAGS = {*_HTML.split(), *_MATHML.split()}
_ATTRIBUTES = {
    "*": {"dir", "lang", "style"},
    "img": {"src", "alt", "width", "height"},
    "audio": {"src", "aria-label"},
    "source": {"src"},
    "ol": {"start", "type"},
    **{cell: {"colspan", "rowspan", "scope"} for cell in ("td", "th")},
    **{tag: set(_MATHML_ATTRIBUTES.split()) for tag in _MATHML.split()},
}


def render(source: str, files: Mapping[str, MediaFile]) -> Rendered:
    """Markdown as safe HTML, in which a picture or a sound has the address `media/<digest>`."""
    if len(source) > MAX_CHARACTERS:
        raise InputError(f"it has {len(source):,} characters, but the limit is {MAX_CHARACTERS:,}.")
    used = [(name, files[name].digest) for name in media_names(source) if name in files]
    return _rendered(source, tuple(used))


@lru_cache(_CELLS_KEPT)
def _rendered(source: str, files: tuple[tuple[str, str], ...]) -> Rendered:
    html, digests = to_html(source), dict(files)
    given = HtmlSummary(html)
    if "mfenced" in given.tags:
        raise InputError(
            "browsers do not draw <mfenced>. Write its brackets as <mo>, or use LaTeX."
        )
    warnings = [f"the tag <{tag}> is left out." for tag in sorted(given.tags - TAGS)]
    addresses, media = {}, {}
    for use in given.media:
        if use.address.startswith("data:image/"):
            addresses[use.address] = use.address
        elif not {".", "/"} & set(use.address):
            warnings.append(
                f"{use.address[:60]!r} is not a file's name, so nothing is shown for it."
            )
        else:
            name = _checked_name(use, digests)
            addresses[use.address] = f"media/{digests[name]}"
            media[digests[name]] = media_type(name)
        if not use.label and not use.is_sound:
            warnings.append(f"the picture {use.address[:60]} has no alternative text.")
    shown = _cleaner(tuple(addresses.items())).clean(html).strip()
    named = _cleaner(None).clean(html) if given.media else shown
    return Rendered(named, shown, media, tuple(warnings))


@lru_cache(_CELLS_KEPT)
def media_names(source: str) -> tuple[str, ...]:
    """The files that this Markdown uses. One with a fault, which `render` reports, uses none."""
    if not MAY_USE_MEDIA.search(source):
        return ()
    try:
        uses = HtmlSummary(to_html(source[:MAX_CHARACTERS])).media
    except InputError:
        return ()
    return tuple(filter(None, (_file_name(use.address) for use in uses)))


def from_html(html: str) -> str:
    r"""Markdown that shows this HTML as it is. Only \(…\), \[…\] and $$…$$ in it are formulas."""
    # A block of HTML would end at a blank line.
    return f"<div>{_BLANK_LINE.sub('&#10;', html.strip())}</div>"


@lru_cache(4)
def _cleaner(addresses: tuple[tuple[str, str], ...] | None) -> nh3.Cleaner:
    """It replaces these addresses and removes any other. With None, all stay as they are."""
    address_of = str if addresses is None else dict(addresses).get
    return nh3.Cleaner(
        tags=TAGS,
        clean_content_tags={"script", "style", "svg", "annotation-xml"},
        attributes=_ATTRIBUTES,
        attribute_filter=lambda tag, name, value: address_of(value) if name == "src" else value,
        set_tag_attribute_values={"audio": {"controls": ""}},
        filter_style_properties=set(_STYLES.split()),
        url_schemes={"data"},
        link_rel=None,
    )


def _file_name(address: str) -> str | None:
    """Its path from the bank's folder, or None if it leads out of that folder."""
    name = posixpath.normpath(unquote(address).replace("\\", "/"))
    return None if name.startswith(("/", "../")) or {":", "\0"} & set(name) else name


def _checked_name(use: MediaUse, files: Mapping[str, str]) -> str:
    name, family = _file_name(use.address), "audio" if use.is_sound else "image"
    if name is None:
        raise InputError(f"{use.address[:80]} is not in the bank's folder. Put a copy there.")
    if not media_type(name).startswith(family):
        endings = ", ".join(end for end, kind in MEDIA_TYPES.items() if kind.startswith(family))
        raise InputError(f"{name} must be one of {endings}.")
    if name not in files:
        raise InputError(f"{name} was not found in the bank's folder.")
    return name
