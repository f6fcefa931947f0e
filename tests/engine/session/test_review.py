"""Going back within a module."""

import numpy as np
import pytest

import ogive
from tests.rules.multistage.test_routing import BANK, CENTRES, NAMES, design


def restored(session):
    return ogive.Session.from_json(session.design, session.to_json())


def test_only_final_answers_count_and_every_change_is_saved():
    session = design().start(1)
    for item, response in [("3", 0), ("1", np.int8(1)), ("4", 1), ("3", 1), ("4", None), ("2", 1)]:
        session = restored(session.draft(item, response, seconds=2))
    session = restored(session.mark("2").mark("4").mark("2", False))
    assert session.module[:5] == ("1", 1, tuple("1234"), {"1": 1, "2": 1, "3": 1}, ("4",))
    assert (session.answers, session.status) == ((), "no_answers")
    after = session.submit()
    direct = ogive.Session.from_answers(design(), zip("1234", [1, 1, 1, None], strict=True), 1)
    assert (after.item, after.theta, after.module) == (direct.item, direct.theta, direct.module)
    assert [answer.seconds for answer in after.answers] == [2, 2, 4, 4]
    with pytest.raises(ogive.InputError, match="not open in module 2H"):
        after.draft("1", 0)


def test_an_answer_is_final_at_once_and_leaves_other_drafts():
    session = design().start().draft("1", 0).draft("3", 1).answer("1", 1)
    assert (session.module.items, session.module.responses) == (tuple("234"), {"3": 1})
    assert [answer.response for answer in session.submit().answers] == [1, None, 1, None]


def test_a_module_whose_time_runs_out_is_submitted_as_it_stood():
    session = design(seconds=[60, 30, 30]).start().draft("2", 1, seconds=50)
    assert restored(session).module.seconds_left == 10
    for late in (session.draft("3", 1, seconds=11), session.answer("1", 1, seconds=11)):
        assert [a.outcome for a in late.answers] == ["timed_out", "answered", *["timed_out"] * 2]
        assert (late.module.stage, late.module.seconds_left, late.cohort.seconds) == (2, 30, 60)


def test_ending_a_test_keeps_its_drafts_and_does_not_excuse_its_blanks():
    tables = {"stop": {"seconds": 60}, "unanswered": {"skipped": "wrong", "timed_out": "wrong"}}
    session = design(tables=tables).start().draft("2", 1, seconds=50)
    expected = ogive.score(BANK.select(list("1234")), [[0, 1, 0, 0]]).theta[0]
    for ended, reason in (
        (session.end(), "ended"),
        (session.draft("3", 1, seconds=11), "time_limit"),
    ):
        assert (ended.stop_reason, ended.module, restored(ended).drafts) == (reason, None, {})
        assert ended.theta == pytest.approx(expected)


def test_a_module_lists_its_trial_items_where_a_simulee_meets_them():
    table = {"b": [*CENTRES, None, None], "model": ["logistic"] * 28 + ["trial"] * 2}
    multistage = design(ogive.read_bank(table | {"module": [*np.repeat(NAMES, 4), "", ""]}))
    study, session = ogive.simulate(multistage, 1, seed=3), multistage.start(3)
    responses = dict(zip(study.items[0] + 1, np.maximum(study.responses[0], 0), strict=True))
    while session.module:
        for item in reversed(session.module.items):
            session = session.draft(item, responses[int(item)])
        session = session.submit()
    assert [int(answer.item) for answer in session.answers] == list(responses)


def test_other_designs_have_no_drafts():
    for session in (ogive.Design(BANK).start(), design(review=False).start()):
        with pytest.raises(ogive.InputError, match="Use answer"):
            session.draft(session.item, 1)
    with pytest.raises(ogive.InputError, match="set review = false"):
        design(tables={"delivery": {"item_seconds": 30}})


@pytest.mark.parametrize(("answered", "reason"), [(3, "ended"), (4, "max_items")])
def test_a_test_ended_in_its_last_module_is_whole_only_without_blanks(answered, reason):
    session = design().start().submit().submit()
    for item in session.module.items[:answered]:
        session = session.draft(item, 1)
    assert restored(session.end()).stop_reason == reason
