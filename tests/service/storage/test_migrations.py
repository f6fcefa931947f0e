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
    three_items,
)


@on_both_databases
def test_the_migrations_make_the_schema_and_a_newer_one_is_refused(serve):
    database = serve(likert()).manager.database
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    database.write(sa.text("UPDATE alembic_version SET version_num = 'future'"), {})
    with pytest.raises(ogive.InputError, match="newer Ogive"):
        database.migrate()


def load_version_1(address):
    """Never edit version_1.json: if a test fails, users' sessions would not open either."""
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
    return stored["links"]


@on_both_databases
def test_a_database_of_version_1_still_opens(serve, address):
    links, service = load_version_1(address), serve(other=likert())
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


@on_both_databases
def test_the_upgrade_counts_by_name_and_makes_old_sessions_searchable(serve, address):
    links = load_version_1(address)
    service = serve(three_items(third_b=2))
    # Under that design's cap, the running test's pending item was counted too.
    assert service.exposure() == (2, {"q1": 2, "q2": 2, "q3": 2})
    assert [one["examinee"] for one in service.listed(search="UNNI")] == ["running"]
    assert accepted(service.post("/v1/rescore", json={}))["rescored"] == 1
    assert len(service.read(links["finished"], "/log")["rescores"]) == 2
    assert service.delete(f"/v1/sessions/{links['finished']['id']}").status_code == 204
    assert service.exposure() == (1, {"q1": 1, "q2": 1, "q3": 1})
