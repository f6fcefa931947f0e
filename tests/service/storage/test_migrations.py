"""Databases from earlier releases keep opening."""

import json
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import ogive
from ogive.service.storage import schema
from ogive.service.storage.database import Database
from tests.service.support import (
    Taker,
    accepted,
    likert,
    on_both_databases,
    score_of,
)


@on_both_databases
def test_the_migrations_make_the_schema_and_a_newer_one_is_refused(serve):
    database = serve(likert()).manager.database
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    database.write(sa.text("UPDATE alembic_version SET version_num = 'future'"), {})
    with pytest.raises(ogive.InputError, match="newer Ogive"):
        database.migrate()


@on_both_databases
def test_a_database_of_version_1_still_opens(serve, address):
    """Never edit version_1.json: if this fails, users' stored sessions would not open either."""
    stored = json.loads(Path(__file__).with_name("version_1.json").read_text())
    database, tables = Database(address), sa.MetaData()
    database.migrate("1")
    with database.transaction() as connection:
        tables.reflect(connection)
        for name, rows in stored["tables"].items():
            blobs = [
                row | {"counts": bytes.fromhex(row["counts"])} for row in rows if "counts" in row
            ]
            connection.execute(sa.insert(tables.tables[name]), blobs or rows)
    database.close()
    service, links = serve(other=likert()), stored["links"]
    history = service.read(links["finished"], "/log")
    assert score_of(history) + score_of(history["replay"]) == pytest.approx(
        [0.315, 0.796] * 2, abs=1e-3
    )
    assert history["rescores"][0]["theta"] == pytest.approx([0.429], abs=1e-3)
    assert Taker(service, links["running"]).look()["question"]["text"] == "Third?"
    for name in ("running", "waiting"):
        Taker(service, links[name]).take(1, 1, 2)
        assert score_of(service.read(links[name])) == pytest.approx([0.315, 0.796], abs=1e-3)
    assert accepted(service.get(f"/v1/versions/{history['version']}/exposure"))["tests"] == 3
