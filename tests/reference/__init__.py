"""Expected values from catR, mirt and textbook examples, and their banks in Ogive's form."""

import json
from functools import cache
from pathlib import Path

import numpy as np

from ogive import Bank, Jeffreys, Normal, Uniform

CATR, MIRT, HARD, WORKED = (
    json.loads((Path(__file__).parent / f"{name}.json").read_text())
    for name in ("catr", "mirt", "hard_cases", "worked_examples")
)
_BANKS = CATR["banks"] | MIRT["banks"] | HARD["banks"]


def padded(rows):
    out = np.full((len(rows), max(map(len, rows))), np.nan)
    for target, row in zip(out, rows, strict=True):
        target[: len(row)] = row
    return out


def _catr_item(model, row):
    """(model, slope, intercepts, weights, lower, upper), before D."""
    first, rest = row[0], np.array(row[1:])
    match model:
        case "4PL":
            return "logistic", first, [-first * row[1]], [], row[2], row[3]
        case "GRM":
            return "graded", first, -first * rest, [], 0, 1
        case "MGRM":
            return "graded", first, -first * (rest[0] - rest[1:]), [], 0, 1
        case "GPCM":
            return "partial_credit", first, -first * np.cumsum(rest), [], 0, 1
        case "PCM":
            return "partial_credit", 1, -np.cumsum(row), [], 0, 1
        case "RSM":
            return "partial_credit", 1, -np.cumsum(first + rest), [], 0, 1
    return "nominal", 1, row[1::2], row[::2], 0, 1


def _mirt_item(item):
    match item["type"]:
        case "graded":
            return "graded", item["a"], item["d"], [], 0, 1
        case "gpcm":
            return "partial_credit", item["a"], item["d"][1:], [], 0, 1
        case "nominal":
            intercepts, weights = (np.subtract(item[key][1:], item[key][0]) for key in ("d", "ak"))
            return "nominal", item["a"], intercepts, weights, 0, 1
    return "logistic", item["a"], [item["d"]], [], item.get("g", 0), item.get("u", 1)


@cache
def bank(name):
    spec = _BANKS[name]
    rows = [
        _catr_item(spec["model"], row) if "model" in spec else _mirt_item(row)
        for row in spec["items"]
    ]
    models, slopes, intercepts, weights, lower, upper = zip(*rows, strict=True)
    scale, intercepts = spec.get("D", 1), padded(intercepts)
    return Bank(
        scale * np.array(slopes),
        scale * intercepts,
        ids=[str(position) for position in range(len(rows))],
        models=models,
        weights=padded([*weights, intercepts[0]])[:-1],
        lower=lower,
        upper=upper,
    )


def prior(name):
    spec = _BANKS[name].get("prior")
    return Normal(spec["mean"], spec["cov"]) if spec else Normal()


def pattern(case):
    """A case's answers in bank order, NaN where there is none."""
    answers = np.full(len(bank(case["bank"])), np.nan)
    answers[case.get("items", slice(None))] = np.array(case["responses"], dtype=float)
    return answers


def worked(*kinds):
    return [case for case in WORKED["cases"] if case["kind"] in kinds]


def worked_bank(inputs):
    items, scale = inputs["items"], inputs["D"]
    slopes = np.array(items["a"], dtype=float)
    intercepts = items["intercept"] if "intercept" in items else -slopes[:, 0] * items["b"]
    return Bank(
        scale * slopes,
        scale * np.array(intercepts),
        ids=items["id"],
        lower=items["lower"],
        upper=items["upper"],
    )


def worked_prior(inputs):
    return Normal(**inputs["prior"]) if inputs.get("prior") else None


def assert_matches(actual, expected, case):
    tolerance = case["tolerance"]
    np.testing.assert_allclose(actual, expected, rtol=tolerance["rel"], atol=tolerance["abs"])


def case_id(case):
    return case.get("id") or f"{case['bank']}@{case['theta']}"


def catr_estimator(name):
    """The prior and the [estimate] table that a catR setting stands for."""
    setting = CATR["estimators"][name]
    methods = {"ML": "mle", "BM": "map", "WL": "wle", "EAP": "eap", "ROB": "robust"}
    table = {"method": methods[setting["method"]], "bounds": setting.get("range")}
    if "weight" in setting:
        table |= {"weight": setting["weight"].lower(), "tuning": setting["k"]}
    match setting.get("prior"):
        case {"type": "normal", "mean": mean, "sd": sd}:
            return Normal(mean, sd**2), table
        case {"type": "uniform", "lo": lower, "hi": upper}:
            return Uniform(lower, upper), table
        case {"type": "jeffreys"}:
            return Jeffreys(-4, 4), table
    return Normal(), table


def hard(task):
    return [case for case in HARD["cases"] if case["task"] == task]


def worked_grid(inputs):
    rule = inputs["quadrature"]
    bounds = (rule["lower"], rule["upper"]) if "lower" in rule else None
    return {
        "quadrature": rule["rule"].replace("_", "-"),
        "points": rule["points"],
        "bounds": bounds,
    }
