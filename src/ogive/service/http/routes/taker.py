"""For takers. These routes name no session: the token alone says whose it is."""

from typing import Any

from fastapi import FastAPI, Request, Response

from ogive.service.http import messages
from ogive.service.http.routes import express
from ogive.service.sessions import taker_view
from ogive.service.sessions.answering import take_option
from ogive.service.sessions.proctor import Proctor
from ogive.service.sessions.sitting import Sitting
from ogive.service.sessions.transitions import Turn

Paper = dict[str, Any]


def add_to(app: FastAPI, proctor: Proctor) -> None:
    def shown(sitting: Sitting) -> Response:
        return messages.reply(
            taker_view.view(proctor.catalog[sitting.version], sitting, proctor.clock())
        )

    def visit(request: Request, starting: bool) -> Response:
        def act(turn: Turn) -> None:
            taker_view.require_page(turn.design)
            if starting:
                turn.start()
            turn.keep_time()

        return shown(proctor.change(("token_hash", request.state.bearer_hash), act))

    @express.post(app, "/v1/taker/answers", Paper)
    def choose_option(body: messages.Choice, request: Request) -> Response:
        """Answer the pending question. Sending it again changes nothing."""
        return shown(take_option(proctor, request.state.bearer_hash, body.number, body.option))

    @app.get("/v1/taker", response_model=Paper)
    def read_paper(request: Request) -> Response:
        """What the taker's page should show now."""
        return visit(request, starting=False)

    @app.post("/v1/taker/start", response_model=Paper)
    def start_test(request: Request) -> Response:
        """Start the clock and show the first question."""
        return visit(request, starting=True)
