"""A short way in for answers, which are nearly all of a server's work."""

from asyncio import get_running_loop
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.routing import APIRoute
from pydantic import ValidationError

# Threads of their own also keep answers from queueing behind downloads.
_THREADS = ThreadPoolExecutor(64, "ogive-answers")


class _Express(APIRoute):
    """For an endpoint that takes `body`, `request` and plain text from its path.

    FastAPI's general way of calling one costs more than a step does. It still describes the route,
    and deals with any body that is not valid.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        general, shape = super().get_route_handler(), self.endpoint.__annotations__["body"]

        async def handle(request: Request) -> Response:
            try:
                body = shape.model_validate_json(await request.body())
            except ValidationError:
                return await general(request)
            call: Callable[[], Response] = partial(
                self.endpoint, body=body, request=request, **request.path_params
            )
            return await get_running_loop().run_in_executor(_THREADS, call)

        return handle


def post(app: FastAPI, path: str, reply: Any) -> Callable[[Callable[..., Response]], None]:
    """As `app.post`, for an express route."""
    add = app.router.add_api_route
    return partial(add, path, methods=["POST"], response_model=reply, route_class_override=_Express)
