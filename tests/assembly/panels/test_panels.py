"""Assembled panels, checked route by route in plain Python."""

import re
from itertools import combinations

import numpy as np
import pytest

import ogive
from ogive.assembly.panels.content import RouteContent
from ogive.rules.constraints.content import Content
from tests import oracle
from tests.assembly import made_up
from tests.support import ROOT


def routes_of(design):
    panel = design.panel
    return [
        [item for name in route for item in panel.modules[name]] for route in panel.routes.values()
    ]


def test_a_panel_recovers_most_of_what_item_level_adaptation_gains():
    bank = ogive.read_bank(ROOT / "benchmarks" / "workloads" / "one_trait_3pl.csv")
    adaptive = ogive.Design(bank, stop={"max_items": 24})
    panel = ogive.Design(bank, multistage={"stages": [1, 3, 3], "items": [8, 8, 8]})
    form = ogive.Design(bank, multistage={"stages": [1], "items": 24})
    found = ogive.compare([adaptive, panel, form], 20_000)
    best, middle, fixed = (summary.rmse for summary in found.summaries.values())
    assert (fixed - middle) / (fixed - best) > 0.62
    assert panel.panel.gap < 0.01


def test_the_gap_bounds_the_distance_from_the_best_of_all_forms():
    bank, theta = oracle.random_bank(4, 12), np.linspace(-3, 3, 11)[:, None]
    each = np.array([oracle.information(bank, item, theta)[:, 0, 0] for item in range(12)])

    def variance(items):
        return np.exp(-(theta[:, 0] ** 2) / 2) @ (1 / (1 + each[list(items)].sum(axis=0)))

    panel = ogive.Design(bank, multistage={"stages": [1], "items": 4}).panel
    best = min(map(variance, combinations(range(12), 4)))
    assert 1 - best / variance(bank.positions(panel.modules["1"])) <= panel.gap + 1e-9 < 0.01


def test_every_route_meets_the_blueprint():
    design = made_up.plain_design(multistage={"stages": [1, 2], "items": [6, 6]})
    for route in routes_of(design):
        made_up.check_plain(design.bank, route)


def test_passages_stay_whole_and_in_order_even_among_trial_items():
    multistage = {"stages": [1, 2], "items": [5, 6]}
    design = made_up.passage_design(made_up.passage_bank(trials=2), multistage=multistage)
    for route in routes_of(design):
        made_up.check_passages(design.bank, route)
    passage = np.array(design.bank.attribute("passage"))
    for test in ogive.simulate(design, 30).items:
        for at in np.flatnonzero(test[1:-1] >= 60) + 1:
            assert passage[test[at - 1]] is None or passage[test[at - 1]] != passage[test[at + 1]]


def test_proportions_hold_and_several_traits_are_all_measured():
    bank = made_up.bank(90, traits=3)
    content = {"attribute": "area", "proportions": {"algebra": 0.75, "number": 0.25}}
    design = ogive.Design(bank, content=content, multistage={"stages": [1, 2], "items": 6})
    for items in map(bank.positions, routes_of(design)):
        assert np.bincount(items % 3).tolist() == [9, 0, 3]
        assert np.count_nonzero(bank.slopes[items], axis=0).min() >= 3


@pytest.mark.parametrize(("stages", "shared"), [([1], 0), ([1], 2), ([1, 2], 1)])
def test_parallel_panels_share_few_items_and_are_about_as_informative(stages, shared):
    bank = made_up.bank(120)
    multistage = {"stages": stages, "items": 8 // len(stages), "panels": 3, "max_shared": shared}
    modules = ogive.Design(bank, multistage=multistage).panel.modules
    panels = [{i for name in modules if name[0] == p for i in modules[name]} for p in "ABC"]
    assert max(len(one & other) for one, other in combinations(panels, 2)) == shared
    if stages == [1]:
        at_mean = [bank.select(sorted(items)).test_information(0.0).item() for items in panels]
        assert max(at_mean) < 1.1 * min(at_mean)


def test_an_assembled_design_is_stored_with_its_panel_and_changed_without_it():
    design = ogive.Design(
        made_up.bank(), multistage={"stages": [1, 4], "items": 3, "reuse": "never"}
    )
    assert len({item for ids in design.panel.modules.values() for item in ids}) == 15
    stored = ogive.Design(design.bank, **design.settings())
    assert (stored.fingerprint, stored.panel.gap) == (design.fingerprint, None)
    assert design.changed(multistage={"items": 4}).longest == 8


@pytest.mark.parametrize(
    ("multistage", "constraints", "message"),
    [
        (
            {},
            [{"per": "area", "min": 5}, {"where": "level == 3", "max": 9}],
            "these together: [multistage] items = [6, 6]; constraint 1 (count of items, per area",
        ),
        (
            {"panels": 2},
            [{"type": "include", "where": "id == 'q7'"}],
            "q7'); [multistage] panels = 2 with max_shared = 0.",
        ),
        ({"time_limit": 1e-9}, [], "Raise time_limit"),
        ({"items": 40}, [], "a route has 80 items, but the bank has 60"),
    ],
)
def test_what_cannot_be_assembled_is_named(multistage, constraints, message):
    multistage = {"stages": [1, 2], "items": 6} | multistage
    with pytest.raises(ogive.InputError, match=re.escape(message)):
        ogive.Design(made_up.bank(), multistage=multistage, content={"constraints": constraints})


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [({"exactly": 3}, [{1}, {2}, {3}]), ({"min": 2, "max": 4}, [{1, 2}, {1, 2, 3}, {2, 3}])],
)
def test_an_order_keeps_from_a_stage_only_the_levels_that_cannot_be_there(bounds, expected):
    levels = np.tile([1, 2, 3], 10)
    bank = ogive.read_bank({"b": np.linspace(-2, 2, 30), "model": "rasch", "level": levels})
    constraints = [{"per": "level", **bounds}, {"type": "order", "attribute": "level"}]
    blueprint = Content(constraints=constraints).blueprint(bank)
    allowed = RouteContent(blueprint).by_stage([3, 3, 3], bank.scored, np.inf)
    assert [set(levels[stage].tolist()) for stage in allowed] == expected


def test_parallel_panels_come_within_their_gap_of_the_best():
    multistage = {"stages": [1, 3], "items": 8, "panels": 3}
    bank = ogive.read_bank(ROOT / "benchmarks" / "workloads" / "one_trait_3pl.csv")
    assert ogive.Design(bank, multistage=multistage).panel.gap < 0.02
