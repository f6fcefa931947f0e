"""Finding people by any part of what is known of them, in any case, with or without accents."""

import unicodedata
from collections.abc import Iterable

#: PostgreSQL indexes at most about 2,700 bytes.
_MAX_CHARACTERS = 500
#: Letters whose stroke or ligature Unicode does not take apart.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"}
)


def folded(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).casefold()
    return "".join(c for c in letters if not unicodedata.combining(c)).translate(_PLAIN)


def searchable(texts: Iterable[str]) -> str:
    """What a session's `search` column holds."""
    return folded(" ".join(texts))[:_MAX_CHARACTERS]
