"""A study's blocks, regrouped into batches of one size."""

from collections.abc import Iterable, Iterator

import numpy as np

from ogive.irt import Responses
from ogive.simulation.study import Study

BATCH = 2**14


def in_batches(blocks: Iterable[Study], recorded: Responses | None = None) -> Iterator[Study]:
    """Batches line up between designs, whose blocks do not. They carry `recorded`'s ids."""
    held: list[Study] = []
    count = 0
    for block in blocks:
        held.append(block)
        count += len(block)
        while count >= BATCH:
            last, count = held.pop(), count - BATCH
            cut = len(last) - count
            head = last.take(np.arange(cut)) if count else last
            yield with_ids(Study.join([*held, head]), recorded)
            held = [last.take(np.arange(cut, len(last)))] if count else []
    if held:
        yield with_ids(Study.join(held), recorded)


def with_ids(study: Study, recorded: Responses | None) -> Study:
    """These consecutive examinees, with the ids and extra columns that their answers came with."""
    if recorded is not None:
        rows = slice(int(study.numbers[0]), int(study.numbers[-1]) + 1)
        study.scores.ids = None if recorded.ids is None else recorded.ids[rows]
        study.scores.extras = {name: values[rows] for name, values in recorded.extras.items()}
    return study
