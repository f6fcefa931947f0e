"""TOML as users write it, within limits that keep the parser's time and memory in proportion."""

import re
import tomllib
from typing import Any

from ogive._core.errors import InputError

#: The levels of tables and lists. No setting has more than five.
DEEPEST = 32

TOO_DEEP = f"it is nested more than {DEEPEST} levels deep, which is the limit."
# An unclosed string runs on as far as it can, so that no text is searched twice.
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:[^\\"]|\\.|"(?!""))*+"{0,5}|"(?:[^\\"\n]|\\.)*+"?|#[^\n]*+'''
    r"""|'''(?:[^']|'(?!''))*+'{0,5}|'[^'\n]*+'?""",
    re.DOTALL,
)
_LONG_KEY = re.compile(rf"(?:\.[ \t]*+[\w-]++[ \t]*+){{{DEEPEST}}}")


class NotToml(InputError):
    """The text does not parse."""


def parse(text: str) -> dict[str, Any]:
    # The parser's memory grows with the square of a dotted key's length.
    if _LONG_KEY.search(_STRING_OR_COMMENT.sub("s", text)):
        raise InputError(TOO_DEEP)
    try:
        tables = tomllib.loads(text)
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except tomllib.TOMLDecodeError as error:
        backslash = " Write paths with / or in 'single quotes'." if "\\" in text else ""
        raise NotToml(f"this is not valid TOML: {error}.{backslash}") from None
    except ValueError:
        raise InputError("it has a whole number of thousands of digits.") from None
    level: list[Any] = [tables]
    for _ in range(DEEPEST):
        inner = (one.values() if isinstance(one, dict) else one for one in level)
        level = [value for values in inner for value in values if isinstance(value, dict | list)]
    if level:
        raise InputError(TOO_DEEP)
    return tables
