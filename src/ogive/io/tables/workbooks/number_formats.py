"""What Excel shows for a number, in the formats that people's typing gives it.

`shown` gives None for any other format, and for dates, which each computer shows in its own way.
"""

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

_BUILT_IN = {
    0: "General", 1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%",
    11: "0.00E+00", 12: "# ?/?", 13: "# ??/??", 18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm",
    21: "h:mm:ss", 37: "#,##0;(#,##0)", 38: "#,##0;(#,##0)", 39: "#,##0.00;(#,##0.00)",
    40: "#,##0.00;(#,##0.00)", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 49: "@",
}  # fmt: skip
_BUILT_IN_DATES = {*range(14, 18), 22, *range(27, 37), *range(50, 59)}

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|.', re.IGNORECASE | re.DOTALL)
_COLOUR = re.compile(r"\[(black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)\]")
#: A currency's sign and language. Languages from F000 stand for the computer's own formats.
_CURRENCY = re.compile(r"\[\$([^-\]]*)(-(?!f\w{3}\]|x-sys)[\w-]+)?\]", re.IGNORECASE)
_SYMBOLS = "0#?.,/:@eymdhsb"
_DECIMAL = re.compile(r"([#0?]+(?:,[#0?]+)*|)(?:(\.)(0*)([#?]*))?")
_SCIENTIFIC = re.compile(r"0(?:\.(0+))?e\+(0+)")
_FRACTION = re.compile(r"([#0]+ )?[#?0]+/([#?]+|[1-9]\d*)")
_TIME = re.compile(r"(?:(hh?|\[hh?\]):)?(mm?)(?::(ss?))?( am/pm)?")
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)


def built_in(number: int) -> str:
    """The format that a file names by number alone. Some depend on the computer's language."""
    return _BUILT_IN.get(number, "yyyy-mm-dd" if number in _BUILT_IN_DATES else "[local]")


def is_date_or_time(code: str) -> bool:
    tokens = _TOKEN.findall(code.lower())
    return any(re.fullmatch(r"[ymdhs]|\[(h+|m+|s+)\]", token) for token in tokens)


def shown(number: float, code: str) -> str | None:
    sections = _sections(code or "General")
    if not sections:
        return None
    # Sections after the first are for negative numbers, which they sign themselves, and for zero.
    at = 1 if number < 0 else 2 if number == 0 else 0
    before, pattern, after, percents = sections[at if at < len(sections) else 0]
    digits = _digits(Decimal(f"{abs(number):.15g}") * 100**percents, pattern)
    if digits is None or (number < 0 and _TIME.fullmatch(pattern)):
        return None
    is_signed = number < 0 and len(sections) == 1 and digits.strip("0.,")
    return f"{'-' if is_signed else ''}{before}{digits}{after}".strip() or None


@lru_cache(maxsize=256)
def _sections(code: str) -> list[tuple[str, str, str, int]]:
    """For each: the text before the number, its pattern, the text after, and its percent signs."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        elif not _COLOUR.fullmatch(token.lower()):
            sections[-1].append(token)
    parsed = []
    for tokens in sections[:3]:
        texts = list(map(_literal, tokens))
        symbols = [at for at, text in enumerate(texts) if text is None] or [len(tokens)]
        first, end = symbols[0], symbols[-1] + 1
        # A literal inside a pattern is kept apart from symbols, so that no pattern matches it.
        inner = (
            token.lower() if text is None or len(token) == 1 else text if text in " :" else "\0"
            for token, text in zip(tokens[first:end], texts[first:end], strict=True)
        )
        before, after = ("".join(filter(None, part)) for part in (texts[:first], texts[end:]))
        parsed.append((before, "".join(inner), after, tokens.count("%")))
    is_conditional = any(re.search(r"\[[<>=]", pattern) for _, pattern, _, _ in parsed)
    return [] if is_conditional else parsed


def _literal(token: str) -> str | None:
    """The text that a token stands for, or None if it is part of the number's pattern."""
    if currency := _CURRENCY.fullmatch(token):
        return currency[1]
    if len(token) == 1:
        return None if token.lower() in _SYMBOLS or token.isdigit() else token
    return {'"': token[1:-1], "\\": token[1], "_": " ", "*": ""}.get(token[0])


def _digits(size: Decimal, pattern: str) -> str | None:
    if pattern in ("general", "@"):
        return f"{size.normalize():f}"
    if match := _DECIMAL.fullmatch(pattern):
        whole, point, zeros, optional = match.groups("")
        units, _, decimals = f"{_rounded(size, len(zeros + optional)):f}".partition(".")
        units = units.lstrip("0").zfill(whole.count("0"))
        units = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", units) if "," in whole else units
        return units + point + decimals.rstrip("0").ljust(len(zeros), "0") if pattern else ""
    if match := _SCIENTIFIC.fullmatch(pattern):
        places, width = len(match[1] or ""), len(match[2]) + 1
        power = _rounded(size, places - size.adjusted()).adjusted() if size else 0
        return f"{_rounded(size.scaleb(-power), places):f}E{power:+0{width}}"
    if match := _FRACTION.fullmatch(pattern):
        return _fraction(size, bool(match[1]), match[2])
    if (match := _TIME.fullmatch(pattern)) and (match[1] or match[3]):
        return _time(int(_rounded(size * 86_400, 0)), *match.groups(""))
    return None


def _rounded(size: Decimal, places: int) -> Decimal:
    return size.quantize(Decimal(1).scaleb(-min(places, 60)), context=_EXACT)


def _fraction(size: Decimal, is_mixed: bool, below: str) -> str | None:
    """Only one that is exact: programs differ in which they take for the nearest."""
    nearest = Fraction(size).limit_denominator(10 ** len(below) - 1)
    denominator = int(below) if below.isdigit() else nearest.denominator
    if abs(nearest - Fraction(size)) > 1e-9 or denominator % nearest.denominator:
        return None
    numerator = int(nearest * denominator)
    whole, rest = divmod(numerator, denominator) if is_mixed else (0, numerator)
    return f"{whole or ''} {rest}/{denominator}".strip() if rest or not is_mixed else str(whole)


def _time(total: int, hours: str, minutes: str, seconds: str, half: str) -> str:
    hour = total // 3600 if hours.startswith("[") else total // 3600 % 24
    counts = ((hour % 12 or 12) if half else hour, total // 60 % 60, total % 60)
    widths = (hours.count("h"), len(minutes), len(seconds))
    clock = ":".join(f"{n:0{width}}" for n, width in zip(counts, widths, strict=True) if width)
    return clock + (half and (" AM" if hour < 12 else " PM"))
