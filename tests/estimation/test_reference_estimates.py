"""Estimates against catR, R mirt, exact answers to awkward cases, and textbook examples."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ogive
from ogive.quadrature import algebra, density, fixed
from tests import reference
from tests.reference import (
    CATR,
    MIRT,
    assert_matches,
    case_id,
    worked,
    worked_bank,
    worked_prior,
)


def score(case, **settings):
    return ogive.score(reference.bank(case["bank"]), reference.pattern(case), **settings)


@pytest.mark.parametrize("case", CATR["estimates"], ids=case_id)
def test_estimates_match_catr(case):
    for name, expected in case["expect"].items():
        prior, table = reference.catr_estimator(name)
        found = score(case, prior=prior, **table)
        assert found.status[0] == ("at_bound" if expected.get("at_bound") else "ok"), name
        for value, key, exact in zip(
            (found.theta.item(), found.se.item()), ("theta", "se"), expected["exact"], strict=False
        ):
            if key in expected:
                atol = expected.get("atol_cov", 0) if key == "se" else 0
                assert value == pytest.approx(expected[key], abs=atol or expected["atol"]), name
                assert value == pytest.approx(exact, abs=1e-5, rel=1e-5), name


@pytest.mark.parametrize("case", MIRT["estimates"], ids=case_id)
def test_estimates_match_mirt(case):
    prior = reference.prior(case["bank"])
    settings = {
        "ML": {"method": "mle", "information": "observed"},
        "MAP": {"method": "map", "information": "observed", "prior": prior},
        # What mirt calls WLE is the mode under Jeffreys' prior.
        "WLE": {"method": "map", "information": "observed", "prior": ogive.Jeffreys(-20, 20)},
        "EAP": {"prior": prior, "quadrature": "trapezoid", "points": 61, "bounds": (-7, 7)},
    }
    for name, expected in case["expect"].items():
        found = score(case, **settings[name])
        assert_allclose(found.theta[0], expected["theta"], 0, expected["atol"], err_msg=name)
        assert_allclose(found.se[0], expected["se"], 0, expected["atol_cov"], err_msg=name)
        if "cov" in expected:
            assert_allclose(found.covariance[0], expected["cov"], 0, expected["atol_cov"])
    if exact := case["expect"].get("EAP", {}).get("exact"):
        default = score(case, prior=prior)
        assert_allclose([default.theta[0], default.se[0]], [exact["theta"], exact["se"]], 0, 1e-3)


@pytest.mark.parametrize("case", reference.hard("estimate"), ids=case_id)
def test_hard_cases(case):
    if case["expect"].get("error"):
        with pytest.raises(ogive.InputError, match=r"row 1 \(item 2\): 2 is not a category"):
            score(case)
        return
    methods = {"ML": "mle", "ML_range4": "mle", "MAP": "map", "EAP": "eap"}
    for name, expected in case["expect"].items():
        bounds = (-4, 4) if name == "ML_range4" else None
        found = score(
            case, method=methods[name], prior=reference.prior(case["bank"]), bounds=bounds
        )
        if case["id"] == "missing/all":
            assert found.status[0] == "no_answers"
            continue
        if expected["theta"] in (None, "+inf", "-inf"):
            unidentified = expected.get("status") == "unidentified"
            assert found.status[0] == ("unidentified" if unidentified else "no_maximum")
            assert np.isnan(found.theta).all()
            continue
        assert found.status[0] == ("at_bound" if expected["theta"] in (-4, 4) else "ok")
        assert_allclose(found.theta[0], expected["theta"], 0, expected["atol"], err_msg=name)
        for key, value in (("se", found.se[0]), ("cov", found.covariance[0])):
            if key in expected:
                atol = expected.get("atol_cov", expected["atol"])
                assert_allclose(value, expected[key], 0, atol, err_msg=name)


@pytest.mark.parametrize("case", worked("mle", "map", "scoring_step"), ids=case_id)
def test_explain_reproduces_worked_fisher_scoring(case):
    inputs, expected = case["inputs"], case["expected"]
    bank, prior = worked_bank(inputs), worked_prior(inputs)
    design = ogive.Design(bank, prior=prior, estimate={"method": "map" if prior else "mle"})
    answers = zip(bank.ids, inputs["responses"], strict=True)
    found = ogive.explain(design, answers, start=inputs["start"]).steps[-1].estimation
    path, first = [iteration.theta for iteration in found.iterations], found.iterations[0]
    if case["kind"] == "scoring_step":
        precision = np.linalg.inv(prior.covariance) if prior else 0
        assert_matches(first.gradient, expected["score"], case)
        assert_matches(np.array(first.information) - precision, expected["test_information"], case)
        assert_matches(np.add(first.theta, first.step), expected["next"], case)
    elif expected["finite"]:
        assert_matches(path, expected["path"], case)
        assert_matches(found.theta, expected["estimate"], case)
        assert_matches(found.se, expected["se"], case)
        assert_matches(
            bank.test_information(path[-1]).squeeze(),
            np.squeeze(expected["test_information"]),
            case,
        )
    else:
        assert_matches(path[: len(expected["path"])], expected["path"], case)
        assert found.status == "no_maximum"


@pytest.mark.parametrize("case", worked("eap"), ids=case_id)
def test_worked_posterior_means(case):
    inputs, expected = case["inputs"], case["expected"]
    given = worked_bank(inputs), inputs["responses"], "eap", worked_prior(inputs)
    on_grid = ogive.score(*given, **reference.worked_grid(inputs))
    assert_matches(on_grid.theta[0], expected["estimate"], case)
    assert_matches(on_grid.covariance[0], expected["covariance"], case)
    default, exact = ogive.score(*given), case["exact"]
    atol = 1e-5 if len(exact["se"]) == 1 else 1e-3
    assert_allclose([default.theta[0], default.se[0]], [exact["estimate"], exact["se"]], 0, atol)


@pytest.mark.parametrize("case", worked("posterior_rmsd"), ids=case_id)
def test_worked_spread_around_any_point(case):
    inputs = case["inputs"]
    posterior = ogive.posterior(worked_bank(inputs), inputs["responses"], worked_prior(inputs))
    spreads = [posterior.spread(point).item() for point in inputs["thetas"]]
    assert_allclose(spreads, case["exact"]["rmsd"], atol=1e-5)


@pytest.mark.parametrize("case", worked("gauss_hermite"), ids=case_id)
def test_worked_gauss_hermite_rules(case):
    nodes, weights = fixed.gauss_hermite(case["inputs"]["points"])
    assert_matches(nodes, case["expected"]["normal_nodes"], case)
    assert_matches(weights, case["expected"]["normal_weights"], case)


@pytest.mark.parametrize("case", worked("trapezoid"), ids=case_id)
def test_worked_trapezoid_rule(case):
    x, y = case["inputs"]["x"], case["inputs"]["y"]
    assert_matches(fixed.trapezoid(len(x), x[0], x[-1])[1] @ y, case["expected"]["integral"], case)


@pytest.mark.parametrize("case", worked("discrete_bayes"), ids=case_id)
def test_worked_bayes_rule(case):
    weights = np.log(case["inputs"]["prior"]) + np.log(case["inputs"]["likelihood"])
    algebra.normalise(weights)
    assert_matches(weights, case["expected"]["posterior"], case)


@pytest.mark.parametrize("case", worked("normal_density"), ids=case_id)
def test_worked_normal_density(case):
    nodes = np.array([case["inputs"]["x"]], dtype=float)
    logs = np.zeros(nodes.size)
    density.add_log_prior(np.zeros(1), np.eye(1), nodes, logs)
    assert_matches(np.exp(logs) / np.sqrt(2 * np.pi), case["expected"]["density"], case)


@pytest.mark.parametrize("case", worked("covariance_check"), ids=case_id)
def test_worked_covariance_checks(case):
    covariance = case["inputs"]["covariance"]
    if case["expected"]["positive_definite"]:
        assert_allclose(ogive.Normal(covariance=covariance).covariance, covariance)
    else:
        smallest = f"{case['expected']['eigenvalues'][0]:.3g}"
        with pytest.raises(ogive.InputError, match=f"not positive definite.* {smallest}"):
            ogive.Normal(covariance=covariance)
