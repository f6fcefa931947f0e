"""Short-lived secrets, and what each stands for. They are stored, so every worker knows them."""

from collections.abc import Callable
from typing import ClassVar, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel

from ogive.service.auth.keys import hashed, new_secret
from ogive.service.storage.database import Database
from ogive.service.storage.schema import lti_tickets

HOUR = 3600


class Ticket(BaseModel):
    """A secret of one `kind` is never taken for another. It lasts for `seconds`."""

    kind: ClassVar[str]
    seconds: ClassVar[int]


T = TypeVar("T", bound=Ticket)


class TicketStore:
    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self._database, self._clock = database, clock

    def issue(self, ticket: Ticket, secret: str | None = None) -> str:
        secret = secret or new_secret()
        with self._database.transaction() as connection:
            self.add(connection, ticket, secret)
        return secret

    def add(self, connection: sa.Connection, ticket: Ticket, secret: str) -> None:
        row = {"hash": hashed(secret), "kind": ticket.kind, "content": ticket.model_dump_json()}
        expiry = self._clock() + ticket.seconds
        connection.execute(sa.insert(lti_tickets).values(expires_at=expiry), row)

    def read(self, kind: type[T], digest: str) -> T | None:
        """`digest` is the hash of the secret."""
        query = sa.select(lti_tickets.c.content).where(self._valid(kind, digest))
        rows = self._database.rows(query) if digest.isalnum() else ()
        return kind.model_validate_json(rows[0].content) if rows else None

    def use_up(self, kind: type[Ticket], digest: str) -> bool:
        """True for one caller alone."""
        return bool(
            self._database.write(sa.delete(lti_tickets).where(self._valid(kind, digest)), {})
        )

    def replace(self, digest: str, old: T, new: T) -> bool:
        """False if another request changed it first."""
        unchanged = self._valid(type(old), digest), lti_tickets.c.content == old.model_dump_json()
        changing = sa.update(lti_tickets).where(*unchanged).values(content=new.model_dump_json())
        return bool(self._database.write(changing, {}))

    def remove_expired(self) -> None:
        expired = lti_tickets.c.expires_at <= self._clock()
        # A write that changes nothing would make a full disk look healthy.
        if self._database.rows(sa.select(lti_tickets.c.hash).where(expired).limit(1)):
            self._database.write(sa.delete(lti_tickets).where(expired), {})

    def _valid(self, kind: type[Ticket], digest: str) -> sa.ColumnElement[bool]:
        ticket = lti_tickets.c
        return sa.and_(
            ticket.hash == digest, ticket.kind == kind.kind, ticket.expires_at > self._clock()
        )
