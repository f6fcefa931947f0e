"""Databases that cannot work, or that stop working: refused at the start, and 503 later."""

import select
import socket
import socketserver
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from threading import Event, Thread

import pytest
import sqlalchemy as sa

from ogive.service.storage import database, schema
from ogive.service.storage.database import Database
from tests.service.servers import scratch_database
from tests.service.support import (
    Service,
    accepted,
    likert,
    on_both_databases,
    pairs_of,
    refusal,
    three_items,
    written,
)
from tests.support import status_of

on_postgres = pytest.mark.parametrize("address", ["postgresql"], indirect=True)


@pytest.fixture
def short_timeout(monkeypatch):
    monkeypatch.setattr(database, "TIMEOUT", 0.5)


def set_read_only(address, on):
    """As a failover does, this cuts every connection."""
    name = sa.make_url(address).database
    with closing(Database(address)) as own, own.engine.connect() as connection:
        for statement in (
            "SET default_transaction_read_only = off",
            f"ALTER DATABASE {name} SET default_transaction_read_only = {on}",
        ):
            connection.exec_driver_sql(statement)
        if on:
            connection.exec_driver_sql(
                "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )


@contextmanager
def relayed(address):
    """Another address of the database, and an event without which nothing passes through it."""
    url, flowing = sa.make_url(address), Event()

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection((url.host, url.port or 5432)) as far:
                other = {self.request: far, far: self.request}
                while data := (source := select.select(list(other), [], [])[0][0]).recv(2**16):
                    flowing.wait()
                    other[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        Thread(target=server.serve_forever, args=[0.01]).start()
        flowing.set()
        try:
            near = url.set(host="127.0.0.1", port=server.server_address[1])
            yield near.render_as_string(hide_password=False), flowing
        finally:
            flowing.set()
            server.shutdown()


def recovers(service):
    for _ in range(100):
        if service.get("/health").is_success:
            return True
        time.sleep(0.05)
    return False


def refused_start(address, folder, capsys):
    file = written(three_items(), folder)
    assert status_of("serve", file, "--port", 0, "--database", address) == 2
    [message] = capsys.readouterr().err.splitlines()
    return message


@on_postgres
@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_that_is_not_utf8_is_refused(address, encoding, tmp_path, capsys):
    options = f"ENCODING {encoding} LOCALE 'C' TEMPLATE template0"
    with scratch_database("postgresql", tmp_path, options) as other:
        assert f"is in {encoding}, but" in refused_start(other, tmp_path, capsys)


@on_postgres
def test_a_read_only_database_is_refused_and_later_gives_503(serve, address, tmp_path, capsys):
    service = serve(three_items())
    created = service.create()
    set_read_only(address, True)
    assert "read-only" in refused_start(address, tmp_path, capsys)
    refusal(service.get("/health"), 503)
    refusal(service.submit(created, 1), 503)
    assert pairs_of(service.read(created)) == []
    set_read_only(address, False)
    assert accepted(service.get("/health")) == {"status": "ok"}
    assert pairs_of(service.answer(created, 0)) == [("q1", 0)]


@on_postgres
@pytest.mark.usefixtures("short_timeout")
def test_a_frozen_server_gives_a_crowd_503_and_loses_nothing(address):
    with relayed(address) as (near, flowing), Service(near, {"test": three_items()}) as service:
        created = service.create()
        flowing.clear()
        with ThreadPoolExecutor(120) as threads:
            answers = [threads.submit(service.submit, created, 1) for _ in range(119)]
            for reply in [threads.submit(service.get, "/health"), *answers]:
                assert "send this again" in refusal(reply.result(), 503)
        flowing.set()
        assert recovers(service)
        assert pairs_of(service.answer(created, 1)) == [("q1", 1)]
        service.manager.database.close()


@on_both_databases
@pytest.mark.usefixtures("short_timeout")
def test_a_lock_that_is_never_released_gives_503(serve, address):
    service = serve(three_items())
    created = service.create()
    with closing(Database(address, 60)) as other, other.transaction() as connection:
        if not other.is_sqlite:
            connection.exec_driver_sql("LOCK TABLE sessions")
        refusal(service.get("/health"), 503)
        refusal(service.submit(created, 1), 503)
    assert recovers(service)
    assert pairs_of(service.answer(created, 0)) == [("q1", 0)]


def test_health_fails_while_the_disk_is_full(serve):
    service, full = serve(three_items()), Event()

    @sa.event.listens_for(service.manager.database.engine, "before_cursor_execute")
    def refuse_new_rows(connection, cursor, statement, *_):
        if full.is_set() and statement.startswith("INSERT"):
            raise sa.exc.OperationalError(statement, {}, sqlite3.OperationalError("disk is full"))

    full.set()
    refusal(service.post("/v1/sessions", json={"examinee": "007"}), 503)
    assert [service.get("/health").status_code for _ in range(2)] == [503, 503]
    full.clear()
    accepted(service.get("/health"))
    assert not service.manager.database.rows(sa.text("SELECT * FROM keys"))


@on_both_databases
def test_a_transaction_that_fails_leaves_nothing(serve):
    database = serve(likert()).manager.database

    def fail_halfway():
        with database.transaction() as connection:
            connection.execute(sa.delete(schema.exposure))
            raise KeyError

    with pytest.raises(KeyError):
        fail_halfway()
    assert len(database.rows(sa.select(schema.exposure))) == 1
