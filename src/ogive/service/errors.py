"""Requests that are well formed but cannot be met. Bad input is an `InputError`, and gets 422."""


class Refusal(Exception):
    status = 400


class Unauthorized(Refusal):
    status = 401


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class Unusable(Refusal):
    """Something stored cannot be used until the operator mends it."""

    status = 500
