"""Scores, logs and corrections."""

from typing import Annotated, Any

from fastapi import FastAPI, Query, Response
from pydantic import Field

from ogive.engine.session import Session
from ogive.service.http import messages
from ogive.service.http.dependencies import ANY_ROLE, PROCTORS, READERS, Logged
from ogive.service.http.messages import Cursor, Label, reply
from ogive.service.programme import rescoring
from ogive.service.sessions import scoring, views
from ogive.service.sessions.manager import SessionManager

_AFTER = "The `next` of the last reply."
_LIMIT = "Deal with so many sessions at most."


class NewRescore(messages.ForDesign):
    after: Cursor | None = Field(None, description=_AFTER)
    limit: Cursor | None = Field(None, description=_LIMIT)


def add_to(app: FastAPI, manager: SessionManager) -> None:
    catalog = manager.catalog

    @app.post("/v1/score", response_model=messages.Score, openapi_extra=PROCTORS)
    def score_pattern(body: messages.ResponsePattern) -> Response:
        """Score answers that belong to no session. Nothing is stored."""
        _, version = catalog.current(body.design)
        pairs = [(given.item, given.response) for given in body.answers]
        estimate = scoring.score(catalog[version], pairs, body.group)
        return reply(views.score(catalog, version, estimate))

    @app.get("/v1/sessions/{id}/log", response_model=messages.SessionLog, openapi_extra=ANY_ROLE)
    def read_log(id: str) -> Response:
        """Everything about a session, with its log scored afresh under its result's version."""
        record, replay = manager.read(id), None
        saved, version = record.saved, record.rescored_under or record.version
        if saved and record.stop_reason:
            estimate = scoring.replay(catalog, record, version, manager.clock()).estimate
            replay = views.score(catalog, version, estimate)
        details = {
            "seed": record.seed,
            "seen": record.seen,
            "notes": Session.from_json(catalog[record.version], saved).notes if saved else {},
            "log": views.logged(record),
            "replay": replay,
            "rescores": [views.rescored(catalog, r) for r in manager.store.rescores([id])[id]],
        }
        return reply(views.listed(catalog, record) | details)

    @app.post("/v1/sessions/{id}/rescore", response_model=messages.Rescoring)
    def rescore_session(id: str, operation: Logged) -> Response:
        """Bring a finished session's result up to the version now served. The original is kept."""
        rescored = views.rescored(catalog, rescoring.rescore_session(manager, id, operation))
        record = manager.read(id)
        original = views.score(catalog, record.version, record.estimate)
        return reply({"original": original, "rescored": rescored})

    @app.get("/v1/rescore", response_model=messages.RescoreOutcome, openapi_extra=READERS)
    def preview_rescore(
        design: Label | None = None,
        after: Annotated[Cursor | None, Query(description=_AFTER)] = None,
        limit: Annotated[Cursor | None, Query(description=_LIMIT)] = None,
    ) -> Response:
        """What a rescore would change. Nothing is stored."""
        return reply(described(rescoring.rescore_design(manager, design, after, limit, None)))

    @app.post("/v1/rescore", response_model=messages.RescoreOutcome)
    def rescore_design(body: NewRescore, operation: Logged) -> Response:
        """Rescore every result that is out of date. Those that cannot be are listed in `failed`."""
        report = rescoring.rescore_design(manager, body.design, body.after, body.limit, operation)
        return reply(described(report))

    def described(report: rescoring.RescoreReport) -> dict[str, Any]:
        changes = []
        for record, new in report.changes:
            old = record.rescore or record
            decisions = set(map(rescoring.decision_of, (old.estimate, new.estimate)))
            changes.append(
                {
                    "id": record.id,
                    "examinee": record.examinee,
                    "before": views.reported(catalog, old.version, old.estimate),
                    "after": views.reported(catalog, new.version, new.estimate),
                    "decision_changed": len(decisions) > 1,
                }
            )
        failed = [{"id": r.id, "examinee": r.examinee, "detail": why} for r, why in report.failed]
        return vars(report) | {"changes": changes, "failed": failed}
