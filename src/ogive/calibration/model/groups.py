"""Who is in which group. Each group has a distribution of ability of its own."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ogive._core.arrays import Ints
from ogive._core.errors import InputError
from ogive.calibration.model.answers import Answers

SMALLEST_GROUP, MOST_GROUPS = 10, 100
#: The name of the group that holds everyone who has none, or whose own is too small.
OTHERS = "(others)"


class Groups(NamedTuple):
    """`membership` holds each person's position in `names`. The largest group is first."""

    names: tuple[str, ...]
    membership: Ints

    @classmethod
    def of(
        cls, labels: Sequence[Any] | None, answers: Answers, most: int = MOST_GROUPS
    ) -> "Groups":
        if labels is None:
            return cls((OTHERS,), np.zeros(len(answers), np.int64))
        if len(labels) != len(answers):
            raise InputError(f"there are {len(labels):,} groups for {len(answers):,} people.")
        texts = ["" if label is None or label != label else str(label) for label in labels]
        names, membership = np.unique(texts, return_inverse=True)
        answered = answers.answered
        sizes = np.bincount(membership[answered], minlength=len(names))
        sizes[np.isin(names, ("", OTHERS))] = 0
        kept = np.argsort(-sizes, kind="stable")[:most]
        kept = kept[sizes[kept] >= SMALLEST_GROUP]
        positions = np.full(len(names), len(kept))
        positions[kept] = np.arange(len(kept))
        membership = positions[membership]
        if (membership[answered] == len(kept)).any():
            return cls((*names[kept].tolist(), OTHERS), membership)
        return cls(tuple(names[kept].tolist()), np.where(membership < len(kept), membership, 0))

    def split(self, answers: Answers) -> list[Answers]:
        if len(self.names) == 1:
            return [answers]
        return [answers.by(self.membership == group) for group in range(len(self.names))]
