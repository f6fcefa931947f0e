"""Each examinee's items and answers, as text."""

import json
import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ogive._core.arrays import Ints
from ogive._core.compiled import leaf
from ogive.irt.checks import MAX_CATEGORIES
from ogive.simulation.study import Study

Bytes = NDArray[np.uint8]
_SPACE, _NEWLINE = b" \n"


def transcripts(study: Study) -> dict[str, pl.Series]:
    """Space-separated. An id that contains a space is quoted, and no response is a full stop."""
    bank = study.design.bank
    ids = bank.derived(transcripts, lambda: _spellings([_one_word(item) for item in bank.ids]))
    answers = _spellings([*map(str, range(MAX_CATEGORIES)), "."])
    return {
        "items": _joined(study.items, study.length, *ids),
        "answers": _joined(study.responses, study.length, *answers),
    }


def _one_word(item: str) -> str:
    return json.dumps(item, ensure_ascii=False) if re.search(r'[\s"]', item) else item


def _spellings(words: Sequence[str]) -> tuple[Bytes, Ints]:
    """A row of UTF-8 for each word, and how much of the row it fills."""
    encoded = np.array([word.encode() for word in words])
    return encoded.view(np.uint8).reshape(len(words), -1), np.strings.str_len(encoded)


def _joined(codes: Ints, lengths: Ints, letters: Bytes, sizes: Ints) -> pl.Series:
    # Polars' own join of lists takes half as long as the simulation itself.
    text = np.empty(lengths.sum() * (letters.shape[1] + 1) + len(codes), np.uint8)
    end = _spell(np.ascontiguousarray(codes, np.int32), lengths, letters, sizes, text)
    lines = pl.Series([str(text[:end].data, "utf-8")]).str.split("\n")
    return lines.explode().head(len(codes))


@leaf
def _spell(codes: Ints, lengths: Ints, letters: Bytes, sizes: Ints, text: Bytes) -> int:
    """Write a line for each row, and return where they end. Code -1 stands for the last word."""
    at = np.uint64(0)
    for row in range(len(codes)):
        for position in range(lengths[row]):
            if position:
                text[at] = _SPACE
                at += np.uint64(1)
            word = codes[row, position]
            for letter in range(sizes[word]):
                text[at] = letters[word, letter]
                at += np.uint64(1)
        text[at] = _NEWLINE
        at += np.uint64(1)
    return int(at)
