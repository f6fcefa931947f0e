"""Posteriors kept from one answer to the next: their accuracy, and what must not depend on them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive
from tests import oracle

BANKS = {
    "mixed": {},
    "3pl": {"kinds": ["3pl"]},
    "steep": {"kinds": ["2pl", "graded"], "steep": 2.2},
    "steep-3pl": {"kinds": ["3pl"], "steep": 2.0},
}


def design_on(bank, stop=None, **estimate):
    prior = ogive.Normal(covariance=0.5 + 0.5 * np.eye(len(bank.traits)))
    stop = stop or {"max_items": 12}
    return ogive.Design(bank, prior=prior, stop=stop, estimate={"method": "eap", **estimate})


def sessions(design, pattern):
    """After each answer. NaN skips the item."""
    session = design.start(seed=1)
    while session.item:
        response = pattern[design.bank.position(session.item)]
        yield (session := session.answer(session.item, None if np.isnan(response) else response))


def answers_of(session):
    bank, pattern = session.design.bank, np.full(len(session.design.bank), np.nan)
    for answer in session.answers:
        pattern[bank.position(answer.item)] = np.nan if answer.response is None else answer.response
    return pattern


def working(session):
    return [session.cohort.theta[0], session.cohort.se[0]]


@pytest.mark.parametrize(("traits", "points"), [(2, 161), (3, 57)])
@pytest.mark.parametrize("kind", BANKS)
def test_the_working_estimate_is_within_1e_3_at_every_step(kind, traits, points):
    design = design_on(oracle.random_bank(traits, 24, traits, **BANKS[kind]))
    bank, theta = design.bank, oracle.grid(traits, 5.6, points)
    theta = theta[((theta @ design.prior.precisions[0]) * theta).sum(axis=1) < 40]
    for pattern in oracle.random_patterns(1, bank, np.outer([-1.5, 2], np.ones(traits))):
        weights = oracle.posterior(bank, np.full(24, np.nan), design.prior, theta)
        for session in sessions(design, pattern):
            item = bank.position(session.answers[-1].item)
            weights *= oracle.probabilities(bank, item, theta)[:, int(pattern[item])]
            exact = oracle.mean_and_sd(theta, weights / weights.sum())
            assert_allclose(working(session), exact, 0, 1e-3)


@pytest.mark.parametrize("bounds", [(-4, 4), (-1, 1.5), (1, 30)])
def test_and_under_bounds(bounds):
    design = design_on(oracle.random_bank(3, 24, 2, kinds=["3pl"]), bounds=bounds)
    low, high = bounds[0], min(bounds[1], 7)
    nodes, widths = np.polynomial.legendre.leggauss(60)
    cells = np.indices((60, 60)).reshape(2, -1).T
    theta, volumes = low + (high - low) * (nodes[cells] + 1) / 2, widths[cells].prod(axis=1)
    for session in sessions(design, oracle.random_patterns(3, design.bank, np.ones((1, 2)))[0]):
        weights = volumes * oracle.posterior(design.bank, answers_of(session), design.prior, theta)
        exact = oracle.mean_and_sd(theta, weights / weights.sum())
        assert_allclose(working(session), exact, 0, 1e-3)
        assert_allclose([session.theta, session.se], exact, 0, 1e-3)


@pytest.mark.parametrize(("traits", "atol"), [(4, 1e-3), (6, 1e-2), (8, 1e-2)])
@pytest.mark.parametrize("kind", ["3pl", "steep"])
def test_and_in_more_traits(kind, traits, atol):
    """Independent one-trait tests, seen through a mixing matrix, have a known posterior."""
    mixing = np.eye(traits) + np.random.default_rng(traits).normal(0, 0.15, (traits, traits))
    plain, owner = oracle.random_bank(traits, 3 * traits, **BANKS[kind]), np.arange(3 * traits) // 3
    slopes = plain.slopes * np.linalg.inv(mixing)[owner]
    bank = ogive.Bank(slopes, plain.intercepts, models=plain.models, lower=plain.lower)
    prior, line = ogive.Normal(covariance=mixing @ mixing.T), oracle.grid(1, 8, 401)
    design = ogive.Design(bank, prior=prior, stop={"max_items": 12}, estimate={"method": "eap"})
    for session in sessions(design, oracle.random_patterns(1, plain, np.array([[0.8]]))[0]):
        parts = (np.where(owner == trait, answers_of(session), np.nan) for trait in range(traits))
        weights = (oracle.posterior(plain, part, ogive.Normal(), line) for part in parts)
        means, sds = np.squeeze([oracle.mean_and_sd(line, w) for w in weights]).T
        assert_allclose(working(session), [mixing @ means, np.sqrt(mixing**2 @ sds**2)], 0, atol)


@pytest.mark.parametrize("traits", [3, 7])
def test_a_restored_session_is_an_unbroken_one_and_reports_the_batch_score(traits):
    design = design_on(oracle.random_bank(4, 28, traits), {"max_items": 8})
    pattern = oracle.random_patterns(4, design.bank, np.zeros((1, traits)))[0]
    pattern[design.bank.position(design.start(seed=1).item)] = pattern[::4] = np.nan
    restored = design.start(seed=1)
    for session in sessions(design, pattern):
        restored = ogive.Session.from_json(design, restored.to_json()).record(session.answers[-1])
        assert restored.item == session.item
        assert_array_equal(working(restored), working(session))
        batch = ogive.score(design, answers_of(session))
        assert_allclose([session.theta, session.se], [batch.theta[0], batch.se[0]], 0, 1e-9)


def test_a_study_does_not_depend_on_who_shares_a_block_and_reports_batch_scores():
    design = design_on(oracle.random_bank(5, 30, 3), {"se": 0.55, "max_items": 15})
    study = ogive.simulate(design, 40, seed=2)
    assert_array_equal(ogive.simulate(design, 3, seed=2).theta, study.theta[:3])
    patterns = np.full((40, 30), np.nan)
    rows, steps = np.nonzero(study.items >= 0)
    patterns[rows, study.items[rows, steps]] = study.responses[rows, steps]
    assert len(set(np.bincount(rows))) > 2
    assert_allclose(study.theta, ogive.score(design, patterns).theta, 0, 1e-9)


@pytest.mark.parametrize("means", [np.zeros(3), np.linspace(-1, 1, 120).reshape(40, 3)])
def test_people_with_the_same_answers_are_scored_as_if_each_were_alone(means):
    bank = oracle.random_bank(7, 3, 3, kinds=["3pl"])
    patterns = oracle.random_patterns(7, bank, np.zeros((40, 3)))
    together = ogive.score(bank, patterns, prior=ogive.Normal(means))
    for row, mean in enumerate(np.broadcast_to(means, (40, 3))):
        alone = ogive.score(bank, patterns[row], prior=ogive.Normal(mean))
        assert_array_equal([alone.theta[0], alone.se[0]], [together.theta[row], together.se[row]])


def test_a_test_stops_only_if_the_reported_score_meets_the_rule():
    bank, checked = oracle.random_bank(6, 24, 2), 0
    pattern = oracle.random_patterns(6, bank, np.zeros((1, 2)))[0]
    for session in sessions(design_on(bank), pattern):
        if (kept := session.cohort.se.max()) < (reported := session.se.max()):
            target = (kept + reported) / 2
            *_, last = sessions(design_on(bank, {"se": target}), pattern)
            assert last.stop_reason == "se"
            assert last.se.max() <= target
            checked += 1
    assert checked


def test_a_kept_lattice_follows_answers_that_it_held_impossible():
    bank = ogive.Bank(np.tile(np.eye(2), (20, 1)) * 6, np.full(40, -150.0))
    design = ogive.Design(bank, select={"criterion": "fixed"}, stop={"max_items": 40})
    *_, session = sessions(design, np.ones(40))
    line = 25 + oracle.grid(1, 8, 2001)
    one_trait = ogive.Bank(np.full(20, 6.0), np.full(20, -150.0))
    mean, sd = oracle.mean_and_sd(
        line, oracle.posterior(one_trait, np.ones(20), ogive.Normal(), line)
    )
    for found in working(session), [session.theta, session.se]:
        assert_allclose(found, [np.tile(mean, 2), np.tile(sd, 2)], 0, 1e-3)
