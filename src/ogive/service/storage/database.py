"""Opening SQLite or PostgreSQL so that whatever is committed stays, and nothing waits for ever."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Lock
from time import monotonic
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from ogive._core.errors import InputError
from ogive._core.extras import advice
from ogive.service.storage import schema

#: What is raised when the database fails, or when no connection is free in time.
DATABASE_ERRORS = DBAPIError, PoolTimeout

#: The seconds allowed for getting a connection, for connecting, and for a statement.
TIMEOUT = 10
_MIGRATION_TIMEOUT = 3600
_CONNECTIONS = 10
_MIGRATION_LOCK = int.from_bytes(b"ogive")
_BEGIN, _BEGIN_WRITING = sa.text("BEGIN"), sa.text("BEGIN IMMEDIATE")
_WRITE_NOTHING = sa.update(schema.sessions).where(sa.false()).values(revision=0)

Rows = Sequence[sa.Row[*tuple[Any, ...]]]


class Database:
    """A statement commits by itself, unless it runs in a `transaction`."""

    def __init__(self, address: str, timeout: float | None = None) -> None:
        self._address, self._timeout = address, timeout or TIMEOUT
        self.url = _parsed(address)
        self.is_sqlite = self.url.drivername == "sqlite"
        try:
            self.engine = sa.create_engine(
                self.url,
                isolation_level="AUTOCOMMIT",
                pool_size=_CONNECTIONS,
                max_overflow=0,
                pool_timeout=self._timeout,
                pool_use_lifo=True,
                hide_parameters=True,
                connect_args={"timeout": self._timeout} if self.is_sqlite else {},
            )
        except ImportError:
            raise InputError(advice("postgres", "PostgreSQL")) from None
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _make_durable)
        else:
            from ogive.service.storage import postgres

            postgres.prepare(self.engine, self._timeout)
        # SQLite's own wait for its one writer is a loop of ever longer sleeps.
        self._writer = Lock()
        self._congested_until, self._last_write_failed = 0.0, False

    def __str__(self) -> str:
        """Where it is, without a password."""
        if self.is_sqlite:
            return str(self.url.database)
        return self.url.set(drivername="postgresql", query={}).render_as_string()

    def rows(self, query: sa.Executable, **values: Any) -> Rows:
        with self._connection(writing=False) as connection:
            return self._first_statement(connection, query, values).all()

    def write(self, statement: sa.Executable, values: Mapping[str, Any]) -> int:
        """Commit one statement that is safe to repeat, and return how many rows it changed."""
        with self._connection(writing=True) as connection:
            return self._first_statement(connection, statement, values).rowcount

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with self._connection(writing=True) as connection:
            self._first_statement(connection, _BEGIN_WRITING if self.is_sqlite else _BEGIN, {})
            try:
                yield connection
                connection.commit()
            finally:
                connection.rollback()

    def insert_if_new(self, table: sa.Table) -> sa.Insert:
        if self.is_sqlite:
            return sqlite.insert(table).on_conflict_do_nothing()
        return postgresql.insert(table).on_conflict_do_nothing()

    def check_writable(self) -> None:
        """Raise one of `DATABASE_ERRORS` if an answer could not be stored now."""
        in_doubt = self._last_write_failed
        self.write(_WRITE_NOTHING, {})
        # Only a real write shows a full disk. Anyone may ask, so one is made only if in doubt.
        if in_doubt:
            keys, role = schema.keys, secrets.token_hex()
            with self.transaction() as connection:
                connection.execute(sa.insert(keys).values(role=role, hash=""))
                connection.execute(sa.delete(keys).where(keys.c.role == role))

    def migrate(self, revision: str = "head") -> None:
        """Make the tables or bring them up to date, in one transaction and one server at a time."""
        if self.is_sqlite:
            # It will hold keys and results. SQLite gives its side files the same permissions.
            file = Path(str(self))
            file.parent.mkdir(parents=True, exist_ok=True)
            if not file.exists():
                file.touch(0o600)
        else:
            self._check_encoding()
        config = Config()
        config.set_main_option("script_location", "ogive.service.storage:migrations")
        # On SQLite the limit is only on waiting, so a long migration needs no more.
        timeout = self._timeout if self.is_sqlite else _MIGRATION_TIMEOUT
        try:
            with closing(Database(self._address, timeout)) as own, own.transaction() as connection:
                if not self.is_sqlite:
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
                config.attributes["connection"] = connection
                command.upgrade(config, revision)
        except CommandError:
            raise InputError(
                f"the database {self} belongs to a newer Ogive, or to another program. "
                "Upgrade Ogive, or give it a database of its own."
            ) from None

    def checkpoint(self, seconds: float | None = None) -> bool:
        """Move SQLite's recent writes from its -wal file into its own. False if some remain.

        Writers are held up while it waits for readers, which it does for `seconds` at most.
        """
        if not self.is_sqlite:
            return True
        try:
            with closing(Database(self._address, seconds or self._timeout)) as own:
                [(_, written, moved)] = own.rows(sa.text("PRAGMA wal_checkpoint(TRUNCATE)"))
        except DATABASE_ERRORS:
            return False
        return bool(0 <= moved == written)

    def close(self) -> None:
        self.engine.dispose()

    def _check_encoding(self) -> None:
        if (encoding := self.rows(sa.text("SHOW server_encoding"))[0][0]) != "UTF8":
            raise InputError(
                f"the database {self} is in {encoding}, but names and questions need UTF8. Make "
                "one with: createdb --encoding UTF8 --locale C --template template0 NAME. "
                "Copy any data into it with pg_dump and pg_restore."
            )

    @contextmanager
    def _connection(self, writing: bool) -> Iterator[sa.Connection]:
        if monotonic() < self._congested_until:
            raise PoolTimeout("too many requests are waiting for it")
        alone = writing and self.is_sqlite
        try:
            if alone and not self._writer.acquire(timeout=self._timeout):
                raise PoolTimeout("too many requests are waiting for it")
            try:
                with self.engine.connect() as connection:
                    yield connection
            finally:
                if alone:
                    self._writer.release()
        except DATABASE_ERRORS as error:
            self._last_write_failed |= writing
            if isinstance(error, PoolTimeout):
                # Requests are queued behind this one, and each would wait as long again.
                self._congested_until = monotonic() + self._timeout / 10
            raise
        if writing:
            self._last_write_failed = False

    def _first_statement(
        self, connection: sa.Connection, statement: sa.Executable, values: Mapping[str, Any]
    ) -> sa.CursorResult[*tuple[Any, ...]]:
        """A pooled connection may have been cut while idle, so a second is tried if time allows."""
        deadline = monotonic() + self._timeout
        try:
            return connection.execute(statement, values)
        except DBAPIError as error:
            if not error.connection_invalidated or monotonic() > deadline:
                raise
        connection.rollback()
        return connection.execute(statement, values)


def cause_of(error: Exception) -> str:
    """The first line of one of `DATABASE_ERRORS`. Later lines can quote what was being stored."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


def _parsed(address: str) -> sa.URL:
    # The address is never quoted back, as it may hold a password.
    usage = "the database must be a file, sqlite:///FILE or postgresql://USER@HOST/NAME."
    try:
        url = (
            sa.make_url(address) if "://" in address else sa.URL.create("sqlite", database=address)
        )
    except (ArgumentError, ValueError):
        raise InputError(usage) from None
    kind = url.get_backend_name()
    if kind in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if kind != "sqlite" or url.host or url.database in (None, "", ":memory:"):
        raise InputError(usage)
    return sa.URL.create("sqlite", database=str(Path(str(url.database)).absolute()))


def _make_durable(connection: Any, _: Any) -> None:
    # With secure_delete, what is erased does not linger in the file's free pages.
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
