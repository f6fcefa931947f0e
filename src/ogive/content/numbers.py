"""Numbers as people type them, read exactly."""

import re
import unicodedata
from fractions import Fraction

_SIGNS = str.maketrans("−–－＋٫．，٬’⁄／", "---+..,''//")
_VULGAR_FRACTION = re.compile("[¼-¾⅐-⅞]")
_SIGNED = re.compile(r"([+-]?) ?(.+)")
_FRACTION = re.compile(r"(?:(\d+) )?(\d+) ?/ ?(\d+)")
_EXPONENT = re.compile(r"(.+?)(?:(?:e| ?[x×*·] ?10\^)([+-]?\d{1,2}))?")
_DECIMAL = re.compile(r"\d+[.,]?\d*|[.,]\d+")
#: Thousands, or India's lakhs, set apart by one mark, and perhaps decimals after another.
_GROUPED = re.compile(r"[1-9]\d{0,2}([ ',.])(?:\d{2,3}\1)*\d{3}(?:(?!\1)[.,]\d+)?")


def readings(text: str) -> list[Fraction]:
    """What the text could mean: nothing if it is no number, and two things if it is like 1,500."""
    text = _VULGAR_FRACTION.sub(lambda m: f" {unicodedata.normalize('NFKC', m[0])}", text)
    signed = _SIGNED.fullmatch(" ".join(text.translate(_SIGNS).lower().split()))
    if not signed:
        return []
    sign, unsigned = -1 if signed[1] == "-" else 1, signed[2]
    if fraction := _FRACTION.fullmatch(unsigned):
        whole, above, below = (int(part or 0) for part in fraction.groups())
        return [sign * (whole + Fraction(above, below))] if below else []
    scientific = _EXPONENT.fullmatch(unsigned)
    assert scientific
    scale = sign * Fraction(10) ** int(scientific[2] or 0)
    return [scale * Fraction(digits.replace(",", ".")) for digits in _ungrouped(scientific[1])]


def _ungrouped(digits: str) -> list[str]:
    found = [digits] if _DECIMAL.fullmatch(digits) else []
    grouped = _GROUPED.fullmatch(digits)
    # A lone point is always a decimal point.
    if grouped and not (found and grouped[1] == "."):
        found.append(digits.replace(grouped[1], ""))
    return found
