"""M2, eigenvalues and the comparison of fits."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.optimize import minimize_scalar
from scipy.special import expit
from scipy.stats import chi2, multivariate_normal, norm

import ogive
from ogive.calibration.analysis import dimensionality
from tests.calibration.simulated import Items, pilot

PLAIN = {"priors": "never"}


@pytest.mark.parametrize("model", ["rasch", "2pl", "graded"])
def test_m2_is_the_quadratic_form_over_every_response_pattern(model):
    answers = pilot(model, 500, 4)[2].astype(int)
    fit = ogive.calibrate(answers, model, **PLAIN)
    top, nodes = fit.bank.intercepts.shape[1], np.linspace(-7, 7, 71)
    patterns = np.array(list(product(range(top + 1), repeat=4)))

    def margins(rows):
        shares = [rows[:, item] == c for item in range(4) for c in range(1, top + 1)]
        return np.array(shares + [rows[:, i] * rows[:, j] for i, j in combinations(range(4), 2)])

    def chances(x):
        slopes, intercepts = np.broadcast_to(x[4 * top :], 4), x[: 4 * top].reshape(4, top)
        above = expit(np.outer(nodes, slopes)[..., None] + intercepts)
        curves = -np.diff(above, prepend=1, append=0)
        return norm.pdf(nodes) @ curves[:, range(4), patterns].prod(axis=2) / norm.pdf(nodes).sum()

    slopes = fit.prior.sd if model == "rasch" else fit.bank.slopes
    x, table = np.append(fit.bank.intercepts, slopes), margins(patterns)
    jacobian = [table @ (chances(x + h) - chances(x - h)) for h in 1e-5 * np.eye(len(x))]
    complement = null_space(np.array(jacobian), rcond=1e-9)
    covariance = complement.T @ np.cov(table, aweights=chances(x), ddof=0) @ complement
    residuals = complement.T @ (margins(answers).mean(axis=1) - table @ chances(x))
    statistic = 500 * residuals @ np.linalg.solve(covariance, residuals)
    assert (fit.model_fit["m2"], fit.model_fit["df"]) == pytest.approx(
        (statistic, len(residuals)), rel=1e-4
    )


def test_a_second_trait_shows_in_m2_and_in_the_eigenvalues():
    rng = np.random.default_rng(0)
    answers = Items.draw("2pl", 12, rng, traits=2).answers(rng.normal(size=(800, 2)), rng)
    found = ogive.calibrate(answers, **PLAIN).model_fit
    assert found["rmsea_upper"] > found["rmsea"] > found["rmsea_lower"] > 0.05
    assert (found["factors"], found["cfi"] < 0.8) == (2, True)


def test_polychoric_correlations_are_the_maximum_of_the_bivariate_normal():
    table = np.array([[210.0, 40, 2], [35, 60, 20], [3, 25, 30], [0, 4, 21]])
    h, k = (norm.ppf(np.append(0, table.sum(a).cumsum()) / table.sum()).clip(-8, 8) for a in (1, 0))

    def deviance(rho):
        below = multivariate_normal(cov=[[1, rho], [rho, 1]]).cdf(list(product(h, k)))
        return -(table * np.log(np.diff(np.diff(below.reshape(5, 4)), axis=0))).sum()

    expected = minimize_scalar(deviance, bounds=(0.5, 0.9)).x
    found = dimensionality.polychoric(np.array([table, table[::-1]]))
    assert found == pytest.approx([expected, -expected], abs=1e-4)


def test_chance_eigenvalues_are_those_of_shuffled_responses():
    answers = pilot("graded", 400, 8)[2].astype(int)
    rng, (first, second) = np.random.default_rng(0), np.triu_indices(8, 1)
    shuffled = np.eye(4)[rng.permuted(np.tile(answers, (100, 1, 1)), axis=1)]
    tables = np.einsum("rpia,rpib->riab", shuffled[:, :, first], shuffled[:, :, second])
    correlations = dimensionality.polychoric(tables.reshape(-1, 4, 4)).reshape(100, -1)
    expected = np.quantile(dimensionality.eigenvalues(correlations, 8), 0.95, axis=0)
    found = ogive.calibrate(answers, "graded", **PLAIN).model_fit["parallel_eigenvalues"]
    assert found == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    ("count", "gaps", "reason"),
    [(3, 0, "too few items"), (12, 0.3, "fewer than half"), (110, 0, "the limit is 5,500")],
)
def test_an_m2_that_cannot_be_computed_says_why(count, gaps, reason):
    answers = pilot(people=400, count=count)[2]
    answers[np.random.default_rng(0).random(answers.shape) < gaps] = np.nan
    found = ogive.calibrate(answers, priors="needed", standard_errors=False).model_fit
    with pytest.warns(UserWarning, match=f"M2 cannot be computed: .*{reason}"):
        assert np.isnan(found["m2"])
    assert 0 < found["marginal_reliability"] < 1


def test_fits_are_compared_only_on_the_same_responses():
    answers = pilot(people=500, count=8)[2]
    fits = {name: ogive.calibrate(answers, name, **PLAIN) for name in ("2pl", "rasch")}
    table = ogive.compare_fits(fits)
    free, rasch = (
        Items.of(fit.bank).log_likelihood(answers, 0, fit.prior.covariance) for fit in fits.values()
    )
    assert table["fit", "parameters", "df"].rows() == [("rasch", 9, None), ("2pl", 16, 7)]
    assert table["x2"][1] == pytest.approx(2 * (free - rasch), abs=1e-3)
    assert table["p"][1] == pytest.approx(chi2.sf(2 * (free - rasch), 7), rel=1e-3)
    assert table["bic"][1] == pytest.approx(16 * np.log(500) - 2 * free, abs=1e-3)
    with pytest.raises(ogive.InputError, match="different responses"):
        ogive.compare_fits([fits["2pl"], ogive.calibrate(answers[1:], "rasch", **PLAIN)])


def test_only_fits_that_may_be_nested_are_tested():
    answers = pilot("graded", 400, 6)[2]
    names = ("rasch", "graded", "partial_credit", "nominal")
    table = ogive.compare_fits({name: ogive.calibrate(answers, name, **PLAIN) for name in names})
    assert table["against"].to_list() == [None, None, "rasch", "partial_credit"]
    assert table["df"].to_list() == [None, None, 5, 12]


def test_occasional_gaps_leave_m2_and_alpha_to_those_who_answered_every_item():
    answers = pilot(people=600)[2]
    answers[np.random.default_rng(0).random(answers.shape) < 0.05] = np.nan
    whole = answers[np.isfinite(answers).all(axis=1)]
    found = ogive.calibrate(answers, **PLAIN).model_fit
    assert found["people"] == len(whole) < 300
    assert found["p"] > 0.01
    alpha = 20 / 19 * (1 - whole.var(axis=0).sum() / whole.sum(axis=1).var())
    assert found["alpha"] == pytest.approx(alpha)
