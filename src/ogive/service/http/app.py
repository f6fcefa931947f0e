"""The application: its routes, its pages, and what bad input is told."""

from collections.abc import Callable
from functools import cache, partial

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, RedirectResponse
from starlette.types import Lifespan

from ogive import __version__
from ogive._core.errors import InputError
from ogive._core.settings import complaint
from ogive.service.auth.named_keys import KeyRing
from ogive.service.errors import Unprocessable
from ogive.service.http import openapi
from ogive.service.http.dependencies import ANY_ROLE, authorize
from ogive.service.http.messages import PATTERNS, ErrorReply, reply
from ogive.service.http.metrics import Metrics
from ogive.service.http.middleware import AccessMiddleware, refused
from ogive.service.http.routes import (
    access,
    designs,
    downloads,
    modules,
    open_links,
    people,
    results,
    sessions,
    taker,
)
from ogive.service.http.static import PAGES, Assets, page
from ogive.service.sessions.manager import SessionManager

_ERROR = {"application/json": {"schema": ErrorReply.model_json_schema()}}
_PAGES = {
    "/take": "take.html",
    "/join": "join.html",
    "/operator": "operator.html",
    "/docs": "docs.html",
    "/favicon.ico": "icon.svg",
}


def build_app(
    manager: SessionManager,
    key_hash: str,
    public_url: str | None = None,
    lifespan: Lifespan[FastAPI] | None = None,
    add_lti: Callable[[FastAPI], None] | None = None,
) -> FastAPI:
    app = FastAPI(
        title="Ogive",
        summary="Adaptive tests, delivered live.",
        description="Press Authorize first. The examples then name this server's own items.",
        version=__version__,
        lifespan=lifespan,
        openapi_url=None,
        dependencies=[Depends(authorize)],
        responses={
            "4XX": {"description": "Refused, and why", "content": _ERROR},
            "5XX": {"description": "Failed; send it again later", "content": _ERROR},
        },
    )
    app.state.manager, app.state.public_url = manager, public_url
    metrics, keys = Metrics(manager), KeyRing(manager.database, key_hash, manager.clock)
    # Routes are tried in order, and the first two take the answers.
    for routes in (sessions, taker, modules, people, open_links, results, downloads, designs):
        routes.add_to(app, manager)
    access.add_to(app, manager.database, keys)
    app.state.has_lti = add_lti is not None
    if add_lti:
        add_lti(app)

    @app.get("/health")
    def health() -> dict[str, str]:
        """Whether the server is up and its database can store an answer."""
        manager.database.check_writable()
        return {"status": "ok"}

    @app.get("/metrics", response_class=PlainTextResponse, openapi_extra=ANY_ROLE)
    def read_metrics() -> bytes:
        return metrics.text()

    document = cache(lambda has_key: openapi.document(app.openapi(), manager.catalog, has_key))

    @app.get("/openapi.json", include_in_schema=False, openapi_extra=ANY_ROLE)
    def read_document(request: Request) -> Response:
        return reply(document(request.state.caller is not None))

    _add_pages(app)
    for kind in (InputError, RequestValidationError):
        app.add_exception_handler(kind, _bad_input)
    app.add_middleware(AccessMiddleware, keys=keys, metrics=metrics, clock=manager.clock)
    return app


def _add_pages(app: FastAPI) -> None:
    app.get("/", include_in_schema=False)(lambda: RedirectResponse("operator"))
    for path, file in _PAGES.items():
        app.get(path, include_in_schema=False)(partial(page, file))
    app.mount("/docs/assets", Assets(packages=[("fastapi_offline", "static")]))
    app.mount("/assets", Assets(directory=PAGES))


async def _bad_input(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return refused(Unprocessable(_in_words(request, error)))
    return refused(Unprocessable(str(error)))


def _in_words(request: Request, error: RequestValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "json_invalid" or isinstance(first["input"], bytes):
        return "the body must be JSON, sent as application/json."
    part = first["loc"][0]
    parts = {"query": request.query_params, "path": request.path_params, "header": request.headers}
    errors = [each | {"loc": each["loc"][1:]} for each in error.errors() if each["loc"][0] == part]
    if not errors[0]["loc"] and first["type"] != "value_error":
        return "the body must be a JSON object."
    return complaint(errors, parts.get(part, error.body), PATTERNS)
