"""The pages that a platform's users see: drawing them, framing them, and reading their forms."""

import logging
from collections.abc import Callable, Coroutine, Iterable
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from jinja2 import Environment, PackageLoader, StrictUndefined

from ogive._core.errors import InputError
from ogive.service.errors import RequestError, Unavailable, Unprocessable
from ogive.service.lti.claims import OPEN_AGAIN
from ogive.service.storage.database import DATABASE_ERRORS, cause_of

_log = logging.getLogger("ogive.service")
_templates = Environment(
    loader=PackageLoader("ogive.service.lti"), autoescape=True, undefined=StrictUndefined
)


def render(template: str, status: int = 200, **values: Any) -> Response:
    return HTMLResponse(_templates.get_template(f"{template}.html").render(values), status)


def allow_framing(request: Request, origins: Iterable[str]) -> None:
    """For whatever this request is answered with, a refusal included."""
    request.state.frame_ancestors = " ".join(origins)


async def _fields(request: Request) -> dict[str, str]:
    """Platforms send the same fields by GET or by POST."""
    body = (await request.body()).decode(errors="replace")
    return dict(request.query_params) | dict(parse_qsl(body))


Fields = Annotated[dict[str, str], Depends(_fields)]


class PageRoute(APIRoute):
    """A person reads its refusals, so they are pages and not JSON."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_or_explain(request: Request) -> Response:
            try:
                return await handle(request)
            except RequestError as error:
                refusal = error
            except InputError as error:
                refusal = Unprocessable(str(error))
            except DATABASE_ERRORS as error:
                _log.error("the database failed: %s", cause_of(error))
                refusal = Unavailable(f"The test is not available just now. {OPEN_AGAIN}")
            text = str(refusal).encode(errors="replace").decode()
            response = render("refusal", refusal.status, text=text)
            response.headers.update(refusal.headers)
            return response

        return handle_or_explain
