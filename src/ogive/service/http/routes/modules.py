"""Review within a module of a multistage test, for platforms and for takers."""

from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from pydantic import BaseModel, Field, StrictBool, StrictInt

from ogive.irt.coding import Code
from ogive.service.http import messages
from ogive.service.http.dependencies import ANY_ROLE, PROCTORS
from ogive.service.http.messages import ItemId, RequestBody, reply
from ogive.service.sessions import review, taker_view, views
from ogive.service.sessions.manager import SessionManager
from ogive.service.storage.records import SessionRecord


class ItemChange(RequestBody):
    item: ItemId
    response: Code | None = Field(None, description="In the design's codes. Null withdraws it.")
    marked: StrictBool = Field(False, description="For review. What is left out stays as it was.")


class StageSubmission(RequestBody):
    stage: StrictInt = Field(ge=1, description="The module's, counted from 1.")


class QuestionChange(messages.TakerAnswer):
    marked: StrictBool = False


class QuestionSubmission(RequestBody):
    number: StrictInt = Field(ge=1, description="That of any question of the module.")


class OpenModule(BaseModel):
    name: str
    stage: int
    items: list[str]
    responses: dict[str, Code | None]
    marked: list[str]
    seconds: float | None
    seconds_left: float | None


class SessionWithModule(messages.SessionReply):
    module: OpenModule | None


def add_to(app: FastAPI, manager: SessionManager) -> None:
    catalog, shape = manager.catalog, SessionWithModule

    def with_module(record: SessionRecord) -> Response:
        module = review.module_view(catalog[record.version], record, manager.clock())
        return reply(views.session(catalog, record) | {"module": module})

    @app.get("/v1/sessions/{id}/module", response_model=shape, openapi_extra=ANY_ROLE)
    def read_module(id: str) -> Response:
        """The session, with the module that is open to review."""
        return with_module(manager.read(id))

    @app.post("/v1/sessions/{id}/module/changes", response_model=shape, openapi_extra=PROCTORS)
    def change_item(id: str, body: ItemChange) -> Response:
        """Give, change or withdraw a response in the open module, or mark its item."""
        changes = body.model_dump(exclude_unset=True, exclude={"item"})
        return with_module(review.take_change(manager, id, body.item, changes))

    @app.post("/v1/sessions/{id}/module/submit", response_model=shape, openapi_extra=PROCTORS)
    def submit_module(id: str, body: StageSubmission) -> Response:
        """Make the module's responses final, and route. Sending it again changes nothing."""
        return with_module(review.submit_stage(manager, id, body.stage))

    add_taker_routes_to(app, manager)


def add_taker_routes_to(app: FastAPI | APIRouter, manager: SessionManager) -> None:
    @app.post("/v1/taker/module/changes", response_model=dict[str, Any])
    def change_question(body: QuestionChange, request: Request) -> Response:
        """Keep a question's answer so far, and whether it is marked for review."""
        token = request.state.bearer_hash
        answered = review.take_page_change(manager, token, body.number, body.action, body.marked)
        return reply({"state": "running", "answered": answered})

    @app.post("/v1/taker/module/submit", response_model=dict[str, Any])
    def submit_questions(body: QuestionSubmission, request: Request) -> Response:
        """Leave the module for good. Sending it again changes nothing."""
        record = review.submit_page(manager, request.state.bearer_hash, body.number).corrected()
        return reply(taker_view.view(manager.catalog[record.version], record, manager.clock()))
