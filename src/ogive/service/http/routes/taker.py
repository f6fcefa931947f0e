"""For takers. These routes name no session: the token alone says whose it is."""

from collections.abc import AsyncIterator
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import RedirectResponse, StreamingResponse

from ogive.service.http import messages
from ogive.service.sessions import taker_view
from ogive.service.sessions.answering import take_answer, take_draft
from ogive.service.sessions.manager import SessionManager
from ogive.service.sessions.transitions import Transition
from ogive.service.storage.records import SessionRecord

TakerView = dict[str, Any]

# An SVG file that is opened on its own can then run nothing.
_MEDIA_HEADERS = {"Content-Security-Policy": "sandbox"}
_PIECE = 2**18  # bytes


async def _pieces(content: memoryview) -> AsyncIterator[bytes]:
    """Whole, a file would be copied into the buffer of each connection."""
    for first in range(0, len(content), _PIECE):
        yield bytes(content[first : first + _PIECE])


def add_to(app: FastAPI | APIRouter, manager: SessionManager) -> None:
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
    async def answer_question(body: messages.TakerAnswer, request: Request) -> Response:
        """Answer the pending question. Sending it again changes nothing."""
        job = take_answer(manager, request.state.bearer_hash, body.number, body.action)
        return await manager.carry_out(job, shown)

    @app.post("/v1/taker/draft", status_code=204)
    async def keep_draft(body: messages.TakerAnswer, request: Request) -> None:
        """An answer that may still change. It counts only if time runs out. Null withdraws it."""
        job = take_draft(manager, request.state.bearer_hash, body.number, body.action)
        await manager.carry_out(job, lambda _: None)

    @app.get("/v1/taker", response_model=TakerView)
    def read_view(request: Request) -> Response:
        """What the taker's page should show now."""
        return visit(request, starting=False)

    @app.post("/v1/taker/start", response_model=TakerView)
    def start_test(request: Request) -> Response:
        """Start the clock and show the first question."""
        return visit(request, starting=True)

    @app.get("/v1/taker/media/{name}", response_class=Response)
    def read_media(name: str, request: Request) -> Response:
        """A picture or a sound of the instructions, or of a question that has been given."""
        record = manager.stored(("token_hash", request.state.bearer_hash))
        kind = taker_view.media_type(manager.catalog[record.version], record, name)
        content = manager.catalog.media(name)
        headers = _MEDIA_HEADERS | {"Content-Length": str(len(content))}
        return StreamingResponse(_pieces(content), media_type=kind, headers=headers)

    @app.get("/take#{token}", include_in_schema=False)
    @app.get("/join#{token}", include_in_schema=False)
    def repair_link(request: Request) -> Response:
        """Some mail programs turn a link's # into %23."""
        return RedirectResponse(request.scope["path"].rpartition("/")[2])
