"""Each criterion against its definition, and the pruned search against the full scan."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import entr, rel_entr

import ogive
from ogive.engine import step
from ogive.rules.candidates import Eligible, Subset
from ogive.rules.selection import bands
from ogive.rules.selection.picking import pick
from ogive.rules.selection.settings import CRITERIA
from tests import oracle


def after(bank, answered, **select):
    """A session after that many of the bank's first items."""
    pattern = oracle.random_patterns(1, bank, np.full((1, len(bank.traits)), 0.3))[0]
    design = ogive.Design(bank, select=select, stop={"max_items": len(bank)})
    session = ogive.Session.from_answers(design, zip(bank.ids[:answered], pattern, strict=False), 1)
    return session, np.where(np.arange(len(bank)) < answered, pattern, np.nan)


@pytest.mark.parametrize("method", ["eap", "map", "mle", "wle", "robust"])
@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("traits", [1, 3])
def test_every_criterion_runs_with_every_estimator_or_is_refused(traits, criterion, method):
    tables = {
        "select": {"criterion": criterion},
        "estimate": {"method": method},
        "stop": {"max_items": 6},
    }
    times = {"attributes": {"seconds": range(10, 22)}}
    bank = oracle.random_bank(2, 12, traits, **times)
    if method == "robust" or "gdi" in criterion:
        with pytest.raises(ogive.InputError, match="logistic items only"):
            ogive.Design(bank, **tables)
        bank = oracle.random_bank(2, 12, traits, kinds=["2pl", "3pl"], **times)
    design = ogive.Design(bank, **tables)
    study = ogive.simulate(design, 2, seed=3)
    answers = iter(study.responses[1])
    session = design.run(lambda _: next(answers), seed=3, examinee=1)
    assert [answer.item for answer in session.answers] == [bank.ids[i] for i in study.items[1]]
    assert len(set(study.items[1])) == 6
    assert_allclose(session.theta, study.theta[1], atol=1e-9)
    assert set(study.status) <= (
        {"ok"} if method in ("eap", "map") else {"ok", "no_maximum", "unidentified"}
    )


@pytest.mark.parametrize(("traits", "points", "rtol"), [(1, 801, 1e-5), (2, 101, 5e-3)])
def test_posterior_criteria_follow_their_definitions(traits, points, rtol):
    bank, theta = oracle.random_bank(4, 12, traits), oracle.grid(traits, 7, points)
    session, pattern = after(bank, 5)
    mass = oracle.posterior(bank, pattern, ogive.Normal(np.zeros(traits)), theta)
    expected = {}
    for item in range(5, 12):
        p = oracle.probabilities(bank, item, theta)
        chances = mass @ p
        updated = [oracle.mean_and_sd(theta, mass * column / (mass @ column)) for column in p.T]
        means, sds = np.transpose(updated, (1, 0, 2))
        here = oracle.probabilities(bank, item, session.theta[None])
        expected[item] = {
            "posterior-information": mass @ oracle.information(bank, item, theta).trace(0, 1, 2),
            "expected-information": chances @ oracle.information(bank, item, means).trace(0, 1, 2),
            "expected-variance": chances @ (sds**2).sum(axis=1),
            "mutual-information": entr(chances).sum() - mass @ entr(p).sum(axis=1),
            "posterior-kl": mass @ rel_entr(here, p).sum(axis=1),
        }
    for name in expected[5]:
        session, _ = after(bank, 5, criterion=name)
        values = session.design.criterion.value(session.cohort)[0, 5:]
        assert_allclose(values, [row[name] for row in expected.values()], rtol, err_msg=name)


@pytest.mark.parametrize("window", [0.01, 3.0])
@pytest.mark.parametrize("traits", [1, 3])
def test_kl_is_the_integral_along_each_item(traits, window):
    bank = oracle.random_bank(5, 18, traits, steep=1.5)
    session, _ = after(bank, 3, criterion="kl", C=window)
    working = session.cohort.theta[0]  # at which items are chosen
    nodes, weights = np.polynomial.legendre.leggauss(80)
    for name, merit in session.merits().items():
        item = bank.position(name)
        line = np.outer(nodes * window / 2, bank.slopes[item] / np.linalg.norm(bank.slopes[item]))
        here, there = (oracle.probabilities(bank, item, working + s) for s in (0 * line, line))
        assert merit == pytest.approx(window / 2 * weights @ rel_entr(here, there).sum(1), rel=1e-5)


@pytest.mark.parametrize("size", [5, 32, 45])
def test_a_scan_picks_among_the_best_eligible_items_and_their_equals(size):
    rng = np.random.default_rng(3)
    merit, draws = rng.integers(-9, 9, (200, size)).astype(float), rng.random(200)
    eligible = (rng.random(merit.shape) < 0.6) | (np.arange(size) >= size - 3)
    merit[~eligible] = np.nan
    assert_array_equal(pick(merit, eligible, 1, draws), np.nanargmax(merit, axis=1))
    for row, item in enumerate(pick(merit, eligible, 3, draws)):
        best = np.flatnonzero(merit[row] >= np.sort(merit[row, eligible[row]])[-3])
        assert item == best[int(draws[row] * len(best))]
    merit[:, -2] = np.nan
    assert (pick(merit, eligible, 1, draws) == -1).all()


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize(
    "select",
    [{"criterion": "information"}, {"criterion": "kl"}, {"criterion": "kl", "region": "logit"}],
    ids=str,
)
@pytest.mark.parametrize(("items", "steep"), [(60, 1.0), (60, 8.0), (1100, 1.0)])
def test_the_pruned_search_equals_the_full_scan(items, steep, select, count, monkeypatch):
    plain, rng = oracle.random_bank(6, items, steep=steep), np.random.default_rng(6)
    twins = np.r_[0 : items - 6, 0:6]  # identical items tie exactly
    parameters = {
        name: np.array(getattr(plain, name))[twins] for name in ("weights", "lower", "upper")
    }
    slopes = plain.slopes[twins] * np.where(twins % 7, 1, -1)[:, None]
    bank = ogive.Bank(
        slopes, plain.intercepts[twins], models=[plain.models[i] for i in twins], **parameters
    )
    design = ogive.Design(bank, select=select)
    cohort = step.begin(design, np.zeros(600, np.uint64), design.prior, None)
    cohort.theta[:, 0], cohort.answered[:] = rng.uniform(-4, 4, 600), rng.choice([0, 24], 600)
    eligible, draws = rng.random((600, items)) < rng.uniform(0.2, 1, (600, 1)), rng.random(600)
    full = pick(design.criterion.merit(cohort), eligible, count, draws)
    for uses in (100, 2**12, 2**20):  # Bands grow narrower with use.
        monkeypatch.setattr(bands, "count_use", lambda *_, uses=uses: uses)
        pruned = design.criterion.best(cohort, Eligible(eligible), count, draws)
        assert (pruned >= 0).mean() > 0.5
        assert_array_equal(pruned[pruned >= 0], full[pruned >= 0])


@pytest.mark.parametrize(
    "select",
    [
        {"criterion": "a-optimal"},
        {"criterion": "a-optimal", "use_prior": False, "randomesque": 3},
        {"criterion": "d-optimal", "weights": [1, 0, 1, 1]},
        {"criterion": "information", "composite": [1, -1, 0, 2]},
        {"criterion": "w-optimal", "randomesque": 3},
    ],
    ids=str,
)
@pytest.mark.parametrize("steep", [0.2, 1.0, 6.0])
def test_so_it_does_in_several_traits_and_within_a_subset(steep, select):
    plain, rng = oracle.random_bank(6, 500, 4, steep=steep), np.random.default_rng(6)
    twice = np.r_[0:450, 0:50]
    same = {name: np.array(getattr(plain, name))[twice] for name in ("weights", "lower", "upper")}
    slopes = (plain.slopes * rng.choice([1, 1, -1], plain.slopes.shape))[twice]
    models = [plain.models[i] for i in twice]
    bank = ogive.Bank(slopes, plain.intercepts[twice], models=models, **same)
    design = ogive.Design(bank, select=select, prior={"covariance": 0.6 + 0.4 * np.eye(4)})
    cohort = step.begin(design, np.zeros(300, np.uint64), design.prior, None)
    cohort.theta[:] = rng.normal(0, 2, (300, 4))
    for part in range(6):
        cohort.record(
            rng.integers(80 * part, 80 * part + 80, 300, np.int32), np.zeros(300, np.int8)
        )
    areas = Subset.of(rng.random((300, 8)) < 0.7, groups=rng.integers(8, size=500))
    how = design.select.randomesque, rng.random(300)
    for _ in range(20):  # The search begins once enough examinees have needed it.
        pruned = design.criterion.best(cohort, Eligible(cohort.available, (areas,)), *how)
    full = pick(design.criterion.merit(cohort), cohort.available & areas.mask(), *how)
    assert (pruned >= 0).mean() > (0.99 if design.select.use_prior else 0.02)
    assert_array_equal(pruned[pruned >= 0], full[pruned >= 0])


@pytest.mark.parametrize(
    "select",
    [
        {"criterion": "d-optimal"},
        {"criterion": "a-optimal"},
        {"criterion": "a-optimal", "weights": [1, 3, 0.5]},
    ],
    ids=str,
)
@pytest.mark.parametrize("answered", [0, 1, 2])
def test_a_singular_matrix_ranks_as_under_a_vanishing_ridge(answered, select):
    bank = oracle.random_bank(7, 12, 3)
    session, _ = after(bank, answered, use_prior=False, **select)
    each = np.array([oracle.information(bank, i, session.theta[None])[0] for i in range(12)])
    matrices = each[:answered].sum(axis=0) + each[answered:] + 1e-6 * np.eye(3)
    if select["criterion"] == "d-optimal":
        loss = -np.linalg.det(matrices)
    else:
        loss = np.linalg.inv(matrices).diagonal(0, 1, 2) @ select.get("weights", np.ones(3))
    assert list(session.merits()) == [bank.ids[answered + i] for i in np.argsort(loss)]


@pytest.mark.parametrize("name", ["a", "d", "t", "e", "w"])
def test_merits_rank_as_the_classical_values_do(name):
    weights = {} if name == "e" else {"weights": [1, 2, 0]}
    session, _ = after(oracle.random_bank(8, 30, 3), 6, criterion=f"{name}-optimal", **weights)
    values = session.design.criterion.value(session.cohort)[
        0, session.design.bank.positions(session.merits())
    ]
    assert (np.diff(values) * (1 if name == "a" else -1) >= -1e-12).all()


def test_weights_and_composites_aim_the_test():
    bank = oracle.random_bank(9, 90, 3, kinds=["2pl"])

    def variances(**select):
        design = ogive.Design(
            bank, select=select, estimate={"method": "map"}, stop={"max_items": 12}
        )
        return ogive.simulate(design, 100).covariance.mean(axis=0)

    even, composite = variances(), np.array([1, 1, 0])
    for criterion in ("a-optimal", "d-optimal", "information"):
        assert variances(criterion=criterion, weights=[1, 0, 0])[0, 0] < 0.6 * even[0, 0]
    assert (
        composite @ variances(composite=composite) @ composite < 0.8 * composite @ even @ composite
    )


def test_precise_traits_can_be_left_alone():
    design = ogive.Design(
        oracle.random_bank(10, 60, 2, kinds=["2pl"]),
        select={"skip_precise_traits": True},
        stop={"se": [0.7, 0.35]},
    )
    session, spared = design.start(), 0
    while session.item:
        if session.se[0] <= 0.7:
            assert design.bank.slopes[design.bank.position(session.item)].argmax() == 1
            spared += 1
        session = session.answer(session.item, len(session.answers) % 2)
    assert spared > 3


def test_randomesque_draws_evenly_from_the_best_and_from_their_equals():
    def shares(slopes, **select):
        design = ogive.Design(ogive.Bank(slopes, np.zeros(5)), select=select, stop={"max_items": 1})
        return np.bincount(ogive.simulate(design, 4000).items[:, 0], minlength=5) / 4000

    assert_allclose(shares([0.5, 1, 1.5, 2, 2.5], randomesque=2), [0, 0, 0, 0.5, 0.5], rtol=0.06)
    assert_allclose(shares([1, 2, 2, 2, 2], randomesque=2), [0, 0.25, 0.25, 0.25, 0.25], rtol=0.1)
    assert_allclose(shares([1, 2, 2, 2, 2]), [0, 1, 0, 0, 0])
    assert_allclose(shares([1, 2, 2, 2, 2], criterion="random"), np.full(5, 0.2), rtol=0.1)


@pytest.mark.parametrize(("start", "item"), [(-2, "1"), (2, "3")])
@pytest.mark.parametrize(
    "select", [{"criterion": "a-stratified", "strata": 1}, {"criterion": "expected-variance"}]
)
def test_the_first_item_suits_the_starting_ability(select, start, item):
    design = ogive.Design(ogive.Bank([1, 1, 1], [2, 0, -2]), select={**select, "start": start})
    assert design.start().item == item


def test_strata_rise_in_slope_and_progressive_tests_grow_informative():
    bank = oracle.random_bank(11, 120, kinds=["2pl"])

    def slopes(criterion):
        design = ogive.Design(bank, select={"criterion": criterion}, stop={"max_items": 12})
        return bank.slopes[ogive.simulate(design, 300).items, 0]

    quartile = np.searchsorted(np.quantile(bank.slopes, [0.25, 0.5, 0.75]), slopes("a-stratified"))
    assert (quartile == np.arange(12) // 3).all()
    progressive = slopes("progressive").mean(axis=0)
    assert progressive[0] == pytest.approx(bank.slopes.mean(), abs=0.07)
    assert progressive[-1] > progressive[0] + 0.3


def test_a_fixed_order_gives_just_its_items():
    design = ogive.Design(oracle.three_items(), select={"criterion": "fixed", "order": ["3", "1"]})
    assert [answer.item for answer in design.run(lambda _: 1).answers] == ["3", "1"]
    assert ogive.simulate(design, seen=[[], ["3"]]).items.tolist() == [[2, 0], [0, -1]]


def test_information_per_second_is_that_and_saves_time():
    seconds = np.random.default_rng(1).lognormal(4, 0.5, 200)
    bank = oracle.random_bank(12, 200, kinds=["3pl"], attributes={"time": seconds})
    plain = ogive.Design(bank, stop={"se": 0.35, "max_items": 60})
    quick = plain.replace(select={"criterion": "information-per-second", "seconds": "time"})
    usual, study = (ogive.simulate(design, 800) for design in (plain, quick))
    taken = [(seconds[s.items] * (s.items >= 0)).sum(axis=1).mean() for s in (usual, study)]
    assert taken[1] < 0.85 * taken[0]
    session = quick.start()
    for item, response in zip(study.items[0, :5], study.responses[0], strict=False):
        rate = oracle.information(bank, item, session.theta[None]).item() / seconds[item]
        assert max(session.merits().values()) == pytest.approx(rate)
        session = session.answer(bank.ids[item], response)
