"""For platforms and the operator: scores, logs and downloads."""

from typing import Annotated, Literal

from fastapi import FastAPI, Query, Response
from fastapi.responses import StreamingResponse

from ogive.engine.session import Session
from ogive.service.http import messages
from ogive.service.http.messages import Label, reply
from ogive.service.sessions import audit, exports, views
from ogive.service.sessions.proctor import Proctor
from ogive.service.sessions.sitting import State


class Csv(StreamingResponse):
    media_type = "text/csv"


def add_to(app: FastAPI, proctor: Proctor) -> None:
    catalog, store = proctor.catalog, proctor.store

    def rescores(session_id: str) -> list[views.View]:
        found = audit.rescores_of(proctor.database, [session_id])[session_id]
        return [views.rescored(catalog, rescore) for rescore in found]

    @app.post("/v1/score", response_model=messages.Score)
    def score_pattern(body: messages.Pattern) -> Response:
        """Score answers that belong to no session. Nothing is stored."""
        _, version = catalog.current(body.design)
        pairs = [(given.item, given.response) for given in body.answers]
        return reply(
            views.score(catalog, version, audit.score(catalog[version], pairs, body.group))
        )

    @app.get("/v1/sessions/{id}/log", response_model=messages.History)
    def read_log(id: str) -> Response:
        """Everything about a session, with its log scored afresh under its own version."""
        sitting = proctor.read(id)
        design, saved, replay = catalog[sitting.version], sitting.saved, None
        if saved and sitting.stop_reason:
            replay = views.score(catalog, sitting.version, audit.replay(design, design, sitting)[0])
        details = {
            "seed": sitting.seed,
            "group": sitting.prior_group,
            "seen": sitting.seen,
            "notes": Session.from_json(design, saved).notes if saved else {},
            "log": list(map(views.logged, sitting.log)),
            "replay": replay,
            "rescores": rescores(id),
        }
        return reply(views.listed(catalog, sitting) | details)

    @app.post("/v1/sessions/{id}/rescore", response_model=messages.Rescoring)
    def rescore_session(id: str) -> Response:
        """Score a finished session under the version now served. Its own result is kept."""
        sitting = proctor.read(id)
        _, version = catalog.current(sitting.design)
        audit.rescore(proctor, [sitting], version)
        [rescored] = (view for view in rescores(id) if view["version"] == version)
        original = views.score(catalog, sitting.version, sitting.estimate)
        return reply({"original": original, "rescored": rescored})

    @app.post("/v1/rescore")
    def rescore_design(body: messages.ForDesign) -> dict[str, int | str]:
        """Rescore every result that a design got under another version than today's."""
        name, version = catalog.current(body.design)
        proctor.close_overdue()
        finished = store.each(design=name, state="finished")
        older = (sitting for sitting in finished if sitting.saved and sitting.version != version)
        return {"version": version, "rescored": audit.rescore(proctor, older, version)}

    @app.get("/v1/exports/{table}.csv", response_class=Csv)
    def export(
        table: Literal["results", "responses", "wide", "rescores"],
        design: Label | None = None,
        state: State | None = None,
        version: Annotated[str | None, Query(pattern=messages.HASH)] = None,
    ) -> Response:
        """A row a session (results, wide), an answer (responses) or a rescore."""
        if design not in {row.design for row in store.tally()}:
            design, _ = catalog.current(design)
        proctor.close_overdue()
        rows = exports.TABLES[table](
            proctor, store.each(design=design, state=state, version=version)
        )
        saving = {"Content-Disposition": f'attachment; filename="{table}.csv"'}
        return Csv(exports.as_csv(rows), headers=saving)
