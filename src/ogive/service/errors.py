"""Why a request is refused, by status. Bad input is raised as `InputError`, and gets 422."""

from math import ceil


class RequestError(Exception):
    """`facts` go into the reply beside the message, for a page that has its own wording."""

    status = 400

    def __init__(self, message: str, **facts: object) -> None:
        super().__init__(message)
        self.facts = facts

    @property
    def headers(self) -> dict[str, str]:
        return {}


class Unauthorized(RequestError):
    status = 401

    @property
    def headers(self) -> dict[str, str]:
        return {"WWW-Authenticate": "Bearer"}


class Forbidden(RequestError):
    status = 403


class NotFound(RequestError):
    status = 404


class Conflict(RequestError):
    status = 409


class TooLarge(RequestError):
    status = 413


class Unprocessable(RequestError):
    status = 422


class TooManyRequests(RequestError):
    status = 429

    def __init__(self, message: str, wait: float) -> None:
        self._seconds = ceil(wait)
        super().__init__(f"{message} Try again in {self._seconds} s.")

    @property
    def headers(self) -> dict[str, str]:
        return {"Retry-After": str(self._seconds)}


class UnusableDesign(RequestError):
    """A stored design cannot be used until the operator repairs it."""

    status = 500


class Unavailable(RequestError):
    status = 503
