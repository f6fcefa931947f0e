"""For platforms and proctors: running sessions."""

from typing import Annotated

from fastapi import FastAPI, Query, Response

from ogive.service.http import messages
from ogive.service.http.dependencies import ANY_ROLE, PROCTORS, BaseUrl, Creating, Logged
from ogive.service.http.messages import Cursor, Label, Text, reply
from ogive.service.programme.enrolment import enrol
from ogive.service.programme.erasure import erase
from ogive.service.sessions import clocks, views
from ogive.service.sessions.answering import take_response
from ogive.service.sessions.manager import SessionManager
from ogive.service.sessions.transitions import Transition
from ogive.service.storage import designs
from ogive.service.storage.queries import Selection
from ogive.service.storage.records import State


def add_to(app: FastAPI, manager: SessionManager) -> None:
    catalog, shape = manager.catalog, messages.SessionReply

    @app.post("/v1/sessions/{id}/answers", response_model=shape, openapi_extra=PROCTORS)
    async def answer(id: str, body: messages.NewAnswer) -> Response:
        """Answer the pending item. Sending it again changes nothing and gets the same reply."""
        job = take_response(manager, id, body.item, body.response, body.seconds, body.timed_out)
        return await manager.carry_out(job, lambda record: reply(views.session(catalog, record)))

    @app.post(
        "/v1/sessions",
        status_code=201,
        response_model=messages.CreatedSession,
        openapi_extra=PROCTORS,
    )
    def create_session(body: messages.NewSession, operation: Creating, url: BaseUrl) -> Response:
        """Make a session and choose its first item."""
        name, _ = catalog.current(body.design)
        clocks.require_not_closed(designs.settings(manager.database, name), operation.at)
        person = body.enrollee()._replace(seed=body.seed, seen=body.seen)
        [(record, token)] = enrol(manager, name, [person], operation)
        record = manager.change(("id", record.id), Transition.choose_first_item)
        return reply(views.link(url, record, token) | views.session(catalog, record), 201)

    @app.get("/v1/sessions/{id}", response_model=shape, openapi_extra=ANY_ROLE)
    def read_session(id: str) -> Response:
        return reply(views.session(catalog, manager.read(id)))

    @app.post("/v1/sessions/{id}/start", response_model=shape, openapi_extra=PROCTORS)
    def start_session(id: str) -> Response:
        """Start the clock of a session that was made ahead of time."""
        return reply(views.session(catalog, manager.change(("id", id), Transition.start)))

    @app.post("/v1/sessions/{id}/end", response_model=shape, openapi_extra=PROCTORS)
    def end_session(id: str, operation: Logged) -> Response:
        """Stop a session and score what it has. A finished one stays as it is."""
        name = manager.read(id).design

        def end(transition: Transition) -> None:
            transition.close_if_overdue()
            transition.end("ended")

        record = manager.change(
            ("id", id), end, lambda c: operation.log(c, "end_session", name, id)
        )
        return reply(views.session(catalog, record))

    @app.delete("/v1/sessions/{id}", status_code=204)
    def delete_session(id: str, operation: Logged) -> None:
        """Delete a session with its answers and results, and take it out of the exposure counts."""
        erase(manager.store, [manager.stored(("id", id))], "delete_session", operation)

    @app.get("/v1/sessions", response_model=messages.SessionList, openapi_extra=ANY_ROLE)
    def list_sessions(
        design: Label | None = None,
        state: State | None = None,
        examinee: Annotated[Label | None, Query(description="The exact text.")] = None,
        search: Annotated[
            Text | None, Query(description="Parts of a name or of any roster column.")
        ] = None,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
        before: Cursor | None = None,
    ) -> Response:
        """Sessions and their scores, newest first."""
        manager.close_overdue()
        wanted = Selection(
            design=design, state=state, examinee=examinee, search=search, before=before
        )
        found = manager.store.latest(wanted, limit + 1)
        page = [views.listed(catalog, record) for record in found[:limit]]
        return reply({"sessions": page, "next": found[-2].number if found[limit:] else None})
