"""Against trying every subset of a small bank."""

from itertools import combinations

import numpy as np
import pytest

import ogive
from ogive.assembly.solver import branching, search
from tests.assembly import made_up

SIZE, LENGTH = 14, 6
SUBSETS = np.array([np.isin(range(SIZE), chosen) for chosen in combinations(range(SIZE), LENGTH)])


def puzzle(seed):
    """A bank, random constraints on it, and which subsets meet each."""
    rng = np.random.default_rng(seed)
    passage, gain = np.minimum(np.arange(SIZE) // 3, 4), rng.integers(-9, 10, SIZE)
    names = [f"p{number}" if number < 4 else None for number in passage]
    bank = made_up.bank(SIZE, seed=seed, passage=names, gain=gain.tolist())
    area, words = np.array(bank.attributes["area"]), np.array(bank.attributes["words"])
    by_area = np.array([SUBSETS @ (area == name).astype(int) for name in made_up.AREAS])
    by_passage = np.array([SUBSETS @ (passage == number).astype(int) for number in range(4)])
    gains, (low, few), pair = SUBSETS @ gain, rng.integers([40, 2], [70, 4]), rng.permutation(SIZE)
    listed = [f"id in ('q{one}', 'q{other}')" for one, other in pair[:4].reshape(2, 2)]
    choices = [
        ({"per": "area", "min": 1, "max": 3}, ((by_area >= 1) & (by_area <= 3)).all(0)),
        ({"per": "passage", "min": 2}, (by_passage != 1).all(0)),
        ({"what": "passages", "exactly": int(few)}, (by_passage > 0).sum(0) == few),
        ({"type": "sum", "attribute": "gain", "min": -2, "max": 1}, (gains >= -2) & (gains <= 1)),
        (
            {"type": "mean", "attribute": "words", "min": int(low), "max": int(low) + 2},
            abs(SUBSETS @ words - LENGTH * (low + 1)) <= LENGTH,
        ),
        ({"type": "enemies", "where": listed[0]}, SUBSETS[:, pair[:2]].sum(1) < 2),
        ({"type": "all_or_none", "where": listed[1]}, SUBSETS[:, pair[2:4]].sum(1) != 1),
        ({"type": "enemies", "per": "words"}, np.ones(len(SUBSETS), bool)),
    ]
    chosen = [choice for choice in choices if rng.random() < 0.7]
    return bank, {f"rule{n}": choice for n, choice in enumerate(chosen)}


def design_of(bank, rules):
    constraints = [{"name": name, **constraint} for name, (constraint, _) in rules.items()]
    content = {"constraints": [*constraints, {"exactly": LENGTH}], "passage_attribute": "passage"}
    return ogive.Design(bank, content=content, select={"criterion": "information"})


def meeting(rules, names):
    return np.all([rules[name][1] for name in names], axis=0)


@pytest.mark.parametrize(
    "route", ["enumeration", "branching", "a growing core", "the integer solver"]
)
@pytest.mark.parametrize("seed", range(30))
def test_the_form_is_the_best_subset_or_there_is_none(seed, route, monkeypatch):
    if route == "a growing core":
        monkeypatch.setattr(search, "_CORE", 4)
    if route == "branching":
        monkeypatch.setattr(branching, "_TURNS", [(0, 300)])
    if route == "the integer solver":
        monkeypatch.setattr(branching, "_TURNS", [])
    bank, rules = puzzle(seed)
    feasible = SUBSETS[meeting(rules, rules)]
    if not len(feasible):
        with pytest.raises(ogive.InputError, match="no test from this bank") as refusal:
            design_of(bank, rules)
        assert not meeting(rules, [name for name in rules if name in str(refusal.value)]).any()
        return
    for theta in (-1.5, 0.2):
        form = np.isin(bank.ids, ogive.assemble(design_of(bank, rules), theta))
        information = bank.information(theta)
        assert (feasible == form).all(axis=1).any()
        assert (
            form @ information >= (feasible @ information).max() - 1e-4 * LENGTH * information.max()
        )


@pytest.mark.parametrize("seed", range(12))
def test_each_item_is_the_best_free_one_of_the_best_test(seed):
    bank, rules = puzzle(seed)
    rules = {name: rule for name, rule in rules.items() if "passage" not in str(rule[0])}
    constraints = [{"exactly": LENGTH}, *(constraint for constraint, _ in rules.values())]
    feasible, given = SUBSETS[meeting(rules, rules)], np.zeros(SIZE, bool)
    if not len(feasible):
        return
    design = ogive.Design(bank, content={"constraints": constraints})
    session = design.start(seed)
    while session.item:
        information = bank.information(session.theta[0]) * ~given
        shadow = feasible[(feasible @ information).argmax()]
        item = (information * shadow).argmax()
        assert session.item == bank.ids[item]
        given[item], feasible = True, feasible[feasible[:, item]]
        session = session.answer(session.item, (seed >> len(session.answers)) & 1)
    assert given.sum() == LENGTH


def test_a_form_needs_no_blueprint():
    bank, theta = made_up.bank(), [-1.0, 0.5]
    best = np.argsort(-bank.information(theta).sum(axis=0))[:9]
    assert ogive.assemble(ogive.Design(bank), theta, 9) == tuple(bank.ids[item] for item in best)


def test_a_form_for_several_traits_measures_each():
    bank = made_up.bank(SIZE, traits=3, seed=4)
    matrices = bank.information_matrices([0, 0, 0])
    variances = np.trace(np.linalg.inv(np.eye(3) + np.tensordot(SUBSETS, matrices, 1)), 0, 1, 2)
    form = np.isin(bank.ids, ogive.assemble(ogive.Design(bank), [0, 0, 0], LENGTH))
    assert variances[(form == SUBSETS).all(axis=1)] <= variances.min() * 1.01


@pytest.mark.parametrize(("make", "make_bank", "check"), made_up.BOTH)
def test_a_form_can_be_given_as_it_stands(make, make_bank, check):
    form = ogive.assemble(make(), 0.0)
    check(make_bank(), form)
    fixed = make(select={"criterion": "fixed", "order": form})
    assert tuple(answer.item for answer in fixed.run(lambda item: 1).answers) == form


def test_a_form_of_an_impossible_length_is_refused():
    with pytest.raises(ogive.InputError, match=r"no test from this bank.*length = 20"):
        ogive.assemble(made_up.plain_design(), 0.0, 20)
    with pytest.raises(ogive.InputError, match="whole number from 1 to 60"):
        ogive.assemble(made_up.plain_design(), 0.0, 0)
