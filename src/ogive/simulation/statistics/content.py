"""How many items of each kind the tests held."""

import re
from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Ints
from ogive._core.compiled import leaf
from ogive.assembly.attributes import Column
from ogive.engine.design import Design

_FEW_LEVELS, _MOST_LEVELS = 12, 100
_NOT_CONTENT = re.compile(r"(passage_)?text|key|credit|(option|match)\d+|se_.*")


@dataclass(frozen=True)
class ContentCount:
    """The number of scored items in a test that have `level` for `attribute`."""

    attribute: str
    level: str
    mean: float
    fewest: int
    most: int


class ContentTally:
    """Counts by each attribute with few levels, and allows more to those that [content] counts."""

    def __init__(self, design: Design) -> None:
        bank, content = design.bank, design.content
        counts = (rule for rule in content.constraints if rule.type == "count")
        rules = " ".join(f"{rule.where or ''} {rule.per or ''}" for rule in counts)
        named = {(content.attribute or "").lower(), *re.findall(r"\w+", rules.lower())}
        self._levels: list[tuple[str, str]] = []
        codes = []
        for name, values in bank.attributes.items():
            if _NOT_CONTENT.fullmatch(name):
                continue
            labels = np.array(["" if value is None else str(value) for value in values])
            levels, code = np.unique(labels[bank.scored], return_inverse=True)
            most = min(_MOST_LEVELS if name in named else _FEW_LEVELS, len(code) // 2)
            if 1 < len(levels) <= most:
                order = np.argsort(Column(name, levels.tolist()).sortable, kind="stable")
                codes.append(np.full(len(bank), -1))
                codes[-1][bank.scored] = len(self._levels) + order.argsort()[code]
                self._levels += [(name, level) for level in levels[order].tolist()]
        self._codes = np.array(codes)
        self._sums = np.tile([0, len(bank), 0], (len(self._levels), 1))

    def add(self, items: Ints) -> None:
        if self._levels:
            _add_tests(items, self._codes, np.zeros(len(self._sums), np.int64), self._sums)

    def counts(self, examinees: int) -> list[ContentCount]:
        return [
            ContentCount(*level, total / examinees, fewest, most)
            for level, (total, fewest, most) in zip(self._levels, self._sums.tolist(), strict=True)
        ]


@leaf
def _add_tests(items: Ints, codes: Ints, held: Ints, sums: Ints) -> None:
    """`sums` holds each level's total, fewest and most. `held` is zeros to count in."""
    for row in range(len(items)):
        for attribute in range(len(codes)):
            for position in range(items.shape[1]):
                item = items[row, position]
                if item >= 0 and codes[attribute, item] >= 0:
                    held[codes[attribute, item]] += 1
        for level in range(len(sums)):
            sums[level, 0] += held[level]
            sums[level, 1] = min(sums[level, 1], held[level])
            sums[level, 2] = max(sums[level, 2], held[level])
            held[level] = 0
