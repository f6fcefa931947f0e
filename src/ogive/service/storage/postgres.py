"""Connections to PostgreSQL that give up on a stalled server, and let go of a read-only one."""

from math import ceil
from time import monotonic
from typing import Any

import psycopg
import sqlalchemy as sa

#: The server's own time limit comes this much sooner than ours, as it leaves the connection whole.
_MARGIN = 1  # seconds


class _Connection(psycopg.Connection[Any]):
    """A frozen server enforces no limit of its own, and its machine keeps the socket open."""

    time_limit: float

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        began, limit = monotonic(), timeout or self.time_limit
        try:
            return super().wait(gen, interval, limit)
        except psycopg.Error:
            if monotonic() - began < limit:
                raise
        self.close()
        raise psycopg.OperationalError(f"no reply in {limit:g} seconds")


def prepare(engine: sa.Engine, time_limit: float) -> None:
    """Have each of the engine's statements, and each new connection, take at most so long."""

    @sa.event.listens_for(engine, "do_connect")
    def connect(dialect: Any, record: Any, args: Any, options: dict[str, Any]) -> _Connection:
        options = options | {"connect_timeout": ceil(time_limit), "client_encoding": "utf8"}
        connection = _Connection.connect(*args, **options, autocommit=True)
        connection.time_limit, limit = time_limit + _MARGIN, int(1000 * time_limit)
        # The second frees the locks of a transaction whose worker was cut off.
        connection.execute(
            f"SET statement_timeout = {limit}; SET idle_in_transaction_session_timeout = {limit}"
        )
        return connection

    @sa.event.listens_for(engine, "handle_error")
    def drop_if_read_only(context: Any) -> None:
        # After a failover, only a new connection reaches the server that can write.
        if isinstance(context.original_exception, psycopg.errors.ReadOnlySqlTransaction):
            context.is_disconnect = True
