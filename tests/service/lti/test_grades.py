"""What grade a result earns, and its way to the gradebook."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import sqlalchemy as sa
from scipy.special import expit, ndtr

import ogive
from ogive.service.lti import client
from ogive.service.storage import store
from tests.service.lti.platforms import GRADES, LOST_REPLY, SPEC, SUBMISSION, Lms, on
from tests.service.lti.support import canvas_on_sqlite_and_moodle_on_postgresql
from tests.service.support import accepted, exam, likert, on_both_databases, panel, three_items


def expected_percent(theta):
    return pytest.approx(100 * expit([theta + 1, theta, theta - 1]).mean(), abs=0.05)


TWO_RIGHT, ONE_RIGHT = expected_percent(0.315), expected_percent(-0.315)
AN_HOUR = 3600


def resend(tool, **body):
    return accepted(tool.post("/v1/lti/grades/resend", json=body))["queued"]


def rescored(start, *keys):
    tool = start(exam(*keys))
    accepted(tool.post("/v1/rescore", json={}))
    return tool


@on("canvas", "moodle")
def test_a_final_score_is_sent_once(tool, lms):
    tool.learner("7").take(1, 1, 2)
    tool.learner("8").take(1, 2)
    assert (tool.deliver(), tool.deliver(AN_HOUR)) == (1, 0)
    [score], [assertion] = lms.scores, lms.assertions
    assert re.fullmatch(r"[\d-]{10}T[\d:]{8}\.\d{3}\+00:00", stamp := score.pop("timestamp"))
    assert score == {
        "userId": "7",
        "scoreGiven": TWO_RIGHT,
        "scoreMaximum": 100,
        "activityProgress": "Completed",
        "gradingProgress": "FullyGraded",
        SUBMISSION: {"new_submission": True, "submitted_at": stamp},
    }
    claims = [assertion[name] for name in ("iss", "sub", "aud")]
    assert claims == ["client", "client", f"{lms.url}/token"]
    assert tool.queue("sent") == [("sent", None)]


def test_the_design_states_the_mapping(start, lms):
    cases = {
        "linear": ({"method": "linear", "low": 30, "high": 70}, (53.15 - 30) / 0.4),
        "floor": ({"method": "linear", "low": 60, "high": 70}, 0),
        "percentile": ({"method": "percentile"}, 100 * ndtr(0.315)),
        "decision": ({"method": "decision"}, 100),
        "completion": ({"method": "completion"}, 100),
    }
    tool = start(**{name: exam(1, 1, 1, grade=grade) for name, (grade, _) in cases.items()})
    for name in cases:
        tool.learner(name, link=name, custom={"design": name}).take(1, 1, 2)
    tool.deliver()
    assert dict(lms.grades) == pytest.approx({n: want for n, (_, want) in cases.items()}, abs=0.05)


def test_several_traits_and_partial_credit_have_a_grade():
    bank = ogive.Bank(
        [[1, 0], [0, 2]], [[0, np.nan], [1, -1]], models=["logistic", "graded"], traits=["a", "b"]
    )

    def percent(**grade):
        design = ogive.Design(bank, grade=grade)
        return design.grade.of_ability([1, 0.5], bank, design.pool, design.prior, design.report)

    assert percent() == pytest.approx(100 * expit([1, 2, 0]).sum() / 3)
    assert percent(method="percentile", trait="b") == pytest.approx(100 * ndtr(0.5))


@pytest.mark.parametrize(
    ("grade", "cause"),
    [
        ({"low": 30, "high": 70}, "go together"),
        ({"method": "linear", "low": 3, "high": 3}, "must differ"),
        ({"method": "decision"}, "needs .stop. cuts"),
        ({"method": "percentile", "trait": "maths"}, "which to grade"),
    ],
)
def test_a_mapping_that_cannot_work_is_refused(grade, cause):
    with pytest.raises(ogive.InputError, match=rf"\[grade\].*{cause}"):
        three_items(grade=grade)


def test_a_questionnaires_score_stays_out_of_the_gradebook(start, lms):
    tool = start(likert())
    tool.learner("7").take(1), tool.learner("8").take(5)
    tool.deliver()
    assert sorted(lms.grades) == [("7", 100), ("8", 100)]


def test_a_pilot_has_a_grade_only_if_its_design_says_so(start, lms):
    columns = {"id": ["a"], "text": "?", "option1": "x", "option2": "y", "key": 1, "trial": True}
    bank = ogive.read_bank(columns)
    tool = start(a=ogive.Design(bank), b=ogive.Design(bank, grade={"method": "completion"}))
    for name in "ab":
        tool.learner(name, link=name, custom={"design": name}).take(2)
    tool.deliver()
    assert lms.grades == [("b", 100)]


def test_no_grade_is_invented(start, lms):
    tool = start()
    tool.learner("7").start(), tool.learner("8").take(1)
    for session in tool.listed():
        tool.do(session, "end")
    tool.deliver()
    assert lms.scores == []
    assert [detail for _, detail in tool.queue("withheld")] == [
        "there is no decision (too few answers)",
        "no answer was scored",
    ]


@pytest.mark.parametrize("case", ["length", "precision", "ignored"])
def test_a_learner_who_leaves_a_timed_test_is_graded_on_the_share_done(start, lms, case):
    grid = np.linspace(-8, 8, 1601)
    weights = np.exp(-(grid**2) / 2) * expit(grid + 1)
    theta = np.average(grid, weights=weights)
    variance = np.average((grid - theta) ** 2, weights=weights)
    stop = {"max_items": 3, "seconds": 5} | ({"se": 0.8} if case == "precision" else {})
    ignoring = {"not_reached": "ignore"} if case == "ignored" else None
    tool = start(three_items(stop=stop, unanswered=ignoring))
    tool.learner().take(1)
    tool.now += 6
    tool.lti.sender.sweep()
    tool.deliver()
    share = {"length": 1 / 3, "precision": 0.8**2 / variance, "ignored": 1}[case]
    assert lms.scores[0]["scoreGiven"] / share == expected_percent(theta)


def test_a_multistage_test_is_graded_on_the_share_of_its_route(start, lms):
    def expected(*answered):
        grid = np.linspace(-8, 8, 1601)
        weights = np.exp(-(grid**2) / 2) * np.prod([expit(grid - b) for b in answered], axis=0)
        return 100 * expit(np.average(grid, weights=weights) - np.array([-1, 0, 1])).mean()

    tool = start(panel(review=False))
    tool.learner("whole").take(1, 1, 1, 1), tool.learner("half").take(1, 1)
    tool.do(tool.listed()[0], "end")
    tool.deliver()
    grades = {"whole": expected(0, 0, 1, 1), "half": expected(0, 0) / 2}
    assert dict(lms.grades) == pytest.approx(grades, abs=0.05)


def test_a_test_does_not_end_unless_its_grade_is_queued(tool, monkeypatch):
    def fail(*_):
        raise sa.exc.OperationalError("", None, Exception("disk full"))

    learner = tool.learner()
    learner.take(1, 1)
    with monkeypatch.context() as patch:
        patch.setattr(store, "queue_grades", fail)
        assert learner.submit(3, 2).status_code == 503
    assert learner.look()["state"] == "running"


@on_both_databases
@on("canvas")
def test_a_grade_outlasts_an_outage_and_restarts(start, lms):
    tool = start()
    tool.learner().take(1, 1, 2)
    ended = tool.listed()[0]["ended_at"]
    tool.now -= 200  # The platform refuses an assertion from the future.
    lms.troubles["token"] = [(503, "down")]
    lms.troubles["scores"] = [(403, "Rate Limit Exceeded"), (429, "", {"Retry-After": "50"})]
    assert (tool.deliver(), tool.deliver(), len(lms.assertions)) == (0, 0, 0)
    assert tool.queue() == [("waiting", f"no access token: {lms.url} replied 503 down")]
    tool.deliver(10), tool.deliver(10), tool.deliver(40)
    assert sum(call.endswith("scores") for call in lms.calls) == 2
    assert start().deliver() == 1
    assert lms.grades == [("7", TWO_RIGHT)]
    assert lms.scores[0]["timestamp"] == ended
    assert lms.scores[0][SUBMISSION]["new_submission"]


@on("canvas", "moodle")
def test_a_lost_reply_costs_no_attempt_and_is_no_refusal(tool, lms):
    tool.learner().take(1, 1, 2)
    lms.troubles["scores"] = [LOST_REPLY]
    assert (tool.deliver(), tool.deliver(5), tool.queue()) == (0, 1, [])
    assert len({score["timestamp"] for score in lms.scores}) == 1


def test_a_platform_that_hangs_or_is_gone_is_tried_again(tool, lms, monkeypatch):
    tool.learner().take(1, 1, 2)
    monkeypatch.setattr(client, "TIMEOUT", 0.05)
    lms._servers[0].shutdown()  # It still takes connections.
    assert tool.deliver() == 0
    assert tool.queue() == [("waiting", f"no access token: {lms.url} did not reply: timed out")]


def test_a_token_is_kept_and_renewed_once(tool, lms):
    for user in "123":
        tool.learner(user).take(1, 1, 2)
    lms.troubles["scores"] = [None, (401, ""), None, (401, ""), (401, "")]
    tool.deliver()
    assert (len(lms.scores), len({each["jti"] for each in lms.assertions})) == (2, 3)
    assert tool.queue() == [("refused", f"{lms.url} replied 401")]


def test_a_token_without_the_scope_is_explained(start, lms):
    tool = start(entries=[lms.settings(token_audience="stated")])
    tool.learner().take(1, 1, 2)
    lms.troubles["token"] = [(200, {"access_token": "t", "scope": ""})]
    tool.deliver()
    assert "does not let Ogive send grades" in tool.queue()[0][1]
    assert (tool.deliver(5), lms.assertions[0]["aud"]) == (1, "stated")


@canvas_on_sqlite_and_moodle_on_postgresql
def test_a_rescore_sends_the_grades_that_changed(start, lms):
    tool = start()
    tool.learner("7").take(1, 1, 2)
    tool.deliver()
    assert rescored(start, 1, 2, 1).deliver() == 1
    assert lms.grades == [("7", TWO_RIGHT), ("7", ONE_RIGHT)]
    tool = start(exam(1, 2, 1, unanswered={"skipped": "wrong"}))
    assert accepted(tool.post("/v1/rescore", json={}))["rescored"] == tool.deliver() == 1
    assert len(lms.scores) == 2


def test_a_rescore_made_without_the_option_or_during_a_post_is_not_lost(start, serve, lms):
    tool, other = start(), serve(exam(1, 2, 1))
    tool.learner().take(1, 1, 2)
    lms.refusal_of = lambda *_: other.post("/v1/rescore", json={}) and None
    tool.deliver()
    assert lms.grades == [("7", TWO_RIGHT), ("7", ONE_RIGHT)]


@on("moodle")
def test_an_earlier_attempt_never_replaces_a_later_one(start, lms):
    tool = start()
    two_attempts(tool, (1, 2, 2), (1, 1, 2))
    tool = start(exam(1, 2, 1))
    tool.do(tool.listed()[-1], "rescore")
    tool.deliver()
    assert lms.grades == [("7", ONE_RIGHT), ("7", TWO_RIGHT)]
    assert tool.queue("superseded") == [("superseded", "a later attempt has a grade")]


def unscored(**tables):
    bank = exam(1, 1, 1).bank
    trials = ogive.read_bank({"id": bank.ids, "model": "trial", **bank.attributes})
    return ogive.Design(trials, **tables)


def two_attempts(tool, first, second):
    tool.learner().take(*first)
    tool.deliver()
    tool.taker_of(tool.press(tool.launch(custom={"attempts": "2"}), "retake")).take(*second)
    tool.deliver()


@on("moodle")
def test_deleting_a_later_attempt_brings_back_the_earlier_grade(tool, lms):
    two_attempts(tool, (1, 2, 2), (1, 1, 2))
    tool.delete(f"/v1/sessions/{tool.listed()[0]['id']}")
    tool.deliver()
    assert lms.grades == [("7", ONE_RIGHT), ("7", TWO_RIGHT), ("7", ONE_RIGHT)]


@on("canvas", "moodle")
def test_a_rescore_that_takes_a_grade_away_clears_it_once(start, lms):
    tool = start()
    tool.learner().take(1, 1, 2)
    tool.deliver()
    for title in ("Unscored", "Still unscored"):
        tool = start(unscored(delivery={"title": title}))
        accepted(tool.post("/v1/rescore", json={}))
        tool.deliver()
        assert lms.grades == [("7", TWO_RIGHT), ("7", None)]
        assert tool.queue("withheld") == [("withheld", "no answer was scored")]
    rescored(start, 1, 1, 1).deliver()
    assert lms.grades[2:] == [("7", TWO_RIGHT)]


@on("moodle")
def test_an_earlier_grade_stands_when_a_rescore_takes_the_later_away(start, lms):
    two_attempts(start(), (1, 2, 2), (1, 1, 2))
    tool = start(unscored())
    tool.do(tool.listed()[0], "rescore")
    tool.deliver()
    assert lms.grades == [("7", ONE_RIGHT), ("7", TWO_RIGHT), ("7", ONE_RIGHT)]


@on("moodle")
def test_the_operator_sees_a_refusal_and_sends_it_again(tool, lms):
    tool.learner("7").take(1, 1, 2), tool.learner("8").take(1, 1, 2)
    lms.troubles["scores"] = [(400, "not\0 a student")]
    assert (tool.deliver(), tool.deliver(20), len(lms.scores)) == (2, 0, 1)
    assert tool.queue() == [("refused", f"{lms.url} replied 400 not a student")]
    assert (resend(tool), tool.deliver(), len(lms.scores), tool.queue()) == (1, 1, 2, [])
    assert (resend(tool, session=tool.listed()[0]["id"]), tool.deliver()) == (1, 1)
    assert len(lms.scores) == 3
    page = accepted(tool.get("/v1/lti/grades", params={"state": "sent", "limit": 1}))
    rest = accepted(tool.get("/v1/lti/grades", params={"state": "sent", "before": page["next"]}))
    assert (page["counts"], len(rest["grades"])) == ({"sent": 2}, 1)
    assert tool.post("/v1/lti/grades/resend", json={"session": "none"}).status_code == 404


def test_a_grade_waits_for_a_column(tool, lms):
    tool.learner(graded=False).take(1, 1, 2)
    tool.deliver()
    assert (lms.scores, len(tool.queue("no_column"))) == ([], 1)
    tool.learner("8")
    tool.deliver(5)
    assert lms.grades == [("7", TWO_RIGHT)]


def test_a_column_at_an_unregistered_address_is_not_called(tool):
    with closing(Lms()) as stranger:
        claim = {"scope": [f"{SPEC}lti-ags/scope/score"], "lineitem": f"{stranger.url}/lineitem"}
        tool.learner(claims={GRADES: claim}).take(1, 1, 2)
        tool.deliver()
        assert stranger.calls == []
    [(state, detail)] = tool.queue()
    assert state == "refused"
    assert "Add it to the platform's origins" in detail


@on_both_databases
def test_two_workers_send_each_grade_once(start, lms):
    workers = [start(), start()]
    for user in "12345":
        workers[0].learner(user).take(1, 1, 2)
    with ThreadPoolExecutor(2) as pool:
        assert sum(pool.map(lambda worker: worker.deliver(), workers)) == 5
    assert sorted(user for user, _ in lms.grades) == list("12345")
