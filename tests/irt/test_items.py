import numpy as np
import pytest
from numpy.testing import assert_allclose

from ogive import Bank, InputError
from ogive._core.compiled import exponential, logarithm
from tests import oracle, reference
from tests.reference import CATR, MIRT, assert_matches, case_id, worked, worked_bank


@pytest.mark.parametrize("case", CATR["item_values"], ids=case_id)
def test_item_functions_match_catr(case):
    bank, theta, items = reference.bank(case["bank"]), case["theta"], case["items"]
    expected = case["expect"]
    p = [bank.probabilities(theta, order)[items] for order in range(4)]
    for name, found in zip(["P", "dP", "d2P", "d3P"], p, strict=True):
        for row, values in zip(found, expected[name], strict=True):
            assert_allclose(row[: len(values)], values, atol=case["atol"], rtol=0)
    for order, name in enumerate(["info", "dinfo", "d2info"]):
        assert_allclose(bank.information(theta, order)[items], expected[name], 0, case["atol"])
    warm = (p[1] * p[2] / np.where(p[0], p[0], 1)).sum(axis=1)
    assert_allclose(warm, expected["J"], atol=case["atol"], rtol=0)


@pytest.mark.parametrize("case", MIRT["item_values"], ids=case_id)
def test_item_functions_match_mirt(case):
    bank, theta, items = reference.bank(case["bank"]), case["theta"], case["items"]
    for row, values in zip(bank.probabilities(theta)[items], case["expect"]["P"], strict=True):
        assert_allclose(row[: len(values)], values, atol=case["atol"], rtol=0)
    matrices = bank.information_matrices(theta)[items]
    assert_allclose(matrices, case["expect"]["info"], atol=case["atol"], rtol=0)


@pytest.mark.parametrize("case", worked("item_functions"), ids=case_id)
def test_worked_item_functions(case):
    bank, thetas = worked_bank(case["inputs"]), case["inputs"]["thetas"]
    for order, name in enumerate(["P", "dP", "d2P", "d3P"]):
        assert_matches(bank.probabilities(thetas, order)[..., 1], case["expected"][name], case)
    for order, name in enumerate(["I", "dI", "d2I"]):
        assert_matches(bank.information(thetas, order), case["expected"][name], case)


@pytest.mark.parametrize("case", worked("log_probabilities"), ids=case_id)
def test_logs_are_exact_where_probabilities_underflow(case):
    logs = worked_bank(case["inputs"]).log_probabilities(case["inputs"]["thetas"])
    assert_matches(logs[..., 1], case["expected"]["log_P"], case)
    assert_matches(logs[..., 0], case["expected"]["log_Q"], case)
    assert_matches(logs.sum(axis=-1), case["expected"]["log_I"], case)


@pytest.mark.parametrize("case", worked("information_peak"), ids=case_id)
def test_worked_information_peaks(case):
    theta, height = worked_bank(case["inputs"]).information_peaks()
    assert_matches(theta, case["expected"]["theta"], case)
    assert_matches(height, case["expected"]["information"], case)


@pytest.mark.parametrize("case", worked("likelihood"), ids=case_id)
def test_worked_likelihoods(case):
    inputs = case["inputs"]
    found = worked_bank(inputs).likelihood(inputs["thetas"], inputs["responses"])
    assert_matches(found, case["expected"]["likelihood"], case)


@pytest.mark.parametrize("sign", [1, -1])
def test_derivatives_match_finite_differences(sign):
    plain = oracle.random_bank(1, 18)
    parameters = {name: getattr(plain, name) for name in ("models", "weights", "lower", "upper")}
    bank, theta, h = Bank(sign * plain.slopes, plain.intercepts, **parameters), np.r_[-3:3:7j], 1e-5
    for function, orders in ((bank.probabilities, 3), (bank.information, 2)):
        for order in range(orders):
            slope = (function(theta + h, order) - function(theta - h, order)) / (2 * h)
            assert_allclose(function(theta, order + 1), slope, atol=1e-7)


def test_information_and_likelihood_match_their_definitions():
    bank, theta = oracle.random_bank(2, 600, traits=3), np.random.default_rng(2).normal(size=(5, 3))
    summed = sum(oracle.information(bank, item, theta) for item in range(len(bank)))
    assert_allclose(bank.test_information(theta), summed, rtol=1e-7)
    pattern = oracle.random_patterns(2, bank, theta)[0]
    assert_allclose(
        bank.log_likelihood(theta, pattern), oracle.log_likelihood(bank, pattern, theta)
    )


def test_every_kind_of_item_has_its_highest_peak_found():
    bank, theta = oracle.random_bank(3, 24), np.linspace(-25, 25, 20_001)
    where, height = bank.information_peaks()
    assert_allclose(height, bank.information(theta).max(axis=0), rtol=1e-5)
    assert_allclose(bank.information(where).diagonal(), height)


def test_the_vectorisable_exponential_is_as_good_as_the_library():
    x = np.random.default_rng(4).uniform(-1, 1, 2000) * np.geomspace(1e-3, 700, 2000)
    assert_allclose([exponential(value) for value in x], np.exp(x), rtol=5e-16)
    assert exponential(-np.inf) == 0
    assert np.isnan(exponential(np.nan))


def test_so_is_the_vectorisable_logarithm():
    x = np.r_[np.geomspace(1e-300, 1e300, 1001), np.linspace(0.4, 2.5, 1001)]
    assert_allclose([logarithm(value) for value in x], np.log(x), rtol=5e-16, atol=3e-16)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"lower": 0.9, "upper": 0.8}, "lower is 0.9, but must be below upper"),
        ({"intercepts": [[-1, 1]], "models": "graded"}, "intercept2 is out of order"),
        ({"slopes": [np.nan]}, "a is blank"),
        ({"models": "grdaed"}, "Did you mean 'graded'"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(InputError, match=f"item 1: .*{message}"):
        Bank(**{"slopes": [1], "intercepts": [0]} | parameters)


def test_difficulties_are_the_b_parameters_of_each_model():
    # a = 2, with b = 0.5; thresholds -1 and 2; steps 1 and -0.5; and no parameters.
    intercepts = [[-1, np.nan], [2, -4], [-2, -1], [np.nan, np.nan]]
    bank = Bank([2] * 4, intercepts, models=["logistic", "graded", "partial_credit", "trial"])
    assert_allclose(bank.thresholds, [[0.5, np.nan], [-1, 2], [1, -0.5], [np.nan, np.nan]])
    assert_allclose(bank.difficulty, [0.5, 0.5, 0.25, np.nan])
    assert_allclose(Bank([[3, 4]], [-10]).difficulty, [2])


def test_an_item_is_looked_up_by_its_id():
    bank = Bank([1, 2], [0, -1], ids=["V01", "V02"], lower=0.2, attributes={"area": ["x", None]})
    item = bank["V02"]
    assert (item.slopes, item.difficulty, item.lower, item.attributes) == ((2,), 0.5, 0.2, {})
    assert [each.id for each in bank] == ["V01", "V02"]
    assert ("V01" in bank, "V03" in bank, [] in bank) == (True, False, False)
    with pytest.raises(InputError, match="Did you mean 'V0"):
        bank["V03"]
