"""Ogive's own signing keys. They are kept in the database, so every worker signs alike."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from joserfc import jwt
from joserfc.jwk import RSAKey

from ogive.service.auth.operations import Operation
from ogive.service.lti.tickets import HOUR
from ogive.service.storage.database import Database
from ogive.service.storage.schema import lti_keys

ALGORITHM = "RS256"

_TOKEN_SECONDS = 300
#: A platform whose clock is a little behind may refuse a token as being from the future.
_BACKDATED_SECONDS = 10
#: What a key signed just before it was replaced can still be checked for so long.
_OVERLAP_SECONDS = 24 * HOUR


class SigningKeys:
    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self._database, self._clock = database, clock
        if not self._published():
            database.write(database.insert_if_new(lti_keys), self._new_row(1))

    def public(self) -> list[dict[str, Any]]:
        """The one that signs comes first."""
        return [dict(key.as_dict(private=False)) for key in self._published()]

    def sign(self, claims: dict[str, Any]) -> str:
        key, now = self._published()[0], int(self._clock()) - _BACKDATED_SECONDS
        times = {"iat": now, "exp": now + _TOKEN_SECONDS}
        return jwt.encode({"alg": ALGORITHM, "kid": key.thumbprint()}, claims | times, key)

    def rotate(self, keep_old: bool, operation: Operation) -> None:
        column, last = lti_keys.c, self._database.rows(sa.select(sa.func.max(lti_keys.c.number)))
        row = self._new_row(last[0][0] + 1)
        older = column.number < row["number"]
        with self._database.transaction() as connection:
            if not operation.is_new(connection):
                return
            connection.execute(self._database.insert_if_new(lti_keys), row)
            retiring = sa.update(lti_keys).where(older, column.published_until.is_(None))
            connection.execute(retiring.values(published_until=operation.at + _OVERLAP_SECONDS))
            unwanted = column.published_until <= operation.at if keep_old else older
            connection.execute(sa.delete(lti_keys).where(unwanted))
            operation.log(connection, "rotate_lti_key")

    def _published(self) -> list[RSAKey]:
        until = lti_keys.c.published_until
        query = sa.select(lti_keys.c.private_key).where(until.is_(None) | (until > self._clock()))
        rows = self._database.rows(query.order_by(lti_keys.c.number.desc()))
        return [_imported(row.private_key) for row in rows]

    def _new_row(self, number: int) -> dict[str, Any]:
        pem = RSAKey.generate_key(2048).as_pem(private=True).decode()
        return {"number": number, "private_key": pem, "created_at": self._clock()}


@lru_cache(16)
def _imported(pem: str) -> RSAKey:
    key = RSAKey.import_key(pem, {"alg": ALGORITHM, "use": "sig"})
    key.ensure_kid()  # Its thumbprint.
    return key
