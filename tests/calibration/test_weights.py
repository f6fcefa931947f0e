"""Case weights, against repeated rows and the spread of estimates over samples."""

import json

import numpy as np
import polars as pl
import pytest

import ogive
from tests.calibration.simulated import errors, pilot, simple_structure

STRUCTURES = [{}, {"traits": simple_structure(8, 2)}, {"bifactor": {"x": [1, 2]}}]


@pytest.mark.parametrize("structure", STRUCTURES)
def test_whole_weights_give_the_estimates_of_repeated_rows(structure):
    answers = pilot(people=400, count=8)[2]
    answers[:, 1] = np.where(np.arange(400) % 3, answers[:, 1], answers[:, 0])
    answers[:, 1::2] = np.where(np.arange(400)[:, None] % 4, answers[:, 1::2], answers[::-1, 1::2])
    weights = np.random.default_rng(0).integers(0, 4, 400)
    given = {"priors": "never", "standard_errors": False, **structure}
    fit = ogive.calibrate(answers, weights=1000 * weights, **given)
    repeated = ogive.calibrate(answers.repeat(weights, axis=0), **given)
    np.testing.assert_allclose(fit.bank.slopes, repeated.bank.slopes, atol=3e-3)
    share = weights.sum() / (weights**2).sum()
    assert fit.log_likelihood == pytest.approx(share * repeated.log_likelihood, abs=1e-3)
    assert fit.people == np.count_nonzero(weights)


def test_standard_errors_allow_for_unequal_weights():
    z = []
    for seed in range(8):
        items, _, answers = pilot(people=1500, count=12, seed=seed)
        weights = np.random.default_rng(seed + 100).lognormal(5, 1, 1500)
        bank = ogive.calibrate(answers, weights=weights, priors="never").bank
        z.append((bank.slopes - items.slopes) / errors(bank, "a"))
    assert 0.8 < np.std(z) < 1.2


def test_a_column_of_weights_undoes_oversampling(tmp_path, command):
    items, theta, answers = pilot(people=12_000, count=10)
    chance = np.where(theta > 0, 1.0, 0.25)
    table = pl.DataFrame(answers.astype(int)).with_columns(wt=1 / chance)
    table.filter(np.random.default_rng(1).random(12_000) < chance).write_csv(tmp_path / "a.csv")
    command(
        "calibrate", tmp_path / "a.csv", "--weights", "wt", "--no-report", "-o", tmp_path / "fit"
    )
    design = ogive.read_design(tmp_path / "fit/design.toml")
    np.testing.assert_allclose(design.bank.intercepts, items.intercepts, atol=0.15)
    summary = json.loads((tmp_path / "fit/summary.json").read_text())
    assert summary["effective_people"] == pytest.approx(4800, rel=0.03)
    assert summary["model_fit"]["rmsea"] < 0.02
    assert pl.read_csv(tmp_path / "fit/problems.csv").filter(kind="poor_fit").is_empty()


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 2], "2 weights for 3 people"),
        ([1, -2, 1], "person 2: the weight is -2"),
        ("blank", "person 3: the weight is blank"),
        ("words", "person 1: words is 'heavy'"),
        ("absent", "no column 'absent'"),
        ([0, 0, 0], "at least two people"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    table = {"x": [0, 1, 1], "y": [1, 0, 1], "blank": [1, 2, None], "words": ["heavy", "1", "1"]}
    with pytest.raises(ogive.InputError, match=message):
        ogive.calibrate(
            {"id": [*"abc"]} | table, weights=weights, coding={"extras": ["blank", "words"]}
        )
