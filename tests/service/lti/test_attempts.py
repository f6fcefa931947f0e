"""Resuming and retaking, and what an instructor sees."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from ogive.service.storage import schema
from tests.service.lti.platforms import CLAIM, INSTRUCTOR
from tests.service.lti.support import BASE, explanation
from tests.service.support import (
    accepted,
    exam,
    likert,
    on_both_databases,
    quiz,
    rows_of,
    three_items,
)


def test_opening_it_again_resumes_even_after_a_restart_and_there_is_one_attempt(start):
    tool = start()
    tool.learner().take(1)
    tool = start()
    again = tool.learner()
    assert again.look()["question"]["text"] == "Second?"
    again.submit(2, 1), again.submit(3, 2)
    assert tool.learner().look()["state"] == "finished"
    assert tool.learner("8").look()["state"] == tool.learner(link="b").look()["state"] == "waiting"
    assert len(tool.listed()) == 3


@on_both_databases
def test_first_launches_at_once_make_one_session(start):
    tool = start()
    forms = [tool.login() for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda form: tool.submit_form("launch", **form), forms))
    assert [reply.status_code for reply in replies] == [303] * 6
    assert len(tool.listed()) == 1


def test_a_retake_is_asked_for_and_follows_the_limit(start, lms):
    tool, two = start(quiz()), {"custom": {"attempts": "2"}}
    tool.learner(**two).take(1, 1, 1, 1)
    tool.deliver()
    offer = tool.launch(**two)
    assert "attempt 1 of 2" in offer.text
    assert tool.taker_of(tool.press(offer, "review")).look()["state"] == "finished"
    tool.press(offer, "retake")
    tool.taker_of(tool.press(offer, "retake")).take(2, 2, 2, 2)
    assert tool.taker_of(tool.press(offer, "retake")).look()["state"] == "finished"
    assert tool.learner(**two).look()["state"] == "finished"
    assert len(tool.listed()) == 2
    assert len({row["item"] for row in rows_of(tool.export("responses"))}) == 8
    tool.deliver()
    [(_, first), (_, second)] = lms.grades
    assert first > 50 > second


def test_once_the_test_has_closed_a_learner_sees_their_result_and_no_retake(tool):
    tool.learner().take(1, 1, 1)
    offer = tool.launch(custom={"attempts": "2"})
    tool.set(closes_at="2001-01-01T00:00:00Z")
    assert tool.taker_of(tool.press(offer, "retake")).look()["state"] == "finished"
    assert tool.learner(custom={"attempts": "2"}).look()["state"] == "finished"
    assert len(tool.listed()) == 1


def test_the_limit_is_the_lowest_that_is_stated(tool):
    tool.learner().take(1, 1, 1)
    unknown = "$Canvas.assignment.allowedAttempts"
    for custom, may_retake in [
        ({"allowed_attempts": unknown}, False),
        ({"allowed_attempts": None}, False),
        ({"allowed_attempts": 3}, True),
        ({"allowed_attempts": "-1"}, True),
        ({"allowed_attempts": -1, "attempts": "1"}, False),
        ({"allowed_attempts": "1", "attempts": "5"}, False),
        ({"allowed_attempts": unknown, "attempts": "Unlimited"}, True),
    ]:
        assert ("Take it again" in tool.launch(custom=custom).text) == may_retake, custom
    assert "number from 1" in explanation(tool.launch(custom={"attempts": "two"}), 422)


def test_among_several_designs_the_activity_names_one(start):
    tool = start()
    tool.learner(link="early").take(1)
    tool = start(test=exam(1, 1, 1), survey=likert())
    assert tool.learner(link="early").look()["state"] == "running"
    for custom in ({}, {"design": "other"}):
        assert "teacher must choose" in explanation(tool.launch(custom=custom), 404)
    tool.learner(custom={"design": "survey"})
    tool.learner(link="c", claims={f"{CLAIM}target_link_uri": f"{BASE}/lti/launch?design=survey"})
    assert len(tool.listed(design="survey")) == 2
    assert tool.learner(link="early", custom={"design": "survey"}).look()["state"] == "waiting"


def test_an_instructor_sees_that_activity_alone(tool):
    tool.learner("1", name="=Ana <b>").take(1, 1, 2)
    tool.learner("2", name="Ben", link="other").take(1, 1, 1)
    tool.learner("3").take(1)
    tool.taker("Cleo").take(1, 1, 1)
    page = tool.launch("9", roles=[INSTRUCTOR])
    assert "=Ana &lt;b&gt;" in page.text
    assert "Ben" not in page.text
    ana, running = rows_of(tool.press(page, "download").text.lstrip("\ufeff"))
    assert (ana["name"], ana["decision"]) == ("'=Ana <b>", "pass")
    assert re.search(r"53\.[12] \(8\.0\)", page.text)
    assert [float(ana["score"]), float(ana["se"])] == pytest.approx([53.15, 8.0], abs=0.05)
    assert (running["lti_user"], running["score"], running["grade"]) == ("3", "", "")
    tool.now += 2 * 3600
    assert "expired" in explanation(tool.press(page, "download"), 403)


def test_a_learners_ticket_opens_nothing_of_an_instructors(tool):
    tool.learner("1", name="Ana").take(1, 1, 1)
    tool.learner().take(1, 1, 1)
    offer = tool.launch(custom={"attempts": "2"})
    for action in ("download", "try"):
        assert tool.press(offer, action).headers["location"].startswith("../take")
    assert tool.press(offer, "", "choice", design="test").status_code == 403


@pytest.mark.parametrize("exposure", [{}, {"max_rate": 0.6}])
def test_an_instructors_trial_is_counted_nowhere(start, lms, exposure):
    tool = start(quiz(exposure=exposure, delivery={"show_result": True}))
    tool.set(opens_at="2099-01-01T00:00:00Z")
    page = tool.launch(roles=[INSTRUCTOR])
    headers = tool.taker_of(tool.press(page, "try")).headers
    accepted(tool.post("/lti/trial/v1/taker/start", headers=headers))
    for number in (1, 1, 2, 3, 4):
        body = {"number": number, "option": 1}
        view = accepted(tool.post("/lti/trial/v1/taker/answers", json=body, headers=headers))
    assert view["result"]["traits"][0]["score"] > 0
    assert tool.get("/v1/taker", headers=headers).status_code == 401
    tool.deliver()
    assert (tool.listed(), tool.exposure()[0], lms.scores) == ([], 0, [])
    assert "No learner" in tool.press(page, "").text


@on_both_databases
def test_erasure_leaves_nothing_of_a_learner_and_sends_nothing(start, lms):
    tool = start(three_items())
    tool.learner("user-4711", name="Ana Lima").take(1, 1, 1)
    offer = tool.launch("user-4711", custom={"attempts": "2"})
    [session] = tool.listed()
    accepted(tool.delete("/v1/examinees", params={"name": session["examinee"]}))
    stored = str([tool.manager.database.rows(sa.select(t)) for t in schema.metadata.sorted_tables])
    assert not any(text in stored for text in ("user-4711", "Ana Lima", session["examinee"]))
    assert (tool.deliver(), lms.scores) == (0, [])
    assert "deleted" in explanation(tool.press(offer, "retake"), 404)
    assert tool.learner("user-4711").look()["state"] == "waiting"
