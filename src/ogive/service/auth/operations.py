"""One caller's request to change or download something: who made it, and whether it is a repeat."""

import hmac
from dataclasses import dataclass, field

import sqlalchemy as sa

from ogive._core.errors import InputError
from ogive.service.auth.keys import new_secret
from ogive.service.storage.database import Database, Rows
from ogive.service.storage.schema import audit_log, idempotency_keys

COMMAND_LINE = "command line"


@dataclass(frozen=True)
class Idempotency:
    """A request with an `Idempotency-Key`. `request` is its path and body.

    Its ids and tokens are derived from that key and the caller's secret. So a repeat can be given
    the same ones, though none of the three is stored.
    """

    bearer: str = field(repr=False)
    key: str
    request: str

    def derive(self, label: str) -> str:
        message = f"{self.key}\n{label}".encode(errors="surrogatepass")
        return hmac.digest(self.bearer.encode(), message, "sha256").hex()


@dataclass(frozen=True)
class Operation:
    """`actor` is the name of the caller's key. A taker has none, and is not logged."""

    database: Database
    actor: str | None
    at: float
    idempotency: Idempotency | None = None

    def secret(self, label: str) -> str:
        """160 bits that nobody else can guess. A repeat gets the same for the same label."""
        return self.idempotency.derive(f"secret {label}")[:40] if self.idempotency else new_secret()

    def is_new(self, connection: sa.Connection) -> bool:
        """False if it was carried out before. Call it first in the transaction that does so."""
        if (once := self.idempotency) is None:
            return True
        row = {"hash": once.derive("key"), "request": once.derive(f"request {once.request}")}
        adding = self.database.insert_if_new(idempotency_keys).returning(idempotency_keys.c.hash)
        if connection.execute(adding, row).all():
            return True
        first = sa.select(idempotency_keys.c.request).where(idempotency_keys.c.hash == row["hash"])
        if connection.execute(first).scalar_one() != row["request"]:
            raise InputError("this Idempotency-Key was used for another request. Send a new one.")
        return False

    def log(
        self,
        connection: sa.Connection,
        action: str,
        design: str | None = None,
        subject: str | None = None,
        detail: str | None = None,
    ) -> None:
        """Add to the audit log, in the transaction of the change. Never name an examinee."""
        if self.actor:
            entry = {"action": action, "design": design, "subject": subject, "detail": detail}
            connection.execute(sa.insert(audit_log), entry | {"at": self.at, "actor": self.actor})

    def log_now(
        self, action: str, design: str | None, subject: str, detail: str | None = None
    ) -> None:
        """For what has no one transaction, such as a download. It is logged before it begins."""
        with self.database.transaction() as connection:
            self.log(connection, action, design, subject, detail)


def latest_operations(database: Database, limit: int, before: int | None) -> Rows:
    """The audit log, newest first."""
    query = sa.select(audit_log).order_by(audit_log.c.number.desc()).limit(limit)
    return database.rows(query.where(audit_log.c.number < before) if before else query)
