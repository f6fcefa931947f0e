"""Review within a module, through the API."""

import json

import pytest

import ogive
from tests.service.support import accepted, on_both_databases, pairs_of, panel, refusal, rows_of


def post(service, session, action, **body):
    return service.post(f"/v1/sessions/{session['id']}/module/{action}", json=body)


def page(taker, action, **body):
    return taker.service.post(f"/v1/taker/module/{action}", json=body, headers=taker.headers)


@on_both_databases
def test_a_platforms_changes_survive_a_restart_and_only_the_last_count(serve):
    service = serve(panel())
    session = service.create()
    for change in ({"response": 0}, {"marked": True}, {"response": 1}):
        accepted(post(service, session, "changes", item="r2", **change))
    assert "not a" in refusal(post(service, session, "changes", item="r1", response=7), 422)
    assert "not open" in refusal(post(service, session, "changes", item="h1", response=1), 409)
    service = serve(panel())
    found = service.read(session, "/module")
    assert (found["module"]["responses"], found["module"]["marked"]) == ({"r2": 1}, ["r2"])
    assert (found["answers"], found["theta"]) == ([], [None])
    accepted(post(service, session, "changes", item="r1", response=1))
    assert "not been reached" in refusal(post(service, session, "submit", stage=2), 409)
    once, again = (accepted(post(service, session, "submit", stage=1)) for _ in range(2))
    assert once == again
    assert once["module"]["items"] == ["h1", "h2"]
    done = accepted(post(service, session, "submit", stage=2))
    assert pairs_of(done) == [("r1", 1), ("r2", 1), ("h1", None), ("h2", None)]
    assert done["theta"] == pytest.approx(ogive.Session.from_answers(panel(), pairs_of(done)).theta)
    assert (done["module"], rows_of(service.export("results"))[0]["route"]) == (None, "1-2H")


@on_both_databases
def test_a_module_closes_on_its_own_clock_with_any_extra_time(serve):
    service = serve(panel(seconds=[60, 100]))
    taker = service.taker()
    accepted(service.post("/v1/extra-time", json={"examinee": "007", "percent": 50}))
    view = taker.start()
    assert (view["module_seconds_left"], view["question"]) == (90, None)
    assert "2E" not in json.dumps(view)
    service.now += 80
    assert accepted(page(taker, "changes", number=2, option=2))["answered"]
    assert "cannot be skipped" in refusal(page(taker, "submit", number=1), 422)
    service.now += 500
    refusal(page(taker, "changes", number=1, option=1), 409)
    view = taker.look()
    assert (view["module"]["stage"], view["module_seconds_left"]) == (2, 150)
    log = service.read(taker.link, "/log")["log"]
    assert [(e["outcome"], e["option"]) for e in log] == [("timed_out", None), ("answered", 2)]
    assert sum(entry["seconds"] for entry in log) == pytest.approx(90, abs=0.01)


@pytest.mark.parametrize("reason", ["time_limit", "ended"])
def test_drafts_count_when_the_test_is_cut_short(serve, reason):
    service = serve(panel(stop={"seconds": 60}))
    taker = service.taker()
    taker.start()
    accepted(page(taker, "changes", number=2, option=1))
    service.now += 100 if reason == "time_limit" else 10
    done = service.do(taker.link, "end")
    assert (done["stop_reason"], pairs_of(done)) == (reason, [("r1", None), ("r2", 1)])
    assert taker.look()["module"] is None


@on_both_databases
def test_an_unreadable_change_withdraws_the_answer_before_it(serve):
    taker = serve(panel()).taker()
    refusal(page(taker, "changes", number=1, option=1), 409)
    taker.start()
    assert accepted(page(taker, "changes", number=1, option=1, marked=True))["answered"]
    assert not accepted(page(taker, "changes", number=1, option=9, marked=True))["answered"]
    first = taker.look()["module"]["questions"][0]
    assert (first["answer"], first["answered"], first["marked"]) == (None, False, True)


def test_a_module_can_be_submitted_though_another_worker_took_its_last_answer(serve):
    one, other = serve(panel()), serve(panel())
    taker = one.taker()
    taker.start()
    for number, taker.service in ((1, one), (2, other)):
        accepted(page(taker, "changes", number=number, option=1))
    taker.service = one
    accepted(page(taker, "submit", number=1))
    assert pairs_of(one.read(taker.link)) == [("r1", 1), ("r2", 1)]


@on_both_databases
def test_what_was_typed_is_kept_whatever_characters_it_has(serve):
    taker = serve(panel()).taker()
    taker.start()
    assert not accepted(page(taker, "changes", number=1, answer="\0é😀"))["answered"]
    taker.service = serve(panel())
    assert taker.look()["module"]["questions"][0]["answer"] == "\0é😀"


def test_without_review_items_come_one_at_a_time(serve):
    service = serve(panel(review=False))
    assert service.taker().take(2, 2, 1, 1)["state"] == "finished"
    assert "review" in refusal(post(service, service.create(), "submit", stage=1), 422)


@pytest.mark.parametrize("reason", ["time_limit", "ended"])
def test_a_test_cut_short_in_its_last_module_says_so(serve, reason):
    service = serve(panel(stop={"seconds": 60}))
    session = service.create()
    service.do(session, "start")
    accepted(post(service, session, "submit", stage=1))
    accepted(post(service, session, "changes", item="e1", response=1))
    service.now += 100 if reason == "time_limit" else 10
    done = service.do(session, "end")
    assert (done["stop_reason"], pairs_of(done)[2:]) == (reason, [("e1", 1), ("e2", None)])
