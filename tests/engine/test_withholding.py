"""No way of withholding answers raises the pass rate.

Each simulee has a full set of answers, and is tested once honestly and once under each strategy.
"""

from functools import cache

import numpy as np
import pytest

import ogive
from ogive.irt import SKIPPED, TIMED_OUT, DenseResponses
from tests import oracle

LEVELS, EACH = (-1.2, -0.7, -0.3, 0.2), 1000
THETA = np.repeat(LEVELS, EACH)[:, None]
PASS_MARK = {"cuts": [-0.3], "labels": ["fail", "pass"]}

BANKS = {
    "keyed": oracle.random_bank(1, 60, kinds=["3pl"], attributes={"key": ["A"] * 60}),
    "marked by a platform": oracle.random_bank(1, 60, kinds=["3pl"]),
    "given part marks by a platform": oracle.random_bank(2, 60, kinds=["2pl", "graded"]),
}
DESIGNS = {
    "min_items": {"stop": PASS_MARK | {"min_items": 8, "max_items": 30}},
    "no min_items": {"stop": PASS_MARK | {"max_items": 12}},
    "se": {"stop": PASS_MARK | {"min_items": 4, "se": 0.45}},
    "sprt": {"stop": PASS_MARK | {"classify": "sprt", "delta": 0.3, "max_items": 25}},
    "mle": {"stop": PASS_MARK | {"min_items": 5, "max_items": 8}, "final": {"method": "mle"}},
}


@cache
def honest(bank, design):
    design = ogive.Design(BANKS[bank], **DESIGNS[design])
    answers = oracle.random_patterns(3, design.bank, THETA)
    return design, answers, ogive.simulate(design, responses=answers)


def passed(scores):
    return scores.report["decision"] == "pass"


def omissions(bank, answers):
    """Which answers each strategy withholds. The first knows exactly which would be wrong."""
    expected = bank.probabilities(THETA)[:, :, 0]
    chance = np.random.default_rng(4).random(answers.shape)
    return {
        "every wrong answer": answers == 0,
        "half of the wrong answers": (answers == 0) & (chance < 0.5),
        "all but full marks": answers < bank.categories - 1,
        "hard items": expected > 0.5,
        "easy items": expected < 0.3,
        "a tenth at random": chance < 0.1,
    }


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("bank", BANKS)
def test_skipping_and_timing_out_raise_no_pass_rate(bank, design):
    design, answers, fair = honest(bank, design)
    for at, (name, withheld) in enumerate(omissions(design.bank, answers).items()):
        values = np.where(withheld, (SKIPPED, TIMED_OUT)[at % 2], answers).astype(np.int8)
        recorded = DenseResponses(item_ids=design.bank.ids, values=values)
        study = ogive.simulate(design, responses=recorded)
        gain = (1.0 * passed(study.scores) - passed(fair.scores)).reshape(len(LEVELS), EACH)
        assert (gain.mean(axis=1) <= 3 * gain.std(axis=1) / EACH**0.5).all(), name


def test_the_same_skips_do_pay_where_the_design_says_to_ignore_them():
    design, answers, fair = honest("marked by a platform", "min_items")
    values = np.where(answers == 0, SKIPPED, answers).astype(np.int8)
    lenient = design.replace(unanswered={"skipped": "ignore"})
    study = ogive.simulate(
        lenient, responses=DenseResponses(item_ids=design.bank.ids, values=values)
    )
    assert passed(study.scores).mean() > passed(fair.scores).mean() + 0.2


def passes_by_stopping(design, study):
    """Who would pass by stopping after some item of their honest test."""
    so_far = np.full((len(study), len(design.bank)), np.nan)
    passing = np.zeros(len(study), bool)
    for step in range(study.length.max() - 1):
        rows = np.flatnonzero(study.length > step + 1)
        so_far[rows, study.items[rows, step]] = study.responses[rows, step]
        passing[rows] |= passed(ogive.score(design, so_far[rows]))
    return passing


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("bank", list(BANKS)[1:])
def test_nobody_who_would_fail_can_pass_by_stopping_at_the_best_moment(bank, design):
    design, _, fair = honest(bank, design)
    assert not (passes_by_stopping(design, fair) & ~passed(fair.scores)).any()


def test_stopping_while_ahead_does_pay_where_the_design_goes_by_the_estimate():
    design, _, fair = honest("marked by a platform", "min_items")
    lenient = design.replace(unanswered={"not_reached": "ignore"})
    assert (passes_by_stopping(lenient, fair) & ~passed(fair.scores)).mean() > 0.1


@pytest.mark.parametrize("bank", list(BANKS)[:2])
def test_live_sessions_give_what_the_replays_above_do(bank):
    design, answers, fair = honest(bank, "min_items")
    people = np.arange(0, len(answers), 100)
    values = np.where(answers == 0, SKIPPED, answers).astype(np.int8)[people]
    replay = ogive.simulate(
        design, responses=DenseResponses(item_ids=design.bank.ids, values=values)
    )
    timed = design.changed(stop={"seconds": 100})
    for at, person in enumerate(people):
        own = dict(zip(design.bank.ids, answers[person], strict=True))
        skipping = design.run(lambda item, own=own: own[item] or None)
        assert skipping.report == {k: column[at] for k, column in replay.scores.report.items()}
        session = timed.start()
        while session.item and not passed(fair.scores)[person]:
            out_of_time = session.answer(session.item, own[session.item], seconds=100)
            for ended in (session, session.end(), out_of_time):
                assert ended.report["decision"] != "pass"
            session = session.answer(session.item, own[session.item])


def test_leaving_gaps_in_a_fixed_form_passes_nobody_new():
    bank = BANKS["keyed"].select(BANKS["keyed"].ids[:30])
    answers = oracle.random_patterns(3, bank, THETA)
    gaps = np.where(answers == 0, np.nan, answers)
    stop = PASS_MARK | {"min_items": 8}
    fair = passed(ogive.score(ogive.Design(bank, stop=stop), answers))
    declared = ogive.Design(bank, stop=stop, responses={"skipped": [""], "lowest": 0})
    assert (passed(ogive.score(declared, gaps)) == fair).all()
    in_order = ogive.Design(bank, stop=stop, select={"criterion": "fixed"})
    assert not (passed(ogive.score(in_order, gaps)) & ~fair).any()
