"""Scoring without a test: a bare pattern, or a stored log under any version."""

from collections.abc import Iterable
from typing import Any

from ogive.engine.design import Design
from ogive.irt.coding import normalized_code
from ogive.service.sessions.remarking import remarked
from ogive.service.sessions.transitions import blank_session
from ogive.service.storage.catalog import Catalog
from ogive.service.storage.records import Estimate, Rescore, SessionRecord


def score(
    design: Design, answers: Iterable[Any], group: str | None = None, reason: str | None = None
) -> Estimate:
    """The final score of some `Answer`s, or (item, code) pairs, and why they ended if known."""
    blank = blank_session(design, group)
    return Estimate.of(blank.with_answers(map(blank.as_answer, answers)).end(reason or "ended"))


def replay(catalog: Catalog, record: SessionRecord, version: str, now: float) -> Rescore:
    """What a finished session's log is marked and scored as under `version`."""
    original, design = catalog[record.version], catalog[version]
    answers, left_out, responses = [], [], {}
    for entry in record.log:
        if entry.item not in design.bank:
            left_out.append(entry.item)
            continue
        answer, code = remarked(original, design, entry)
        answers.append(answer)
        if code != entry.response and normalized_code(code) != normalized_code(entry.response):
            responses[entry.item] = code
    estimate = score(design, answers, record.prior_group, record.stop_reason)
    return Rescore(version, now, estimate, left_out, responses)
