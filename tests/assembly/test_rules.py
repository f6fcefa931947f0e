"""A blueprint beside each of the other rules."""

from itertools import groupby

import numpy as np
import pytest

import ogive
from ogive.rules.selection.settings import CRITERIA
from tests.assembly import made_up
from tests.assembly.made_up import PLAIN, check_passages, check_plain, passage_design, plain_design

both = pytest.mark.parametrize(("make", "make_bank", "check"), made_up.BOTH)


def checked(design, check, examinees=8, **options):
    study = ogive.simulate(design, examinees, seed=1, **options)
    for test in study.items:
        check(design.bank, test)
    return study


def ids_of(session):
    return [answer.item for answer in session.answers]


@both
@pytest.mark.parametrize("criterion", CRITERIA)
def test_every_criterion(make, make_bank, check, criterion):
    study = checked(make(select={"criterion": criterion}), check, 3)
    assert set(study.stop_reason) == {"max_items"}


@both
@pytest.mark.parametrize(
    "select", [{}, {"criterion": "d-optimal", "use_prior": False}, {"skip_precise_traits": True}]
)
def test_three_traits(make, make_bank, check, select):
    tables = {"select": select, "estimate": {"method": "map"}, "stop": {"se": 0.7}}
    checked(make(make_bank(traits=3), **tables), check)


class Rescaled(ogive.Criterion):
    def __init__(self, change):
        self.change = change

    def merit(self, cohort):
        return self.change(cohort.bank.information(cohort.theta))


@both
@pytest.mark.parametrize("change", [lambda m: m * 1e-200, lambda m: m * 1e200, lambda m: m - 1000])
def test_the_size_and_sign_of_merits_make_no_difference(make, make_bank, check, change):
    expected = checked(make(select={"criterion": "information"}), check)
    study = checked(make(select={"criterion": Rescaled(change)}), check)
    assert np.array_equal(study.items, expected.items)


def test_infinite_merits_are_taken_and_missing_ones_refused():
    extreme = Rescaled(lambda m: np.select([m > 0.8, m < 0.3], [np.inf, -np.inf], m))
    checked(plain_design(select={"criterion": extreme}), check_plain)
    with pytest.raises(ogive.InputError, match="merit of NaN"):
        plain_design(select={"criterion": Rescaled(lambda m: m * np.nan)}).start(1)


@both
def test_randomesque_draws_from_the_shadow_test(make, make_bank, check):
    assert len(set(checked(make(select={"randomesque": 3}), check, 12).items[:, 0])) > 1


def test_strata_are_kept_to_where_the_blueprint_allows():
    content = {"constraints": [{"exactly": 12}, {"per": "area", "exactly": 4}]}
    design = plain_design(content=content, select={"criterion": "a-stratified", "strata": 3})
    stratum = np.argsort(np.argsort(design.bank.slopes[:, 0])) // 20
    assert (stratum[ogive.simulate(design, 5).items] == np.arange(12) // 4).all()


def test_an_opening_block_comes_first():
    design = passage_design(select={"opening": ["q50", "q12", "q17"]})
    assert (checked(design, check_passages).items[:, :3] == [50, 12, 17]).all()


def test_an_opening_block_gives_way_for_someone_who_cannot_take_it():
    pair = {"type": "all_or_none", "where": "id in ('q4', 'q5')"}
    content = {"constraints": [{"exactly": 4}, pair]}
    session = plain_design(content=content, select={"opening": ["q4"]}).run(
        lambda _: 1, seen=["q5"]
    )
    assert len(session.answers) == 4
    assert "q4" not in ids_of(session)
    assert "opening_gave_way" in session.notes


@both
def test_seen_items_are_left_out(make, make_bank, check):
    first = ids_of(make().run(lambda item: 1, 1))
    seen = set(first) - {"q7"}
    second = ids_of(make().run(lambda item: 1, 1, seen=seen))
    check(make_bank(), second)
    assert not seen.intersection(second)


def test_someone_for_whom_no_test_is_possible_gets_none():
    design = plain_design()
    session = design.start(1, seen=["q7"])
    assert (session.item, session.stop_reason) == (None, "blueprint_infeasible")
    answers = np.random.default_rng(1).integers(2, size=(3, 60)).astype(float)
    answers[1, 7] = answers[2, 20:35] = np.nan
    study = ogive.simulate(design, responses=answers)
    assert study.stop_reason.tolist() == ["max_items", "blueprint_infeasible", "max_items"]
    assert study.length.tolist() == [12, 0, 12]
    check_plain(design.bank, study.items[2])
    assert not np.isnan(answers[2, study.items[2]]).any()


@pytest.mark.parametrize("items", [["q0", "q6"], ["q0", "q1", "q6", "q7", "q2"], ["q1", "q0"]])
def test_answers_that_already_break_the_blueprint_end_the_test(items):
    answers = [(item, 1) for item in items]
    session = ogive.Session.from_answers(passage_design(), answers)
    assert session.stop_reason == "blueprint_infeasible"
    steps = ogive.explain(passage_design(), [*answers, ("q50", 1)]).steps
    assert (steps[-1].chosen, steps[-1].stop_reason) == (None, "blueprint_infeasible")


@both
def test_skipped_items_count_towards_the_blueprint(make, make_bank, check):
    check(make_bank(), ids_of(make().run(lambda item: None if int(item[1:]) % 2 else 1, 1)))


def test_trial_items_all_come_and_never_split_a_passage():
    design = passage_design(made_up.passage_bank(trials=5), trial={"count": 3})
    study = checked(design, check_passages, 30)
    assert ((study.items >= 60).sum(axis=1) == 3).all()
    assert (study.items[:, 0] < 60).all()
    for test in study.items:
        runs = [name for name, _ in groupby(design.bank.attributes["passage"][i] for i in test)]
        assert len(list(filter(None, runs))) == 3


def test_trial_items_precede_a_test_of_one_passage():
    constraints = [{"exactly": 4}, {"what": "passages", "exactly": 1}]
    constraints.append({"type": "exclude", "where": "is.na(passage)"})
    bank = made_up.passage_bank(trials=2)
    design = ogive.Design(bank, content={"constraints": constraints}, trial={"count": 1})
    assert ((ogive.simulate(design, 5).items >= 60) == [1, 0, 0, 0, 0]).all()


def test_a_test_of_variable_length_stops_only_where_the_blueprint_is_met():
    design = plain_design(content={"constraints": PLAIN[1:]}, stop={"se": 0.45})
    study = checked(design, lambda bank, test: check_plain(bank, test, range(9, 16)), 30)
    assert len(set(study.length)) > 2
    assert (study.se[study.stop_reason == "se"] <= 0.45).all()
    assert (study.se[study.stop_reason != "se"] > 0.45).all()


def test_once_precise_a_test_ends_by_the_shortest_way():
    content = {"constraints": [{"per": "area", "min": 2}]}
    design = plain_design(content=content, stop={"se": 0.99, "max_items": 40})
    assert set(ogive.simulate(design, 10).length) == {6}
    assert "se is met, but the blueprint is not" in ogive.explain(design, [1]).steps[0].why


@pytest.mark.parametrize(
    ("constraints", "stop", "length"),
    [
        ([{"exactly": 40}], None, 40),
        ([{"per": "area", "exactly": 14}], None, 42),
        ([{"exactly": 8}], {"max_items": 20}, 8),
        ([{"per": "area", "min": 1}], {"max_items": 7}, 7),
        ([{"per": "area", "max": 2}], {}, 6),
        ([{"min": 35, "max": 45}], {"se": 0.01}, 45),
    ],
)
def test_what_sets_the_length(constraints, stop, length):
    study = ogive.simulate(plain_design(content={"constraints": constraints}, stop=stop), 2)
    assert set(study.length) == {length}
    assert set(study.stop_reason) == {"max_items"}


def test_a_test_cut_short_by_the_clock_says_so():
    study = ogive.simulate(plain_design(stop={"seconds": 50, "seconds_per_item": 10}), 3)
    assert set(study.stop_reason) == {"time_limit"}
    assert study.notes["blueprint_unmet"].all()


@both
def test_a_cap_that_cannot_hold_gives_way_and_says_so(make, make_bank, check):
    study = checked(make(exposure={"max_rate": 0.05}), check, 20)
    assert study.notes["exposure_cap_gave_way"].sum() >= study.length.sum() - 60


def test_a_cap_gives_way_only_where_it_must():
    content = {"constraints": [{"exactly": 6}, {"per": "area", "exactly": 2}, PLAIN[5]]}
    study = ogive.simulate(plain_design(content=content, exposure={"max_rate": 0.3}), 100)
    rates = np.bincount(study.items.ravel()) / 100
    assert rates[7] == 1
    assert np.delete(rates, 7).max() <= 0.35
    assert study.notes["exposure_cap_gave_way"].max() == 1


@both
def test_a_solve_that_runs_out_of_time_falls_back_on_the_last_feasible_test(make, make_bank, check):
    content = make().settings()["content"] | {"time_limit": 1e-12}
    assert (checked(make(content=content), check).notes["blueprint_timed_out"] > 0).all()
