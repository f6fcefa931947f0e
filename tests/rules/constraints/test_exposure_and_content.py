from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ogive
from tests import oracle

BANK = oracle.random_bank(1, 300, kinds=["3pl"], attributes={"area": list("ABC") * 100})
CAPPED = ogive.Design(BANK, stop={"max_items": 20}, exposure={"max_rate": 0.2})


def top_rate(items):
    return np.bincount(items[items >= 0]).max() / len(items)


@pytest.mark.parametrize("people", [1000, 20_000])
@pytest.mark.parametrize("stop", [{"max_items": 20}, {"se": 0.35, "max_items": 40}], ids=str)
def test_the_cap_holds_by_itself(stop, people):
    assert 0.19 < top_rate(ogive.simulate(CAPPED.replace(stop=stop), people, seed=1).items) <= 0.21


@pytest.mark.parametrize("people", [50, 100, 300])
def test_a_tight_cap_holds_in_a_small_study(people):
    items = ogive.simulate(CAPPED.replace(exposure={"max_rate": 0.08}), people, seed=1).items
    assert np.bincount(items.ravel()).max() <= 0.08 * people + 2


def test_rounds_use_the_bank_as_fully_as_live_tests_do():
    """Live, every item that is wanted by more than the cap allows ends at the cap."""
    rates = np.bincount(ogive.simulate(CAPPED, 5000, seed=1).items.ravel()) / 5000
    assert np.median(rates[rates > 0.17]) == pytest.approx(0.2, abs=0.001)


def test_a_study_starts_with_the_whole_bank():
    """Withholding every item at the cap's rate would leave too few for a test of 30."""
    bank = oracle.random_bank(1, 120, kinds=["2pl"])
    design = ogive.Design(bank, stop={"se": 0.4, "max_items": 30}, exposure={"max_rate": 0.25})
    assert not ogive.simulate(design, 3000, seed=1).notes


def test_a_capped_study_does_not_depend_on_threads():
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(4) as four:
        first, second = (
            ogive.simulate(CAPPED, 3000, seed=2, executor=pool) for pool in (one, four)
        )
    assert_array_equal(first.items, second.items)


def test_bands_cap_exposure_among_people_of_like_ability():
    design = CAPPED.replace(exposure={"max_rate": 0.25, "bands": [-1, 0, 1]})
    banded, plain = (ogive.simulate(d, 10_000, seed=3) for d in (design, CAPPED))
    assert top_rate(plain.items[plain.theta[:, 0] > 1]) > 0.5
    for band in range(4):
        assert top_rate(banded.items[np.digitize(banded.theta[:, 0], [-1, 0, 1]) == band]) <= 0.27


def test_live_sessions_share_counts_and_keep_their_draw_when_saved():
    counts, rng = CAPPED.exposure_counts(), np.random.default_rng(4)
    for seed in range(100):
        start = CAPPED.start(seed, exposure=counts)
        assert ogive.Session.from_json(CAPPED, start.to_json()).merits() == start.merits()
        start.run(lambda _: rng.integers(2)).count_in(counts)
    assert counts.given.sum() == 2000
    assert counts.given.max() <= 21
    with pytest.raises(ogive.InputError, match="needs counts that sessions share"):
        CAPPED.start()
    assert ogive.explain(CAPPED).steps[0].chosen


def test_a_cap_that_sympson_hetter_cannot_reach_is_refused():
    bank = ogive.Bank([1] * 6, [0] * 6, attributes={"area": list("abbbbb")})
    content = {"attribute": "area", "proportions": {"a": 0.5, "b": 0.5}}
    exposure = {"method": "sympson-hetter", "max_rate": 0.6}
    stop = {"max_items": 2, "seconds": 60}
    with pytest.raises(ogive.InputError, match=r"no lower than 1\.000, for item 1"):
        ogive.sympson_hetter(ogive.Design(bank, content=content, exposure=exposure, stop=stop), 50)


def test_sympson_hetter_calibrates_itself_and_holds_on_new_simulees():
    design = CAPPED.replace(exposure={"method": "sympson-hetter", "max_rate": 0.2})
    assert 0.19 < top_rate(ogive.simulate(design, 20_000, seed=5).items) <= 0.215


def test_a_cap_that_cannot_hold_is_refused_or_reported():
    with pytest.raises(ogive.InputError, match=r"need at least 0\.0667"):
        CAPPED.replace(exposure={"max_rate": 0.05})
    study = ogive.simulate(
        CAPPED.replace(exposure={"max_rate": 0.05}, stop={"se": 0.01, "max_items": 30}), 200
    )
    assert (study.length == 30).all()
    assert study.notes["exposure_cap_gave_way"].sum() > 0


def test_content_proportions_are_met_exactly():
    content = {"attribute": "Area", "proportions": {"A": 0.8, "B": 0.1, "C": 0.1}}
    study = ogive.simulate(ogive.Design(BANK, content=content, stop={"max_items": 10}), 300)
    assert {tuple(np.bincount(items % 3)) for items in study.items} == {(8, 1, 1)}


def test_an_area_that_runs_out_is_reported():
    bank = oracle.three_items(attributes={"area": "ABB"})
    design = ogive.Design(bank, content={"attribute": "area", "proportions": {"A": 0.9, "B": 0.1}})
    assert design.run(lambda _: 1).notes == {"content_area_exhausted": 2}


def test_a_fixed_form_takes_the_best_of_each_area_in_proportion():
    content = {"attribute": "area", "proportions": {"A": 0.2, "B": 0.3, "C": 0.5}}
    form = BANK.positions(ogive.assemble(ogive.Design(BANK, content=content), [0.0], 10))
    information = np.array(
        [oracle.information(BANK, i, np.zeros((1, 1))).item() for i in range(300)]
    )
    for area, count in enumerate([2, 3, 5]):
        best = area + 3 * np.argsort(-information[area::3])[:count]
        assert set(form[form % 3 == area]) == set(best)
