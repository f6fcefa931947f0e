"""Designs that could be slow, on generated banks. Only `import ogive` is used, so any version runs.

`python -m benchmarks.designs KEY...` times these rows here, or with no key all of them. With
`--beside PYTHON` it also times each under that interpreter, which has another version installed.
"""

import argparse
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

import ogive
from benchmarks.timing import rate, seconds, with_peak_memory

LENGTH, CORRELATION, AREAS = 30, 0.5, {"a": 0.4, "b": 0.3, "c": 0.2, "d": 0.1}
EAP, MAP = {"method": "eap"}, {"method": "map"}
COLD_START = "cold"


class Row(NamedTuple):
    """`model` is 2pl, 3pl or graded. A study of a fixed `size` is timed whole, on a new bank."""

    label: str
    items: int
    traits: int = 1
    model: str = "3pl"
    tables: dict = {}  # noqa: RUF012
    size: int | None = None


ROWS = {
    "plain": Row("600 3PL items", 600),
    "cuts": Row("The same with a cut", 600, tables={"stop": {"cuts": [0.0]}}),
    "content": Row(
        "4,000 items, `proportions` over four areas",
        4000,
        tables={"content": {"attribute": "area", "proportions": AREAS}},
    ),
    "exposure": Row(
        "20,000 tests from 4,000 items, `max_rate = 0.25`",
        4000,
        tables={"exposure": {"max_rate": 0.25}},
        size=20_000,
    ),
    "interval": Row("600 items, `[report] interval`", 600, tables={"report": {"interval": 0.95}}),
    "min_gain": Row("600 items, `[stop] min_gain`", 600, tables={"stop": {"min_gain": 0.001}}),
    "three": Row("360 items, three traits, EAP", 360, 3, "2pl"),
    "guessing": Row("The same with guessing", 360, 3),
    "graded": Row("180 graded items, three traits, EAP", 180, 3, "graded"),
    "four": Row("480 items, four traits, EAP", 480, 4, "2pl"),
    "bounds": Row(
        "360 items, three traits, EAP with `bounds`",
        360,
        3,
        "2pl",
        {"estimate": {"bounds": [-4, 4]}},
    ),
    "six": Row("720 items, six traits, EAP", 720, 6, "2pl", {"estimate": EAP}),
    "map": Row("4,000 items, three traits, MAP", 4000, 3, "2pl", {"estimate": MAP}),
    "variance": Row(
        "360 items, three traits, `expected-variance`",
        360,
        3,
        "2pl",
        {"select": {"criterion": "expected-variance"}},
    ),
    "map6": Row("720 items, six traits, MAP with guessing", 720, 6),
    "map12": Row("1,440 items, twelve traits, MAP with guessing", 1440, 12),
    "jeffreys": Row("600 items, Jeffreys' prior", 600, tables={"prior": {"type": "jeffreys"}}),
    "kl": Row(
        "1,000 tests from 20,000 items, `kl`",
        20_000,
        tables={"select": {"criterion": "kl"}},
        size=1000,
    ),
    "long": Row(
        "One test of 500 out of 4,000 items", 4000, tables={"stop": {"max_items": 500}}, size=1
    ),
    "longer": Row(
        "One test of 2,000 out of 4,000", 4000, tables={"stop": {"max_items": 2000}}, size=1
    ),
}


def generated_bank(items, traits=1, model="3pl", seed=0):
    """Each item has a main trait. With several, a third of the items also load on another."""
    rng, every = np.random.default_rng(seed), np.arange(items)
    a, b = rng.lognormal(0.3, 0.3, items), rng.normal(0, 1.2, items)
    slopes = np.zeros((items, traits))
    other = (every + rng.integers(1, max(traits, 2), items)) % traits
    slopes[every, other] = rng.uniform(0.2, 0.7, items) * (rng.random(items) < 1 / 3)
    slopes[every, every % traits] = a
    options = {"attributes": {"area": rng.choice(list(AREAS), items).tolist()}}
    if model == "graded":
        steps = b[:, None] + np.cumsum(rng.uniform(0.4, 1.0, (items, 4)), axis=1) - 1.75
        return ogive.Bank(slopes, -a[:, None] * steps, models="graded", **options)
    return ogive.Bank(
        slopes, -a * b, lower=rng.uniform(0.1, 0.25, items) * (model == "3pl"), **options
    )


def with_times(bank):
    """Expected times that are lognormal, with a median of 55 s and a log SD of 0.5."""
    return bank.with_attributes({"seconds": np.random.default_rng(0).lognormal(4, 0.5, len(bank))})


def design_of(row, seed=0):
    tables = {"stop": {}} | row.tables
    tables["stop"] = {"max_items": LENGTH} | tables["stop"]
    if row.traits > 1:
        tables["prior"] = {"covariance": CORRELATION + (1 - CORRELATION) * np.eye(row.traits)}
    return ogive.Design(generated_bank(row.items, row.traits, row.model, seed), **tables)


def measure_here(key, seed, span):
    """Tests per second."""
    if key == COLD_START:
        return 1 / _first_simulation_seconds(seed)
    design, size = design_of(ROWS[key], seed), ROWS[key].size
    if size:
        ogive.simulate(design_of(ROWS[key]._replace(items=200), seed), min(size, 600))  # compiles
        fresh = (design_of(ROWS[key], seed) for _ in range(1 if key == "kl" else 3))
        return size / min(seconds(partial(ogive.simulate, d, size, seed=1), 1) for d in fresh)
    return rate(lambda count: ogive.simulate(design, count, seed=1), span)


def _first_simulation_seconds(seed):
    """`ogive simulate` of 100 three-trait tests, as a whole process with nothing compiled."""
    with TemporaryDirectory() as folder:
        design, file = design_of(ROWS["three"], seed), Path(folder, "design.toml")
        ogive.write_bank(design.bank, Path(folder, "bank.csv"))
        ogive.write_design(design, file)
        command = [sys.executable, "-m", "ogive", "simulate", file, "--examinees", "100"]
        empty = os.environ | {"NUMBA_CACHE_DIR": folder}
        return seconds(
            lambda: subprocess.run(command, env=empty, check=True, capture_output=True), 1
        )


def measure(key, python=sys.executable, seed=0, span=0.7):
    """`measure_here`, in a fresh process, and the peak megabytes of that."""
    script = f"from benchmarks.designs import *; print(measure_here{key, seed, span})"
    speed, megabytes = with_peak_memory([python, "-c", script], cwd=Path(__file__).parents[1])
    return float(speed), megabytes


def run():
    """Each row beside the peer, where that can run the design."""
    found = {key: measure(key) for key in ROWS}
    yield "The first three-trait `ogive simulate`", 60 * measure(COLD_START)[0], None, "runs/min", 0
    from benchmarks import peer

    for key, (speed, megabytes) in found.items():
        rival = peer.counterpart(key, design_of(ROWS[key]).bank, AREAS)
        yield f"{ROWS[key].label} ({megabytes:.0f} MB)", speed, rival and rate(rival), "tests/s", 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("keys", nargs="*", metavar="KEY", help=", ".join([*ROWS, COLD_START]))
    parser.add_argument("--beside", metavar="PYTHON")
    parser.add_argument("--seed", type=int, default=0, help="of the banks")
    parser.add_argument("--span", type=float, default=0.7, help="seconds for each timed run")
    options = parser.parse_args()
    for key in options.keys or [*ROWS, COLD_START]:
        pythons = filter(None, (sys.executable, options.beside))
        found = [measure(key, python, options.seed, options.span) for python in pythons]
        cells = [f"{speed:12,.2f}/s {megabytes:5.0f} MB" for speed, megabytes in found]
        ratio = [f"{found[0][0] / other:6.2f}×" for other, _ in found[1:]]
        print(f"{key:9}", *cells, *ratio, flush=True)


if __name__ == "__main__":
    main()
