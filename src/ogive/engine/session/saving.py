"""The JSON form of a session. It holds what happened; estimates are worked out again."""

import base64
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._core.errors import InputError
from ogive.cohort import Cohort
from ogive.engine.base import BaseDesign
from ogive.engine.session.answers import Answer, DraftAnswer, encoded
from ogive.engine.session.state import SessionData
from ogive.engine.settings.population import Population

FORMAT = "ogive-session"
#: They hold the same fields. A session of version 1 goes on under the defaults of Ogive 0.1.
VERSIONS = (1, 2)


def to_json(session: SessionData) -> str:
    cohort, design = session.cohort, session.design
    state = {
        "format": FORMAT,
        "version": design.format,
        "design": design.fingerprint,
        "seed": session.seed,
        "examinee": int(session.examinee),
        "prior": None if cohort.prior is design.prior else cohort.prior.first().settings(),
        "seen": session.seen,
        "answers": [
            (item, None if response is None else int(response), outcome, float(seconds))
            for item, response, outcome, seconds in session.answers
        ],
        "item": session.item,
        "stop_reason": session.stop_reason,
        "memory": {name: _packed(array) for name, array in cohort.memory.items()},
        "notes": session.notes,
    }
    if session.drafts:
        state["drafts"] = list(session.drafts.values())
    return json.dumps(state, ensure_ascii=False)


@contextmanager
def reading(text: str | bytes) -> Iterator[dict[str, Any]]:
    """The saved state, with whatever is wrong in it reported as bad input."""
    try:
        saved = json.loads(text)
        if saved["format"] != FORMAT or saved["version"] not in VERSIONS:
            raise InputError(f"this is not a saved session of version {VERSIONS[-1]} or earlier.")
        yield saved
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, zlib.error) as error:
        raise InputError(f"the saved session is damaged: {error!r}.") from None


def is_earlier(text: str) -> bool:
    """Whether this session was begun by Ogive 0.1."""
    with reading(text) as saved:
        return bool(saved["version"] == 1)


def design_of(design: BaseDesign, saved: dict[str, Any]) -> BaseDesign:
    """This design as it was when the session began."""
    design = design.earlier if saved["version"] == 1 else design
    if saved["design"] != design.fingerprint:
        raise InputError(
            "the session was saved under another design or bank. Restore it under that one, "
            "or rescore it to carry its answers over to this one."
        )
    return design


def identity(design: BaseDesign, saved: dict[str, Any]) -> dict[str, Any]:
    """The keywords with which the session began. Its eligibility draw is restored afterwards."""
    prior = saved["prior"] and Population(**saved["prior"]).build(len(design.bank.traits))
    counts = design.exposure_counts() if design.exposure.follows_counts else None
    return {
        "examinee": saved["examinee"],
        "seen": saved["seen"],
        "prior": prior,
        "exposure": counts,
    }


def restore_rules(cohort: Cohort, saved: dict[str, Any]) -> None:
    cohort.memory = {name: _unpacked(packed) for name, packed in saved["memory"].items()}
    cohort.notes = {event: np.array([count], np.int32) for event, count in saved["notes"].items()}


def drafts_in(design: BaseDesign, saved: dict[str, Any]) -> dict[str, DraftAnswer]:
    drafts = {draft.item: draft for draft in starmap(DraftAnswer, saved.get("drafts", ()))}
    for item, _, category, seconds, _, _ in drafts.values():
        encoded(design.bank, Answer(item, category or 0, "answered", seconds))
    return drafts


def _packed(array: NDArray[Any]) -> dict[str, Any]:
    data = base64.b64encode(zlib.compress(array.tobytes(), 1)).decode()
    return {"type": array.dtype.str, "shape": array.shape, "data": data}


def _unpacked(packed: dict[str, Any]) -> NDArray[Any]:
    data = zlib.decompress(base64.b64decode(packed["data"]))
    return np.frombuffer(data, packed["type"]).reshape(packed["shape"]).copy()
