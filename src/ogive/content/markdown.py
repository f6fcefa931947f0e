"""Markdown and LaTeX to HTML and MathML. What comes out has not been cleaned yet."""

import html
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis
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

_TIMES = re.compile(r"(?<=[A-Za-z0-9)])\*(?!\*)|(?<=\d)\*\*(?=\d)")
_BARE_TAG = re.compile(r"<([A-Za-z][A-Za-z0-9]*)(?:\s[^<>=/]*)?>")
_END_TAG = re.compile(r"</([a-z0-9]+)")
_NEED_NO_END = {"br", "wbr", "hr", "p", "li", "dt", "dd", "col", "tr", "td", "th"}
_SPACED_FILE = re.compile(r"!\[([^\[\]]*)\]\(([^\n\[\]]{1,300}?\.\w{3,4})\)")

_CONVERTER = LatexToMathML(annotation=True, fancy_error=False)


def to_html(source: str) -> str:
    """A single line is never a list or a quotation: an option may well be `> 5` or `- 3`."""
    parser, source = _parser(), source.strip()
    env = {"tags": _NEED_NO_END.union(_END_TAG.findall(source.lower()))}
    is_html = source.startswith("<") and parser.parse(source, env)[0].type == "html_block"
    return str((parser.render if is_html or "\n" in source else parser.renderInline)(source, env))


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])
    parser.inline.ruler.before("escape", "maths", _take_maths)
    parser.inline.ruler.before("emphasis", "times", _take_times)
    parser.inline.ruler.before("html_inline", "less_than", _take_less_than)
    parser.inline.ruler.after("image", "spaced_file", _take_spaced_file)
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


def _take_times(state: StateInline, silent: bool) -> bool:
    """A star after a letter or digit may end emphasis but not begin it, so 2*3*4 is not 234."""
    if not (found := _TIMES.match(state.src, state.pos)) or not emphasis.tokenize(state, silent):
        return False
    for star in state.delimiters[-len(found[0]) :]:
        star.open = False
    return True


def _take_less_than(state: StateInline, silent: bool) -> bool:
    """What looks like a tag but is never closed is text, as in `a<b and b>c`."""
    found = _BARE_TAG.match(state.src, state.pos, state.posMax)
    if not found or found[1].lower() in state.env["tags"]:
        return False
    if not silent:
        state.pending += "<"
    state.pos += 1
    return True


def _take_spaced_file(state: StateInline, silent: bool) -> bool:
    """CommonMark allows no spaces in a file's name, but people's files have them."""
    if not (found := _SPACED_FILE.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        token = state.push("image", "img", 0)
        token.content, token.attrs = found[1], {"src": found[2].strip()}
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
