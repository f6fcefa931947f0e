"""The routes that a platform calls. Expected scores are the published ones for these items."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import pytest
from sqlalchemy import text
from sqlalchemy.exc import OperationalError

import ogive
from ogive.engine.session import Session
from tests.service.support import (
    accepted,
    adaptive,
    likert,
    on_both_databases,
    pairs_of,
    quiz,
    refusal,
    score_of,
    three_items,
)


@on_both_databases
def test_a_session_runs_to_its_score(serve):
    service = serve(three_items())
    created = service.create()
    assert created["item"] == "q1"
    assert created["url"] == f"http://testserver/take#{created['token']}"
    done = service.answer(created, 1, 1, 0)
    assert (done["item"], done["stop_reason"], done["status"]) == (None, "max_items", "ok")
    assert done["answers"][2] == {"item": "q3", "response": 0}
    assert score_of(done) == pytest.approx([0.315, 0.796], abs=1e-3)
    assert service.read(created) == done


@on_both_databases
def test_a_restart_resumes_on_the_pending_item(serve):
    first = serve(adaptive())
    unbroken = first.answer(first.create(seed=5), 1, 0, 1, 1, 0, 1)
    halfway = first.answer(first.create(seed=5), 1, 0)
    second = serve(adaptive())
    assert second.read(halfway) == halfway
    resumed = second.answer(halfway, 1, 1, 0, 1)
    assert resumed["answers"] == unbroken["answers"]
    assert score_of(resumed) == pytest.approx(score_of(unbroken), abs=1e-12)


@on_both_databases
def test_interleaved_takers_each_equal_the_library_at_every_step(serve):
    design = adaptive()
    workers = [serve(design), serve(design)]
    served = [workers[0].create(seed=3) for _ in range(2)]
    alone = [design.start(3)] * 2
    for step in range(6):
        for response in (0, 1):
            served[response] = workers[step % 2].answer(served[response], response)
            own = alone[response] = alone[response].answer(alone[response].item, response)
            assert served[response]["item"] == own.item
            assert score_of(served[response]) == pytest.approx([*own.theta, *own.se], abs=1e-12)


@on_both_databases
def test_a_resent_answer_gets_the_same_reply_however_late(serve):
    service = serve(three_items())
    states = [service.create()]
    for response in (1, 1, 0):
        states.append(service.answer(states[-1], response))
        assert service.answer(states[-2], response) == states[-1]
    restarted = serve(three_items())
    assert [restarted.answer(*pair) for pair in zip(states, (1, 1, 0), strict=False)] == states[1:]
    assert service.read(states[0]) == states[-1]


@on_both_databases
def test_any_other_answer_is_a_conflict_and_changes_nothing(serve):
    service = serve(three_items())
    created = service.create()
    session = service.answer(created, 1)
    assert "different answer" in refusal(service.submit(created, 0), 409)
    assert "different answer" in refusal(service.submit(created, None), 409)
    for item in ("q3", "unknown"):
        assert "'q2' is" in refusal(service.submit(session, 1, item=item), 409)
    assert service.read(session) == session


@on_both_databases
@pytest.mark.parametrize(("responses", "statuses"), [((1, 1), [200, 200]), ((0, 1), [200, 409])])
def test_two_racing_requests_record_one_answer(serve, monkeypatch, responses, statuses):
    workers = [serve(three_items()), serve(three_items())]
    created, both_have_read, record = workers[0].create(), Barrier(2, timeout=60), Session.record

    def record_together(session, answer):
        both_have_read.wait()
        return record(session, answer)

    monkeypatch.setattr(Session, "record", record_together)
    with ThreadPoolExecutor(2) as threads:
        replies = list(threads.map(lambda w, r: w.submit(created, r), workers, responses))
    assert sorted(reply.status_code for reply in replies) == statuses
    stored = workers[0].read(created)
    assert len(stored["answers"]) == 1
    assert all(reply.json() == stored for reply in replies if reply.is_success)


@pytest.mark.parametrize("exposure", [{}, {"max_rate": 0.5}])
def test_a_slow_step_stalls_nobody_else(serve, monkeypatch, exposure):
    service = serve(adaptive(exposure=exposure))
    slow, quick = service.create(seed=1), service.create(seed=2)
    stuck, released, record = Event(), Event(), Session.record

    def record_slowly(session, answer):
        if session.seed == 1:
            stuck.set()
            assert released.wait(60)
        return record(session, answer)

    monkeypatch.setattr(Session, "record", record_slowly)
    with ThreadPoolExecutor(1) as threads:
        waiting = threads.submit(service.answer, slow, 1)
        assert stuck.wait(60)
        assert service.answer(quick, *[1] * 6)["stop_reason"] == "max_items"
        assert not waiting.done()
        released.set()
        assert len(waiting.result()["answers"]) == 1


def test_an_answer_that_cannot_be_stored_is_not_acknowledged(serve, monkeypatch):
    service = serve(three_items())
    created = service.create()

    def fail(*_):
        raise OperationalError("", {}, OSError("disk is full"))

    with monkeypatch.context() as patch:
        patch.setattr(service.manager.database, "transaction", fail)
        assert "send this again" in refusal(service.submit(created, 1), 503)
    assert pairs_of(service.answer(created, 0)) == [("q1", 0)]


@pytest.mark.parametrize("address", ["postgresql"], indirect=True)
@pytest.mark.parametrize("exposure", [{}, {"max_rate": 0.5}])
def test_connections_that_were_cut_while_idle_cost_no_request(serve, exposure):
    service, other = serve(adaptive(exposure=exposure)), serve(likert())
    cut = text(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
        "WHERE datname = current_database() AND pid <> pg_backend_pid()"
    )
    session = service.create()
    for _ in range(6):
        assert other.manager.database.rows(cut)
        session = service.answer(session, 1)
    assert service.read(session) == session


def test_responses_are_in_the_designs_codes(serve):
    service = serve(likert())
    created = service.create()
    for code in (0, 6, 1.5, True, "five"):
        refusal(service.submit(created, code), 422)
    done = service.answer(created, 5)
    assert pairs_of(done) == [("g", 5)]
    assert score_of(done) == pytest.approx([1.202, 0.776], abs=1e-3)
    assert service.answer(created, "5") == done


@on_both_databases
def test_ending_scores_what_there_is(serve):
    service = serve(adaptive())
    created = service.create()
    session = service.answer(created, 1)
    ended = service.do(session, "end")
    assert (ended["item"], ended["stop_reason"]) == (None, "ended")
    assert score_of(ended) == pytest.approx(score_of(session))
    assert service.do(session, "end") == ended
    assert "the test is over" in refusal(service.submit(session, 1), 409)
    assert service.answer(created, 1) == session


def test_a_score_that_does_not_exist_is_null(serve):
    service = serve(three_items(estimate={"method": "mle"}))
    done = service.answer(service.create(), 1, 1, 1)
    assert (done["theta"], done["se"], done["status"]) == ([None], [None], "no_maximum")


def test_a_pattern_is_scored_without_a_session(serve):
    service = serve(three_items(report={"scale": "t"}))
    answers = [{"item": f"q{n}", "response": r} for n, r in [(3, 0), (1, 1), (2, 1)]]
    scored = accepted(service.post("/v1/score", json={"answers": answers}))
    assert score_of(scored) == pytest.approx([0.315, 0.796], abs=1e-3)
    assert scored["report"] == pytest.approx({"score": 53.15, "score_se": 7.96}, abs=1e-2)
    assert "twice" in refusal(service.post("/v1/score", json={"answers": answers * 2}), 422)
    assert accepted(service.get("/v1/sessions"))["sessions"] == []


def test_several_designs_are_told_apart_by_name(serve):
    service = serve(maths=three_items(), sleep=likert())
    assert "maths, sleep" in refusal(service.post("/v1/sessions", json={"examinee": "a"}), 422)
    misspelt = service.post("/v1/sessions", json={"examinee": "a", "design": "math"})
    assert "Did you mean 'maths'?" in refusal(misspelt, 404)
    assert service.create(design="sleep")["item"] == "g"
    designs = accepted(service.get("/v1/designs"))
    assert {one["name"]: one["sessions"]["waiting"] for one in designs} == {"maths": 0, "sleep": 1}


@on_both_databases
def test_sessions_are_listed_in_pages(serve):
    service = serve(three_items())
    sessions = [service.create(name) for name in "abcde"]
    service.do(sessions[1], "end")

    def listed(**filters):
        page = accepted(service.get("/v1/sessions", params=filters))
        return "".join(session["examinee"] for session in page["sessions"]), page["next"]

    names, cursor = listed(limit=3)
    assert (names, listed(limit=2, before=cursor)) == ("edc", ("ba", None))
    assert listed(state="finished") == listed(examinee="b") == ("b", None)


def test_a_group_and_seen_items_reach_the_engine(serve):
    design = adaptive(prior={"by": "year", "groups": {"6": {"mean": 1.5}}})
    service, seen = serve(design), [design.start(1, group="6").item]
    created = serve(design).create(seed=1, group="6", seen=seen)
    own = design.start(1, group="6", seen=seen).run(lambda item: 1)
    done = service.answer(created, *[1] * 6)
    assert pairs_of(done) == [answer[:2] for answer in own.answers]
    assert done["theta"] == pytest.approx(own.theta)
    for unknown in ({"group": "7"}, {"seen": ["x"]}):
        refusal(service.post("/v1/sessions", json={"examinee": "a", **unknown}), 422)
    assert len(accepted(service.get("/v1/sessions"))["sessions"]) == 1


@on_both_databases
def test_a_blueprint_holds_across_restarts(serve):
    content = {"constraints": [{"where": "area == 'a'", "min": 5, "max": 5}]}
    design = adaptive(content=content)
    session = serve(design).create(seed=2)
    for _ in range(2):
        session = serve(design).answer(session, 1, 1, 1)
    items = [item for item, _ in pairs_of(session)]
    assert sum(int(item[1:]) % 2 == 0 for item in items) == 5
    assert items == [answer.item for answer in design.run(lambda item: 1, 2).answers]


def test_a_misspelt_phrase_is_refused_when_the_design_loads():
    with pytest.raises(ogive.InputError, match=r"\[delivery\] wording: .* Did you mean 'next'"):
        three_items(delivery={"wording": {"nxt": "Weiter"}})


@on_both_databases
def test_search_finds_any_part_in_any_case_with_or_without_accents(serve):
    service = serve(three_items())
    for name in ("José Müller", "Łukasz Groß", "ΟΔΥΣΣΕΎΣ", "100%_sure"):
        service.create(name)
    service.create("s17", attributes={"email": "Zoë@example.org"})
    wanted = {
        "jose": ["José Müller"],
        "ÜLL osé": ["José Müller"],
        "lukasz gross": ["Łukasz Groß"],
        "οδυσσευς": ["ΟΔΥΣΣΕΎΣ"],
        "%_": ["100%_sure"],
        "zoe@": ["s17"],
        "jose gross": [],
    }
    assert {
        text: [one["examinee"] for one in service.listed(search=text)] for text in wanted
    } == wanted


def items_of(service, examinee="007", **more):
    session = service.create(examinee, **more)
    while session["item"]:
        session = service.answer(session, 1)
    return {item for item, _ in pairs_of(session)}, service.read(session, "/log")["notes"]


@pytest.mark.parametrize(
    "content", [{}, {"constraints": [{"where": "area == 'a'", "min": 2, "max": 2}]}]
)
def test_a_retake_repeats_no_keyed_item_until_the_bank_runs_short(serve, content):
    first, _ = items_of(serve(quiz(10, content=content)))
    service = serve(
        test=quiz(10, content=content, report={"scale": "t"}), other=quiz(10, content=content)
    )
    (second, notes), (third, last_notes) = (items_of(service, design="test") for _ in range(2))
    assert (len(first | second), notes) == (8, {})
    assert (len(third), len(third - first - second), last_notes) == (
        4,
        2,
        {"seen_item_repeated": 2},
    )
    assert items_of(service, "someone else", design="test")[0] == first
    assert items_of(service, design="other")[0] == first


@pytest.mark.parametrize(
    ("design", "avoid", "repeats"),
    [
        (adaptive(select={}), None, True),
        (adaptive(select={}), "all", False),
        (quiz(), "none", True),
    ],
)
def test_items_with_no_key_repeat_unless_the_operator_says_otherwise(serve, design, avoid, repeats):
    service = serve(design)
    if avoid:
        service.set(retakes_avoid=avoid)
    first, second = (items_of(service)[0] for _ in range(2))
    assert first == second if repeats else not first & second
