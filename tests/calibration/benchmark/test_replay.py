"""The design that a calibration writes gives intervals of accuracy that hold for new models."""

import numpy as np
import pytest

import ogive

REPORT = {"accuracy": True, "interval": 0.95}
SELECT = {"criterion": "accuracy"}


def held(report, truth, suffix=""):
    lower, upper = report[f"accuracy_lower{suffix}"], report[f"accuracy_upper{suffix}"]
    return np.mean((lower - 1e-9 <= truth) & (truth <= upper + 1e-9))


def test_intervals_hold_where_one_trait_does_not_fit(tmp_path):
    rng, task = np.random.default_rng(0), np.arange(300) % 3
    ability = rng.normal(size=(450, 1)) + rng.normal(0, 0.6, (450, 3))[:, task]
    logits = np.array([2.5, 1, 1])[task] * (ability - rng.normal(size=300))
    pilot, new = np.split((rng.logistic(size=logits.shape) < logits).astype(float), [150])
    items = {"id": np.arange(1, 301), "task": np.array(["a", "b", "c"])[task]}
    fit = ogive.calibrate(pilot, items=items)
    ogive.write_calibration(fit, tmp_path, analysis=False)
    design = ogive.read_design(tmp_path / "design.toml")
    tables = {"stop": {"max_items": 50}, "report": REPORT | {"accuracy_by": "task"}}
    widened, plain = (
        ogive.simulate(each, responses=new).scores.report
        for each in (design.replace(**tables), ogive.Design(fit.bank, **tables))
    )
    assert held(plain, new.mean(axis=1)) < 0.8
    assert 0.92 <= held(widened, new.mean(axis=1)) <= 0.99
    subtasks = [held(widened, new[:, task == k].mean(1), f"_{n}") for k, n in enumerate("abc")]
    assert np.mean(subtasks) >= 0.92
    aimed = ogive.simulate(design.replace(select=SELECT, **tables), responses=new[:50])
    assert "subtasks_left_out" not in aimed.scores.report["accuracy_caution"]
    one_task, unallowed = (
        ogive.score(each, np.where(task == 1, new, np.nan), report=REPORT).report
        for each in (design, design.changed(benchmark={"subtask_sd": {}}))
    )
    assert set(one_task["accuracy_caution"]) <= {"subtasks_left_out", "unusual_answers"}
    assert held(one_task, new.mean(axis=1)) > held(unallowed, new.mean(axis=1)) + 0.05


def test_models_stronger_than_the_pilot_on_multiple_choice_with_wrong_keys():
    rng = np.random.default_rng(0)
    ability = rng.normal(size=(200, 1)) + rng.normal(0, 0.7, (200, 4))[:, np.arange(300) % 4]
    logits = rng.lognormal(0.3, 0.5, 300) * (ability - rng.normal(0, 1.2, 300))
    logits[:, :15] *= -0.5
    answers = (rng.logistic(size=logits.shape) < logits) | (rng.random(logits.shape) < 0.25)
    pilot, new = np.split(answers[answers.mean(axis=1).argsort()].astype(float), [160])
    design = ogive.calibrate(pilot, standard_errors=False).design
    design = design.replace(select=SELECT, stop={"max_items": 40}, report=REPORT)
    report = ogive.simulate(design, responses=new).scores.report
    assert design.benchmark.floor == pytest.approx(0.25, abs=0.06)
    assert held(report, new.mean(axis=1)) >= 0.9
    at_random = new[:, rng.integers(300, size=(50, 40))].mean(axis=2) - new.mean(1, keepdims=True)
    assert np.abs(report["accuracy"] - new.mean(axis=1)).mean() < np.abs(at_random).mean()


def test_a_tiny_pilot_does_not_put_ordinary_models_beyond_the_bank():
    rng = np.random.default_rng(0)
    answers = (
        rng.logistic(size=(9, 120)) < np.append(np.linspace(-0.6, 0.6, 7), [1.3, -1.3])[:, None]
    )
    design = ogive.calibrate(answers[:7], standard_errors=False).design
    assert not design.benchmark.clusters
    report = ogive.score(design, answers[7:], report=REPORT).report
    assert report["accuracy_caution"].tolist() == ["above_pilot", "below_pilot"]


def test_a_pilot_of_copies_predicts_another_copy():
    rng = np.random.default_rng(0)
    models = (rng.logistic(size=(3, 120)) < np.array([[-1], [0], [1]])).astype(float)
    design = ogive.calibrate(np.tile(models, (8, 1)), standard_errors=False).design
    report = ogive.score(
        design, np.where(np.arange(120) < 30, models, np.nan), report=REPORT
    ).report
    assert report["accuracy"] == pytest.approx(models.mean(axis=1), abs=0.03)


def test_a_short_test_is_not_replayed():
    rng = np.random.default_rng(0)
    fit = ogive.calibrate(rng.logistic(size=(200, 10)) < rng.normal(size=(200, 1)))
    assert "benchmark" not in fit.design.settings()


def test_swe_bench(real):
    responses = ogive.read_responses(real / "swe_bench.jsonl")
    answers = responses.matrix(range(len(responses))).astype(float)
    answers[answers < 0] = np.nan
    coverage, errors = [], []
    for fold in range(5):
        out = np.arange(len(answers)) % 5 == fold
        design = ogive.calibrate(answers[~out]).design
        design = design.replace(select=SELECT, stop={"max_items": 50}, report=REPORT)
        aimed = ogive.simulate(design, responses=answers[out]).scores.report
        errors.extend(aimed["accuracy"] - np.nanmean(answers[out], axis=1))
        design = design.replace(select=None)
        report = ogive.simulate(design, responses=answers[out]).scores.report
        coverage.append(held(report, np.nanmean(answers[out], axis=1)))
    assert np.mean(coverage) >= 0.92
    assert np.abs(errors).mean() <= 0.021
