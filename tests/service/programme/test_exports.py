"""Downloads of results and answers."""

import io
import re
import zipfile

import numpy as np
import pytest

import ogive
from ogive.service.programme import downloads
from ogive.service.programme.exports import SessionExport
from ogive.service.storage.queries import Selection
from tests.oracle import random_bank
from tests.service.support import (
    accepted,
    adaptive,
    likert,
    on_both_databases,
    refusal,
    rows_of,
    score_of,
    three_items,
)


def test_the_page_records_the_choice_itself_where_answers_are_choices(serve):
    key = {"q1": "C", "q2": "A", "q3": "A"}
    service = serve(three_items(keys=[None] * 3, options="abc", responses={"key": key}))
    taker = service.taker()
    taker.take(3, 1, 3)
    assert score_of(service.read(taker.link)) == pytest.approx([0.315, 0.796], abs=1e-3)
    assert [row["response"] for row in rows_of(service.export("responses"))] == ["3", "1", "3"]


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


def test_a_workbook_keeps_text_as_text_and_numbers_as_numbers(serve):
    service = serve(three_items())
    service.taker("=Zoë")
    service.answer(service.create("007", attributes={"class": "1e3", "State": "Ohio"}), 1, 1, 0)
    content = service.get("/v1/exports/results.xlsx").content
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert {"007", "=Zoë", "1e3", "roster_State", "Ohio"} <= set(re.findall("<t>(.*?)</t>", sheet))
    assert "<v>0.315" in sheet
    assert "<f>" not in sheet


def test_results_begin_before_the_last_session_is_read(serve, monkeypatch):
    service = serve(three_items())
    accepted(service.post("/v1/links", json={"examinees": list(map(str, range(300)))}), 201)
    monkeypatch.setattr(downloads, "_CELLS_AT_ONCE", 1)
    parts = SessionExport(service.manager, "test", Selection()).table("results").as_csv()
    first = next(parts) + next(parts)
    accepted(service.delete("/v1/examinees?name=299"))
    assert len(rows_of((first + b"".join(parts)).decode())) == 299
