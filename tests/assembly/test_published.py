"""Every test from the published pools meets every constraint."""

import numpy as np
import pytest

import ogive
from tests.assembly.published import READING, SCIENCE, Checker, design_file

pytestmark = pytest.mark.parametrize("pool", [SCIENCE, READING])
PEOPLE = {SCIENCE: 40, READING: 10}
#: Bounds to loosen, so that the length can vary.
LOOSER = {
    SCIENCE: {"C1": (27, 33), "C2": (8, 11), "C3": (8, 11), "C4": (8, 11)},
    READING: {"C1": (24, 32), "C4": (12, 16), "C5": (12, 16), "C16": (22, 30)},
}


@pytest.fixture
def design(real, pool, tmp_path):
    return ogive.read_design(design_file(real, pool, tmp_path))


def check(checker, study):
    for test in study.items:
        assert checker.broken([study.design.bank.ids[item] for item in test if item >= 0]) == []


def test_every_test_meets_the_blueprint(real, pool, design):
    study = ogive.simulate(design, PEOPLE[pool], seed=1)
    check(Checker(real, pool), study)
    assert not study.notes
    assert np.sqrt(np.mean((study.theta - study.true_theta) ** 2)) < 0.35


def test_the_check_catches_a_test_made_without_the_blueprint(real, pool, design):
    free = ogive.assemble(design.replace(content={}), 0.0, 30)
    assert len(Checker(real, pool).broken(free)) > 8
    assert Checker(real, pool).broken(ogive.assemble(design, [-1, 0, 1])) == []


def test_with_three_traits(real, pool, design):
    one = design.bank
    slopes = one.slopes * np.eye(3)[np.arange(len(one)) % 3]
    bank = ogive.Bank(
        slopes,
        one.intercepts,
        ids=one.ids,
        models=one.models,
        lower=one.lower,
        attributes=one.attributes,
    )
    three = ogive.Design(bank, estimate={"method": "map"}, **design.settings())
    study = ogive.simulate(three, PEOPLE[pool] // 2, seed=2)
    check(Checker(real, pool), study)
    assert study.se.mean(axis=0).max() < 0.55


def test_with_variable_length(real, pool, design):
    content, looser = design.settings()["content"], LOOSER[pool]
    for constraint in content["constraints"]:
        constraint.update(zip(("min", "max"), looser.get(constraint["name"], ()), strict=False))
    target = {SCIENCE: 0.26, READING: 0.34}[pool]
    varying = design.replace(content=content, stop={"se": target})
    study = ogive.simulate(varying, PEOPLE[pool], seed=3)
    bounds = {name: {"LB": low, "UB": high} for name, (low, high) in looser.items()}
    check(Checker(real, pool, bounds), study)
    assert len(set(study.length)) > 2
    assert (study.se[study.stop_reason == "se"] <= target).all()


def test_with_an_exposure_cap(real, pool, design):
    people = {SCIENCE: 40, READING: 16}[pool]
    study = ogive.simulate(design.replace(exposure={"max_rate": 0.25}), people, seed=4)
    check(Checker(real, pool), study)
    uses = np.bincount(study.items.ravel())
    gave_way = study.notes.get("exposure_cap_gave_way", np.zeros(1)).sum()
    assert np.maximum(uses - 0.25 * people - 1, 0).sum() <= gave_way
    if pool == SCIENCE:
        # Two items are included by name. The objectives of standard 3 need five items where the
        # standard allows four, so the one item that is filed under another is always needed too.
        over = np.flatnonzero(uses > 0.25 * people + 1)
        assert uses[over].tolist() == [people] * 3
        for item in over:
            session = design.start(1, seen=[design.bank.ids[item]])
            assert session.stop_reason == "blueprint_infeasible"
