"""DIF that was put into generated responses is found, at its size, and no other."""

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy.special import expit

import ogive
from ogive.reports import plots

PEOPLE = 8000
SLOPES, INTERCEPTS = np.tile([1.0, 1.5, 2.0], 5), np.linspace(-1.2, 1.2, 15)
GROUP = np.repeat(["a", "b"], PEOPLE // 2)


def chances(theta, focal):
    """For group b, four items are a logit harder, and one is flatter about θ = -0.4."""
    logits = np.outer(theta, SLOPES) + INTERCEPTS
    logits[:, 4:8] -= np.where(focal, 1.0, 0)[..., None]
    logits[:, 8] -= np.where(focal, 1.2, 0) * (theta + 0.4)
    return expit(logits)


@pytest.fixture(scope="module")
def sample():
    rng = np.random.default_rng(3)
    theta = rng.normal(np.where(GROUP == "b", -0.8, 0))
    return theta, rng.random((PEOPLE, 15)) < chances(theta, GROUP == "b")


@pytest.fixture(scope="module")
def fit(sample):
    return ogive.calibrate(sample[1], group=GROUP, priors="never", standard_errors=False)


def test_purified_anchors_leave_only_the_items_with_dif(fit):
    assert fit.dif.filter("flagged")["id"].to_list() == ["5", "6", "7", "8", "9"]
    assert fit.dif["anchor"].to_list() == (~fit.dif["flagged"]).to_list()
    assert fit.dif.filter("anchor")["p"].min() > 0.002
    assert fit.dif.filter(pl.col("nonuniform_p") < 0.001)["id"].to_list() == ["9"]
    assert fit.dif["logits"][4:8].to_list() == pytest.approx([1.0] * 4, abs=0.2)
    assert {flag.item for flag in fit.problems if flag.kind == "dif"} == set("56789")
    assert fit.items["dif_p"].to_list() == fit.dif["p"].to_list()
    assert np.diff(fit.dtf["mean"])[0] / fit.dtf["sd"][0] == pytest.approx(-0.8, abs=0.06)


def test_the_effect_on_item_and_total_scores(fit, sample):
    for group, (_, _, _, _, signed, unsigned) in zip("ab", fit.dtf.rows(), strict=True):
        theta = sample[0][group == GROUP]
        gaps = chances(theta, group == "b") - chances(theta, group == "a")
        assert signed == pytest.approx(gaps.sum(axis=1).mean(), abs=0.08)
        assert unsigned == pytest.approx(np.abs(gaps.sum(axis=1)).mean(), abs=0.08)
        if group == "a":
            assert fit.dif["signed"].to_numpy() == pytest.approx(gaps.mean(axis=0), abs=0.04)


def test_the_plots_show_each_groups_curve_and_the_observed_one(fit):
    ax = plots.dif_curves(fit, "6", ax=Figure().subplots())
    (_, a), (_, b) = (line.get_data() for line in ax.lines)
    assert (np.log(a / (1 - a)) - np.log(b / (1 - b)))[70] == pytest.approx(1, abs=0.2)
    a, b = (line.get_ydata() for line in plots.dtf_curves(fit, ax=Figure().subplots()).lines)
    assert 0.5 < (a - b).max() < 1.4
    curve, dots = plots.item_fit(fit, "2", ax=Figure().subplots()).lines
    assert dots.get_ydata() == pytest.approx(
        np.interp(dots.get_xdata(), *curve.get_data()), abs=0.05
    )


def test_of_three_groups_the_odd_one_is_named_and_a_rare_item_is_not_tested(sample):
    answers = sample[1].astype(float)
    labels = np.where(GROUP == "b", "odd", np.tile(["x", "y"], PEOPLE // 2))
    answers[(labels != "x") & (np.arange(PEOPLE) % 200 > 0), 0] = np.nan
    dif = ogive.calibrate(answers, group=labels, priors="never", standard_errors=False).dif
    assert dif.filter("flagged")["group"].to_list() == ["odd"] * 5
    assert dif["df"].to_list() == [None] + [4] * 14


def test_without_groups_there_is_no_dif(sample):
    fit = ogive.calibrate(sample[1][:300], priors="never")
    with pytest.raises(ogive.InputError, match="DIF cannot be computed: that takes `group`"):
        fit.dif  # noqa: B018
    assert "dif_p" not in fit.items.columns
