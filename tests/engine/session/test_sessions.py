import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive
from ogive import Design, InputError, Session
from tests import oracle


class Easiest(ogive.Criterion):
    def merit(self, cohort):
        return -cohort.bank.probabilities(cohort.theta)[:, :, 0]


class ThreeWrong(ogive.StoppingRule):
    reason = "three_wrong"

    def met(self, cohort):
        return (cohort.responses == 0).sum(axis=1) >= 3


ONE, THREE = (
    oracle.random_bank(1, 90, attributes={"area": list("ABC") * 30}),
    oracle.random_bank(2, 45, 3),
)
DESIGNS = {
    "default": Design(ONE),
    "randomesque": Design(ONE, select={"randomesque": 4}, stop={"theta_change": 0.05}),
    "kl-mle": Design(
        ONE, select={"criterion": "kl"}, estimate={"method": "mle"}, final={"method": "wle"}
    ),
    "content": Design(ONE, content={"attribute": "area", "proportions": {"A": 0.7, "C": 0.3}}),
    "own-rules": Design(
        ONE, select={"criterion": Easiest()}, stop={"rules": [ThreeWrong()], "max_items": 12}
    ),
    "sympson-hetter": Design(
        ONE, exposure={"method": "sympson-hetter", "acceptance": dict.fromkeys(ONE.ids, 0.5)}
    ),
    "three-eap": Design(THREE, stop={"se": 0.65}),
    "three-map": Design(
        THREE, select={"criterion": "d-optimal"}, estimate={"method": "map"}, stop={"se": 0.5}
    ),
}


def assert_same(first, second):
    for name in ("items", "responses", "theta", "se", "status", "stop_reason"):
        assert_array_equal(getattr(first, name), getattr(second, name), err_msg=name)


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_a_session_follows_its_replay_across_saving_and_rebuilding(design):
    bank = design.bank
    theta = np.random.default_rng(3).normal(size=(700 if bank is ONE else 5, len(bank.traits)))
    patterns = oracle.random_patterns(3, bank, theta)
    study = ogive.simulate(design, responses=patterns, seed=7)
    for row in range(5):
        session = design.start(seed=7, examinee=row)
        for item in study.items[row, : study.length[row]]:
            assert session.item == bank.ids[item]
            session = session.answer(session.item, patterns[row, item])
            rebuilt = Session.from_answers(design, session.answers, seed=7, examinee=row)
            session = Session.from_json(design, session.to_json())
            assert (rebuilt.item, rebuilt.stop_reason) == (session.item, session.stop_reason)
        assert session.stop_reason == study.stop_reason[row]
        assert_allclose(
            [session.theta, session.se], [study.theta[row], study.se[row]], 1e-12, 1e-12
        )


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_a_simulation_equals_its_replay_and_its_batch_scores_on_any_threads(design):
    people = 2500 if design.bank is ONE else 130
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(5) as five:
        study = ogive.simulate(design, people, seed=4, executor=one)
        assert_same(
            study, ogive.simulate(pickle.loads(pickle.dumps(design)), people, seed=4, executor=five)
        )
    assert_allclose(ogive.simulate(design, 9, seed=4).theta, study.theta[:9], 1e-12)
    patterns = np.full((people, len(design.bank) + 1), np.nan)
    np.put_along_axis(patterns, study.items, study.responses, axis=1)
    assert_allclose(ogive.score(design, patterns[:, :-1]).theta, study.theta, atol=1e-5)
    # Answers belong to the examinee and the item, so a whole-bank test reveals them all.
    whole = Design(design.bank, select={"criterion": "fixed"}, estimate={"method": "map"}, stop={})
    answers = ogive.simulate(whole, 50, seed=4).responses
    assert_same(
        ogive.simulate(design, 50, seed=4), ogive.simulate(design, responses=answers, seed=4)
    )


def test_simulees_come_from_the_population_and_answer_by_the_model():
    population = ogive.Normal([1, 0, -1], [[1, 0.5, 0], [0.5, 2, -0.6], [0, -0.6, 1]])
    design = Design(
        THREE, select={"criterion": "fixed"}, estimate={"method": "map"}, stop={"max_items": 6}
    )
    study = ogive.simulate(design, 20_000, population=population)
    assert_allclose(study.true_theta.mean(axis=0), population.mean, atol=0.03)
    assert_allclose(np.cov(study.true_theta.T), population.covariance, atol=0.05)
    for item in range(6):
        expected = oracle.probabilities(THREE, item, study.true_theta).mean(axis=0)
        assert_allclose(np.bincount(study.responses[:, item]) / 20_000, expected, atol=0.012)


@pytest.mark.parametrize("opening", [[], ["1"]])
def test_stepping_and_rebuilding_give_the_known_score(opening):
    design, answers = (
        Design(oracle.three_items(), select={"opening": opening}),
        {"1": 1, "2": 1, "3": 0},
    )
    assert design.start().item == (opening or ["2"])[0]
    for session in (design.run(answers.get), Session.from_answers(design, answers.items())):
        assert_allclose([*session.theta, *session.se], [0.315, 0.796], atol=1e-3)


def test_an_answer_leaves_the_old_session_as_it_was():
    start = DESIGNS["default"].start(seed=1)
    saved, right = start.to_json(), start.answer(start.item, 1)
    assert start.answer(start.item, 0).theta < 0 < right.theta
    assert start.to_json() == saved
    assert start.answer(start.item, 1).theta == right.theta
    assert (start.theta, start.se) == pytest.approx((0, 1), abs=1e-6)


def test_a_session_survives_pickling():
    session = DESIGNS["default"].start(seed=1)
    session = session.answer(session.item, 1)
    copy = pickle.loads(pickle.dumps(session))
    assert copy.answer(copy.item, 0).theta == session.answer(session.item, 0).theta


def test_bad_answers_are_refused():
    bank = ogive.Bank([2, 1], [[3, 1, -1, -3]] * 2, models="graded")
    session = Design(bank, responses={"lowest": 1}).start()
    for item, code, message in [
        ("2", 1, "not pending"),
        ("1", 0, "1 to 5"),
        ("1", 6, "1 to 5"),
        ("1", 1.5, "1 to 5"),
    ]:
        with pytest.raises(InputError, match=message):
            session.answer(item, code)
    top = session.answer("1", 5)
    assert_allclose([*top.theta, *top.se], [1.202, 0.776], atol=1e-3)
    with pytest.raises(InputError, match="the test is over"):
        top.end().answer("2", 1)
    with pytest.raises(InputError, match="answered twice"):
        Session.from_answers(session.design, [("1", 1), ("1", 1)])
    with pytest.raises(InputError, match="'9' is not in the bank"):
        Session.from_answers(session.design, [("9", 1)])


def test_a_saved_session_needs_its_own_design_and_must_be_whole():
    saved = DESIGNS["default"].start().to_json()
    with pytest.raises(InputError, match="another design"):
        Session.from_json(DESIGNS["randomesque"], saved)
    for damaged in (saved[:-9], "[]", json.dumps(json.loads(saved) | {"item": "nowhere"})):
        with pytest.raises(InputError):
            Session.from_json(DESIGNS["default"], damaged)


def test_a_session_saved_in_version_1_still_opens():
    folder = Path(__file__).parent / "stored"
    session = Session.from_json(
        ogive.read_design(folder / "design.toml"), (folder / "session.json").read_bytes()
    )
    assert [answer[:3] for answer in session.answers] == [
        ("1", 1, "answered"),
        ("2", 1, "answered"),
    ]
    assert_allclose(session.answer("3", 0).theta, 0.315, atol=1e-3)


@pytest.mark.parametrize(("policy", "scored"), [("ignore", np.nan), ("wrong", 0)])
@pytest.mark.parametrize("outcome", ["skipped", "timed_out"])
def test_unanswered_items_follow_the_stated_policy(outcome, policy, scored):
    bank = oracle.three_items()
    session = (
        Design(bank, select={"criterion": "fixed"}, unanswered={outcome: policy})
        .start()
        .answer("1", 1)
    )
    session = (session.skip if outcome == "skipped" else session.time_out)("2").answer("3", 1)
    line = oracle.grid(1, 8, 401)
    expected = oracle.posterior(bank, np.array([1, scored, 1]), ogive.Normal(), line) @ line
    assert_allclose(session.theta, expected, atol=1e-6)
    assert session.answers[1][:3] == ("2", None, outcome)


def test_a_skip_is_not_a_settled_estimate():
    design = Design(ONE, stop={"theta_change": 0.01, "se_change": 0.001})
    session = design.start()
    for response in (None, 1, None, 0, None, None):
        session = Session.from_json(design, session.answer(session.item, response).to_json())
    assert session.item is not None


def test_trial_items_are_mixed_in_and_leave_the_score_alone():
    bank = ogive.Bank([1, 1, 1, 0], [1, 0, -1, np.nan], models=["logistic"] * 3 + ["trial"])
    session = Design(bank).run({"1": 1, "2": 1, "3": 0, "4": 1}.get)
    assert ("4", 1) in [answer[:2] for answer in session.answers]
    assert_allclose(session.theta, 0.315, atol=1e-3)

    models = ["logistic"] * 30 + ["trial"] * 10
    bank = ogive.Bank(np.ones(40), np.r_[-2:2:30j, [np.nan] * 10], models=models)
    design = Design(bank, trial={"count": 3}, stop={"max_items": 10})
    study, plain = (ogive.simulate(d, 2000) for d in (design, design.replace(trial={"count": 0})))
    trial = study.items >= 30
    assert (trial.sum(axis=1) == 3).all()
    assert trial[:, 1:-1].any(axis=0).all()
    assert_allclose(np.bincount(study.items[trial])[30:], 600, rtol=0.15)
    assert_array_equal(study.theta, plain.theta)


@pytest.mark.parametrize("method", ["eap", "map", "mle", "wle", "robust"])
@pytest.mark.parametrize("traits", [1, 2])
def test_no_answer_to_a_trial_item_moves_any_estimate(traits, method):
    plain = oracle.random_bank(6, 10, traits, kinds=["3pl"])
    bank = ogive.Bank(
        np.vstack([np.zeros(traits), plain.slopes]),
        np.r_[np.nan, plain.intercepts[:, 0]],
        models=["trial", *plain.models],
        lower=np.r_[0, plain.lower],
    )
    pattern, report = [1, 1, 0, 0, 1, 1, 0, 1, 1, 0], {"person_fit": True}
    alone = ogive.score(plain, pattern, method, report=report)
    found = ogive.score(bank, [[code, *pattern] for code in (0, 1, 4, 99)], method, report=report)
    assert_allclose(found.theta - alone.theta, 0, atol=1e-5)
    assert_allclose(found.report["person_fit"] - alone.report["person_fit"], 0, atol=1e-5)


def test_seen_and_unrecorded_items_are_left_out():
    design, seen = DESIGNS["default"], ONE.ids[::2]
    session = Session.from_json(design, design.start(seen=seen).to_json()).run(lambda _: 1)
    assert not {answer.item for answer in session.answers} & set(seen)
    items = ogive.simulate(design, seen=[seen] * 20).items
    assert (items[items >= 0] % 2 == 1).all()
    study = ogive.simulate(Design(oracle.three_items()), responses=[[1, None, 0], [None] * 3])
    assert study.items.tolist() in ([[0, 2], [-1, -1]], [[2, 0], [-1, -1]])
    assert list(study.status) == ["ok", "no_answers"]


def test_subgroups_have_their_own_priors_everywhere():
    groups = {"young": {"mean": -1}, "old": {"mean": 1, "covariance": 0.25}}
    bank, line = oracle.three_items(ids="abc"), oracle.grid(1, 8, 401)
    design = Design(bank, prior={"by": "age", "groups": groups})
    priors = ogive.Normal(1, 0.25), ogive.Normal(-1), ogive.Normal()
    expected = [
        oracle.posterior(bank, np.array([1.0, 1, 0]), prior, line) @ line for prior in priors
    ]
    table = {
        "id": list("123"),
        "age": ["old", "young", None],
        "a": [1] * 3,
        "b": [1] * 3,
        "c": [0] * 3,
    }
    assert_allclose(ogive.score(design, table).theta, expected, atol=1e-5)
    assert_allclose(ogive.simulate(design, responses=table).theta, expected, atol=1e-5)
    session = Session.from_json(design, design.start(group="old").to_json())
    assert_allclose(session.run({"a": 1, "b": 1, "c": 0}.get).theta, expected[0], atol=1e-5)
    with pytest.raises(InputError, match="Did you mean 'young'"):
        design.start(group="yuong")


def test_reporting_scales():
    report = {"mean": 100, "sd": 15, "percentile": True, "expected_score": True, "interval": 0.9}
    session = Design(oracle.three_items(), report=report).run({"1": 1, "2": 1, "3": 0}.get)
    expected = {"score": 104.72, "score_se": 11.94, "percentile": 62.37, "expected_score": 1.706}
    assert {name: session.report[name] for name in expected} == pytest.approx(expected, abs=0.02)
    assert session.report["upper"] - session.report["lower"] == pytest.approx(
        2 * 1.645 * 0.796, abs=0.02
    )


def test_a_callback_sits_a_large_benchmark():
    rng = np.random.default_rng(5)
    a, b = rng.normal(1.2, 0.7, 20_000), rng.normal(size=20_000)
    right = rng.random(20_000) < 1 / (1 + np.exp(-a * (1.3 - b)))
    session = Design(ogive.Bank(a, -a * b), stop={"se": 0.08}).run(
        lambda item: right[int(item) - 1]
    )
    assert len(session.answers) < 120
    assert session.theta == pytest.approx(1.3, abs=0.25)


def test_a_users_criterion_may_not_rank_nan():
    class Broken(ogive.Criterion):
        def merit(self, cohort):
            return np.full(cohort.available.shape, np.nan)

    with pytest.raises(InputError, match="Broken gave an item a merit of NaN"):
        Design(ONE, select={"criterion": Broken()}).start()
