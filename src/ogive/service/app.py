"""The application: routes, pages, errors and the OpenAPI document."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, PlainTextResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from ogive import __version__
from ogive.errors import InputError
from ogive.service.gate import Gate, audience, refused
from ogive.service.messages import Problem
from ogive.service.metrics import Metrics
from ogive.service.proctor import Proctor
from ogive.service.routes import designs, results, sessions, taker

_PAGES = Path(__file__).with_name("pages")
_PROBLEM = {"application/json": {"schema": Problem.model_json_schema()}}
_BAD_INPUT, _UNAVAILABLE = 422, 503


def build_app(proctor: Proctor, key_hash: str, public_url: str | None = None) -> FastAPI:
    app = FastAPIOffline(
        title="Ogive",
        summary="Adaptive tests, delivered live.",
        version=__version__,
        redoc_url=None,
        static_url="/docs/assets",
        swagger_ui_parameters={"validatorUrl": None},
        responses={
            "4XX": {"description": "Refused, and why", "content": _PROBLEM},
            "5XX": {"description": "Failed; send it again later", "content": _PROBLEM},
        },
    )
    metrics = Metrics(proctor)
    sessions.add_to(app, proctor, public_url)
    taker.add_to(app, proctor)
    results.add_to(app, proctor)
    designs.add_to(app, proctor)

    @app.get("/health")
    def health() -> dict[str, str]:
        """Whether the server is up and can reach its database."""
        proctor.database.rows(sa.select(1))
        return {"status": "ok"}

    @app.get("/metrics", response_class=PlainTextResponse)
    def read_metrics() -> bytes:
        return metrics.text()

    pages: dict[str, Callable[[], Response]] = {
        "/": lambda: RedirectResponse("operator"),
        "/take": lambda: FileResponse(_PAGES / "take.html"),
        "/operator": lambda: FileResponse(_PAGES / "operator.html"),
        "/favicon.ico": lambda: FileResponse(_PAGES / "icon.svg"),
    }
    for path, page in pages.items():
        app.get(path, include_in_schema=False)(page)
    app.mount("/assets", StaticFiles(directory=_PAGES))

    for kind in (InputError, RequestValidationError):
        app.add_exception_handler(kind, _bad_input)
    for fault in (OperationalError, PoolTimeout):
        app.add_exception_handler(fault, _no_database)
    app.add_middleware(Gate, key_hash=key_hash, metrics=metrics)
    _describe_access(app.openapi())
    return app


async def _bad_input(request: Request, error: Exception) -> Response:
    if not isinstance(error, RequestValidationError):
        return refused(_BAD_INPUT, str(error))
    first = error.errors()[0]
    if first["type"] == "json_invalid" or isinstance(first["input"], bytes):
        return refused(_BAD_INPUT, "the body must be JSON, sent as application/json.")
    # Pydantic adds the member of a union that it tried, which means nothing to a caller.
    steps = [str(step)[:60] for step in first["loc"] if step not in ("int", "constrained-str")]
    cause = first["msg"]
    if first["type"] == "string_pattern_mismatch" and steps[-1] != "version":
        cause = "must be one line of text, and not blank"
    return refused(_BAD_INPUT, f"{'.'.join(steps[1:] or steps)}: {cause}.")


async def _no_database(request: Request, error: Exception) -> Response:
    cause = str(getattr(error, "orig", error)).partition("\n")[0]
    logging.getLogger("ogive.service").error("the database failed: %s", cause)
    return refused(_UNAVAILABLE, "the database cannot be reached. It is safe to send this again.")


def _describe_access(document: dict[str, Any]) -> None:
    """The gate checks callers, so FastAPI does not know who may call what."""
    secrets = {"operator": "The operator's key.", "taker": "The token in a taker's link."}
    document["components"]["securitySchemes"] = {
        who: {"type": "http", "scheme": "bearer", "description": secret}
        for who, secret in secrets.items()
    }
    for path, operations in document["paths"].items():
        who = audience(path)
        for operation in operations.values():
            operation |= {"tags": [who], "security": [{who: []}] if who in secrets else []}
