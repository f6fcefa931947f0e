"""Default estimates against brute force, on random banks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq, linprog, minimize

import ogive
from tests import oracle

BANKS = {
    "mixed": {},
    "3pl": {"kinds": ["3pl"]},
    "steep": {"kinds": ["2pl", "graded"], "steep": 2.2},
    "steep-3pl": {"kinds": ["3pl"], "steep": 2.0},
}


def correlated(traits, rho=0.5):
    return ogive.Normal(np.linspace(-0.3, 0.3, traits), rho + (1 - rho) * np.eye(traits))


def patterns_for(bank, seed, people, spread=1.5):
    """From a few answers to all, the last of them at random whatever the ability."""
    rng = np.random.default_rng(seed)
    patterns = oracle.random_patterns(seed, bank, rng.normal(0, spread, (people, len(bank.traits))))
    patterns[-1] = rng.integers(bank.categories)
    lengths = np.geomspace(1, len(bank), people)[:, None]
    return np.where(
        rng.permuted(np.tile(np.arange(len(bank)), (people, 1)), axis=1) < lengths, patterns, np.nan
    )


def assert_moments(bank, patterns, prior, theta, atol, weigh=oracle.posterior):
    found = ogive.score(bank, patterns, "eap", prior)
    for row, pattern in enumerate(patterns):
        expected = oracle.mean_and_sd(theta, weigh(bank, pattern, prior, theta))
        assert_allclose([found.theta[row], found.se[row]], expected, 0, atol)


@pytest.mark.parametrize(
    "prior", [ogive.Normal(), ogive.Normal(1, 9), ogive.Normal(-2, 0.04)], ids=str
)
@pytest.mark.parametrize("kind", [*BANKS.values(), {"steep": 20.0}], ids=[*BANKS, "cliffs"])
def test_one_trait_eap_is_within_1e_5(kind, prior):
    bank = oracle.random_bank(5, 60, **kind)
    theta = oracle.grid(1, 25, 25_001)
    assert_moments(bank, patterns_for(bank, 5, 6, spread=3), prior, theta, 1e-5)


def test_a_far_peak_behind_a_guessing_floor_is_found():
    """Up to 7 prior SDs these answers look like guesses, and the true peak lies beyond."""
    bank = ogive.Bank(np.full(200, 3.0), -3 * np.linspace(9, 11, 200), lower=0.2)
    pattern = oracle.random_patterns(6, bank, np.array([[10.5]]))
    assert_moments(bank, pattern, ogive.Normal(), oracle.grid(1, 14, 5001), 1e-5)
    assert ogive.score(bank, pattern, "map").theta.item() > 10


@pytest.mark.parametrize(("traits", "points", "people"), [(2, 241, 8), (3, 75, 5), (4, 31, 3)])
@pytest.mark.parametrize("kind", BANKS)
def test_eap_in_up_to_four_traits_is_within_1e_3(kind, traits, points, people):
    settings = BANKS[kind] | ({"steep": 1.3} if traits == 4 and "steep" in kind else {})
    bank = oracle.random_bank(traits, {2: 30, 3: 15, 4: 8}[traits], traits, **settings)
    prior, theta = correlated(traits), oracle.grid(traits, 5.6, points)
    theta = theta[((theta @ np.linalg.inv(prior.covariance)) * theta).sum(axis=1) < 50]
    assert_moments(bank, patterns_for(bank, traits, people), prior, theta, 1e-3)


@pytest.mark.parametrize("traits", [5, 8, 12])
@pytest.mark.parametrize("kind", BANKS)
def test_eap_in_many_traits_is_within_1e_2(kind, traits):
    """Independent one-trait tests, seen through a mixing matrix, have a known posterior."""
    rng = np.random.default_rng(traits)
    mixing = np.eye(traits) + rng.normal(0, 0.15, (traits, traits))
    plain, owner = oracle.random_bank(traits, 8 * traits, **BANKS[kind]), np.arange(8 * traits) // 8
    parameters = {name: getattr(plain, name) for name in ("models", "weights", "lower", "upper")}
    bank = ogive.Bank(plain.slopes * np.linalg.inv(mixing)[owner], plain.intercepts, **parameters)
    pattern, line = (
        oracle.random_patterns(traits, plain, np.array([[0.4]]))[0],
        oracle.grid(1, 8, 2001),
    )
    parts = (np.where(owner == trait, pattern, np.nan) for trait in range(traits))
    moments = [
        oracle.mean_and_sd(line, oracle.posterior(plain, p, ogive.Normal(), line)) for p in parts
    ]
    means, sds = np.squeeze(moments).T
    found = ogive.score(bank, pattern, "eap", ogive.Normal(covariance=mixing @ mixing.T))
    assert_allclose(found.theta[0], mixing @ means, 0, 1e-2)
    assert_allclose(found.se[0], np.sqrt(mixing**2 @ sds**2), 0, 1e-2)


@pytest.mark.parametrize("prior", [ogive.Uniform, ogive.Jeffreys])
@pytest.mark.parametrize(("traits", "cells", "atol"), [(1, 12_000, 1e-5), (2, 150, 1e-3)])
def test_eap_under_bounded_priors(prior, traits, cells, atol):
    def weigh(bank, pattern, _, theta):
        weights = oracle.posterior(bank, pattern, None, theta)
        if prior is ogive.Jeffreys:
            answered = np.flatnonzero(~np.isnan(pattern))
            weights *= np.sqrt(
                np.linalg.det(sum(oracle.information(bank, i, theta) for i in answered))
            )
        return weights / weights.sum()

    bank, midpoints = oracle.random_bank(7, 18, traits), oracle.grid(traits, 2 - 2 / cells, cells)
    assert_moments(bank, patterns_for(bank, 7, 6, 2.5)[3:], prior(-2, 2), midpoints, atol, weigh)


def test_credible_intervals_hold_their_share_of_the_posterior():
    for traits, points, atol in ((1, 20_001, 1e-4), (2, 601, 5e-3)):
        bank, prior = oracle.random_bank(8, 6, traits, kinds=["3pl"]), correlated(traits)
        pattern, theta = np.array([1, 1, 0, 1, 1, 0.0]), oracle.grid(traits, 6, points)
        weights = oracle.posterior(bank, pattern, prior, theta)
        for trait, ends in enumerate(ogive.posterior(bank, pattern, prior).interval(0.9)[0]):
            axis, cell = np.unique(theta[:, trait], return_inverse=True)
            mass = np.bincount(cell, weights)
            assert_allclose(ends, np.interp([0.05, 0.95], mass.cumsum() - mass / 2, axis), 0, atol)


@pytest.mark.parametrize("method", ["mle", "map"])
def test_one_trait_modes_are_global(method):
    bank, rng = oracle.random_bank(9, 9, kinds=["3pl", "4pl"], steep=1.6), np.random.default_rng(9)
    patterns, theta = rng.integers(2, size=(150, 9)).astype(float), oracle.grid(1, 40, 16_001)
    found = ogive.score(bank, patterns, method)
    for pattern, estimate, status in zip(patterns, found.theta, found.status, strict=True):
        points = np.vstack([theta, np.nan_to_num(estimate)])
        heights = (
            oracle.log_likelihood(bank, pattern, points) - (method == "map") * points[:, 0] ** 2 / 2
        )
        at_infinity = max(heights[0], heights[-2]) >= heights[:-1].max() - 1e-10
        assert status == ("no_maximum" if at_infinity else "ok")
        assert at_infinity or heights[-1] >= heights[:-1].max() - 1e-10


def test_map_in_two_traits_finds_the_higher_peak_despite_guessing():
    bank, rng = oracle.random_bank(10, 10, 2, kinds=["3pl"], steep=1.8), np.random.default_rng(10)
    patterns, theta = rng.integers(2, size=(150, 10)).astype(float), oracle.grid(2, 4, 61)
    for pattern, estimate in zip(patterns, ogive.score(bank, patterns, "map").theta, strict=True):
        weights = oracle.posterior(
            bank, pattern, ogive.Normal([0, 0]), np.vstack([theta, estimate])
        )
        assert weights.argmax() == len(theta)


def test_mle_in_three_traits_exists_exactly_when_no_plane_separates_the_answers():
    bank, rng = oracle.random_bank(11, 8, 3, kinds=["2pl"]), np.random.default_rng(11)
    patterns = rng.integers(2, size=(120, 8))
    statuses = ogive.score(bank, patterns, "mle").status
    for pattern, status in zip(patterns, statuses, strict=True):
        signed = (2 * pattern - 1)[:, None] * bank.slopes
        separation = -linprog(-signed.sum(axis=0), -signed, np.zeros(8), bounds=(-1, 1)).fun
        assert status == ("no_maximum" if separation > 1e-9 else "ok")
    assert set(statuses) == {"ok", "no_maximum"}


def test_bounded_mle_in_three_traits_is_the_best_point_of_the_box():
    bank = oracle.random_bank(12, 9, 3, kinds=["2pl", "graded"])
    patterns = oracle.random_patterns(12, bank, np.random.default_rng(12).normal(0, 2, (25, 3)))
    found = ogive.score(bank, patterns, "mle", bounds=(-3, 3))
    for pattern, estimate, status in zip(patterns, found.theta, found.status, strict=True):

        def loss(theta, pattern=pattern):
            return -oracle.log_likelihood(bank, pattern, theta[None])[0]

        assert loss(estimate) <= minimize(loss, np.zeros(3), bounds=[(-3, 3)] * 3).fun + 1e-9
        assert status == ("at_bound" if np.abs(estimate).max() == 3 else "ok")


def test_wle_on_separate_traits_is_warms_estimate_of_each():
    plain, owner = oracle.random_bank(13, 12, kinds=["3pl"]), np.arange(12) % 2
    bank = ogive.Bank(plain.slopes * np.eye(2)[owner], plain.intercepts, lower=plain.lower)
    pattern, h = np.array([1, 1, 1, 0, 1, 1, 1, 0, 1, 1, 1, 0.0]), 1e-4

    def warm(theta, items):
        points = theta + np.array([[-h], [0], [h]])
        low, p, high = np.transpose(
            [oracle.probabilities(plain, i, points) for i in items], (1, 0, 2)
        )
        d1, d2 = (high - low) / (2 * h), (high - 2 * p + low) / h**2
        score = (d1 / p)[np.arange(len(items)), pattern[items].astype(int)].sum()
        return score + (d1 * d2 / p).sum() / (d1**2 / p).sum() / 2

    expected = [brentq(warm, -1.5, 6, args=(np.flatnonzero(owner == trait),)) for trait in (0, 1)]
    assert_allclose(ogive.score(bank, pattern, "wle").theta[0], expected, atol=1e-5)


@pytest.mark.parametrize("method", ["eap", "map"])
@pytest.mark.parametrize("traits", [1, 2])
def test_each_examinee_can_have_a_prior(method, traits):
    bank = oracle.random_bank(14, 12, traits)
    patterns, means = patterns_for(bank, 14, 4), np.linspace(-4, 4, 4 * traits).reshape(4, traits)
    covariances = np.array([0.2, 1, 2, 5])[:, None, None] * np.eye(traits)
    found = ogive.score(bank, patterns, method, ogive.Normal(means, covariances))
    theta = oracle.grid(traits, 14, 14_001 if traits == 1 else 401)
    for row, pattern in enumerate(patterns):
        weights = oracle.posterior(bank, pattern, ogive.Normal(means[row], covariances[row]), theta)
        expected = weights @ theta if method == "eap" else theta[weights.argmax()]
        assert_allclose(found.theta[row], expected, 0, 1e-3 if method == "eap" else 0.07)


def test_person_fit_is_standard_normal_for_honest_answers_and_low_for_random_ones():
    for traits, method in ((1, "wle"), (1, "eap"), (2, "map")):
        bank, rng = oracle.random_bank(15, 60, traits), np.random.default_rng(15)
        honest = oracle.random_patterns(15, bank, rng.normal(size=(3000, traits)))
        patterns = np.vstack([honest, rng.integers(bank.categories, size=(50, 60))])
        fit = ogive.score(bank, patterns, method, report={"person_fit": True}).report["person_fit"]
        assert abs(fit[:3000].mean()) < 0.12
        assert fit[:3000].std() == pytest.approx(1, abs=0.05)
        assert np.median(fit[3000:]) < -3


def test_person_fit_follows_snijders_formula():
    bank, pattern = (
        oracle.random_bank(16, 10, kinds=["2pl"]),
        np.array([1, 0, 1, 1, 0, 0, 1, 0, 1, 1]),
    )
    found = ogive.score(bank, pattern, "map", report={"person_fit": True})
    theta, a = found.theta.item(), bank.slopes[:, 0]
    logit = a * theta + bank.intercepts[:, 0]
    p = 1 / (1 + np.exp(-logit))
    c = (a * p * (1 - p) * logit).sum() / (a * a * p * (1 - p)).sum()
    expected = ((pattern - p) @ logit - c * theta) / np.sqrt((logit - c * a) ** 2 @ (p * (1 - p)))
    assert found.report["person_fit"].item() == pytest.approx(expected, abs=1e-5)


def test_intervals_cover_on_the_steep_fatigue_bank(real):
    design = ogive.Design(ogive.read_bank(real / "fatigue_bank.csv"), stop={"max_items": 12})
    study = ogive.simulate(design, 20_000, seed=1)
    assert 0.94 <= (np.abs(study.theta - study.true_theta) <= 1.96 * study.se).mean() <= 0.96


@pytest.mark.parametrize("traits", [6, 12])
def test_map_with_guessing_in_many_separate_traits_is_the_map_of_each(traits):
    plain, owner = oracle.random_bank(17, 5 * traits, kinds=["3pl"]), np.arange(5 * traits) // 5
    bank = ogive.Bank(plain.slopes * np.eye(traits)[owner], plain.intercepts, lower=plain.lower)
    patterns, line = (
        np.random.default_rng(17).integers(2, size=(4, 5 * traits)),
        oracle.grid(1, 4, 801),
    )
    for pattern, estimate in zip(patterns, ogive.score(bank, patterns, "map").theta, strict=True):
        parts = (np.where(owner == trait, pattern, np.nan) for trait in range(traits))
        peaks = [oracle.posterior(plain, part, ogive.Normal(), line).argmax() for part in parts]
        assert_allclose(estimate, line[peaks, 0], 0, 0.006)
