"""Not answering never helps: through the API, the taker's routes and the exports."""

import csv
import io

import pytest

import ogive
from tests.service.support import accepted, adaptive, refusal, score_of, three_items

STOP = {"cuts": [-0.3], "labels": ["fail", "pass"], "min_items": 3, "max_items": 3}


SHOWN = {"show_result": True, "allow_skip": True}


EXAM = three_items(stop=STOP, report={"scale": "t", "percentile": True}, delivery=SHOWN)


def rows_by_id(text):
    return {row["id"]: row for row in csv.DictReader(io.StringIO(text))}


def test_a_test_with_no_answers_has_no_score_however_it_ends(serve):
    service = serve(EXAM.changed(stop={"seconds": 60}))
    made, never_opened, left = service.create(), service.taker(), service.taker()
    assert (made["theta"], made["status"]) == ([None], "no_answers")
    left.start()
    service.now += 61
    for link in (made, never_opened.link, left.link):
        done = service.do(link, "end")
        assert (score_of(done), done["status"]) == ([None, None], "no_answers")
        row = rows_by_id(service.export("results"))[link["id"]]
        assert [row[name] for name in ("theta", "score", "percentile", "decision")] == [""] * 4
        assert row["status"] == row["no_decision"] == "no_answers"
    for taker in (never_opened, left):
        assert taker.look()["result"] == {"traits": [], "decision": None, "lacking": "no_answers"}
    assert accepted(service.post("/v1/score", json={"answers": []}))["status"] == "no_answers"


def test_one_right_answer_and_walking_away_does_not_pass(serve):
    service = serve(EXAM)
    taker = service.taker()
    taker.take(1)
    assert service.do(taker.link, "end")["report"]["no_decision"] == "too_few_answers"
    result = taker.look()["result"]
    assert (result["decision"], result["lacking"]) == (None, "no_decision")
    assert result["traits"][0]["score"] > 50


def test_a_skip_and_a_late_answer_count_as_wrong(serve):
    service = serve(EXAM.changed(delivery={"item_seconds": 10}))
    taker = service.taker()
    taker.take(1, 1, None)
    session = service.answer(service.create(), 1, 1)
    assert "ran out of time" in refusal(service.submit(session, 1, seconds=500), 409)
    for link in (taker.link, session):
        assert score_of(service.read(link)) == pytest.approx([0.315, 0.796], abs=1e-3)


def test_a_platform_that_sends_null_for_hard_items_gets_no_pass_from_any_export(serve):
    design = adaptive(stop=STOP | {"min_items": 4, "max_items": 20})
    service = serve(design)
    session = service.answer(service.create(seed=1), 1, *[None] * 8, 1, 1, 1)
    assert (session["stop_reason"], session["theta"][0] > 1) == ("classified", True)
    reports = [
        session["report"],
        service.read(session, "/log")["replay"]["report"],
        accepted(service.post("/v1/score", json={"answers": session["answers"]}))["report"],
    ]
    for table in ("responses", "wide"):
        scores = ogive.score(design, service.export(table).encode())
        assert scores.theta[0] == pytest.approx(session["theta"], abs=1e-4)
        reports.append({name: column[0] for name, column in scores.report.items()})
    assert reports == [{"decision": "", "no_decision": "skipped_items"}] * 5


def test_a_skip_is_not_exported_as_a_choice_that_a_corrected_key_could_make_right(serve):
    def keyed(third):
        return three_items(
            keys=[None] * 3, options=(), responses={"key": {"q1": "A", "q2": "A", "q3": third}}
        )

    service = serve(keyed("B"))
    service.answer(service.create(), "A", "A", None)
    for table in ("responses", "wide"):
        scores = ogive.score(keyed("A"), service.export(table).encode())
        assert scores.theta == pytest.approx(0.315, abs=1e-3)


def test_rescoring_keeps_a_whole_test_whole_and_one_cut_short_cut_short(serve):
    design = adaptive(stop=STOP | {"min_items": 2, "max_items": 12, "theta_change": 0.9})
    service = serve(design)
    whole = service.answer(service.create(seed=1), 1, 0)
    assert (whole["stop_reason"], whole["report"]["decision"]) == ("theta_change", "pass")
    later = serve(design.changed(report={"scale": "t"}))
    assert later.do(whole, "rescore")["rescored"]["report"]["decision"] == "pass"
    left = service.do(service.answer(service.create(seed=1), 1), "end")
    assert later.do(left, "rescore")["rescored"]["report"]["no_decision"] == "too_few_answers"


@pytest.mark.parametrize("word", ["skipped", "timed_out"])
def test_the_words_that_exports_hold_are_taken_as_responses(serve, word):
    service = serve(three_items())
    created = service.create()
    assert service.answer(created, word) == service.answer(created, word)
    assert [entry["outcome"] for entry in service.read(created, "/log")["log"]] == [word]
