"""The one-trait grid: long tests, bundled answers, Jeffreys' prior and credible intervals."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ogive
from ogive.quadrature.shared_grid.means import weighted_rows
from tests import oracle


def test_a_long_test_stays_on_the_shared_grid_even_when_ability_changes_halfway():
    """By then the likelihood at the final estimate is below 1e-400 of the peak's."""
    rng = np.random.default_rng(1)
    bank = ogive.Bank(rng.uniform(1, 2, 2000), rng.normal(0, 1.5, 2000))
    early, late = oracle.random_patterns(1, bank, np.array([[3.0], [-3.0]]))
    pattern, line = np.r_[early[:800], late[800:]], oracle.grid(1, 2, 2001)
    posterior = ogive.posterior(bank, pattern)
    exact = oracle.mean_and_sd(line, oracle.posterior(bank, pattern, ogive.Normal(), line))
    assert posterior.rule_for(0)[0] == "shared grid"
    found = posterior.moments()
    assert_allclose([found.theta[0], found.se[0]], exact, 0, 1e-5)


def test_a_test_with_no_limit_moves_to_a_finer_grid_and_is_restored_exactly():
    bank = oracle.random_bank(2, 400, kinds=["2pl"])
    design, line = ogive.Design(bank, stop={"se": 0.01}), oracle.grid(1, 3, 601)
    pattern = oracle.random_patterns(2, bank, np.array([[0.5]]))[0]
    session = design.run(lambda item: pattern[bank.position(item)], seed=1)
    exact = oracle.mean_and_sd(line, oracle.posterior(bank, pattern, ogive.Normal(), line))
    assert_allclose([session.theta, session.se], exact, 0, 1e-5)
    assert ogive.Posterior(session.cohort).rule_for(0)[0] == "shared grid"
    assert ogive.Session.from_json(design, session.to_json()).theta == session.theta


def test_bundles_take_gaps_any_categories_and_trial_items():
    scored = oracle.random_bank(3, 14)
    trial, rng = np.isin(np.arange(14), [1, 6]), np.random.default_rng(3)
    bank = ogive.Bank(
        scored.slopes * ~trial[:, None],
        np.where(trial[:, None], np.nan, scored.intercepts),
        models=np.where(trial, "trial", scored.models).tolist(),
        weights=scored.weights,
        lower=scored.lower * ~trial,
        upper=scored.upper,
    )
    patterns = oracle.random_patterns(3, scored, rng.normal(size=(20, 1)))
    patterns[rng.random(patterns.shape) < 0.3] = np.nan
    patterns[:, [1, 6]] = 7
    found, line = ogive.score(bank, patterns), oracle.grid(1, 8, 801)
    patterns[:, [1, 6]] = np.nan
    for pattern, theta, se in zip(patterns, found.theta, found.se, strict=True):
        exact = oracle.mean_and_sd(line, oracle.posterior(scored, pattern, ogive.Normal(), line))
        assert_allclose([theta, se], exact, 0, 1e-5)


@pytest.mark.parametrize("kind", [{"kinds": ["3pl"]}, {"kinds": ["2pl", "graded"], "steep": 3.0}])
def test_a_test_under_jeffreys_prior_is_within_1e_5_at_every_step(kind):
    bank, line = oracle.random_bank(4, 40, **kind), oracle.grid(1, 4 - 4 / 8000, 8000)
    design = ogive.Design(bank, prior=ogive.Jeffreys(), stop={"max_items": 10})
    for pattern in oracle.random_patterns(4, bank, np.array([[-2.5], [0.5]])):
        session, likelihood, information = design.start(), 1.0, 0.0
        while session.item:
            item = bank.position(session.item)
            session = session.answer(session.item, pattern[item])
            likelihood *= oracle.probabilities(bank, item, line)[:, int(pattern[item])]
            information += oracle.information(bank, item, line)[:, 0, 0]
            weights = likelihood * np.sqrt(information)
            exact = oracle.mean_and_sd(line, weights / weights.sum())
            assert_allclose([session.theta, session.se], exact, 0, 1e-5)


@pytest.mark.parametrize("level", [0.5, 0.95, 0.9999])
@pytest.mark.parametrize("kind", [{"kinds": ["3pl"], "steep": 2.0}, {"steep": 20.0}])
def test_credible_intervals_are_within_1e_4(kind, level):
    bank, line = oracle.random_bank(5, 12, **kind), oracle.grid(1, 7, 70_001)
    patterns = oracle.random_patterns(5, bank, np.array([[-3], [0.2], [3]]))
    for pattern, [ends] in zip(
        patterns, ogive.posterior(bank, patterns).interval(level), strict=True
    ):
        mass = oracle.posterior(bank, pattern, ogive.Normal(), line)
        exact = np.interp([(1 - level) / 2, (1 + level) / 2], mass.cumsum() - mass / 2, line[:, 0])
        assert_allclose(ends, exact, 0, 1e-4)


def test_means_of_a_table_are_rounded_alike_for_twin_items_and_in_any_company():
    rng = np.random.default_rng(5)
    table = np.tile(rng.normal(size=(37, 331)), 3)
    weights = rng.random((11, 37)) * (abs(np.arange(37) - rng.integers(37, size=(11, 1))) < 9)
    weights[4] = 0
    together = weighted_rows(weights, table, rng.permutation(11))
    assert_allclose(together, weights @ table, atol=1e-13)
    assert (together[:, :331] == together[:, -331:]).all()
    for row in range(11):
        assert (weighted_rows(weights[[row]], table, np.arange(1)) == together[row]).all()
