"""What is kept: versions, replay, rescoring, exports, and databases from earlier releases."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import ogive
from ogive.service.storage import schema
from ogive.service.storage.database import Database
from tests.oracle import random_bank
from tests.service.support import (
    Taker,
    accepted,
    adaptive,
    likert,
    on_both_databases,
    refusal,
    score_of,
    three_items,
)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


@on_both_databases
def test_editing_the_bank_leaves_old_sessions_alone_until_they_are_rescored(serve):
    before = serve(three_items())
    done, halfway = before.answer(before.create(), 1, 1, 0), before.answer(before.create(), 1)
    after = serve(three_items(third_b=2))
    assert "no result" in refusal(after.post(f"/v1/sessions/{halfway['id']}/rescore"), 409)
    assert after.answer(halfway, 1, 0)["theta"] == pytest.approx([0.315], abs=1e-3)
    fresh = after.answer(after.create(), 1, 1, 0)
    rescoring = after.do(done, "rescore")
    original, rescored = rescoring["original"], rescoring["rescored"]
    assert original["theta"] + rescored["theta"] == pytest.approx([0.315, 0.429], abs=1e-3)
    assert original["version"] == done["version"] != fresh["version"] == rescored["version"]
    assert after.read(done) == done
    assert accepted(after.post("/v1/rescore", json={}))["rescored"] == 2
    assert after.read(done, "/log")["rescores"] == [rescored]
    for table, expected in (("results", [0.315, 0.315, 0.429]), ("rescores", [0.429, 0.429])):
        assert [float(row["theta"]) for row in rows_of(after.export(table))] == pytest.approx(
            expected, abs=1e-3
        )


@pytest.mark.parametrize(
    "mended",
    [
        {"keys": (1, 1, 2)},
        {"keys": (2, 2, 1), "options": ("no", "yes")},
        {"keys": (1, 1, 2), "options": ("Yes.", "no")},
    ],
)
def test_rescoring_marks_the_chosen_option_by_a_corrected_key(serve, mended):
    taker = serve(three_items(keys=(2, 2, 2))).taker()
    taker.sit(1, 1, 1)
    rescored = serve(three_items(**mended)).do(taker.link, "rescore")["rescored"]
    assert score_of(rescored) == pytest.approx([0.315, 0.796], abs=1e-3)


@pytest.mark.parametrize(
    ("recorded", "sent", "later"),
    [
        ("choices", (1, "A", 1), {"keys": (1, 1, 2), "responses": {"recorded": "choices"}}),
        ("choices", (1, "A", 1), {"keys": (1, 1, 2)}),
        ("marks", (1, 1, 0), {"keys": (2, 2, 2), "responses": {"recorded": "choices"}}),
    ],
)
def test_rescoring_marks_a_platforms_choices_again_and_keeps_its_marks(
    serve, recorded, sent, later
):
    before = serve(three_items(keys=(2, 2, 2), responses={"recorded": recorded}))
    done = before.answer(before.create(), *sent)
    rescored = serve(three_items(**later)).do(done, "rescore")["rescored"]
    assert score_of(rescored) == pytest.approx([0.315, 0.796], abs=1e-3)


def test_the_page_records_the_choice_itself_where_answers_are_choices(serve):
    key = {"q1": "C", "q2": "A", "q3": "A"}
    service = serve(three_items(keys=[None] * 3, options="abc", responses={"key": key}))
    taker = service.taker()
    taker.sit(3, 1, 3)
    assert score_of(service.read(taker.link)) == pytest.approx([0.315, 0.796], abs=1e-3)
    assert [row["response"] for row in rows_of(service.export("responses"))] == ["3", "1", "3"]


def test_rescoring_names_a_dropped_item_and_refuses_a_dropped_option(serve):
    taker = serve(three_items()).taker()
    taker.sit(1, 1, 2)
    shorter = serve(ogive.Design(three_items().bank.select(["q1", "q3"])))
    rescored = shorter.do(taker.link, "rescore")["rescored"]
    assert (rescored["left_out"], rescored["theta"]) == (["q2"], pytest.approx([0], abs=1e-6))
    altered = serve(three_items(options=("no", "never")))
    assert "'yes'" in refusal(altered.post("/v1/rescore", json={}), 422)


def test_the_log_replays_to_the_score_here_and_from_the_downloaded_files(serve, tmp_path):
    tables = {"responses": {"lowest": 1}, "unanswered": {"skipped": "wrong"}}
    design = ogive.Design(random_bank(1, 30), stop={"max_items": 5}, **tables)
    service = serve(design)
    for name, codes in (("007", (2, 1, None, 2, 2)), ("007", (1, 1, 2, 1, None))):
        done = service.answer(service.create(name), *codes)
        assert score_of(service.read(done, "/log")["replay"]) == pytest.approx(
            score_of(done), abs=1e-9
        )
    assert done["version"] == design.fingerprint
    for name in ("design.toml", "bank.csv"):
        (tmp_path / name).write_bytes(service.get(f"/v1/versions/{done['version']}/{name}").content)
    results = rows_of(service.export("results"))
    for table in ("responses", "wide"):
        (file := tmp_path / f"{table}.csv").write_text(service.export(table))
        scores = ogive.score(ogive.read_design(tmp_path / "design.toml"), file)
        assert list(scores.ids) == [row["id"] for row in results]
        assert list(scores.extras["examinee"]) == ["007", "007"]
        assert scores.theta[:, 0] == pytest.approx(
            [float(row["theta"]) for row in results], abs=1e-5
        )


@pytest.mark.parametrize("table", ["responses", "wide"])
def test_exports_are_read_without_a_bank_as_calibration_reads_them(serve, tmp_path, table):
    service, patterns = serve(three_items()), [(1, 1, 0), (0, 1, 1)]
    for name, pattern in zip(("first", "second"), patterns, strict=True):
        service.answer(service.create(name), *pattern)
    service.create("never came")
    (file := tmp_path / "export.csv").write_text(service.export(table))
    responses = ogive.read_responses(file)
    assert tuple(responses.item_ids) == ("q1", "q2", "q3")
    np.testing.assert_array_equal(responses.matrix(range(len(responses))), patterns)


@on_both_databases
def test_exports_have_times_and_keep_text_as_text(serve):
    service = serve(three_items())
    names = ["=1+1", 'a,"b"', "'; DROP TABLE sessions; --", "李 ع 🙂"]
    for name in names:
        session = service.create(name)
        service.now += 2.5
        service.answer(session, 1)
    rows = rows_of(service.export("responses"))
    assert [row["examinee"] for row in rows] == ["'=1+1", *names[1:]]
    assert (rows[0]["seconds"], rows[0]["answered_at"]) == ("2.5", "2027-01-15T08:00:02.500+00:00")
    assert [row["theta"] for row in rows_of(service.export("results"))] == [""] * 4
    assert service.export("results", state="finished") == "id,examinee\n"


def test_a_design_that_is_no_longer_served_can_still_be_finished_and_exported(serve):
    session = serve(old=likert()).create()
    service = serve(new=adaptive())
    service.answer(session, 5)
    assert len(rows_of(service.export("results", design="old"))) == 1
    refusal(service.get("/v1/exports/results.csv?design=older"), 404)


def test_a_stored_bank_that_was_altered_is_refused(serve):
    service = serve(three_items())
    session = service.create()
    altered = sa.func.replace(schema.banks.c.content, "First?", "Other?")
    service.proctor.database.write(sa.update(schema.banks).values(content=altered), {})
    assert "was altered" in refusal(serve(likert()).submit(session, 1), 500)


class Never(ogive.StoppingRule):
    def met(self, cohort):
        return np.zeros(len(cohort), bool)


def test_results_outlive_the_class_of_a_rule(serve, monkeypatch):
    before = serve(three_items(stop={"max_items": 3, "seconds": 60, "rules": [Never()]}))
    done, halfway = before.answer(before.create(), 1, 1, 0), before.answer(before.create(), 1)
    monkeypatch.delitem(globals(), "Never")
    after = serve(three_items())
    after.now += 100
    assert after.read(done) == done
    assert [row["state"] for row in rows_of(after.export("results"))] == ["finished", "running"]
    assert "PYTHONPATH" in refusal(after.submit(halfway, 1), 500)


@on_both_databases
def test_a_transaction_that_fails_leaves_nothing(serve):
    database = serve(likert()).proctor.database

    def fail_halfway():
        with database.transaction() as connection:
            connection.execute(sa.delete(schema.exposure))
            raise KeyError

    with pytest.raises(KeyError):
        fail_halfway()
    assert len(database.rows(sa.select(schema.exposure))) == 1


@on_both_databases
def test_the_migrations_make_the_schema_and_a_newer_one_is_refused(serve):
    database = serve(likert()).proctor.database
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
    service, links = serve(likert()), stored["links"]
    history = service.read(links["finished"], "/log")
    assert score_of(history) + score_of(history["replay"]) == pytest.approx(
        [0.315, 0.796] * 2, abs=1e-3
    )
    assert history["rescores"][0]["theta"] == pytest.approx([0.429], abs=1e-3)
    assert Taker(service, links["running"]).look()["question"]["text"] == "Third?"
    for name in ("running", "waiting"):
        Taker(service, links[name]).sit(1, 1, 2)
        assert score_of(service.read(links[name])) == pytest.approx([0.315, 0.796], abs=1e-3)
    assert accepted(service.get(f"/v1/versions/{history['version']}/exposure"))["tests"] == 3
