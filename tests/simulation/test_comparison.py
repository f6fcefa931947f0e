import os

import numpy as np
import pytest
from scipy.stats import sem

import ogive
from ogive.api.studies import with_settings


def test_designs_meet_the_same_simulees_whatever_their_priors(design, monkeypatch):
    # Capped and uncapped designs end their blocks at different places, and neither on a batch.
    monkeypatch.setattr("ogive.simulation.batches.BATCH", 700)
    other = design.replace(prior={"mean": 0.5}, exposure={"max_rate": 0.3})
    found = ogive.compare({"plain": design, "other": other}, 3000, seed=2)
    one, two = (ogive.simulate(d, 3000, seed=2, population=design.prior) for d in (design, other))
    assert found.summaries["plain"].to_dict() == one.summary().to_dict()
    assert found.summaries["other"].rmse == pytest.approx(two.summary().rmse)

    gaps = found.difference("other", "plain")
    errors = [(study.theta - study.true_theta)[:, 0] for study in (two, one)]
    for name, paired in {
        "length": two.length - one.length,
        "bias": errors[0] - errors[1],
        "mean_se": (two.se - one.se)[:, 0],
    }.items():
        assert (gaps[name].value, gaps[name].mcse) == pytest.approx((paired.mean(), sem(paired)))

    squares = np.square(errors)
    resampled = squares[:, np.random.default_rng(0).integers(3000, size=(1000, 3000))]
    assert gaps["rmse"].value == pytest.approx(np.subtract(*np.sqrt(squares.mean(axis=1))))
    bootstrap = np.subtract(*np.sqrt(resampled.mean(axis=2))).std()
    assert gaps["rmse"].mcse == pytest.approx(bootstrap, rel=0.1)


def test_a_simulee_answers_an_item_alike_under_every_design(design):
    designs = design, design.replace(select={"criterion": "random"})
    answers = []
    for study in (ogive.simulate(each, 200, seed=1) for each in designs):
        rows, steps = np.nonzero(study.items >= 0)
        answers.append(np.full((200, 60), -1))
        answers[-1][rows, study.items[rows, steps]] = study.responses[rows, steps]
    both = np.min(answers, axis=0) >= 0
    assert both.sum() > 200
    assert (answers[0][both] == answers[1][both]).all()


def test_a_design_differs_from_itself_by_nothing(two_traits):
    found = ogive.compare([two_traits, two_traits], 200)
    gaps = found.difference("design 2", "design 1")
    assert {"rmse", "rmse_verbal", "bias_numeric"} <= set(gaps)
    assert all(gap.value == 0 and gap.mcse < 1e-8 for gap in gaps.values())
    assert "within Monte Carlo error" in repr(found)


def test_pairs_leave_out_the_unscored_who_count_against_a_design(design):
    short = design.replace(stop={"max_items": 4})
    mle = short.replace(estimate={"method": "mle"}, stop={"max_items": 12})
    found = ogive.compare({"mle": mle, "eap": short}, 2000, seed=1)
    one, two = (ogive.simulate(each, 2000, seed=1) for each in (mle, short))
    scored = ~np.isnan(one.theta[:, 0])
    gaps = found.difference("mle", "eap")
    assert gaps["bias"].pairs == scored.sum() < gaps["length"].pairs == 2000
    assert gaps["bias"].value == pytest.approx((one.theta - two.theta)[scored].mean())
    assert found.summaries["mle"].rmse < found.summaries["eap"].rmse
    assert found.best == "eap"
    assert "mle: no score for" in repr(found)


@pytest.mark.parametrize(
    ("target", "best"), [(None, "stop.se=0.3"), (0.47, "stop.se=0.45"), (0.1, None)]
)
def test_the_best_is_the_shortest_that_reaches_the_target(design, target, best):
    found = ogive.compare(design, 2000, vary={"stop.se": [0.3, 0.45, 0.6]}, rmse=target)
    assert found.best == best
    assert ("No design reaches" in repr(found)) == (best is None)
    assert found.to_frame()["design"].to_list() == list(found.summaries)


def test_a_sweep_changes_one_setting_and_leaves_the_rest(bank):
    assert with_settings(ogive.Design(bank), {"stop.se": 0.2}).stop.max_items == 30
    promis = ogive.Design(bank, stop={"preset": "promis-adult", "max_items": 9})
    stop = with_settings(promis, {"stop.preset": "promis-paediatric"}).stop
    assert (stop.min_items, stop.max_items, stop.se) == (5, 9, (0.4,))
    vary = {"stop.max_items": [2, 3], "select.criterion": ["random", "information"]}
    found = ogive.compare(ogive.Design(bank), 10, vary=vary)
    assert found.summaries["stop.max_items=3 select.criterion=random"].length.mean == 3
    assert len(found.summaries) == 4


def test_the_baseline_is_a_good_fixed_form_of_the_same_length(design):
    found = ogive.compare(design, 2000, baseline=True)
    adaptive, fixed = found.summaries.values()
    length = round(adaptive.length.mean)
    assert list(found.summaries)[1] == f"fixed form of {length}"
    assert fixed.length.counts == {length: 2000}
    assert (fixed.exposure.overlap, fixed.exposure.unused) == (1, 60 - length)
    arbitrary = design.replace(select={"criterion": "fixed"}, stop={"max_items": length})
    assert adaptive.rmse < fixed.rmse < ogive.simulate(arbitrary, 2000).summary().rmse


@pytest.mark.parametrize(
    "content",
    [
        {"constraints": [{"per": "area", "exactly": 2}]},
        {
            "attribute": "area",
            "proportions": dict.fromkeys(["algebra", "geometry", "number"], 1 / 3),
        },
    ],
)
def test_the_baseline_keeps_the_content_and_the_cuts(bank, content):
    design = ogive.Design(bank, content=content, stop={"min_items": 6, "max_items": 6, "cuts": 0})
    found = ogive.compare(design, 20, baseline=True)
    for summary in found.summaries.values():
        assert [(held.fewest, held.most) for held in summary.content] == [(2, 2)] * 3
        assert summary.classification.accuracy > 0.5
    assert found.summaries["fixed form of 6"].exposure.overlap == 1


def test_replays_are_compared_by_length_and_standard_error(design):
    answers = np.random.default_rng(1).integers(2, size=(30, 60))
    found = ogive.compare(design, responses=answers, baseline=4)
    assert found.best is None
    assert set(found.difference("fixed form of 4", "design 1")) == {"length", "mean_se"}
    assert "most precise is “design 1”" in repr(found)


def test_every_design_replays_the_whole_of_a_pipe(design):
    reading, writing = os.pipe()
    with os.fdopen(writing, "w") as pipe:
        pipe.write("id," + ",".join(design.bank.ids) + "\n")
        pipe.writelines(f"p{person}" + ",0,1" * 30 + "\n" for person in range(5))
    with os.fdopen(reading):
        found = ogive.compare(design, responses=f"/dev/fd/{reading}", baseline=4)
    assert [summary.examinees for summary in found.summaries.values()] == [5, 5]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs a second design"),
        ({"vary": {"stop.sea": [1, 2]}}, "sea is not a setting. Did you mean 'se'"),
        ({"vary": {"se": [1, 2]}}, "Name a table and a key"),
        ({"vary": {"stop.se": 0.3}}, "needs a list"),
        ({"vary": {"stop.se": [0.3, -1]}}, r"stop.se=-1: \[stop\] se is -1"),
        ({"vary": {"stop.se": [0.3, 0.3]}}, "comes twice"),
        ({"baseline": 61}, "the fixed form: length is 61"),
        ({"baseline": True, "rmse": 0}, "rmse is 0"),
    ],
)
def test_bad_comparisons_are_refused(design, arguments, message):
    with pytest.raises(ogive.InputError, match=message):
        ogive.compare(design, 10, **arguments)


def test_designs_must_measure_the_same_traits(design, two_traits):
    with pytest.raises(ogive.InputError, match="design 2: its traits must be theta"):
        ogive.compare([design, two_traits], 10)


def test_a_bank_with_other_parameters_for_the_same_items_is_pointed_out():
    def design(**table):
        return ogive.Design(ogive.read_bank(table), stop={"max_items": 2})

    designs = {
        "new": design(id=["x", "y", "z"], a=[1, 1, 1], b=[0, 1, 2]),
        "old": design(id=["z", "y", "x", "w"], a=[1, 1, 2, 1], b=[2, 0.9, 0, 0]),
        "part": design(id=["z", "x"], a=[1, 1], b=[2, 0]),
    }
    text = " ".join(repr(ogive.compare(designs, 20)).split())
    assert "old: the parameters of 2 items differ from those in “new”." in text
    assert text.count("the parameters of") == 1
