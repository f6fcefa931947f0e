"""Scoring without a test: a bare pattern, the replay of a log, and rescoring."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic_core import from_json, to_json

from ogive._core.errors import InputError
from ogive.engine.design import Design
from ogive.service.errors import Conflict
from ogive.service.sessions.manager import SessionManager
from ogive.service.sessions.remarking import remarked
from ogive.service.sessions.transitions import blank_session
from ogive.service.storage.database import Database
from ogive.service.storage.records import Estimate, SessionRecord
from ogive.service.storage.schema import rescores


class Rescore(NamedTuple):
    """`left_out` lists the answered items that this version's bank lacks."""

    version: str
    scored_at: float
    estimate: Estimate
    left_out: list[str]


def score(
    design: Design, answers: Iterable[Any], group: str | None = None, reason: str | None = None
) -> Estimate:
    """The final score of some `Answer`s, or (item, code) pairs, and why they ended if known."""
    blank = blank_session(design, group)
    return Estimate.of(blank.with_answers(map(blank.as_answer, answers)).end(reason or "ended"))


def replay(original: Design, design: Design, record: SessionRecord) -> tuple[Estimate, list[str]]:
    """What a log that was made under `original` scores under `design`, and the items left out."""
    known = set(design.bank.ids)
    answers = [remarked(original, design, entry)[0] for entry in record.log if entry.item in known]
    left_out = [entry.item for entry in record.log if entry.item not in known]
    return score(design, answers, record.prior_group, record.stop_reason), left_out


def rescore(manager: SessionManager, records: Iterable[SessionRecord], version: str) -> int:
    """Store each session's score under `version`, beside its result: all of them, or none."""
    catalog, rows = manager.catalog, []
    for record in records:
        if not record.stop_reason or not record.saved:
            raise Conflict(f"session {record.id} has no result to rescore.")
        try:
            estimate, left_out = replay(catalog[record.version], catalog[version], record)
        except InputError as error:
            raise InputError(f"session {record.id}: {error}") from None
        stored = {"estimate": to_json(estimate).decode(), "left_out": to_json(left_out).decode()}
        rows.append(
            stored | {"session": record.id, "version": version, "scored_at": manager.clock()}
        )
    if rows:
        with manager.database.transaction() as connection:
            connection.execute(manager.database.insert_if_new(rescores), rows)
    return len(rows)


def rescores_of(database: Database, session_ids: Sequence[str]) -> dict[str, list[Rescore]]:
    """Each session's rescores, oldest first."""
    found: dict[str, list[Rescore]] = {session_id: [] for session_id in session_ids}
    query = sa.select(rescores).where(rescores.c.session.in_(session_ids))
    for row in database.rows(query.order_by(rescores.c.scored_at)):
        estimate, left_out = Estimate(*from_json(row.estimate)), from_json(row.left_out)
        found[row.session].append(Rescore(row.version, row.scored_at, estimate, left_out))
    return found
