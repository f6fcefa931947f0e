"""What every request passes through: authentication, size limits, headers and metrics."""

import logging
from hmac import compare_digest
from time import perf_counter
from typing import Literal

from fastapi import Response
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ogive.service.auth.keys import hashed
from ogive.service.errors import RequestError, TooLarge, Unauthorized
from ogive.service.http.messages import reply
from ogive.service.http.metrics import Metrics

Audience = Literal["anyone", "taker", "operator"]

MAX_BYTES: dict[Audience, int] = {"anyone": 2**10, "taker": 2**10, "operator": 2**20}

_log = logging.getLogger("ogive.service")

_PUBLIC = {"/", "/health", "/take", "/operator", "/docs", "/openapi.json", "/favicon.ico"}
_POLICY = b"default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
]
# Swagger's page starts from an inline script.
_DOCS_POLICY = _POLICY.replace(b"'self';", b"'self' 'unsafe-inline';", 1)


def audience(path: str) -> Audience:
    """Any path that is not named here needs the key, so a new route cannot be left open."""
    if path in _PUBLIC or path.startswith(("/assets/", "/docs/")):
        return "anyone"
    return "taker" if f"{path}/".startswith("/v1/taker/") else "operator"


def refused(status: int, detail: str) -> Response:
    response = reply({"detail": detail.encode(errors="replace").decode()}, status)
    if status == Unauthorized.status:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


class AccessMiddleware:
    def __init__(self, app: ASGIApp, key_hash: str, metrics: Metrics) -> None:
        self._app, self._key_hash, self._metrics = app, key_hash, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = perf_counter(), 500
        policy = b"content-security-policy", _DOCS_POLICY if scope["path"] == "/docs" else _POLICY

        async def send_guarded(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_HEADERS, policy]
            await send(message)

        try:
            await self._app(scope, await self._checked(scope, receive), send_guarded)
        except ClientDisconnect:
            status = 400
        except RequestError as error:
            await refused(error.status, str(error))(scope, receive, send_guarded)
        finally:
            # The route's pattern, never the path: nothing that a caller wrote gets into a log.
            route = scope.get("route")
            name = f"{min(getattr(route, 'methods', ['GET']))} {route.path}" if route else "other"
            self._metrics.requests.labels(name, status).observe(perf_counter() - began)
            if status >= 400:
                _log.warning("%s got %d from %s", (scope.get("client") or "?")[0], status, name)

    async def _checked(self, scope: Scope, receive: Receive) -> Receive:
        """Checks the caller before reading the body, and returns a way to read it again."""
        who, headers = audience(scope["path"]), dict(scope["headers"])
        if who != "anyone":
            scheme, _, secret = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
            found = scope.setdefault("state", {})["bearer_hash"] = hashed(secret.strip())
            is_wrong = who == "operator" and not compare_digest(found, self._key_hash)
            if scheme.lower() != "bearer" or is_wrong:
                needed = "the operator's key" if who == "operator" else "a taker's token"
                raise Unauthorized(f"this needs {needed}, as Authorization: Bearer.")
        body, most = bytearray(), MAX_BYTES[who]
        message: Message = {"more_body": True}
        while max(len(body), int(headers.get(b"content-length", 0))) <= most:
            if not message.get("more_body"):
                return _replaying({**message, "body": bytes(body)}, receive)
            message = await receive()
            body += message.get("body", b"")
        raise TooLarge(f"the body may have at most {most:,} bytes.")


def _replaying(first: Message, receive: Receive) -> Receive:
    waiting = [first]

    async def again() -> Message:
        return waiting.pop() if waiting else await receive()

    return again
