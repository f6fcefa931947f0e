"""Known parameters come back, the maximum is a maximum, and the standard errors are honest."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax

import ogive
from ogive.irt import SparseResponses
from tests.calibration.simulated import (
    Items,
    correlated,
    errors,
    flagged,
    pilot,
    simple_structure,
)


def table_of(items):
    return np.column_stack([items.slopes, items.intercepts, items.lower, items.upper])


def error_table(bank):
    steps = [f"intercept{step + 1}" for step in range(bank.intercepts.shape[1])]
    names = [*bank.per_trait("a"), *(steps if steps[1:] else ["intercept"]), "lower", "upper"]
    blank = [None] * len(bank)
    return np.array([bank.attributes.get(f"se_{name}", blank) for name in names], dtype=float).T


def z_scores(bank, truth):
    z = (table_of(bank) - table_of(truth)) / error_table(bank)
    return z[np.isfinite(z)]


def gradient_and_hessian(function, x, step=1e-3):
    ways = step * np.eye(len(x))
    gradient = np.array([function(x + u) - function(x - u) for u in ways]) / (2 * step)
    hessian = np.zeros((len(x), len(x)))
    for p, q in zip(*np.tril_indices(len(x)), strict=True):
        u, v = ways[p], ways[q]
        across = function(x + u + v) + function(x - u - v) - function(x + u - v)
        hessian[p, q] = hessian[q, p] = (across - function(x - u + v)) / (4 * step**2)
    return gradient, hessian


@pytest.mark.parametrize("model", ["rasch", "1pl", "2pl", "3pl", "4pl", "graded", "partial_credit"])
def test_known_parameters_come_back_within_their_standard_errors(model):
    scores = []
    for seed in range(8 if model in ("rasch", "1pl", "2pl") else 4):
        truth, _, answers = pilot(model, 2000, 12, seed)
        fit = ogive.calibrate(answers, model)
        assert fit.converged
        assert {problem.kind for problem in fit.problems} <= {"prior"}
        scores.append(z_scores(fit.bank, truth))
    z = np.concatenate(scores)
    # An asymptote's prior is wider than the true values' spread, so its SEs err on the safe side.
    assert (0.55 if model in ("3pl", "4pl") else 0.8) < np.sqrt(np.mean(z**2)) < 1.2
    assert np.mean(np.abs(z) < 1.96) > 0.9


@pytest.mark.parametrize("model", ["2pl", "3pl", "4pl", "graded", "partial_credit"])
def test_the_estimate_and_its_errors_are_those_of_the_stated_objective(model):
    _, _, answers = pilot(model, 600, 3 if model in ("graded", "partial_credit") else 4)
    answers[::7, 1] = np.nan
    fit = ogive.calibrate(answers, model, priors="needed")
    found, reported = Items.of(fit.bank), error_table(fit.bank)
    free = np.isfinite(reported)

    def objective(x):
        table = table_of(found)
        table[free] = x
        lower, upper = table[:, -2:].T
        items = Items(found.family, table[:, :1], table[:, 1:-2], lower, upper)
        density = (np.log(lower) + 5 * np.log1p(-lower)).sum() if lower.any() else 0
        density += (19 * np.log(upper) + np.log1p(-upper)).sum() if model == "4pl" else 0
        return items.log_likelihood(answers, points=61) + density

    gradient, hessian = gradient_and_hessian(objective, table_of(found)[free], 2e-4)
    expected = np.sqrt(np.linalg.inv(-hessian).diagonal())
    assert fit.log_likelihood == pytest.approx(found.log_likelihood(answers), abs=1e-5)
    assert np.abs(np.linalg.solve(hessian, gradient) / expected).max() < 0.01
    np.testing.assert_allclose(reported[free], expected, rtol=0.01)


def test_errors_hold_with_far_more_parameters_than_directions_searched():
    _, _, answers = pilot("2pl", 400, 120)
    bank = ogive.calibrate(answers, priors="never").bank
    # Louis's identity, in full.
    nodes = np.linspace(-6, 6, 161)
    p, design = expit(nodes[:, None] * bank.slopes.T + bank.intercepts.T), np.c_[nodes, nodes**0]
    weights = softmax(answers @ np.log(p.T) + (1 - answers) @ np.log1p(-p.T) - nodes**2 / 2, axis=1)
    information = np.zeros((240, 240))
    for item in range(120):
        stiffness = weights.sum(axis=0) * p[:, item] * (1 - p[:, item])
        information[2 * item : 2 * item + 2, 2 * item : 2 * item + 2] = (
            design.T * stiffness @ design
        )
    # An answer enters its item's score times (θ, 1), so the score's variance needs few products.
    curve = (p[:, :, None] * design[:, None]).reshape(len(nodes), -1)
    marks = np.kron(answers, [1, 0])
    centred = nodes - (weights @ nodes)[:, None]
    across = marks.T @ ((weights * centred) @ curve)
    information -= marks.T * (weights * centred**2).sum(axis=1) @ marks - across - across.T
    information -= curve.T * weights.sum(axis=0) @ curve - (weights @ curve).T @ (weights @ curve)
    expected = np.sqrt(np.linalg.inv(information).diagonal()).reshape(-1, 2)
    np.testing.assert_allclose(errors(bank, "a", "intercept"), expected, rtol=0.01)


def test_rasch_frees_the_variance_where_1pl_frees_a_common_slope():
    _, _, answers = pilot("1pl")
    rasch, common = (ogive.calibrate(answers, model, priors="never") for model in ("rasch", "1pl"))
    assert (rasch.bank.slopes == 1).all()
    assert "se_a" not in rasch.bank.attributes
    np.testing.assert_allclose(common.bank.slopes, np.sqrt(rasch.prior.covariance[0, 0]), 1e-4)
    assert common.log_likelihood == pytest.approx(rasch.log_likelihood, abs=1e-5)
    assert common.parameters == rasch.parameters == 21


def test_models_mix_by_item():
    rng = np.random.default_rng(0)
    names, theta = ["1pl", "2pl", "3pl", "graded", "partial_credit"], rng.standard_normal(3000)
    truths = [Items.draw(name, 4, rng) for name in names]
    answers = np.hstack([truth.answers(theta, rng) for truth in truths])
    fit = ogive.calibrate(answers, {item + 1: names[item // 4] for item in range(20)})
    assert fit.bank.models[::4] == ("logistic",) * 3 + ("graded", "partial_credit")
    assert len(set(fit.bank.slopes[:4, 0])) == 1
    assert (fit.bank.lower > 0).tolist() == [8 <= item < 12 for item in range(20)]
    slopes = np.vstack([truth.slopes for truth in truths])
    assert np.abs((fit.bank.slopes - slopes) / errors(fit.bank, "a")).max() < 3.5


def test_two_traits_with_a_shared_item_reach_the_maximum():
    rng = np.random.default_rng(0)
    truth = Items.draw("2pl", 10, rng, traits=2)
    truth.slopes[0] = 1.0
    answers = truth.answers(rng.multivariate_normal([0, 0], correlated(2, 0.5), 1000), rng)
    traits = simple_structure(10, 2)
    fit = ogive.calibrate(answers, traits=traits | {"t2": ["1", *traits["t2"]]}, priors="never")
    found, free = Items.of(fit.bank), truth.slopes != 0

    def likelihood(x):
        slopes = np.zeros((10, 2))
        slopes[free] = x[1:]
        return replace(found, slopes=slopes).log_likelihood(answers, 0, correlated(2, x[0]), 31)

    x = np.append(fit.prior.covariance[0, 1], found.slopes[free])
    gradient = [(likelihood(x + u) - likelihood(x - u)) / 2e-4 for u in 1e-4 * np.eye(len(x))]
    assert fit.log_likelihood == pytest.approx(likelihood(x), abs=0.05)
    assert np.abs(gradient).max() < 0.3
    assert ((fit.bank.slopes != 0) == free).all()
    assert np.abs(z_scores(fit.bank, truth)).max() < 3


@pytest.mark.parametrize(("traits", "model"), [(2, "3pl"), (3, "partial_credit"), (4, "2pl")])
def test_correlated_traits_come_back(traits, model):
    rng = np.random.default_rng(traits)
    truth, covariance = Items.draw(model, 6 * traits, rng, traits), correlated(traits, 0.5)
    answers = truth.answers(rng.multivariate_normal(np.zeros(traits), covariance, 800), rng)
    fit = ogive.calibrate(answers, model, traits=simple_structure(6 * traits, traits))
    assert fit.converged
    np.testing.assert_allclose(fit.prior.covariance, covariance, atol=0.12)
    assert 0.55 < np.sqrt(np.mean(z_scores(fit.bank, truth) ** 2)) < 1.25


def test_errors_with_guessing_in_two_traits_hold_on_a_finer_rule(monkeypatch):
    rng = np.random.default_rng(0)
    truth = Items.draw("3pl", 12, rng, 2)
    answers = truth.answers(rng.multivariate_normal([0, 0], correlated(2, 0.5), 200), rng)
    usual = ogive.calibrate(answers, "3pl", traits=simple_structure(12, 2)).bank
    monkeypatch.setattr("ogive.calibration.em.shared_grid._GRIDS", {})
    monkeypatch.setattr("ogive.quadrature.fixed._POINTS_PER_AXIS", {2: (24,) * 5})
    finer = ogive.calibrate(answers, "3pl", traits=simple_structure(12, 2)).bank
    np.testing.assert_allclose(error_table(usual), error_table(finer), rtol=0.05)


def test_a_test_too_sharp_for_a_shared_grid_gets_the_same_answer(monkeypatch):
    _, _, answers = pilot("graded", 300, 30)
    shared = ogive.calibrate(answers, "graded", standard_errors=False)
    monkeypatch.setattr("ogive.calibration.em.shared_grid._GRIDS", {})
    own = ogive.calibrate(answers, "graded", standard_errors=False)
    assert own.log_likelihood == pytest.approx(shared.log_likelihood, abs=0.01)
    np.testing.assert_allclose(own.bank.slopes, shared.bank.slopes, atol=0.005)


def test_gaps_in_a_large_dense_table_are_left_out_of_the_likelihood():
    _, _, answers = pilot("graded", 2500, 9)
    answers[:, ::2][np.random.default_rng(1).random((2500, 5)) < 0.3] = np.nan
    answers[5] = np.nan
    fit = ogive.calibrate(answers, "graded", standard_errors=False)
    assert fit.log_likelihood == pytest.approx(Items.of(fit.bank).log_likelihood(answers), abs=1e-4)
    assert (fit.people, fit.answers) == (2499, np.isfinite(answers).sum())


def test_the_logs_of_adaptive_tests_give_back_the_bank():
    truth = Items.draw("2pl", 60, np.random.default_rng(0))
    design = ogive.Design(truth.bank(), stop={"max_items": 15}, exposure={"max_rate": 0.35})
    study = ogive.simulate(design, examinees=3000, seed=1)
    logs = SparseResponses(
        item_ids=design.bank.ids,
        offsets=np.arange(3001) * 15,
        items=study.items.ravel(),
        values=study.responses.ravel(),
    )
    fit = ogive.calibrate(logs)
    used = np.bincount(logs.items, minlength=60) >= 300
    z = ((table_of(fit.bank) - table_of(truth)) / error_table(fit.bank))[used, :2]
    assert used.sum() > 35
    assert 0.8 < np.sqrt(np.mean(z**2)) < 1.25
    assert not flagged(fit, "poor_fit") + flagged(fit, "local_dependence")


def test_results_do_not_depend_on_the_number_of_cores(monkeypatch):
    _, _, answers = pilot("2pl", 20_000, 40)
    banks = []
    for cores in (1, 3):
        monkeypatch.setattr("ogive._core.workers.cores", lambda cores=cores: cores)
        banks.append(ogive.calibrate(answers, standard_errors=False).bank.fingerprint)
    assert banks[0] == banks[1]
