"""Every statistic, against plain NumPy on the examinee rows."""

import re
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import norm, sem

import ogive
from tests import oracle


def assert_accuracy(found, true, theta, se):
    scored = ~np.isnan(theta)
    error, se = (theta - true)[scored], se[scored]
    assert (found.examinees, found.scored) == (len(theta), scored.sum())
    if scored.sum() < 2:
        return
    covered, rmse = np.abs(error) <= norm.ppf(0.975) * se, np.sqrt(np.mean(error**2))
    assert (found.bias, found.bias_mcse) == pytest.approx((error.mean(), sem(error)))
    assert (found.rmse, found.rmse_mcse) == pytest.approx((rmse, sem(error**2) / (2 * rmse)))
    assert (found.coverage, found.coverage_mcse) == pytest.approx((covered.mean(), sem(covered)))
    assert found.mean_se == pytest.approx(se.mean())


@pytest.fixture(scope="module", params=["one trait", "two traits", "some unscored"])
def study(request, design, two_traits):
    mle = design.replace(estimate={"method": "mle"}, stop={"max_items": 5})
    chosen = {"one trait": design, "two traits": two_traits, "some unscored": mle}[request.param]
    return ogive.simulate(chosen, 2500, seed=3)


def test_accuracy_overall_and_by_ability(study):
    summary = study.summary()
    for at, trait in enumerate(summary.traits.values()):
        true, theta, se = study.true_theta[:, at], study.theta[:, at], study.se[:, at]
        scored = ~np.isnan(theta)
        assert_accuracy(trait, true, theta, se)
        assert trait.reliability == pytest.approx(
            np.corrcoef(true[scored], theta[scored])[0, 1] ** 2
        )
        assert sum(band.examinees for band in trait.by_ability) == len(study)
        for band in trait.by_ability:
            rows = (band.low <= true) & (true < band.high)
            assert_accuracy(band, true[rows], theta[rows], se[rows])
            assert band.ability == pytest.approx(true[rows].mean())
            assert band.length == pytest.approx(study.length[rows].mean())
            items = study.items[rows]
            assert band.top_rate == pytest.approx(np.bincount(items[items >= 0]).max() / rows.sum())
    squares = np.square(study.theta - study.true_theta).mean(axis=1)[scored]
    assert summary.rmse == pytest.approx(np.sqrt(squares.mean()))
    assert summary.rmse_mcse == pytest.approx(sem(squares) / (2 * summary.rmse))


def test_lengths_reasons_and_statuses(study):
    summary, lengths = study.summary(), (study.items >= 0).sum(axis=1)
    found = summary.length
    assert (found.mean, found.sd) == pytest.approx((lengths.mean(), lengths.std(ddof=1)))
    quantiles = np.quantile(lengths, [0, 0.5, 1], method="inverted_cdf").tolist()
    assert [found.shortest, found.median, found.longest] == quantiles
    assert found.counts == Counter(lengths.tolist())
    assert summary.stop_reasons == Counter(study.stop_reason.tolist())
    assert summary.statuses == Counter(study.status.tolist())
    assert summary.unscored == np.isnan(study.theta[:, 0]).sum()
    assert (f"no score for {summary.unscored:,} examinees" in repr(summary)) == bool(
        summary.unscored
    )
    assert bool(summary.unscored) == (study.design.estimate.method == "mle")


def test_reliability_from_the_standard_errors_is_near_the_true_one(design):
    trait = ogive.simulate(design, 5000, seed=1).summary().traits["theta"]
    assert trait.empirical_reliability == pytest.approx(trait.reliability, abs=0.015)


def test_exposure_overlap_and_content(design):
    study = ogive.simulate(design, 150, seed=4)
    summary, ids = study.summary(), design.bank.ids
    tests = [{ids[item] for item in row if item >= 0} for row in study.items]
    rates = {item: np.mean([item in test for test in tests]) for item in ids}
    shared = np.mean([len(one & other) for one, other in combinations(tests, 2)])
    found = summary.exposure
    assert found.rates == pytest.approx(rates)
    assert found.top_rate == rates[found.top_item] == max(rates.values())
    assert found.unused == len(set(ids) - set().union(*tests)) > 0
    assert found.overlap == pytest.approx(shared / np.mean([len(test) for test in tests]))
    area = dict(zip(ids, design.bank.attributes["area"], strict=True))
    assert [held.level for held in summary.content] == ["algebra", "geometry", "number"]
    for held in summary.content:
        counts = [sum(area[item] == held.level for item in test) for test in tests]
        assert (held.mean, held.fewest, held.most) == pytest.approx(
            (np.mean(counts), min(counts), max(counts))
        )


def test_content_goes_by_number_and_leaves_out_enemy_groups():
    items = np.arange(60)
    bank = ogive.read_bank({"b": items / 30 - 1, "grade": items % 15, "enemy": items // 2})
    rules = [{"exactly": 4}, {"per": "grade", "max": 1}, {"type": "enemies", "per": "enemy"}]
    study = ogive.simulate(ogive.Design(bank, content={"constraints": rules}), 10)
    found = [(held.attribute, held.level, held.mean) for held in study.summary().content]
    assert found == [("grade", str(n), np.sum(study.items % 15 == n) / 10) for n in range(15)]


def test_a_questions_own_columns_are_not_content():
    halves = ["x", "y"] * 10
    columns = dict.fromkeys(["option1", "match1", "credit", "area"], halves)
    bank = ogive.read_bank({"b": np.linspace(-1, 1, 20)} | columns)
    study = ogive.simulate(ogive.Design(bank, stop={"max_items": 4}), 10)
    assert {held.attribute for held in study.summary().content} == {"area"}


def test_classification_counts_the_undecided_as_wrong(design):
    labels = ["low", "middle", "high"]
    stop = {"max_items": 5, "cuts": [-0.5, 1], "labels": labels}
    study = ogive.simulate(design.replace(estimate={"method": "mle"}, stop=stop), 1500, seed=5)
    true = np.array(labels)[np.digitize(study.true_theta[:, 0], [-0.5, 1])]
    decided, found = study.scores.report["decision"], study.summary().classification
    assert found.accuracy == pytest.approx(np.mean(true == decided))
    assert found.undecided == np.sum(decided == "") > 0
    assert found.confusion == {
        one: {other: np.sum((true == one) & (decided == other)) for other in labels}
        for one in labels
    }


def test_error_by_length_is_that_of_tests_cut_short(design):
    curve = ogive.simulate(design, 3000, seed=6).summary().by_length
    for most in (1, 5, 9, 14):
        cut = ogive.simulate(design.replace(stop={"se": 0.4, "max_items": most}), 3000, seed=6)
        rmse = np.sqrt(np.mean((cut.theta - cut.true_theta) ** 2))
        assert curve.items[most] == pytest.approx(cut.length.mean())
        assert curve.rmse[most, 0] == pytest.approx(rmse, abs=1e-5)
        assert curve.se[most, 0] == pytest.approx(np.sqrt(np.mean(cut.se**2)), abs=1e-5)
    halfway = curve.rmse[4:6].mean()
    assert curve.items_needed(halfway) == pytest.approx(curve.items[4:6].mean())
    assert curve.items_needed(2) == 0
    assert np.isnan(curve.items_needed(0.1))


def test_streaming_gives_the_very_same_figures_however_it_is_split(design):
    whole = ogive.simulate(design, 9000, seed=7).summary(0.5).to_dict()
    for workers in (1, 7):
        blocks = ogive.simulate_blocks(design, 9000, seed=7, workers=workers)
        assert ogive.summarize(blocks, 0.5).to_dict() == whole
    with pytest.raises(ogive.InputError, match="already used up"):
        ogive.summarize(blocks)


def test_a_rule_that_gave_way_is_shown(bank):
    shares = {"attribute": "area", "proportions": {"algebra": 0.9, "number": 0.1}}
    study = ogive.simulate(ogive.Design(bank, content=shares, stop={"max_items": 25}), 40)
    times, summary = study.notes["content_area_exhausted"], study.summary()
    note = summary.notes["content_area_exhausted"]
    assert (note.examinees, note.times) == (40, times.sum())
    assert "content area exhausted for 40 examinees (100.0%)" in repr(summary)
    assert study.to_frame()["notes"][0] == f"content_area_exhausted={times[0]}"


def test_a_population_unlike_the_prior_shows_as_bias_and_poor_coverage(design):
    short = design.replace(stop={"max_items": 3})
    summary = ogive.simulate(short, 3000, population=ogive.Normal([2], [[1]])).summary()
    assert summary.traits["theta"].bias < -0.4
    assert "intervals cover only" in repr(summary)


def test_figures_that_cannot_be_known_are_null(design):
    one = ogive.simulate(design, 1).summary().to_dict()
    assert one["traits"]["theta"]["rmse_mcse"] is one["exposure"]["overlap"] is None
    alike = ogive.simulate(design, theta=[0.3] * 50).summary()
    assert np.isnan(alike.traits["theta"].reliability)
    nobody = ogive.simulate(design.replace(estimate={"method": "mle"}, stop={"max_items": 1}), 9)
    assert nobody.summary().to_dict()["rmse"] is None
    assert "no score for 9 examinees (100.0%)" in repr(nobody.summary())


def test_one_examinee_gives_no_monte_carlo_error(design):
    for seed in range(5):
        comparison = ogive.compare(design, 1, seed=seed, vary={"stop.max_items": [2, 3]})
        assert "±" not in repr(comparison)


def test_a_replay_says_who_ran_out_of_answers():
    design = ogive.Design(ogive.read_bank({"b": [-1, 0, 1]}), stop={"max_items": 2})
    answers = np.array([[1, 0, 1], [1, 0, np.nan], [np.nan, 1, np.nan], [0, 0, 0]])
    summary = ogive.simulate(design, responses=answers).summary()
    assert "ran out of recorded answers for 1 examinee (25.0%)" in repr(summary)


def test_bands_follow_the_scale_of_ability(bank):
    scaled = ogive.Bank(bank.slopes / 10, bank.intercepts - 5 * bank.slopes)
    design = ogive.Design(scaled, prior=ogive.Normal([50], [[100]]), stop={"max_items": 3})
    bands = ogive.simulate(design, theta=[40, 50, 50]).summary().traits["theta"].by_ability
    assert [(b.low, b.high, b.examinees) for b in bands] == [(37.5, 42.5, 1), (47.5, 52.5, 2)]


def test_a_replay_says_what_it_was_compared_with():
    bank = oracle.random_bank(1, 40)
    answers = oracle.random_patterns(2, bank, np.linspace(-2, 2, 200)[:, None])
    design = ogive.Design(bank, stop={"max_items": 10, "cuts": [0]})
    whole = ogive.score(design, answers).theta
    study = ogive.simulate(design, theta=whole, responses=answers)
    summary = study.summary()
    assert (summary.replayed, summary.to_dict()["compared_with"]) == (True, "given")
    assert summary.rmse == pytest.approx(np.sqrt(np.mean((study.theta - whole) ** 2)))
    assert study.to_frame().columns[1] == "given_theta"
    both = ogive.compare(design, vary={"stop.max_items": [5, 9]}, theta=whole, responses=answers)
    for text in (repr(summary), summary._repr_html_(), repr(both)):
        assert "given as theta" in " ".join(text.split())
        assert not re.search("simulated|true (abilit|class)", text, re.IGNORECASE)
    assert ogive.simulate(design, responses=answers).summary().compared_with is None
    assert ogive.simulate(design, theta=whole).summary().compared_with == "true"
