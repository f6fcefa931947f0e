"""Thirty-item tests per second, beside the peer."""

import ogive
from benchmarks import peer
from benchmarks.designs import with_times
from benchmarks.timing import rate, workload
from ogive.rules.selection.settings import CRITERIA

D_OPTIMAL = {"criterion": "d-optimal"}
#: name, bank, our tables, the peer's settings, target ratio
ROWS = [
    ("2PL, information, EAP", "one_trait_2pl", {}, {}, 25),
    ("3PL, information, EAP", "one_trait_3pl", {}, {}, 50),
    (
        "3PL, randomesque 5",
        "one_trait_3pl",
        {"select": {"randomesque": 5}},
        {"exposure_control": "randomesque"},
        1000,
    ),
    (
        "Three traits, D-optimal, MAP",
        "three_traits",
        {"select": D_OPTIMAL, "estimate": {"method": "map"}},
        {"scoring_method": "MAP"},
        1000,
    ),
    ("Three traits, D-optimal, EAP", "three_traits", {"select": D_OPTIMAL}, {}, 100),
]


def ours(bank, **tables):
    design = ogive.Design(bank, stop={"max_items": peer.LENGTH}, **tables)
    return rate(lambda count: ogive.simulate(design, count, seed=1))


def run():
    rows = []
    for name, file, tables, settings, target in ROWS:
        bank = workload(file)
        theirs = rate(peer.simulation(bank, **settings))
        rows.append((name, ours(bank, **tables), theirs, "tests/s", target))
    bank = with_times(workload("one_trait_3pl"))
    kl, mei = (rate(peer.simulation(bank, item_selection=name)) for name in ("KL", "MEI"))
    own = {"kl": ("KL", kl, 500), "expected-information": ("MEI", mei, 500)}
    for criterion in CRITERIA:
        rival, theirs, target = own.get(criterion, ("KL", kl, 100))
        found = ours(bank, select={"criterion": criterion})
        rows.append((f"3PL, `{criterion}` against {rival}", found, theirs, "tests/s", target))
    return rows
