"""What every harness's results come down to: a model's mark on one item of a task."""

import json
import math
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ogive._core.errors import InputError
from ogive._core.text import listing
from ogive.irt import Bank
from ogive.irt.coding import DIGEST, Coding

_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0, "YES": 1, "NO": 0, "TRUE": 1, "FALSE": 0}


class LoggedMark(NamedTuple):
    """`response` is 1, 0, or None after an error. `sample` is the item's id within its task."""

    model: str
    task: str
    sample: str
    digest: str | None
    response: int | None
    #: In an adaptive run: a hash of the settings under which the model was run and marked.
    setup: str | None = None


def item_id(task: str, sample: str, bank: Bank | None) -> str:
    """`task/sample`, unless the bank was made from elsewhere and knows the sample's own id."""
    full = f"{task}/{sample}"
    return sample if bank and full not in bank and sample in bank else full


def short_digest(sha256: str) -> str:
    return f"h{sha256[:16]}"  # The letter keeps a spreadsheet from taking it for a number.


def check_unchanged(bank: Bank, item: str, digest: str | None) -> None:
    digests = bank.attributes.get(DIGEST)
    if digests and digest and digests[bank.position(item)] not in (None, digest):
        raise InputError(
            f"item {item} is not the question that was calibrated: the data set has changed, or "
            "has been shuffled. Use the same version of it, or calibrate again."
        )


def chosen(setting: str, offered: Collection[str], named: Sequence[str]) -> str:
    """The first of the `named` that is offered. With none named, the only one that there is."""
    if found := next((name for name in named if name in offered), None):
        return found
    if len(offered) == 1 and not named:
        return next(iter(offered))
    if not offered:
        raise InputError(f"there is no {setting}, so nothing was marked.")
    cause = f"no {setting} called {' or '.join(named)}" if named else f"more than one {setting}"
    raise InputError(
        f"there is {cause}. Choose from {listing(list(offered), 20)} with --{setting}, or with "
        f"{setting} in [responses]."
    )


def right_or_wrong(value: Any, coding: Coding) -> int | None:
    """A harness's score as 1 or 0, or None if it gave none."""
    if value is None:
        return None
    try:
        score = float(_GRADES.get(value.upper(), value) if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"the score {str(value)[:60]!r} is neither a number nor a grade. Choose another metric."
        ) from None
    if math.isnan(score):
        return None
    if coding.pass_mark is not None:
        return int(score >= coding.pass_mark)
    if score not in (0, 1):
        raise InputError(
            f"the score {value!r} is neither right nor wrong. Give the least score that counts as "
            "right with --pass-mark, or with pass_mark in [responses]."
        )
    return int(score)


def json_lines(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    yield json.loads(line)
                except UnicodeError:
                    cause = "Was the file cut short, or saved in another encoding?"
                    raise InputError(f"row {number} is not UTF-8 text. {cause}") from None
                except (ValueError, RecursionError):
                    raise InputError(f"row {number} is not whole JSON. Was it cut short?") from None
