"""Panels as users state them, and each routing rule against a calculation in plain Python."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive
from tests import oracle
from tests.support import status_of

NAMES = ["1", "2E", "2M", "2H", "3E", "3M", "3H"]
CENTRES = np.repeat([0, -1, 0, 1, -1.3, 0, 1.3], 4) + np.tile([-0.3, -0.1, 0.1, 0.3], 7)
BANK = ogive.read_bank({"a": 1.4, "b": CENTRES, "module": np.repeat(NAMES, 4)})
MATRIX = np.repeat(np.eye(7, dtype=int), 4, axis=0)
ADJACENT = np.zeros((7, 7), int)
ADJACENT[0, 1:4] = ADJACENT[1, 4:6] = ADJACENT[2, 4:] = ADJACENT[3, 5:] = 1


def design(bank=BANK, tables=None, **multistage):
    return ogive.Design(bank, multistage=multistage, **tables or {})


def route(design, responses):
    answers = iter(responses)
    return design.run(lambda _: next(answers, 1), seed=0).report["route"]


def right(*counts):
    return [int(at < count) for count in counts for at in range(4)]


def test_every_way_of_stating_a_panel_gives_the_same_tests(tmp_path):
    cuts = [[-0.4, 0.4], [-0.6, 0.6]]
    cutoff = [[6, 7, 0.6], [2, 3, -0.4], [5, 6, -0.6], [3, 4, 0.4]]
    bans = {"2E": ["3E", "3M"], "2H": ["3M", "3H"]}
    modules = {name: BANK.ids[4 * at : 4 * at + 4] for at, name in enumerate("abcdefg")}
    by_module = {"1": [-0.4, 0.4], "2E": [-0.6], "2M": [-0.6, 0.6], "2H": [0.6]}
    ogive.write_bank(BANK, tmp_path / "bank.csv")
    rows = ['"",' + ",".join(f'"V{n}"' for n in range(1, 8))]
    rows += [f'"{n}",' + ",".join(map(str, row)) for n, row in enumerate(MATRIX, 1)]
    (tmp_path / "modules.csv").write_text("\n".join(rows))
    np.savetxt(tmp_path / "trans.csv", ADJACENT, "%d", ",")
    (tmp_path / "design.toml").write_text(
        '[bank]\nfile = "bank.csv"\n[multistage]\nmodules = "modules.csv"\n'
        f'transitions = "trans.csv"\ncutoff = {cutoff}'
    )
    designs = [
        design(transitions=bans, cuts=cuts),
        design(transitions="adjacent", cuts=by_module),
        design(modules=MATRIX, transitions=ADJACENT, cutoff=cutoff),
        design(modules=MATRIX, stages=[1, 3, 3], transitions="adjacent", cuts=cuts),
        design(
            modules=modules,
            stages=list(map(list, ["a", "bcd", "efg"])),
            transitions="adjacent",
            cuts=cuts,
        ),
        ogive.read_design(tmp_path / "design.toml"),
    ]
    first = ogive.simulate(designs[0], 300)
    assert len(set(first.scores.report["route"])) == 7
    for each in designs:
        again = ogive.Design(each.bank, **json.loads(json.dumps(each.settings(), sort_keys=True)))
        assert again.fingerprint == each.fingerprint
        assert_array_equal(ogive.simulate(again, 300).items, first.items)


def test_a_tie_goes_up_unless_told_otherwise():
    sums = {"routing": "number-right", "cuts": [[2, 4], [3, 6]]}
    assert route(design(**sums), right(2, 4)) == "1-2M-3H"
    assert route(design(**sums, ties="down"), right(2, 3)) == "1-2E-3M"
    assert route(design(**sums, score_range="last"), right(4, 3)) == "1-2H-3M"


def test_a_barred_jump_leads_to_the_nearest_module_allowed():
    sums = {"routing": "number-right", "cuts": [[2, 4], [3, 5]]}
    assert route(design(**sums), right(1, 4)) == "1-2E-3H"
    assert route(design(**sums, transitions="adjacent"), right(1, 4)) == "1-2E-3M"
    sums["cuts"][1] = [5, 7]
    assert route(design(**sums), right(4, 0)) == "1-2H-3E"
    assert route(design(**sums, transitions="adjacent"), right(4, 0)) == "1-2H-3M"


def test_cuts_that_are_not_stated_are_quantiles_or_where_information_crosses():
    assert design(routing="shares").panel.cuts["1"] == pytest.approx([-0.4307, 0.4307], abs=1e-4)
    prior = {"prior": {"mean": 1, "covariance": 4}}
    uneven = design(tables=prior, shares=[[0.025, 0.475, 0.5], [0.2, 0.3, 0.5]])
    assert uneven.panel.cuts["1"] == pytest.approx([1 - 2 * 1.95996, 1], abs=1e-4)
    # Modules that are shifts of one another cross half way.
    assert design(routing="ability").panel.cuts["2M"] == pytest.approx([-0.65, 0.65], abs=1e-8)
    # There the first module's expected sum is 1.34 or 2.66.
    routes = [route(design(routing="number-right"), right(n))[:4] for n in range(5)]
    assert routes == ["1-2E", "1-2E", "1-2M", "1-2H", "1-2H"]


@pytest.mark.parametrize("traits", [1, 2])
def test_information_routes_to_the_least_error_variance_in_every_model(traits):
    plain = oracle.random_bank(3, 28, traits)
    bank = plain.with_attributes({"module": np.repeat(NAMES, 4)})
    multistage = design(bank, {"estimate": {"method": "map"}})
    study = ogive.simulate(multistage, 30, seed=1)
    for items, responses in zip(study.items, study.responses, strict=True):
        for done, firsts in ((4, (4, 8, 12)), (8, (16, 20, 24))):
            pattern = np.full((1, 28), np.nan)
            pattern[0, items[:done]] = responses[:done]
            theta = ogive.score(plain, pattern, method="map").theta
            each = np.array([oracle.information(bank, item, theta)[0] for item in range(28)])
            so_far = np.eye(traits) + each[items[:done]].sum(axis=0)
            left = [np.linalg.inv(so_far + each[at : at + 4].sum(0)).trace() for at in firsts]
            assert list(items[done : done + 4]) == [firsts[np.argmin(left)] + n for n in range(4)]


@pytest.mark.parametrize("method", ["eap", "mle", "tcc"])
def test_sessions_replays_and_files_follow_the_simulation(method):
    modules = {name: list(BANK.ids[4 * at : 4 * at + 4]) for at, name in enumerate(NAMES)}
    modules["2H"][0], modules["3E"] = modules["2M"][0], modules["3E"][:2]
    tables = {"estimate": {"method": method}, "stop": {"cuts": [0]}}
    multistage = design(tables=tables, modules=modules, routing="shares")
    study, matrix = ogive.simulate(multistage, 12, seed=2), np.full((12, 28), np.nan)
    assert set(study.length) == {10, 12}
    assert set(study.stop_reason) == {"max_items"}
    for person, (items, responses) in enumerate(zip(study.items, study.responses, strict=True)):
        session = multistage.start(2)
        for item, response in zip(items[items >= 0], responses, strict=False):
            session = ogive.Session.from_json(multistage, session.to_json())
            rebuilt = ogive.Session.from_answers(multistage, session.answers)
            assert session.item == rebuilt.item == BANK.ids[item]
            session, matrix[person, item] = session.answer(session.item, response), response
        assert session.report == {k: v[person] for k, v in study.scores.report.items()}
        assert session.merits() == {}
    assert_array_equal(ogive.simulate(multistage, responses=matrix).items, study.items)
    scores = ogive.score(multistage, matrix)
    assert_allclose(scores.theta, study.theta, atol=1e-9)
    for column in ("route", "decision"):
        assert_array_equal(scores.report[column], study.scores.report[column])


def test_a_module_with_nothing_to_give_is_passed_over_and_noted():
    session = design().run(lambda _: 1, seen=BANK.ids[11:16])
    assert [answer.item for answer in session.answers[4:7]] == ["9", "10", "11"]
    assert (session.report["route"], session.notes) == ("1-2M-3H", {"routing_gave_way": 1})
    assert design().run(lambda _: 1, seen=BANK.ids[4:]).stop_reason == "bank_exhausted"
    cut_short = ogive.Session.from_answers(design(), [(item, 1) for item in "1234"]).end()
    assert cut_short.report["route"] == "1"


def test_parallel_forms_are_drawn_evenly_and_a_retake_gets_another():
    forms = design(stages=[NAMES])
    taken = ogive.simulate(forms, 3500).scores.report["route"]
    assert_allclose(np.unique(taken, return_counts=True)[1], [500] * 7, rtol=0.15)
    for seed in range(5):
        assert ogive.Session.start(forms, seed, avoid=BANK.ids[:24]).item == "25"


def test_a_test_stops_early_only_if_asked_and_only_between_modules():
    tables = {"stop": {"cuts": [0]}}
    assert set(ogive.simulate(design(tables=tables), 300).length) == {12}
    assert set(ogive.simulate(design(tables=tables, stop_early=True), 300).length) == {8, 12}


def test_explain_and_compare_know_of_modules():
    assert "module 2H, stage 2 of 3" in ogive.explain(design(), [1] * 4).steps[3].why
    found = ogive.compare({"panel": design()}, 200, baseline=True)
    assert found.summaries["fixed form of 12"].exposure.overlap == 1


def test_trial_items_are_slipped_in_without_changing_a_route():
    table = {"a": [1.4] * 28 + [None] * 2, "b": [*CENTRES, None, None]}
    table |= {"model": ["logistic"] * 28 + ["trial"] * 2, "module": [*np.repeat(NAMES, 4), "", ""]}
    items = ogive.simulate(design(ogive.read_bank(table)), 50).items
    assert_array_equal(items[items < 28].reshape(50, 12), ogive.simulate(design(), 50).items)
    assert items.shape == (50, 14)


@pytest.mark.parametrize(
    ("multistage", "tables", "message"),
    [
        ({"attribute": "form"}, {}, "the bank has no column 'form'"),
        (
            {"modules": {"1": ["1"], "2E": ["2"], "2H": ["1"]}},
            {},
            "item 1 comes twice on the route 1-2H",
        ),
        ({"modules": {"a": ["1"], "b": ["2"]}}, {}, "not clear which stage"),
        ({"modules": MATRIX}, {}, "not clear which stage"),
        ({"modules": MATRIX[1:]}, {}, "for each of 28 items"),
        ({"modules": {"1": ["x"]}}, {}, "module 1: item 'x' is not in the bank"),
        ({"stages": [1, 3]}, {}, "stages has 4 modules, but there are 7"),
        ({"transitions": {"1": ["3E"]}}, {}, "leads to 3E, which is not in the next stage"),
        ({"transitions": {"1": ["2E"]}}, {}, "no transition leads to module 2M"),
        ({"transitions": {"1": ["2X"]}}, {}, "there is no module '2X'"),
        ({"cuts": [[0, 1]]}, {}, "cuts needs a list for each of the 2 stage(s)"),
        ({"cuts": [[0], [0, 1]]}, {}, "cuts has 1 value(s) for stage 2, which needs 2"),
        ({"cuts": [[1, 0], [0, 1]]}, {}, "must rise"),
        ({"cuts": [[0, 1], [0, 1]], "routing": "information"}, {}, "cuts has no part"),
        ({"cuts": [[-0.4, 0.4], [3, 5]], "routing": "number-right"}, {}, "sums from 0 to 4"),
        ({"cuts": [[20, 40], [30, 50]]}, {}, 'add routing = "number-right"'),
        ({"shares": [[1, 1, 1], [1, 1, 1]]}, {}, "add up to 3"),
        ({"panels": 2}, {}, "panels is for assembling"),
        ({"seconds": {"4": 60}}, {}, "there is no module '4'"),
        ({}, {"stop": {"se": 0.3}}, "set stop_early = true"),
        ({}, {"stop": {"max_items": 10}}, "a route has 12 items"),
        ({}, {"select": {"criterion": "kl"}}, "leave out [select] criterion"),
        ({}, {"exposure": {"max_rate": 0.5}}, "Use several panels"),
        (
            {},
            {"content": {"constraints": [{"type": "enemies", "where": "index in (1, 28)"}]}},
            "the route 1-2E-3H does not meet constraint 1",
        ),
    ],
)
def test_a_faulty_panel_is_refused_with_the_cause(multistage, tables, message):
    with pytest.raises(ogive.InputError, match=re.escape(message)):
        design(tables=tables, **multistage)


def test_the_commands_write_a_design_that_runs_and_its_evaluation(tmp_path, capsys):
    ogive.write_bank(oracle.random_bank(1, 40, kinds=["3pl"]), tmp_path / "bank.csv")
    plan, out = tmp_path / "design.toml", tmp_path / "panel"
    plan.write_text(
        '[bank]\nfile = "bank.csv"\n[estimate]\nmethod = "tcc"\n'
        "[multistage]\nstages = [1, 2]\nitems = [4, 5]"
    )
    assert status_of("assemble", plan, "--out", tmp_path) == 2
    assert status_of("assemble", plan, "--out", out) == 0
    assert "of optimal" in capsys.readouterr().out
    assert (
        ogive.read_design(out / "design.toml").panel.modules
        == ogive.read_design(plan).panel.modules
    )
    assert status_of("simulate", out / "design.toml", "--examinees", 20) == 0
    assert status_of("evaluate", out / "design.toml", "--out", out / "exact.csv") == 0
    assert len((out / "exact.csv").read_text().splitlines()) == 82
    assert status_of("assemble", out / "design.toml", "--out", tmp_path / "again") == 2
    assert status_of("assemble", plan, "--out", out) == 0
    (out / "design.toml").write_text("# my own")
    assert status_of("assemble", plan, "--out", out) == 2
    assert (out / "design.toml").read_text() == "# my own"


def test_a_simulee_who_is_a_stage_ahead_makes_nobody_else_skip_a_module():
    seen = [BANK.ids[:4]] * 20 + [[]] * 20
    assert_array_equal(ogive.simulate(design(), seed=1, seen=seen).length, [8] * 20 + [12] * 20)


def test_a_summary_counts_every_route():
    study = ogive.simulate(design(cuts=[[-0.4, 0.4], [2.5, 3]]), 200)
    taken, routes = study.scores.report["route"].tolist(), study.summary().routes
    assert routes == {name: taken.count(name) for name in study.design.panel.routes}
    assert re.search(r"1-2H-3H +0 ", str(study.summary()))


def test_a_comparison_keeps_passages_secret(tmp_path):
    bank = {"b": CENTRES[:8], "module": ["1"] * 4 + ["2E", "2E", "2H", "2H"]}
    bank = ogive.read_bank(bank | {"passage": ["P"] * 4 + [""] * 4})
    content = {"passages": {"P": {"Text": "Call me Ishmael", "words": 3}}}
    ogive.write_bank(bank, tmp_path / "bank.csv")
    ogive.write_design(panel := design(bank, {"content": content}), tmp_path / "design.toml")
    assert status_of("compare", tmp_path / "design.toml", "--baseline", "-o", tmp_path) == 0
    for text in ((tmp_path / name).read_text() for name in ("report.html", "summary.json")):
        assert "words" in text
        assert "Ishmael" not in text
    ogive.simulate(panel, 2).summary().to_dict()
    assert panel.content.passages["P"]["Text"] == "Call me Ishmael"


def test_a_fingerprint_does_not_depend_on_the_designs_before_it():
    used, fresh = (ogive.read_bank({"a": 1.4, "b": CENTRES}) for _ in range(2))
    panel = {"stages": [1, 2], "items": 4}
    design(used, **panel)
    stated = [design(bank, **panel, review=True).fingerprint for bank in (used, fresh)]
    assert stated[0] == stated[1]
