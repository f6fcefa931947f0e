"""Multistage tests, and the two ways of shortening an item-level test."""

import numpy as np

import ogive
from benchmarks import peer
from benchmarks.designs import generated_bank, with_times
from benchmarks.timing import rate, seconds, workload

PANEL = {"stages": [1, 3, 3], "items": [8, 8, 8]}


def speed(design):
    return rate(lambda count: ogive.simulate(design, count, seed=1))


def rmse(study):
    return float(np.sqrt(np.mean((study.theta - study.true_theta) ** 2)))


def run():
    bank = workload("one_trait_3pl")
    adaptive = ogive.Design(bank, stop={"max_items": 24})
    panel, plain = ogive.Design(bank, multistage=PANEL), speed(adaptive)
    for routing in ("information", "number-right"):
        routed = speed(panel.changed(multistage={"routing": routing}))
        yield f"1-3-3 by {routing}, beside 24 adaptive items", routed, plain, "tests/s", 1
    thirty = speed(panel.changed(multistage={"items": peer.LENGTH // 3}))
    theirs = rate(peer.simulation(bank))
    yield "1-3-3 of 30 items, beside the peer's item-level test", thirty, theirs, "tests/s", 0
    form = ogive.Design(bank, multistage={"stages": [1], "items": 24})
    best, own, fixed = (rmse(ogive.simulate(d, 200_000)) for d in (adaptive, panel, form))
    name = f"RMSE {own:.3f} against a fixed form's {fixed:.3f}, beside adaptive {best:.3f}"
    yield name, fixed - own, fixed - best, "RMSE gained", 0.5
    blueprint = {"constraints": [{"per": "area", "min": 5}]}
    for label, more, content in [
        ("one panel", {}, None),
        ("under a blueprint", {}, blueprint),
        ("three parallel panels", {"panels": 3}, None),
    ]:
        tables = {"multistage": PANEL | more, "content": content}
        taken = seconds(lambda t=tables: ogive.Design(generated_bank(1000), **t), 1)
        yield f"Assembly from 1,000 items: {label}", taken, None, "s", 0


def run_shorter():
    """Each figure is a cost, so the ratio is of the usual design's to the shorter one's."""
    bank = with_times(workload("one_trait_3pl"))
    times = np.array(bank.attribute("seconds"), float)
    usual = ogive.Design(bank, stop={"se": 0.3, "max_items": 60})
    quick = usual.replace(select={"criterion": "information-per-second"})
    studies = [ogive.simulate(design, 50_000) for design in (usual, quick)]
    taken = [(times[s.items] * (s.items >= 0)).sum(axis=1).mean() for s in studies]
    errors = " and ".join(f"{rmse(study):.3f}" for study in studies)
    yield f"Information, and per second: RMSE {errors}", *taken, "s per test", 1
    for rule in ({}, {"classify": "sprt", "delta": 0.2}):
        usual = ogive.Design(bank, stop={"cuts": [0], "max_items": 40, **rule})
        designs = (
            usual,
            usual.changed(stop={"curtail": 0.99}),
            usual.changed(stop={"curtail": 0.95}),
        )
        whole, *shorter = (ogive.simulate(design, 200_000).summary() for design in designs)
        for level, found in zip((0.99, 0.95), shorter, strict=True):
            right = " and ".join(f"{s.classification.accuracy:.2%}" for s in (whole, found))
            name = f"{usual.stop.classify}, and curtailed at {level}: {right} right"
            yield name, whole.length.mean, found.length.mean, "items", 1
