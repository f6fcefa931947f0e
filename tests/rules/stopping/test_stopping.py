import numpy as np
import pytest
from numpy.testing import assert_allclose

import ogive
from tests import oracle

BANK = oracle.random_bank(1, 120)


def path(design, theta=0.4):
    """The session after each answer."""
    pattern = oracle.random_patterns(2, design.bank, np.full((1, len(design.bank.traits)), theta))[
        0
    ]
    sessions = [design.start(seed=1)]
    while (last := sessions[-1]).item:
        sessions.append(last.answer(last.item, pattern[design.bank.position(last.item)]))
    return sessions[1:]


def unused_information(session):
    left = [BANK.position(item) for item in set(BANK.ids) - {a.item for a in session.answers}]
    return max(oracle.information(BANK, item, session.theta[None]).item() for item in left)


@pytest.mark.parametrize(
    ("key", "limit", "measure"),
    [
        ("se", 0.3, lambda before, now: now.se[0]),
        ("theta_change", 0.03, lambda before, now: abs(now.theta - before.theta)[0]),
        ("se_change", 0.01, lambda before, now: abs(now.se - before.se)[0]),
        ("min_information", 0.7, lambda before, now: unused_information(now)),
        (
            "min_gain",
            0.01,
            lambda _, now: now.se[0] - (now.se[0] ** -2 + unused_information(now)) ** -0.5,
        ),
    ],
)
def test_a_rule_stops_the_first_time_that_it_is_met(key, limit, measure):
    sessions = path(ogive.Design(BANK, stop={key: limit}))
    *earlier, last = map(measure, sessions, sessions[1:])
    assert last < limit <= min(earlier)
    assert sessions[-1].stop_reason == key


def test_lengths_bound_the_other_rules():
    assert len(path(ogive.Design(BANK, stop={"se": 0.9, "min_items": 7}))) == 7
    ended = path(ogive.Design(BANK, stop={"se": 0.01, "max_items": 9}))
    assert (len(ended), ended[-1].stop_reason) == (9, "max_items")


def test_with_no_table_a_test_stops_at_an_se_of_03_or_30_items_a_trait():
    assert path(ogive.Design(BANK))[-1].stop_reason == "se"
    assert len(path(ogive.Design(oracle.random_bank(1, 70, 2, ["2pl"], steep=0.3)))) == 60


def test_each_trait_has_its_own_target():
    design = ogive.Design(oracle.random_bank(3, 90, 3), stop={"se": [0.6, 0.45, np.inf]})
    *_, before, last = path(design)
    assert (last.se[:2] <= [0.6, 0.45]).all()
    assert (before.se[:2] > [0.6, 0.45]).any()


def test_an_se_does_not_collapse_in_many_traits():
    bank = ogive.Bank(np.vstack([1.5 * np.eye(6)] * 2), np.zeros(12))
    session = ogive.Session.from_answers(ogive.Design(bank, estimate={"method": "eap"}), [("1", 1)])
    assert_allclose([session.theta, session.se], [[0.530] + [0] * 5, [0.848] + [1] * 5], atol=0.01)
    assert session.item is not None


def test_no_item_comes_twice():
    session = ogive.Design(ogive.Bank([1] * 3, [0] * 3), stop={"se": 0.01, "max_items": 10}).run(
        lambda _: 1
    )
    assert [answer.item for answer in session.answers] == ["1", "2", "3"]
    assert session.stop_reason == "bank_exhausted"


def test_an_mle_that_does_not_exist_cannot_end_the_test():
    bank = oracle.three_items(lower=0.2)
    session = ogive.Design(bank, estimate={"method": "mle"}, stop={"se": 5}).run(lambda _: 0)
    assert (session.status, session.stop_reason) == ("no_maximum", "bank_exhausted")
    assert np.isnan(session.theta).all()
    eap = ogive.score(bank, [0, 0, 0])
    assert_allclose([eap.theta.item(), eap.se.item()], [-0.959, 0.812], atol=1e-3)


@pytest.mark.parametrize(
    ("preset", "shortest", "longest", "se"),
    [("adult", 4, 12, 0.3), ("adult-recommended", 4, 8, 0.3), ("paediatric", 5, 12, 0.4)],
)
def test_promis_presets(preset, shortest, longest, se):
    bank = oracle.random_bank(4, 30, kinds=["graded"], steep=2)
    design = ogive.Design(bank, stop={"preset": f"promis-{preset}"}, report={"scale": "t"})
    study = ogive.simulate(design, theta=np.linspace(-6, 6, 300))
    assert study.length.min() == shortest
    assert study.length.max() <= longest
    assert (study.length[study.stop_reason == "max_items"] == longest).all()
    assert ((study.se[:, 0] <= se) == (study.stop_reason == "se")).all()
    assert ("se_change" in study.stop_reason) == ("recommended" in preset)
    assert_allclose(study.scores.report["score"], 50 + 10 * study.theta[:, 0])


def test_intervals_classify_among_several_cuts():
    stop = {"cuts": [-1, 1], "labels": ["low", "middle", "high"], "alpha": 0.1, "max_items": 40}
    study = ogive.simulate(ogive.Design(BANK, stop=stop), 1000)
    clear = np.abs(study.theta - [-1, 1]).min(axis=1) >= 1.6448536 * study.se[:, 0]
    assert (clear == (study.stop_reason == "classified")).all()
    expected = np.array(stop["labels"])[np.digitize(study.theta[:, 0], [-1, 1])]
    assert (study.scores.report["decision"] == expected).all()


@pytest.mark.parametrize(
    ("cuts", "edge", "right", "rate"),
    [
        ([0.5], 0.2, "below", 0.05),
        ([0.5], 0.8, "above", 0.1),
        ([-1, 1], 0.7, "1", 0.05),
        ([-1, 1], 1.3, "2", 0.1),
    ],
)
def test_sprt_keeps_its_error_rates_at_the_edges_of_indifference(cuts, edge, right, rate):
    stop = {"cuts": cuts, "classify": "sprt", "delta": 0.3, "alpha": 0.05, "beta": 0.1}
    study = ogive.simulate(
        ogive.Design(oracle.random_bank(5, 400), stop=stop), theta=np.full(5000, edge)
    )
    wrong = (study.scores.report["decision"] != right).mean()
    assert rate / 3 < wrong <= rate + 2 * np.sqrt(rate * (1 - rate) / 5000)
    assert (study.stop_reason == "classified").mean() > 0.99


def test_a_time_limit_ends_sessions_and_simulations_even_before_min_items():
    design = ogive.Design(BANK, stop={"seconds": 100, "min_items": 10, "seconds_per_item": 30})
    session = design.start()
    session = session.answer(session.item, 1, seconds=60)
    assert session.answer(session.item, 1, seconds=39).item
    assert session.answer(session.item, 1, seconds=40).stop_reason == "time_limit"
    late = session.answer(session.item, 1, seconds=41)
    assert (late.stop_reason, late.answers) == ("time_limit", session.answers)
    assert set(ogive.simulate(design, 5).length) == {4}
    untimed = design.replace(stop={"seconds": 100, "max_items": 7})
    with pytest.raises(ogive.InputError, match="without seconds_per_item"):
        ogive.simulate(untimed, 5)
    assert set(ogive.simulate(untimed.changed(stop={"seconds_per_item": 0}), 5).length) == {7}


@pytest.mark.parametrize("traits", [1, 3])
@pytest.mark.parametrize("rule", [{"min_gain": 0.012}, {"min_information": 0.5}], ids=str)
def test_a_large_study_finds_the_best_item_left_as_a_session_does(rule, traits):
    bank = oracle.random_bank(3, 60, traits)
    design = ogive.Design(bank, stop=rule, estimate={"method": "map"})
    study = ogive.simulate(design, 600, seed=1)
    assert study.length.std() > 0
    for person in range(5):
        answers = iter(study.responses[person])
        session = design.run(lambda _, answers=answers: next(answers))
        assert (len(session.answers), session.stop_reason) == (study.length[person], *rule)


@pytest.mark.parametrize("sprt", [{}, {"classify": "sprt", "delta": 0.15}], ids=str)
def test_curtailment_saves_items_and_seldom_changes_a_decision(sprt):
    bank = oracle.random_bank(4, 150, kinds=["3pl"])
    design = ogive.Design(bank, stop={"cuts": [-0.4, 0.5], "max_items": 30, **sprt})
    curtailing = design.changed(stop={"curtail": 0.98})
    whole, short = (ogive.simulate(each, 3000, seed=1) for each in (design, curtailing))
    curtailed, decisions = short.stop_reason == "curtailed", short.scores.report["decision"]
    assert short.length.mean() < 0.95 * whole.length.mean()
    assert (decisions != whole.scores.report["decision"])[curtailed].mean() < 0.02
    recorded = np.full((3000, 151), np.nan)
    np.put_along_axis(recorded, short.items, short.responses, axis=1)
    assert (ogive.score(curtailing, recorded[:, :150]).report["decision"] == decisions).all()
