"""Requests that are well formed but cannot be met. Bad input is an `InputError`, and gets 422."""


class RequestError(Exception):
    status = 400


class Unauthorized(RequestError):
    status = 401


class NotFound(RequestError):
    status = 404


class Conflict(RequestError):
    status = 409


class TooLarge(RequestError):
    status = 413


class UnusableDesign(RequestError):
    """Something stored cannot be used until the operator repairs it."""

    status = 500
