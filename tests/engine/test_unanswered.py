"""No answers, skips, late answers and tests that are cut short."""

import io

import numpy as np
import polars as pl
import pytest

import ogive
from ogive import Answer, Design, Session
from tests import oracle
from tests.support import status_of

PLAIN = oracle.random_bank(1, 60, kinds=["2pl"])
KEYED = oracle.random_bank(1, 60, kinds=["2pl"], attributes={"key": ["A"] * 60})
SCALE = ogive.Bank(
    [2] * 4,
    [[1, -1]] * 4,
    models="graded",
    attributes={f"option{n}": [word] * 4 for n, word in enumerate(["no", "maybe", "yes"], 1)},
)
STOP = {"cuts": [-0.3], "labels": ["fail", "pass"], "min_items": 8, "max_items": 30}
REPORT = {"scale": "t", "percentile": True, "interval": 0.9, "expected_score": True}


def exam(bank=PLAIN, **stop):
    return Design(bank, stop=STOP | stop, report=REPORT)


def sit(design, *responses):
    session = design.start(1)
    for response in responses:
        session = session.answer(session.item, response)
    return session


def outcome(session):
    return session.report["decision"], session.report["no_decision"]


def eap(bank, pattern):
    theta = oracle.grid(1, 8, 801)
    weights = oracle.posterior(bank, np.array(pattern, float), ogive.Normal(), theta)
    return oracle.mean_and_sd(theta, weights)[0]


@pytest.mark.parametrize("method", ["eap", "map", "mle", "wle"])
def test_someone_with_no_scored_answer_has_no_score(method):
    design = exam().replace(estimate={"method": method})
    gaps = np.full((1, 60), np.nan)
    everywhere = [
        design.start().scores,
        design.start().end().scores,
        design.run(lambda item: None).scores,
        ogive.score(design, gaps),
        ogive.simulate(design, responses=gaps).scores,
    ]
    for scores in everywhere:
        row = scores.to_frame().drop("id").row(0, named=True)
        assert {"theta", "se", "score", "percentile", "lower", "decision"} < row.keys()
        filled = {name: value for name, value in row.items() if value is not None}
        assert filled == {"status": "no_answers", "no_decision": "no_answers"}


def test_only_a_session_that_has_just_begun_shows_where_it_starts():
    begun = exam().start()
    assert (begun.status, begun.theta, begun.se) == ("no_answers", *map(pytest.approx, (0, 1)))
    for session in (begun.end(), begun.skip(begun.item)):
        assert np.isnan([session.theta, session.se, session.covariance[0]]).all()


def test_an_answer_to_a_trial_item_is_no_scored_answer():
    bank = ogive.Bank([1, 0], [0, np.nan], models=["logistic", "trial"])
    assert list(ogive.score(bank, [[np.nan, 1], [1, np.nan]]).status) == ["no_answers", "ok"]


def test_statistics_leave_out_those_with_no_answers_and_say_why_decisions_are_missing():
    answers = oracle.random_patterns(1, PLAIN, np.zeros((10, 1)))
    answers[:3], answers[3:5, 2:] = np.nan, np.nan
    study = ogive.simulate(exam(), responses=answers)
    summary = study.summary()
    assert (summary.unscored, summary.statuses["no_answers"]) == (3, 3)
    assert summary.traits["theta"].mean_se == pytest.approx(study.se[3:].mean())
    assert summary.classification.no_decision == {"no_answers": 3, "too_few_answers": 2}
    assert "fewer than min_items answers" in " ".join(repr(summary).split())


@pytest.mark.parametrize("missed", ["skipped", "timed_out"])
@pytest.mark.parametrize(
    ("tables", "attributes", "counts_as"),
    [
        ({}, {"key": ["A"] * 3}, 0),
        ({"responses": {"key": {"1": "A", "2": "B", "3": "C"}}}, {}, 0),
        ({}, {}, np.nan),
        ({"unanswered": {"skipped": "ignore", "timed_out": "ignore"}}, {"key": ["A"] * 3}, np.nan),
    ],
)
def test_an_unanswered_item_is_wrong_if_it_has_a_key(tables, attributes, counts_as, missed):
    design = Design(oracle.three_items(attributes=attributes), **tables)
    answers = [Answer("1", 1), Answer("2", 1), Answer("3", None, missed)]
    expected = eap(design.bank, [1, 1, counts_as])
    assert Session.from_answers(design, answers).theta == pytest.approx(expected, abs=1e-4)
    recorded = {"1": ["A"], "2": ["B"]} if "responses" in tables else {"1": [1], "2": [1]}
    scores = ogive.score(design, recorded | {"3": [missed]})
    assert scores.theta[0] == pytest.approx(expected, abs=1e-4)


def test_skipping_every_keyed_item_fails():
    assert outcome(exam(KEYED).run(lambda item: None)) == ("fail", "")


def test_a_rating_scale_ignores_a_skip_in_its_decision_too():
    stop = {"cuts": [-0.1]}
    assert outcome(sit(Design(SCALE, stop=stop), 1, None, 1, 1)) == ("above", "")
    unexplained = Design(ogive.Bank(SCALE.slopes, SCALE.intercepts, models="graded"), stop=stop)
    session = sit(unexplained, 1, None, 1, 1)
    assert session.theta == pytest.approx(0, abs=1e-5)
    assert outcome(session) == ("", "skipped_items")
    declared = unexplained.replace(unanswered={"skipped": "ignore"})
    assert outcome(sit(declared, 1, None, 1, 1)) == ("above", "")


def test_a_skip_that_could_not_have_mattered_costs_no_decision():
    assert outcome(sit(exam(), 1, 1, 1, 1, 1, None, 1, 1, 1)) == ("pass", "")


@pytest.mark.parametrize("layout", ["wide", "long"])
@pytest.mark.parametrize(("code", "declared"), [(8, [8]), (None, ["NA"])])
def test_a_file_can_say_which_gaps_are_skips(layout, code, declared):
    bank = oracle.random_bank(1, 30, kinds=["2pl"], attributes={"key": ["A"] * 30})
    table = pl.DataFrame({"id": ["x"]} | dict(zip(bank.ids, [[1], [1], [code]], strict=False)))
    if layout == "long":
        table = table.unpivot(index="id", variable_name="item", value_name="response")
    for coding, counts_as in (({"skipped": declared}, 0), ({"missing": [8]}, np.nan)):
        expected = eap(bank, [1, 1, counts_as] + [np.nan] * 27)
        assert ogive.score(bank, table, coding=coding).theta[0] == pytest.approx(expected, abs=1e-4)


def test_one_right_answer_and_walking_away_gives_a_score_but_no_decision():
    session = sit(exam(), 1).end()
    assert (session.status, session.report["score"] > 50) == ("ok", True)
    assert outcome(session) == ("", "too_few_answers")


def test_with_min_items_a_test_cut_short_is_decided_unless_stopping_could_have_helped():
    design = exam(alpha=1e-9)
    behind, ahead = (sit(design, *answers).end() for answers in ([0, 0, 1, 0] * 2, [1, 0] * 4))
    assert behind.theta < -0.3 < ahead.theta
    assert outcome(behind) == ("fail", "")
    assert outcome(ahead) == ("", "cut_short")
    lenient = design.replace(unanswered={"not_reached": "ignore"})
    assert outcome(sit(lenient, *[1, 0] * 4).end()) == ("pass", "")
    assert outcome(sit(lenient, *[1, 0] * 3).end()) == ("", "too_few_answers")
    out_of_reach = sit(design, *[1, 1, 0] * 9, 1).end()  # Two wrong answers cannot undo this.
    assert (out_of_reach.stop_reason, *outcome(out_of_reach)) == ("ended", "pass", "")


def test_with_no_min_items_it_needs_a_settled_class():
    design = exam(min_items=0)
    assert outcome(sit(design, 1).end()) == outcome(sit(design, 0).end()) == ("", "cut_short")
    for response, decision in ((1, "pass"), (0, "fail")):
        gaps = [response] * 20 + [np.nan] * 40
        assert ogive.score(design, gaps).report["decision"] == [decision]


def test_a_middle_class_must_stand_too():
    design = Design(PLAIN, stop={"cuts": [-1, 1], "min_items": 4, "max_items": 12, "alpha": 1e-9})
    assert outcome(sit(design, 1, 0, 1, 0).end()) == ("", "cut_short")
    assert outcome(sit(design, *[1, 0] * 5, 1).end()) == ("1", "")


def test_the_clock_cuts_simulated_tests_short():
    design = exam(seconds=100, seconds_per_item=10)
    study = ogive.simulate(design, 300)
    timed_out, report = study.stop_reason == "time_limit", study.scores.report
    ahead = study.theta[:, 0] >= -0.3
    assert set(report["no_decision"][timed_out & ahead]) == {"cut_short"}
    assert set(report["decision"][timed_out & ~ahead]) == {"fail"}
    assert set(report["no_decision"][~timed_out]) == {""}


@pytest.mark.parametrize("stop", [{}, {"se": 0.35}, {"classify": "sprt", "delta": 0.3}])
def test_whole_tests_get_the_same_decisions_when_scored_from_a_file(stop):
    design = exam(**stop)
    study = ogive.simulate(design, 300)
    matrix = np.full((300, 61), np.nan)
    np.put_along_axis(matrix, study.items, study.responses, 1)
    decisions = ogive.score(design, matrix[:, :60]).report["decision"]
    assert list(decisions) == list(study.scores.report["decision"])
    assert "" not in decisions


def test_all_right_passes_though_it_has_no_mle():
    design = exam(max_items=8).replace(final={"method": "mle"})
    for response, expected in ((1, ("pass", "")), (0, ("", "no_score"))):
        session = sit(design, *[response] * 8)
        assert (session.status, outcome(session)) == ("no_maximum", expected)


def test_an_answer_that_took_too_long_has_timed_out():
    design = Design(KEYED, delivery={"item_seconds": 10})
    session = design.start(1)
    item = session.item
    assert session.answer(item, 1, seconds=10).answers == (Answer(item, 1, "answered", 10),)
    for late in (
        session.answer(item, 1, seconds=500),
        Session.from_answers(design, [Answer(item, 1, seconds=500)]),
    ):
        assert late.answers == (Answer(item, None, "timed_out", 500),)
        assert late.theta == session.answer(item, 0).theta


@pytest.fixture
def design_file(tmp_path):
    ogive.write_bank(PLAIN, tmp_path / "bank.csv")
    ogive.write_design(exam(), tmp_path / "design.toml")
    return tmp_path / "design.toml"


@pytest.mark.parametrize(
    ("typed", "said"), [("q\n", "no answer was scored"), ("1\nq\n", "fewer than min_items")]
)
def test_the_terminal_says_why_there_is_no_decision(design_file, monkeypatch, capsys, typed, said):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert status_of("take", design_file) == 0
    shown = capsys.readouterr().out
    assert f"No decision: {said}" in shown
    assert "pass" not in shown
    assert "nan" not in shown


def test_the_score_command_leaves_cells_blank_and_says_why(design_file, capsys):
    (answers := design_file.with_name("answers.csv")).write_text("id,i0,i1\nnone,,\none,0,NA\n")
    assert status_of("score", design_file, answers) == 0
    written, said = capsys.readouterr()
    assert written.splitlines()[1] == "none,,,no_answers" + "," * 10 + "no_answers"
    assert "No decision for 1: fewer than min_items answers were scored." in said
    assert status_of("score", design_file, answers, "--skipped", "NA") == 0
