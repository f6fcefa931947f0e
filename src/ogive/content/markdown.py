"""Markdown and LaTeX to HTML and MathML. What comes out has not been cleaned yet."""

import html
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from math_core import LatexError, LatexToMathML

from ogive._core.errors import InputError
from ogive.irt.media import media_type

_BRACKETED = r"\\\((?P<inline>.{1,4000}?)\\\)|(?P<open>\\\[)?(?(open)|\$\$)(?P<block>.{1,4000}?)"
_BRACKETED += r"(?(open)\\\]|\$\$)"
#: No space may lie just inside the signs, nor a digit after them, so that $5 and $10 are prices.
_DOLLARS = r"\$(?P<dollars>(?!\s)(?:\\.|[^\\$]){1,4000}(?<!\s))\$(?!\d)"
_MATHS = re.compile(rf"{_BRACKETED}|{_DOLLARS}|(?P<raw><math[\s>].*?</math>)", re.DOTALL)
_MATHS_IN_HTML = re.compile(rf"(?P<raw><(code|pre|math)[\s>].*?</\2>|<[^<>]*>)|{_BRACKETED}", re.S)

_CONVERTER = LatexToMathML(annotation=True, fancy_error=False)


def to_html(source: str) -> str:
    """A single line is never a list or a quotation: an option may well be `> 5` or `- 3`."""
    parser, source = _parser(), source.strip()
    is_html = source.startswith("<") and parser.parse(source)[0].type == "html_block"
    return str((parser.render if is_html or "\n" in source else parser.renderInline)(source))


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])
    parser.inline.ruler.before("escape", "maths", _take_maths)
    parser.add_render_rule("html_block", _html_block)
    parser.add_render_rule("image", _picture_or_sound)
    return parser


def _take_maths(state: StateInline, silent: bool) -> bool:
    if not (found := _MATHS.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("html_inline", "", 0).content = found["raw"] or _mathml(found, found[0])
    state.pos = found.end()
    return True


def _html_block(renderer: Any, tokens: Sequence[Token], at: int, *settings: Any) -> str:
    def converted(found: re.Match[str]) -> str:
        return found["raw"] or _mathml(found, html.unescape(re.sub("<br */?>", " ", found[0])))

    return _MATHS_IN_HTML.sub(converted, tokens[at].content)


def _mathml(found: re.Match[str], delimited: str) -> str:
    latex = delimited[1:-1] if found.lastgroup == "dollars" else delimited[2:-2]
    try:
        return _CONVERTER.convert_with_local_state(latex, displaystyle=bool(found["block"]))
    except LatexError as error:
        cause = str(error).partition(": ")[2]
        raise InputError(f"the formula {delimited[:60]} cannot be read. {cause}") from None


def _picture_or_sound(renderer: Any, tokens: Sequence[Token], at: int, *settings: Any) -> str:
    address, label = str(tokens[at].attrs["src"]), html.escape(tokens[at].content)
    if media_type(address).startswith("audio"):
        return f'<audio src="{html.escape(address)}" aria-label="{label}"></audio>'
    return f'<img src="{html.escape(address)}" alt="{label}">'
