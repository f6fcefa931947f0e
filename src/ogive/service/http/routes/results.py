"""For platforms and the operator: scores, logs and downloads."""

from typing import Annotated, Literal

from fastapi import FastAPI, Query, Response
from fastapi.responses import StreamingResponse

from ogive.engine.session import Session
from ogive.service.http import messages
from ogive.service.http.messages import Label, reply
from ogive.service.sessions import exports, views
from ogive.service.sessions import scoring as scoring
from ogive.service.sessions.manager import SessionManager
from ogive.service.storage.records import State


class Csv(StreamingResponse):
    media_type = "text/csv"


def add_to(app: FastAPI, manager: SessionManager) -> None:
    catalog, store = manager.catalog, manager.store

    def rescores(session_id: str) -> list[views.View]:
        found = scoring.rescores_of(manager.database, [session_id])[session_id]
        return [views.rescored(catalog, rescore) for rescore in found]

    @app.post("/v1/score", response_model=messages.Score)
    def score_pattern(body: messages.ResponsePattern) -> Response:
        """Score answers that belong to no session. Nothing is stored."""
        _, version = catalog.current(body.design)
        pairs = [(given.item, given.response) for given in body.answers]
        return reply(
            views.score(catalog, version, scoring.score(catalog[version], pairs, body.group))
        )

    @app.get("/v1/sessions/{id}/log", response_model=messages.SessionLog)
    def read_log(id: str) -> Response:
        """Everything about a session, with its log scored afresh under its own version."""
        record = manager.read(id)
        design, saved, replay = catalog[record.version], record.saved, None
        if saved and record.stop_reason:
            replay = views.score(catalog, record.version, scoring.replay(design, design, record)[0])
        details = {
            "seed": record.seed,
            "group": record.prior_group,
            "seen": record.seen,
            "notes": Session.from_json(design, saved).notes if saved else {},
            "log": list(map(views.logged, record.log)),
            "replay": replay,
            "rescores": rescores(id),
        }
        return reply(views.listed(catalog, record) | details)

    @app.post("/v1/sessions/{id}/rescore", response_model=messages.Rescoring)
    def rescore_session(id: str) -> Response:
        """Score a finished session under the version now served. Its own result is kept."""
        record = manager.read(id)
        _, version = catalog.current(record.design)
        scoring.rescore(manager, [record], version)
        [rescored] = (view for view in rescores(id) if view["version"] == version)
        original = views.score(catalog, record.version, record.estimate)
        return reply({"original": original, "rescored": rescored})

    @app.post("/v1/rescore")
    def rescore_design(body: messages.ForDesign) -> dict[str, int | str]:
        """Rescore every result that a design got under another version than today's."""
        name, version = catalog.current(body.design)
        manager.close_overdue()
        finished = store.each(design=name, state="finished")
        older = (record for record in finished if record.saved and record.version != version)
        return {"version": version, "rescored": scoring.rescore(manager, older, version)}

    @app.get("/v1/exports/{table}.csv", response_class=Csv)
    def export(
        table: Literal["results", "responses", "wide", "rescores"],
        design: Label | None = None,
        state: State | None = None,
        version: Annotated[str | None, Query(pattern=messages.HASH)] = None,
    ) -> Response:
        """One row per session (results, wide), answer (responses) or rescore."""
        if design not in {row.design for row in store.counts()}:
            design, _ = catalog.current(design)
        manager.close_overdue()
        rows = exports.TABLES[table](
            manager, store.each(design=design, state=state, version=version)
        )
        saving = {"Content-Disposition": f'attachment; filename="{table}.csv"'}
        return Csv(exports.as_csv(rows), headers=saving)
