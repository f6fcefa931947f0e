"""For platforms: running sessions."""

from typing import Annotated

from fastapi import FastAPI, Query, Request, Response

from ogive._core.errors import InputError
from ogive.service.auth.keys import hashed, new_secret
from ogive.service.http import messages
from ogive.service.http.messages import Label, reply
from ogive.service.sessions import taker_view, views
from ogive.service.sessions.answering import take_response
from ogive.service.sessions.manager import SessionManager
from ogive.service.sessions.transitions import Transition
from ogive.service.storage.records import State


def add_to(app: FastAPI, manager: SessionManager, public_url: str | None) -> None:
    catalog = manager.catalog

    def base_url(request: Request) -> str:
        return public_url or str(request.base_url)

    @app.post("/v1/sessions/{id}/answers", response_model=messages.SessionReply)
    def answer(id: str, body: messages.NewAnswer) -> Response:
        """Answer the pending item. Sending it again changes nothing and gets the same reply."""
        record = take_response(manager, id, body.item, body.response, body.seconds, body.timed_out)
        return reply(views.session(catalog, record))

    @app.post("/v1/sessions", status_code=201, response_model=messages.CreatedSession)
    def create_session(body: messages.NewSession, request: Request) -> Response:
        """Make a session and choose its first item."""
        person = body.examinee, body.group
        [(record, token)] = manager.enrol(body.design, [person], body.seed, body.seen)
        record = manager.change(("id", record.id), Transition.choose_first_item)
        link = views.link(base_url(request), record, token)
        return reply(link | views.session(catalog, record), 201)

    @app.get("/v1/sessions/{id}", response_model=messages.SessionReply)
    def read_session(id: str) -> Response:
        return reply(views.session(catalog, manager.read(id)))

    @app.post("/v1/sessions/{id}/start", response_model=messages.SessionReply)
    def start_session(id: str) -> Response:
        """Start the clock of a session that was made ahead of time."""
        return reply(views.session(catalog, manager.change(("id", id), Transition.start)))

    @app.post("/v1/sessions/{id}/end", response_model=messages.SessionReply)
    def end_session(id: str) -> Response:
        """Stop a session and score what it has. A finished one stays as it is."""

        def end(transition: Transition) -> None:
            transition.close_if_overdue()
            transition.end("ended")

        return reply(views.session(catalog, manager.change(("id", id), end)))

    @app.get("/v1/sessions", response_model=messages.SessionList)
    def list_sessions(
        design: Label | None = None,
        state: State | None = None,
        examinee: Label | None = None,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
        before: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
    ) -> Response:
        """Sessions and their scores, newest first."""
        manager.close_overdue()
        wanted = {"design": design, "state": state, "examinee": examinee}
        found = manager.store.latest(limit + 1, before, **wanted)
        page = [views.listed(catalog, record) for record in found[:limit]]
        return reply({"sessions": page, "next": found[-2].number if found[limit:] else None})

    @app.post("/v1/links", status_code=201, response_model=list[messages.Link])
    def make_links(body: messages.NewLinks, request: Request) -> Response:
        """A personal link for each examinee. No item is chosen until its taker starts."""
        name, version = catalog.current(body.design)
        if problem := taker_view.page_problem(catalog[version]):
            raise InputError(f"design {name} has no taker's page: {problem}")
        people = [
            (p, None) if isinstance(p, str) else (p.examinee, p.group) for p in body.examinees
        ]
        made = manager.enrol(name, people)
        return reply([views.link(base_url(request), *pair) for pair in made], 201)

    @app.post("/v1/sessions/{id}/link", response_model=messages.Link)
    def replace_link(id: str, request: Request) -> Response:
        """A new link to the same session. The old one stops working."""
        token = new_secret()
        record = manager.change(
            ("id", id), lambda transition: transition.replace_token(hashed(token))
        )
        return reply(views.link(base_url(request), record, token))
