"""The application: routes, pages, errors and the OpenAPI document."""

import logging
from collections.abc import Callable
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, RedirectResponse
from fastapi_offline import FastAPIOffline
from starlette.routing import Mount
from starlette.types import Lifespan

from ogive import __version__
from ogive._core.errors import InputError
from ogive._core.settings import complaint
from ogive.service.http.messages import PATTERNS, ErrorReply
from ogive.service.http.metrics import Metrics
from ogive.service.http.middleware import AccessMiddleware, audience, refused
from ogive.service.http.routes import designs, results, sessions, taker
from ogive.service.http.static import PAGES, Assets, page
from ogive.service.sessions.manager import SessionManager
from ogive.service.storage.database import DATABASE_ERRORS, cause_of

_ERROR = {"application/json": {"schema": ErrorReply.model_json_schema()}}
_BAD_INPUT, _UNAVAILABLE = 422, 503


def build_app(
    manager: SessionManager,
    key_hash: str,
    public_url: str | None = None,
    lifespan: Lifespan[FastAPI] | None = None,
) -> FastAPI:
    app = FastAPIOffline(
        title="Ogive",
        summary="Adaptive tests, delivered live.",
        version=__version__,
        lifespan=lifespan,
        redoc_url=None,
        static_url="/docs/assets",
        swagger_ui_parameters={"validatorUrl": None},
        responses={
            "4XX": {"description": "Refused, and why", "content": _ERROR},
            "5XX": {"description": "Failed; send it again later", "content": _ERROR},
        },
    )
    metrics = Metrics(manager)
    sessions.add_to(app, manager, public_url)
    taker.add_to(app, manager)
    results.add_to(app, manager)
    designs.add_to(app, manager)

    @app.get("/health")
    def health() -> dict[str, str]:
        """Whether the server is up and its database can store an answer."""
        manager.database.check_writable()
        return {"status": "ok"}

    @app.get("/metrics", response_class=PlainTextResponse)
    def read_metrics() -> bytes:
        return metrics.text()

    pages: dict[str, Callable[[], Response]] = {
        "/": lambda: RedirectResponse("operator"),
        "/take": lambda: page("take.html"),
        "/operator": lambda: page("operator.html"),
        "/favicon.ico": lambda: page("icon.svg"),
    }
    for path, endpoint in pages.items():
        app.get(path, include_in_schema=False)(endpoint)
    [swagger] = (route for route in app.routes if isinstance(route, Mount))
    swagger.app = Assets(packages=[("fastapi_offline", "static")])
    app.mount("/assets", Assets(directory=PAGES))

    for kind in (InputError, RequestValidationError):
        app.add_exception_handler(kind, _bad_input)
    for error in DATABASE_ERRORS:
        app.add_exception_handler(error, _no_database)
    app.add_middleware(AccessMiddleware, key_hash=key_hash, metrics=metrics)
    _describe_access(app.openapi())
    return app


async def _bad_input(request: Request, error: Exception) -> Response:
    if not isinstance(error, RequestValidationError):
        return refused(_BAD_INPUT, str(error))
    first = error.errors()[0]
    if first["type"] == "json_invalid" or isinstance(first["input"], bytes):
        return refused(_BAD_INPUT, "the body must be JSON, sent as application/json.")
    part = first["loc"][0]
    given = {"body": error.body, "query": request.query_params, "path": request.path_params}[part]
    errors = [each | {"loc": each["loc"][1:]} for each in error.errors() if each["loc"][0] == part]
    if not errors[0]["loc"]:
        return refused(_BAD_INPUT, "the body must be a JSON object.")
    return refused(_BAD_INPUT, complaint(errors, given, PATTERNS))


async def _no_database(request: Request, error: Exception) -> Response:
    logging.getLogger("ogive.service").error("the database failed: %s", cause_of(error))
    return refused(_UNAVAILABLE, "the database is not available. It is safe to send this again.")


def _describe_access(document: dict[str, Any]) -> None:
    """The middleware checks callers, so FastAPI does not know who may call what."""
    secrets = {"operator": "The operator's key.", "taker": "The token in a taker's link."}
    document["components"]["securitySchemes"] = {
        who: {"type": "http", "scheme": "bearer", "description": secret}
        for who, secret in secrets.items()
    }
    for path, operations in document["paths"].items():
        who = audience(path)
        for operation in operations.values():
            operation |= {"tags": [who], "security": [{who: []}] if who in secrets else []}
