"""Two published data sets, against R mirt 1.46.1."""

import json

import numpy as np
import pytest

import ogive

ANXIETY = {"coding": {"lowest": 1, "extras": ["age", "gender", "education"]}, "priors": "never"}
NAMES = {"M2": "m2", "RMSEA_5": "rmsea_lower", "RMSEA_95": "rmsea_upper"}


@pytest.fixture(scope="module")
def mirt(real):
    return json.loads((real / "analysis_mirt.json").read_text())


@pytest.fixture(scope="module")
def sat12(real):
    coding = {"key": real / "sat12_key.csv", "choices": [1, 2, 3, 4, 5, 8]}
    return ogive.calibrate(real / "sat12_choices.csv", coding=coding, priors="never")


@pytest.fixture(scope="module")
def anxiety(real):
    return ogive.calibrate(real / "anxiety_responses.csv", "graded", **ANXIETY)


def assert_agrees(model_fit, expected):
    for name, value in expected.items():
        found = model_fit[NAMES.get(name, name.lower())]
        assert found == pytest.approx(value, rel=2e-5, abs=1e-5), name


def test_sat12s_m2_and_s_x2(sat12, mirt):
    expected = mirt["sat12_2pl"]
    assert sat12.model_fit.statistic == "M2"
    assert_agrees(sat12.model_fit, expected["m2"])
    assert sat12.items["s_x2"].to_list() == pytest.approx(expected["s_x2"], abs=1e-3)
    assert sat12.items["s_x2_df"].to_list() == expected["s_x2_df"]


def test_sat12s_known_wrong_key_is_found(sat12):
    assert sat12.distractors.filter("likely_key")["id", "option"].rows() == [("Item.32", "3")]


def test_anxietys_c2_thresholds_and_sum_scores(anxiety, mirt):
    expected, names = mirt["anxiety_graded"], ["a", "b1", "b2", "b3", "b4"]
    assert anxiety.model_fit.statistic == "C2"
    assert_agrees(anxiety.model_fit, expected["c2"])
    values, errors = (np.array(list(expected[name].values())) for name in ("a_b", "se_a_b"))
    assert anxiety.items[names].to_numpy() == pytest.approx(values, abs=1e-3)
    assert anxiety.items[[f"se_{n}" for n in names]].to_numpy() == pytest.approx(errors, rel=0.02)
    table = ogive.sum_scores(anxiety.design)
    for name, column in expected["sum_score"].items():
        assert table[name].to_list() == pytest.approx(column, abs=1e-3)


def test_anxietys_item_fit_q3_and_reliability(anxiety):
    """From itemfit, residuals(type = "Q3"), marginal_rxx and empirical_rxx on the same fit."""
    first = anxiety.items.row(0, named=True)
    assert (first["infit"], first["outfit"]) == pytest.approx((0.9548, 0.6462), abs=2e-3)
    assert (first["s_x2"], first["s_x2_df"]) == pytest.approx((80.454, 63), abs=0.03)
    assert (first["s_x2_p"], first["s_x2_rmsea"]) == pytest.approx((0.0682, 0.0190), abs=3e-4)
    assert anxiety.q3.row(0)[:4] == ("R1", "R2", 766, pytest.approx(0.3440, abs=1e-3))
    assert anxiety.model_fit["marginal_reliability"] == pytest.approx(0.9327, abs=3e-4)
    assert anxiety.model_fit["empirical_reliability"] == pytest.approx(0.9410, abs=1e-4)


def test_anxietys_s_x2_is_that_of_mirts_itemfit(anxiety):
    statistics = [
        80.45, 52.24, 59.28, 100.78, 73.01, 90.92, 67.50, 115.24, 95.12, 47.58, 68.97, 94.57,
        127.75, 120.07, 79.06, 93.49, 58.61, 111.43, 52.75, 72.12, 97.79, 67.11, 82.91, 57.87,
        122.76, 96.23, 76.72, 71.10, 62.14,
    ]  # fmt: skip
    df = [
        63, 51, 49, 69, 72, 79, 73, 96, 98, 46, 89, 88, 104, 96, 76, 71, 41, 97, 49, 72, 104, 61,
        91, 75, 123, 82, 64, 75, 66,
    ]  # fmt: skip
    assert anxiety.items["s_x2"].to_list() == pytest.approx(statistics, abs=0.05)
    assert anxiety.items["s_x2_df"].to_list() == df


def test_anxietys_groups_differ_by_what_mirt_finds(real, mirt):
    fit = ogive.calibrate(real / "anxiety_responses.csv", "graded", group="gender", **ANXIETY)
    (mean, other_mean), (sd, other_sd) = fit.dtf["mean"], fit.dtf["sd"]
    expected = mirt["anxiety_by_gender"]
    assert (other_mean - mean) / sd == pytest.approx(expected["mean_of_1"], abs=2e-3)
    assert (other_sd / sd) ** 2 == pytest.approx(expected["variance_of_1"], abs=2e-3)
