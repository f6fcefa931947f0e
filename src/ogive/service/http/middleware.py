"""What every request passes through: authentication, size limits, headers and metrics."""

import logging
from collections.abc import Callable, Mapping
from time import perf_counter
from typing import Literal

from fastapi import Response
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ogive.service.auth.keys import hashed, looks_generated
from ogive.service.auth.named_keys import Caller, KeyRing
from ogive.service.auth.rate_limits import RateLimit
from ogive.service.errors import RequestError, TooLarge, TooManyRequests, Unauthorized, Unavailable
from ogive.service.http.messages import reply
from ogive.service.http.metrics import Metrics
from ogive.service.storage.database import DATABASE_ERRORS, cause_of

Audience = Literal["anyone", "taker", "operator"]

MAX_BYTES: dict[Audience, int] = {"anyone": 2**10, "taker": 2**10, "operator": 2**20}
#: By how the path begins. A launch carries a signed token.
_LARGER_BODIES = {"/v1/spreadsheet.": 2**24, "/lti/": 2**17}

_log = logging.getLogger("ogive.service")

_PUBLIC = {"/", "/take", "/join", "/operator", "/docs", "/health", "/openapi.json", "/favicon.ico"}
# MathML lays out its tables with style attributes.
_POLICY = (
    b"default-src 'self'; img-src 'self' data:; media-src blob:; style-src-attr 'unsafe-inline'; "
    b"base-uri 'none'; frame-ancestors %b"
)
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
]
# Swagger's page has inline styles.
_DOCS_POLICY = _POLICY + b"; style-src 'self' 'unsafe-inline'"


def audience(path: str) -> Audience:
    """Any path that is not named here needs a key, so a new route cannot be left open."""
    if path in _PUBLIC or path.startswith(("/assets/", "/docs/", "/lti/", "/take#", "/join#")):
        return "anyone"
    return "taker" if f"{path}/".startswith("/v1/taker/") else "operator"


def address_of(scope: Scope) -> str:
    return str((scope.get("client") or "?")[0])


def refused(error: RequestError) -> Response:
    detail = str(error).encode(errors="replace").decode()
    response = reply({"detail": detail, **error.facts}, error.status)
    response.headers.update(error.headers)
    return response


class AccessMiddleware:
    """It leaves `caller`, `bearer` and `bearer_hash` in the request's state.

    No page may be framed, unless its route leaves `frame_ancestors` there.

    Links and generated keys cannot be guessed, so they work however many wrong ones came from their
    address, and nobody can lock out a classroom.
    """

    def __init__(
        self, app: ASGIApp, keys: KeyRing, metrics: Metrics, clock: Callable[[], float]
    ) -> None:
        self._app, self._keys, self._metrics = app, keys, metrics
        self._wrong_keys = RateLimit(20, 3, "Too many wrong keys came from this address.", clock)
        self._wrong_tokens = RateLimit(100, 1, "Too many links were not valid.", clock)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = perf_counter(), 0
        rules = _DOCS_POLICY if scope["path"] == "/docs" else _POLICY

        async def send_guarded(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                framers = scope["state"].get("frame_ancestors", "'none'").encode()
                policy = b"content-security-policy", rules % framers
                message["headers"] = [*message["headers"], *_HEADERS, policy]
            await send(message)

        try:
            who, headers = audience(scope["path"]), dict(scope["headers"])
            await self._identify(scope, who, headers)  # Before any of the body is read.
            await self._app(scope, await _limited(scope, who, headers, receive), send_guarded)
        except ClientDisconnect:
            status = 400
        except (RequestError, *DATABASE_ERRORS) as error:
            if status:
                raise  # A download is under way, and can only be cut off.
            await refused(self._reason(scope, error))(scope, receive, send_guarded)
        finally:
            # The route's pattern, never the path: nothing that a caller wrote gets into a log.
            route, status = scope.get("route"), status or 500
            name = f"{min(getattr(route, 'methods', ['GET']))} {route.path}" if route else "other"
            self._metrics.requests.labels(name, status).observe(perf_counter() - began)
            if status >= 400:
                _log.warning("%s got %d from %s", address_of(scope), status, name)

    async def _identify(self, scope: Scope, who: Audience, headers: Mapping[bytes, bytes]) -> None:
        scheme, _, secret = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        found = hashed(secret)
        scope.setdefault("state", {}).update(bearer=secret, bearer_hash=found, caller=None)
        if secret and (who == "operator" or scope["path"] == "/openapi.json"):
            if (caller := await self._owner(secret, found, address_of(scope))) is None:
                raise Unauthorized("this needs a valid key, as Authorization: Bearer.")
            scope["state"]["caller"] = caller
        if who != "anyone" and not secret:
            needed = "a key" if who == "operator" else "a taker's token"
            raise Unauthorized(f"this needs {needed}, as Authorization: Bearer.")

    async def _owner(self, key: str, key_hash: str, address: str) -> Caller | None:
        keys = self._keys
        if looks_generated(key):
            return keys.recognise(key_hash) or await run_in_threadpool(keys.look_up, key_hash)
        # A limit slows guessing only if it refuses the right guess too. Nothing is awaited from
        # here until a wrong one is counted, so guesses that are sent together gain nothing.
        self._wrong_keys.check(address)
        return keys.recognise(key_hash)

    def _reason(self, scope: Scope, error: Exception) -> RequestError:
        if not isinstance(error, RequestError):
            _log.error("the database failed: %s", cause_of(error))
            return Unavailable("the database is not available. It is safe to send this again.")
        if isinstance(error, Unauthorized) and scope["state"]["bearer"]:
            is_token = audience(scope["path"]) == "taker"
            try:
                (self._wrong_tokens if is_token else self._wrong_keys).spend(address_of(scope))
            except TooManyRequests as too_many:
                return too_many
        return error


async def _limited(
    scope: Scope, who: Audience, headers: Mapping[bytes, bytes], receive: Receive
) -> Receive:
    """Reads the body if it is not too large, and returns a way to read it again."""
    larger = (most for start, most in _LARGER_BODIES.items() if scope["path"].startswith(start))
    body, most = bytearray(), next(larger, MAX_BYTES[who])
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
