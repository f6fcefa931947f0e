"""The design that a calibration writes gives intervals of accuracy that hold for new models."""

import numpy as np

import ogive

REPORT = {"accuracy": True, "interval": 0.95}


def held(report, truth, suffix=""):
    lower, upper = report[f"accuracy_lower{suffix}"], report[f"accuracy_upper{suffix}"]
    return np.mean((lower - 1e-9 <= truth) & (truth <= upper + 1e-9))


def test_intervals_hold_where_one_trait_does_not_fit(tmp_path):
    rng, task = np.random.default_rng(0), np.arange(300) % 3
    ability = rng.normal(size=(450, 1)) + rng.normal(0, 0.6, (450, 3))[:, task]
    logits = np.array([2.5, 1, 1])[task] * (ability - rng.normal(size=300))
    pilot, new = np.split((rng.logistic(size=logits.shape) < logits).astype(float), [150])
    items = {"id": np.arange(1, 301), "task": np.array(["a", "b", "c"])[task]}
    ogive.write_calibration(ogive.calibrate(pilot, items=items), tmp_path, analysis=False)
    design = ogive.read_design(tmp_path / "design.toml")
    design = design.replace(stop={"max_items": 50}, report=REPORT | {"accuracy_by": "task"})
    widened, plain = (
        ogive.simulate(each, responses=new).scores.report
        for each in (design, design.replace(benchmark=None))
    )
    assert held(plain, new.mean(axis=1)) < 0.8
    assert 0.92 <= held(widened, new.mean(axis=1)) <= 0.99
    subtasks = [held(widened, new[:, task == k].mean(1), f"_{n}") for k, n in enumerate("abc")]
    assert np.mean(subtasks) >= 0.92


def test_a_short_test_is_not_replayed():
    rng = np.random.default_rng(0)
    fit = ogive.calibrate(rng.logistic(size=(200, 10)) < rng.normal(size=(200, 1)))
    assert "benchmark" not in fit.design.settings()


def test_swe_bench(real):
    responses = ogive.read_responses(real / "swe_bench.jsonl")
    answers = responses.matrix(range(len(responses))).astype(float)
    answers[answers < 0] = np.nan
    coverage = []
    for fold in range(5):
        out = np.arange(len(answers)) % 5 == fold
        design = ogive.calibrate(answers[~out]).design
        design = design.replace(stop={"max_items": 50}, report=REPORT)
        report = ogive.simulate(design, responses=answers[out]).scores.report
        coverage.append(held(report, np.nanmean(answers[out], axis=1)))
    assert np.mean(coverage) >= 0.92
