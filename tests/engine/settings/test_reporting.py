"""What is reported belongs together: cuts and scales, estimates and intervals, keywords."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import ogive
from ogive import Design, InputError
from tests import oracle

BANK, THREE = oracle.random_bank(1, 60, kinds=["2pl"]), oracle.three_items()
T = {"scale": "t"}


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"stop": {"cuts": [55]}, "report": T}, 'reach 55. .* add cuts_on = "score"'),
        ({"stop": {"cuts": [55]}, "report": T, "final": {"method": "mle"}}, "add cuts_on"),
        ({"stop": {"cuts": [55], "classify": "sprt", "delta": 2}, "report": T}, "add cuts_on"),
        ({"stop": {"cuts": [0, 60]}}, "reach 60. .* no sum or percentage"),
        ({"stop": {"cuts": [0.5], "cuts_on": "score"}, "report": T}, "below 0.5. .* leave out"),
        ({"stop": {"cuts": [2.5]}, "estimate": {"bounds": [-2, 2]}}, "bounded by -2 and 2"),
        ({"stop": {"cuts": [-2.5], "max_items": 2}}, "below -2.5. No answers to 2 items"),
        ({"stop": {"cuts": [55], "cuts_on": "score"}}, r"needs \[report\] scale"),
    ],
)
def test_a_cut_that_no_one_could_cross_is_refused_with_its_likely_cause(tables, message):
    with pytest.raises(InputError, match=rf"\[stop\] .*{message}"):
        Design(BANK, **tables)


def test_a_cut_is_accepted_as_far_as_the_best_answers_reach():
    theta = oracle.grid(1, 8, 801)
    [best], _ = oracle.mean_and_sd(
        theta, oracle.posterior(THREE, np.ones(3), ogive.Normal(), theta)
    )
    assert (
        Design(THREE, stop={"cuts": [best - 0.01]}).run(lambda _: 1).report["decision"] == "above"
    )
    with pytest.raises(InputError, match="no one could reach"):
        Design(THREE, stop={"cuts": [best + 0.01]})
    prior = {"by": "grade", "groups": {"9": {"mean": 1}}}
    assert Design(THREE, stop={"cuts": [best + 0.01]}, prior=prior).classifier


@pytest.mark.parametrize("sprt", [False, True])
def test_cuts_may_be_given_on_the_reported_scale(sprt):
    def study(cuts, delta, **more):
        more |= {"classify": "sprt", "delta": delta} if sprt else {}
        design = Design(BANK, stop={"cuts": cuts, **more}, report={"mean": 500, "sd": 100})
        return ogive.simulate(design, 300)

    on_scale, on_theta = study([400, 550], 25, cuts_on="score"), study([-1, 0.5], 0.25)
    assert on_scale.to_frame().equals(on_theta.to_frame())
    assert on_scale.summary().classification == on_theta.summary().classification


def test_they_follow_the_classified_traits_own_scale_into_a_comparisons_fixed_form():
    bank, report = oracle.random_bank(1, 30, 2), {"mean": [0, 100], "sd": [1, 15]}
    stop = {"cuts": [107], "cuts_on": "score", "trait": "t2", "max_items": 10}
    design = Design(bank, stop=stop, report=report)
    columns = ogive.simulate(design, 50).scores.report
    assert ((columns["decision"] == "above") == (columns["score_t2"] >= 107)).all()
    for summary in ogive.compare(design, 50, baseline=8).summaries.values():
        assert summary.classification.accuracy > 0.6


@pytest.mark.parametrize("method", ["wle", "mle", "map", "robust"])
def test_a_mode_has_its_own_interval(method):
    design = Design(BANK, final={"method": method}, report=T | {"interval": 0.9})
    session = design.run(lambda item: int(method == "wle" or item < "i4"))
    ends = session.theta + norm.ppf([0.05, 0.95]) * session.se
    found = [session.report[name] for name in ("lower", "upper", "score_lower", "score_upper")]
    assert_allclose(found, [*ends, *(50 + 10 * ends)])


def test_an_interval_keeps_to_its_estimators_bounds_and_is_blank_with_no_estimate():
    report, theta = {"interval": 0.9}, oracle.grid(1, 1, 4001)
    below = oracle.posterior(THREE, np.ones(3), ogive.Normal(), theta).cumsum()
    found = ogive.score(THREE, [1, 1, 1], bounds=(-1, 1), report=report).report
    expected = np.interp([0.05, 0.95], below, theta[:, 0])
    assert_allclose([*found["lower"], *found["upper"]], expected, atol=2e-3)
    assert list(found) == ["lower", "upper"]
    assert ogive.score(THREE, [1, 1, 0], "mle", bounds=(-1, 1), report=report).report["upper"] == 1
    assert np.isnan(ogive.score(THREE, [1, 1, 1], "mle", report=report).report["lower"])


@pytest.mark.parametrize("table", ["estimate", "final"])
def test_a_keyword_changes_its_own_setting_only(table):
    design = Design(
        THREE,
        **{table: {"method": "mle"}},
        responses={"lowest": 1},
        report=T,
        stop={"cuts": [55], "cuts_on": "score"},
    )
    for keywords in (
        {"bounds": (-5, 5)},
        {"coding": {"missing": [9]}},
        {"report": {"percentile": True}},
    ):
        scores = ogive.score(design, [2, 2, 1], **keywords)
        assert scores.theta == pytest.approx(0.803, abs=1e-3)
        assert scores.report["score"] == pytest.approx(58.03, abs=1e-2)
    rescaled = ogive.score(design, [2, 2, 1], report={"mean": 100, "sd": 15}).report
    assert rescaled["score"] == pytest.approx(112.05, abs=0.01)
    assert rescaled["decision"] == ["above"]


def test_another_method_keeps_the_bounds_and_drops_what_was_the_old_ones_own():
    fixed_grid = {"quadrature": "trapezoid", "points": 41, "bounds": [-2, 2]}
    scores = ogive.score(Design(THREE, estimate=fixed_grid), [1, 1, 1], "mle")
    assert (scores.theta.item(), scores.status.item()) == (2, "at_bound")


def test_a_sweep_changes_its_own_setting_only():
    design = Design(BANK, estimate={"method": "mle"}, delivery={"wording": {"next": "On"}})
    vary = {"final.bounds": [[-5, 5], [-4, 4]], "delivery.wording.skip": ["Pass"]}
    for summary in ogive.compare(design, 5, vary=vary).summaries.values():
        assert summary.design.final.method == "mle"
        assert summary.design.delivery.wording == {"next": "On", "skip": "Pass"}


def test_an_override_changes_its_own_setting_only(tmp_path):
    ogive.write_bank(BANK, tmp_path / "bank.csv")
    ogive.write_design(Design(BANK, estimate={"method": "mle"}), tmp_path / "design.toml")
    design = ogive.read_design(tmp_path / "design.toml", {"final.bounds": [-5, 5], "stop.se": 0.1})
    assert (design.final.method, design.final.bounds) == ("mle", (-5, 5))
    assert (design.stop.max_items, design.stop.se) == (30, (0.1,))


def test_one_seen_id_is_not_split_into_characters():
    bank = ogive.Bank([1] * 12, [0] * 12)
    design = Design(bank, stop={"max_items": 12})
    given = [answer.item for answer in design.run(lambda _: 1, seen="12").answers]
    assert sorted(map(int, given)) == list(range(1, 12))
    with pytest.raises(InputError, match="each entry being a list"):
        ogive.simulate(design, seen=["12"])
    assert bank.select("12").ids == ("12",)


@pytest.mark.parametrize("method", ["mle", "wle"])
def test_an_unbounded_estimator_does_not_make_a_far_cut_reachable(method):
    bank = ogive.Bank(np.full(20, 1.5), 1.5 * np.linspace(-2, 2, 20))
    tables = {"estimate": {"method": method}, "report": {"mean": 5, "sd": 2}}
    with pytest.raises(ogive.InputError, match=r'no one could reach 4\.5.*cuts_on = "score"'):
        Design(bank, stop={"cuts": [4.5]}, **tables)
    assert Design(bank, stop={"cuts": [3.2]}, **tables).classifier
