"""Keys that have a name and a role, and can be revoked."""

from collections.abc import Callable
from hmac import compare_digest
from typing import Literal, NamedTuple

import sqlalchemy as sa

from ogive.service.auth.keys import hashed
from ogive.service.auth.operations import COMMAND_LINE, Operation
from ogive.service.errors import Conflict, NotFound
from ogive.service.storage.database import Database, Rows
from ogive.service.storage.schema import named_keys

Role = Literal["administer", "proctor", "read"]

#: For so many seconds a worker trusts a key that it has looked up, though another may revoke it.
_TRUSTED_FOR = 1.0
_VALID = named_keys.c.revoked_at.is_(None)
_FIND = sa.select(named_keys.c.name, named_keys.c.role).where(
    named_keys.c.hash == sa.bindparam("wanted"), _VALID
)


class Caller(NamedTuple):
    name: str
    role: Role


OPERATOR = Caller("operator", "administer")


class KeyRing:
    """The named keys, and the operator's own, whose hash is `operator_hash`."""

    def __init__(self, database: Database, operator_hash: str, clock: Callable[[], float]) -> None:
        self._database, self._operator_hash, self._clock = database, operator_hash, clock
        self._trusted: dict[str, tuple[Caller, float]] = {}

    def recognise(self, key_hash: str) -> Caller | None:
        """Whose key this is, if that is known without asking the database."""
        if compare_digest(key_hash, self._operator_hash):
            return OPERATOR
        caller, since = self._trusted.get(key_hash, (None, 0.0))
        return caller if 0 <= self._clock() - since < _TRUSTED_FOR else None

    def look_up(self, key_hash: str) -> Caller | None:
        asked = self._clock()
        for row in self._database.rows(_FIND, wanted=key_hash):
            self._trusted[key_hash] = Caller(*row), asked
            return Caller(*row)
        return None

    def make(self, name: str, role: Role, operation: Operation) -> str:
        key = operation.secret("key")
        row = {"name": name, "role": role, "hash": hashed(key), "created_at": operation.at}
        with self._database.transaction() as connection:
            if operation.is_new(connection):
                adding = self._database.insert_if_new(named_keys).returning(named_keys.c.name)
                is_reserved = name.casefold() in (OPERATOR.name, COMMAND_LINE)
                if is_reserved or not connection.execute(adding, row).all():
                    raise Conflict(f"a key is or was called {name!r}. Choose another name.")
                operation.log(connection, "make_key", subject=name, detail=role)
            elif not connection.execute(_FIND, {"wanted": row["hash"]}).all():
                raise Conflict(f"the key {name!r} that this request made has been revoked.")
        return key

    def revoke(self, name: str, operation: Operation) -> None:
        named = named_keys.c.name == name
        if not self._database.rows(sa.select(named_keys.c.name).where(named)):
            raise NotFound(f"no key is called {name!r}.")
        revoking = sa.update(named_keys).where(named, _VALID).values(revoked_at=operation.at)
        with self._database.transaction() as connection:
            if connection.execute(revoking).rowcount:
                operation.log(connection, "revoke_key", subject=name)
        self._trusted.clear()

    def listed(self) -> Rows:
        return self._database.rows(sa.select(named_keys).order_by(named_keys.c.created_at))
