"""What Ogive 0.1 stored still opens, finishes and exports.

The release wrote the files in `0.1`, two items into each test, and then finished the tests to give
the expected items and scores. Never edit them: users' stored sessions cannot be edited either.
"""

import csv
import io
import json
from pathlib import Path

import pytest
import sqlalchemy as sa

import ogive
from ogive import InputError, Session
from ogive.service.storage.database import Database
from ogive.service.storage.schema import sessions
from tests.service.conftest import address, serve  # noqa: F401
from tests.service.support import Taker, accepted, on_both_databases, score_of
from tests.stored.sitting import CODES, sit, sit_by_platform, sit_on_page
from tests.support import status_of

SAMPLES = Path(__file__).with_name("0.1")
SESSIONS = json.loads((SAMPLES / "sessions.json").read_text())
DATABASE = json.loads((SAMPLES / "database.json").read_text())


def assert_ends_as_it_did(name, design):
    sample = SESSIONS[name]
    running = Session.from_json(design, sample["running"])
    saved_again = Session.from_json(design, running.to_json())
    for session in (sit(name, saved_again), Session.from_json(design, sample["finished"])):
        assert [answer.item for answer in session.answers] == sample["items"]
        assert [*session.theta, *session.se] == pytest.approx(sample["score"])


@pytest.mark.parametrize("name", CODES)
def test_a_saved_session_finishes_under_the_design_that_it_began_with(name):
    with ogive.reopening():
        design = ogive.read_design(SAMPLES / f"{name}.toml")
    assert_ends_as_it_did(name, design)


@pytest.mark.parametrize("name", ["skips", "promis", "response_key", "flexmirt", "testdesign"])
def test_a_design_that_still_loads_needs_no_reopening(name):
    assert_ends_as_it_did(name, ogive.read_design(SAMPLES / f"{name}.toml"))


def test_nor_does_one_that_is_built_in_python():
    design = ogive.read_design(SAMPLES / "skips.toml")
    assert_ends_as_it_did("skips", ogive.Design(design.bank, **design.settings()))


def test_rescoring_carries_answers_over_to_another_design():
    other = ogive.read_design(SAMPLES / "skips.toml", {"unanswered.skipped": "wrong"})
    running, finished = (SESSIONS["t_cut"][state] for state in ("running", "finished"))
    with pytest.raises(InputError, match=r"another design or bank.*rescore"):
        Session.from_json(other, running)
    assert Session.from_json(other, running, rescore=True).item
    rescored = Session.from_json(other, finished, rescore=True)
    assert rescored.stop_reason == "classified"
    assert rescored.theta == pytest.approx(ogive.score(other.bank, [0, 1, None, 0, 0]).theta[0])


@pytest.mark.parametrize("name", ["t_cut", "forgotten_key", "twin_options", "bare_passage"])
def test_the_terminal_resumes_a_test_whose_design_is_now_refused(name, tmp_path, monkeypatch):
    (saved := tmp_path / "saved.json").write_text(SESSIONS[name]["running"])
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n" * 3))
    assert status_of("take", SAMPLES / f"{name}.toml", "--save", saved) == 0
    assert json.loads(saved.read_text())["stop_reason"]


@pytest.fixture
def service(serve, address):  # noqa: F811
    """Today's server on the release's database, serving one of the same design files."""
    database, tables = Database(address), sa.MetaData()
    database.migrate("1")
    with database.transaction() as connection:
        tables.reflect(connection)
        for name, rows in DATABASE["tables"].items():
            if name == "exposure":
                rows = [row | {"counts": bytes.fromhex(row["counts"])} for row in rows]
            connection.execute(sa.insert(tables.tables[name]), rows)
    database.close()
    return serve(skips=ogive.read_design(SAMPLES / "skips.toml"))


def rows_of(text):
    return {row["id"]: row for row in csv.DictReader(io.StringIO(text))}


@on_both_databases
def test_stored_sessions_finish_and_export_as_they_would_have(service):
    for name, links in DATABASE["links"].items():
        sit_by_platform(service, name, links["platform"])
        for kind in links.keys() & {"page", "unused"}:
            sit_on_page(Taker(service, links[kind]))
        results = rows_of(service.export("results", design=name))
        for kind, link in links.items():
            history, row = service.read(link, "/log"), results[link["id"]]
            if (name, kind) == ("skips", "unused"):  # It starts under the version now served.
                assert history["version"] == service.manager.catalog.served[name]
                continue
            assert [entry["item"] for entry in history["log"]] == link["items"]
            assert score_of(history) == pytest.approx(link["score"])
            assert [float(row["theta"]), float(row["se"])] == pytest.approx(link["score"])
        for table in ("responses", "wide"):
            assert links["platform"]["id"] in service.export(table, design=name)
        for file in ("design.toml", "bank.csv"):
            assert service.get(f"/v1/versions/{history['version']}/{file}").status_code == 200


def test_a_stored_result_stays_as_it_is_until_it_is_rescored(service):
    link = DATABASE["links"]["skips"]["walked_away"]
    result = rows_of(service.export("results"))[link["id"]]
    assert (result["status"], result["decision"]) == ("ok", "pass")
    assert accepted(service.post("/v1/rescore", json={}))["rescored"] == 1
    corrected = rows_of(service.export("results"))[link["id"]]
    assert (corrected["decision"], corrected["original_decision"]) == ("", "pass")
    assert rows_of(service.export("rescores"))[link["id"]]["version"] != result["version"]


@on_both_databases
def test_results_export_together_whichever_version_of_ogive_scored_them(service):
    links = DATABASE["links"]["skips"]
    earlier, later = links["walked_away"]["id"], links["platform"]["id"]
    with service.manager.database.transaction() as connection:
        # As on most servers, the oldest session is one that was over before the upgrade.
        connection.execute(sessions.update().where(sessions.c.id == earlier).values(number=0))
    service.do(links["platform"], "end")
    results = rows_of(service.export("results"))
    assert (results[earlier]["decision"], results[earlier]["no_decision"]) == ("pass", "")
    assert (results[later]["decision"], results[later]["no_decision"]) == ("", "too_few_answers")
