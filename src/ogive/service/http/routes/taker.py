"""For takers. These routes name no session: the token alone says whose it is."""

from typing import Any

from fastapi import FastAPI, Request, Response

from ogive.service.http import messages
from ogive.service.sessions import taker_view
from ogive.service.sessions.answering import take_option
from ogive.service.sessions.manager import SessionManager
from ogive.service.sessions.transitions import Transition
from ogive.service.storage.records import SessionRecord

TakerView = dict[str, Any]


def add_to(app: FastAPI, manager: SessionManager) -> None:
    def shown(record: SessionRecord) -> Response:
        record = record.corrected()
        return messages.reply(
            taker_view.view(manager.catalog[record.version], record, manager.clock())
        )

    def visit(request: Request, starting: bool) -> Response:
        def act(transition: Transition) -> None:
            taker_view.require_page(transition.design)
            if starting:
                transition.start()
            transition.apply_time_limits()

        return shown(manager.change(("token_hash", request.state.bearer_hash), act))

    @app.post("/v1/taker/answers", response_model=TakerView)
    def choose_option(body: messages.TakerAnswer, request: Request) -> Response:
        """Answer the pending question. Sending it again changes nothing."""
        return shown(take_option(manager, request.state.bearer_hash, body.number, body.option))

    @app.get("/v1/taker", response_model=TakerView)
    def read_view(request: Request) -> Response:
        """What the taker's page should show now."""
        return visit(request, starting=False)

    @app.post("/v1/taker/start", response_model=TakerView)
    def start_test(request: Request) -> Response:
        """Start the clock and show the first question."""
        return visit(request, starting=True)
