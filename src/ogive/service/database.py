"""Opening SQLite or PostgreSQL so that whatever is committed stays."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from threading import Lock
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

from ogive.errors import InputError
from ogive.extras import advice

_CONNECTIONS = 10
_PATIENCE = 30  # seconds
_MIGRATION_LOCK = int.from_bytes(b"ogive")
_BEGIN, _BEGIN_WRITING = sa.text("BEGIN"), sa.text("BEGIN IMMEDIATE")

Rows = Sequence[sa.Row[*tuple[Any, ...]]]


class Database:
    """A statement commits by itself, unless it runs in a `transaction`."""

    def __init__(self, address: str) -> None:
        self.url = _parsed(address)
        self.is_sqlite = self.url.drivername == "sqlite"
        try:
            self.engine = sa.create_engine(
                self.url,
                isolation_level="AUTOCOMMIT",
                pool_size=_CONNECTIONS,
                max_overflow=0,
                pool_timeout=_PATIENCE,
                pool_use_lifo=True,
                hide_parameters=True,
                connect_args={"timeout": _PATIENCE} if self.is_sqlite else {"connect_timeout": 10},
            )
        except ImportError:
            raise InputError(advice("postgres", "PostgreSQL")) from None
        # SQLite's own wait for its one writer is a loop of ever longer sleeps.
        self._writer: AbstractContextManager[Any] = Lock() if self.is_sqlite else nullcontext()
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _make_durable)

    def __str__(self) -> str:
        """Where it is, without a password."""
        if self.is_sqlite:
            return str(self.url.database)
        return self.url.set(drivername="postgresql", query={}).render_as_string()

    def rows(self, query: sa.Executable, **values: Any) -> Rows:
        with self.engine.connect() as connection:
            return _first_statement(connection, query, values).all()

    def write(self, statement: sa.Executable, values: Mapping[str, Any]) -> int:
        """Commit one statement that is safe to repeat, and return how many rows it changed."""
        with self._writer, self.engine.connect() as connection:
            return _first_statement(connection, statement, values).rowcount

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with self._writer, self.engine.connect() as connection:
            _first_statement(connection, _BEGIN_WRITING if self.is_sqlite else _BEGIN, {})
            try:
                yield connection
                connection.commit()
            finally:
                connection.rollback()

    def insert_if_new(self, table: sa.Table) -> sa.Insert:
        if self.is_sqlite:
            return sqlite.insert(table).on_conflict_do_nothing()
        return postgresql.insert(table).on_conflict_do_nothing()

    def migrate(self, revision: str = "head") -> None:
        """Make the tables or bring them up to date, in one transaction and one server at a time."""
        if self.is_sqlite:
            # It will hold keys and results. SQLite gives its side files the same permissions.
            file = Path(str(self))
            file.parent.mkdir(parents=True, exist_ok=True)
            if not file.exists():
                file.touch(0o600)
        config = Config()
        config.set_main_option("script_location", "ogive.service:migrations")
        try:
            with self.transaction() as connection:
                if not self.is_sqlite:
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
                config.attributes["connection"] = connection
                command.upgrade(config, revision)
        except CommandError:
            raise InputError(
                f"the database {self} belongs to a newer Ogive, or to another program. "
                "Upgrade Ogive, or give it a database of its own."
            ) from None
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise InputError(f"the database {self} cannot be used: {cause}.") from None

    def close(self) -> None:
        self.engine.dispose()


def _first_statement(
    connection: sa.Connection, statement: sa.Executable, values: Mapping[str, Any]
) -> sa.CursorResult[*tuple[Any, ...]]:
    """A pooled connection may have been cut while idle, so a second one is tried."""
    try:
        return connection.execute(statement, values)
    except DBAPIError as error:
        if not error.connection_invalidated:
            raise
    connection.rollback()
    return connection.execute(statement, values)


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
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")
