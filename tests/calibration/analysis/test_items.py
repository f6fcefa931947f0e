"""The table of items, distractors and Q3, against plain NumPy."""

import io
import pickle

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax

import ogive
from tests.calibration.simulated import Items, flagged, pilot, simple_structure

PLAIN = {"priors": "never"}


def residuals(fit, answers):
    """Each answer less its expectation at the EAP, and its variance."""
    chances = Items.of(fit.bank).probabilities(ogive.score(fit.design, answers).theta)
    scores = np.arange(chances.shape[2])
    return answers - chances @ scores, chances @ scores**2 - (chances @ scores) ** 2


def test_classical_statistics_and_mean_squares():
    answers = pilot("graded", 400, 6)[2]
    fit = ogive.calibrate(answers + 1, "graded", coding={"lowest": 1}, **PLAIN)
    rest = [np.corrcoef(column, answers.sum(axis=1) - column)[0, 1] for column in answers.T]
    gaps, variances = residuals(ogive.calibrate(answers, "graded", **PLAIN), answers)
    expected = {
        "n": [400] * 6,
        "mean": answers.mean(axis=0) + 1,
        "item_rest": rest,
        "infit": (gaps**2).sum(axis=0) / variances.sum(axis=0),
        "outfit": (gaps**2 / variances).mean(axis=0),
    }
    for name, values in expected.items():
        assert fit.items[name].to_numpy() == pytest.approx(values, abs=1e-4), name
    alpha = 6 / 5 * (1 - answers.var(axis=0).sum() / answers.sum(axis=1).var())
    assert fit.model_fit["alpha"] == pytest.approx(alpha)


def test_classical_statistics_keep_the_codes_around_an_unused_category():
    codes = pilot("graded", 400, 6)[2] + 1
    codes[codes[:, 0] == 2, 0] = 3
    codes[:, 1], codes[:, 2] = codes[:, 1].clip(2, 4), codes[:, 2].clip(1, 2)
    fit = ogive.calibrate(codes, "graded", coding={"lowest": 1, "highest": 4}, **PLAIN)
    rest = [np.corrcoef(column, codes.sum(axis=1) - column)[0, 1] for column in codes.T]
    assert fit.items["mean"].to_numpy() == pytest.approx(codes.mean(axis=0))
    assert fit.items["item_rest"].to_numpy() == pytest.approx(rest)
    alpha = 6 / 5 * (1 - codes.var(axis=0).sum() / codes.sum(axis=1).var())
    assert fit.model_fit["alpha"] == pytest.approx(alpha)


def test_with_several_traits_the_rest_is_that_of_the_items_own_scale():
    rng = np.random.default_rng(0)
    answers = Items.draw("2pl", 8, rng, traits=2).answers(rng.normal(size=(500, 2)), rng)
    fit = ogive.calibrate(answers, traits=simple_structure(8, 2), **PLAIN)
    rest = np.corrcoef(answers[:, 0], answers[:, 2::2].sum(axis=1))[0, 1]
    assert fit.items["item_rest"][0] == pytest.approx(rest)
    assert fit.items["s_x2_p"].min() > 0.001
    assert (fit.model_fit["df"], fit.model_fit["factors"]) == (36 - 17, 2)
    assert fit.model_fit["p"] > 0.01


@pytest.mark.parametrize("model", ["1pl", "partial_credit"])
def test_thresholds_errors_are_those_of_the_likelihoods_curvature(model):
    answers = pilot(model, 500, 3)[2]
    fit = ogive.calibrate(answers, model, **PLAIN)
    items, steps = Items.of(fit.bank), fit.bank.thresholds.shape[1]
    slopes = items.slopes[: 1 if model == "1pl" else 3, 0]
    x = np.append(slopes, fit.bank.thresholds)

    def log_likelihood(x):
        a = np.broadcast_to(x[: len(slopes)], 3)[:, None]
        d = -a * x[len(slopes) :].reshape(3, steps).cumsum(axis=1)
        return Items(items.family, a, d, items.lower, items.upper).log_likelihood(
            answers, points=31
        )

    moves = 1e-3 * np.eye(len(x))
    rises = [[log_likelihood(x + u + v) + log_likelihood(x - u - v) for v in moves] for u in moves]
    single = np.array([log_likelihood(x + u) + log_likelihood(x - u) for u in moves])
    hessian = (rises - single - single[:, None] + 2 * log_likelihood(x)) / 2e-6
    expected = np.sqrt(np.linalg.inv(-hessian).diagonal())[len(slopes) :]
    assert fit.items.select("^se_b\\d?$").to_numpy().ravel() == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(("gaps", "statistic"), [(0, "s_x2"), (0.5, "lm")])
def test_an_item_off_its_curve_is_the_one_that_misfits(gaps, statistic):
    _, theta, answers = pilot(people=3000)
    rng = np.random.default_rng(1)
    answers[:, 4] = rng.random(3000) < 0.35 + 0.65 * expit(4 * (theta - 1))
    answers[rng.random(answers.shape) < gaps] = np.nan
    items = ogive.calibrate(answers, **PLAIN).items
    assert items.filter(pl.col(f"{statistic}_p") < 0.001)["id"].to_list() == ["5"]
    assert items["s_x2"].null_count() == (20 if gaps else 0)


@pytest.mark.parametrize("seen", [1, 0.6, 0.14])
def test_q3_is_the_correlation_of_residuals_among_those_who_answered_both(seen):
    answers = pilot(people=3000, count=24)[2]
    answers[:, 1] = np.where(np.arange(3000) % 3, answers[:, 1], answers[:, 0])
    answers[np.random.default_rng(1).random(answers.shape) > seen] = np.nan
    fit = ogive.calibrate(answers := answers[np.isfinite(answers).any(axis=1)], **PLAIN)
    gaps = residuals(fit, answers)[0]
    for item, other, count, q3, adjusted in fit.q3.head(30).iter_rows():
        pair = gaps[:, [int(item) - 1, int(other) - 1]]
        pair = pair[np.isfinite(pair).all(axis=1)]
        assert (count, q3) == pytest.approx((len(pair), np.corrcoef(pair.T)[0, 1]), abs=1e-4)
        assert adjusted == pytest.approx(q3 - fit.q3["q3"].mean())
    assert fit.q3.height == 24 * 23 / 2


def test_items_are_in_bank_order_with_anchors_and_unanswered_ones():
    items, _, answers = pilot(people=400, count=6)
    anchors = items.bank(ids=list("abcdef")).select(["f", "a", "b"])
    frame = pl.DataFrame(answers, list("abcdef")).drop("f")
    fit = ogive.calibrate(frame, anchors=anchors, admit="all", **PLAIN)
    assert fit.items["id"].to_list() == list(fit.bank.ids)
    assert fit.items["n"].to_list() == [0, 400, 400, 400, 400, 400]
    assert fit.items["mean"].to_list() == pytest.approx([None, *answers.mean(axis=0)[:5]])
    assert fit.items["se_b"].is_null().to_list() == [True] * 3 + [False] * 3
    assert fit.model_fit["df"] == 15 - 6 - 2
    assert pickle.loads(pickle.dumps(fit)).items.equals(fit.items)


@pytest.fixture
def choices():
    """Ten items with the options A to D, of which B is right."""
    rng = np.random.default_rng(0)
    theta = rng.normal(size=(600, 1, 1))
    chances = softmax(theta * [0, 1.5, 0.3, 0] + rng.normal(0, 0.3, (10, 4)), axis=2)
    picks = (rng.random((600, 10, 1)) > chances.cumsum(axis=2)).sum(axis=2)
    return pl.DataFrame(np.array(list("ABCD"))[picks], [f"q{item}" for item in range(10)])


@pytest.mark.parametrize("form", ["wide", "long", "open file", "named sheet"])
def test_distractors_point_at_a_wrong_key(choices, form, tmp_path):
    key = dict.fromkeys(choices.columns, "B") | {"q3": "C"}
    source = choices
    if form == "long":
        source = choices.with_row_index("id").unpivot(index="id", variable_name="item")
        source = source.rename({"value": "response"}).sample(fraction=1, shuffle=True, seed=1)
    elif form == "open file":
        source = io.StringIO(choices.write_csv())
    elif form == "named sheet":
        choices.write_excel(tmp_path / "pilot.xlsx", "Spring")
        source = tmp_path / "pilot.xlsx#Spring"
    fit = ogive.calibrate(source, coding={"key": key}, drop="q9", **PLAIN)
    table = fit.distractors
    assert flagged(fit, "wrong_key") == ["q3"]
    assert table.filter("likely_key")["id", "option"].rows() == [("q3", "B")]
    assert dict(table.filter("key")["id", "option"].rows()) | {"q9": "B"} == key
    rest = sum((choices[item] == key[item]).to_numpy() for item in choices.columns[1:9])
    for option, count, share, correlation in (
        table.filter(id="q0").head(4)["option", "n", "proportion", "item_rest"].rows()
    ):
        chose = (choices["q0"] == option).to_numpy()
        assert (count, share) == (chose.sum(), pytest.approx(chose.mean()))
        assert correlation == pytest.approx(np.corrcoef(chose, rest)[0, 1])


def test_distractors_are_refused_without_choices_or_once_the_file_has_changed(choices, tmp_path):
    with pytest.raises(ogive.InputError, match="they need a key"):
        ogive.calibrate(pilot(people=200, count=5)[2]).distractors  # noqa: B018
    choices.write_csv(path := tmp_path / "choices.csv")
    fit = ogive.calibrate(path, coding={"key": dict.fromkeys(choices.columns, "B")}, **PLAIN)
    choices.reverse().write_csv(path)
    with pytest.raises(ogive.InputError, match="have changed since"):
        fit.distractors  # noqa: B018


def test_a_trait_named_df_keeps_its_slopes():
    traits = dict(zip(["df", "other"], simple_structure(8, 2).values(), strict=True))
    fit = ogive.calibrate(pilot("2pl", 300, 8)[2], traits=traits, max_cycles=20)
    assert fit.items["a_df"].to_list() == fit.bank.slopes[:, 0].tolist()
