"""Calls to a platform. None follows a redirect, and each is bounded in time and in size."""

import json
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from time import monotonic
from typing import Any, NamedTuple

import httpx2

from ogive import __version__
from ogive.service.errors import RequestError
from ogive.service.lti.platforms import is_loopback, origin_of

TIMEOUT = 10  # seconds
_MAX_BYTES = 2**20


class PlatformFailure(RequestError):
    """`may_have_arrived` is whether the platform could have acted on the call all the same."""

    status = 502

    def __init__(self, message: str, may_have_arrived: bool = False) -> None:
        super().__init__(message)
        self.may_have_arrived = may_have_arrived


class UnregisteredUrl(RequestError):
    pass


class PlatformReply(NamedTuple):
    url: str
    status: int
    text: str
    retry_after: int

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    def __str__(self) -> str:
        words = "".join(c if c.isprintable() else " " for c in self.text[:2000]).split()
        return f"{origin_of(self.url)} replied {self.status} {' '.join(words)[:300]}".strip()

    def content(self) -> dict[str, Any]:
        """The JSON object of a reply that succeeded."""
        with suppress(ValueError, RecursionError):
            if self.is_success and isinstance(found := json.loads(self.text), dict):
                return found
        raise PlatformFailure(str(self))


def call(origins: Collection[str], method: str, url: str, **request: Any) -> PlatformReply:
    """`url` must be at one of `origins`."""
    if (origin := origin_of(url)) not in origins:
        fix = "Add it to the platform's origins" if origin else "It must use https"
        raise UnregisteredUrl(f"{origin or ascii(url[:200])} is not a registered address. {fix}.")
    body, deadline = bytearray(), monotonic() + TIMEOUT
    try:
        with _client(is_loopback(url)).stream(method, url, timeout=TIMEOUT, **request) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > _MAX_BYTES or monotonic() > deadline:
                    raise PlatformFailure(f"{origin} sent too long a reply", may_have_arrived=True)
    except httpx2.RequestError as error:
        connected = not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
        cause = str(error) or type(error).__name__
        raise PlatformFailure(f"{origin} did not reply: {cause}", connected) from None
    wait = response.headers.get("retry-after", "")
    seconds = int(wait[:9]) if wait.isdecimal() else 0
    return PlatformReply(url, response.status_code, body.decode(errors="replace"), seconds)


def bearer(token: object) -> dict[str, str]:
    """The header for a token that the platform made."""
    if not (isinstance(token, str) and token and token.isascii() and token.isprintable()):
        raise PlatformFailure("the platform gave no usable token")
    return {"Authorization": f"Bearer {token}"}


@cache
def _client(for_loopback: bool) -> httpx2.Client:
    """A proxy that the environment names could not reach this machine's loopback."""
    headers = {"User-Agent": f"Ogive/{__version__}", "Accept": "application/json"}
    return httpx2.Client(headers=headers, trust_env=not for_loopback)
