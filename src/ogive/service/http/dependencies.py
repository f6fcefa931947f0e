"""What routes learn of their caller."""

import json
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Depends, Header, Request

from ogive.service.auth.operations import Idempotency, Operation
from ogive.service.errors import Forbidden

#: A route's `openapi_extra`: the roles that may call it, besides administer.
PROCTORS: dict[str, Any] = {"x-roles": ["proctor"]}
READERS: dict[str, Any] = {"x-roles": ["read"]}
ANY_ROLE: dict[str, Any] = {"x-roles": ["proctor", "read"]}


async def authorize(request: Request) -> None:
    """Every route depends on this, so one that names no roles is for administrators alone."""
    caller = request.scope["state"]["caller"]
    if caller and caller.role != "administer":
        roles = (request.scope["route"].openapi_extra or {}).get("x-roles", [])
        if caller.role not in roles:
            needed = " or ".join([*roles, "administer"])
            raise Forbidden(f"this needs the role {needed}, and this key has {caller.role}.")


def _operation(request: Request, idempotency: Idempotency | None = None) -> Operation:
    manager, caller = request.app.state.manager, request.state.caller
    return Operation(manager.database, caller and caller.name, manager.clock(), idempotency)


async def _logged(request: Request) -> Operation:
    return _operation(request)


async def _creating(
    request: Request,
    key: Annotated[
        str | None,
        Header(
            alias="Idempotency-Key",
            min_length=1,
            max_length=255,
            description="Any text of your own. Send it with each retry, and nothing is made twice.",
        ),
    ] = None,
) -> Operation:
    if key is None:
        return _operation(request)
    body = (await request.body()).decode("latin-1")
    with suppress(ValueError, RecursionError):  # FastAPI refuses what is not JSON.
        body = json.dumps(await request.json(), sort_keys=True)
    asked = f"{request.scope['route'].path} {request.path_params} {body}"
    return _operation(request, Idempotency(request.state.bearer, key, asked))


async def _base_url(request: Request) -> str:
    return str(request.app.state.public_url or request.base_url).rstrip("/")


Logged = Annotated[Operation, Depends(_logged)]
Creating = Annotated[Operation, Depends(_creating)]
BaseUrl = Annotated[str, Depends(_base_url)]
