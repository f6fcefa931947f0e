"""`ogive score` on a large CSV, beside polars doing no more than read and write that file."""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.timing import with_peak_memory

PEOPLE, ITEMS, PART, REPEATS = 1_000_000, 60, 100_000, 3
COPY = "import sys, polars; polars.read_csv(sys.argv[1]).write_csv(sys.argv[2])"


def write_files(folder: Path, people: int) -> tuple[Path, Path]:
    """A 3PL bank, and answers to it drawn from the model."""
    rng = np.random.default_rng(1)
    ids = [f"i{item:02}" for item in range(ITEMS)]
    a, b, c = rng.uniform(0.8, 2, ITEMS), rng.normal(size=ITEMS), rng.uniform(0, 0.25, ITEMS)
    bank, responses = folder / "bank.csv", folder / f"responses-{people}.csv"
    pl.DataFrame({"id": ids, "a": a, "b": b, "lower": c}).write_csv(bank)
    with responses.open("wb") as stream:
        for first in range(0, people, PART):
            right = c + (1 - c) / (1 + np.exp(-a * (rng.normal(size=(PART, 1)) - b)))
            answers = pl.DataFrame((rng.random(right.shape) < right).astype(np.int8), ids)
            names = pl.format("p{}", pl.int_range(first, first + PART)).alias("id")
            answers.select(names, pl.all()).write_csv(stream, include_header=not first)
    return bank, responses


def measure(scratch: str, *arguments: str | Path) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a fresh Python process."""
    # An installed package has its bytecode, even where Python is told not to write any.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": scratch}
    start = time.perf_counter()
    _, megabytes = with_peak_memory([sys.executable, *arguments], env=environment)
    return time.perf_counter() - start, megabytes / 1000


def run() -> list[tuple[str, float, float, str, float]]:
    """Rows of (name, ours, theirs, unit, target ratio of ours to theirs)."""
    with TemporaryDirectory() as scratch:
        out = Path(scratch) / "out.csv"
        bank, small = write_files(Path(scratch), PEOPLE // 10)
        _, large = write_files(Path(scratch), PEOPLE)

        def score(responses: Path) -> tuple[float, float]:
            return measure(scratch, "-m", "ogive", "score", bank, responses, "--out", out)

        score(small)  # To warm up.
        _, small_peak = score(small)
        pairs = [(score(large), measure(scratch, "-c", COPY, large, out)) for _ in range(REPEATS)]
    (ours, _), (theirs, _) = np.min(pairs, axis=0)
    large_peak = max(peak for (_, peak), _ in pairs)
    return [
        ("ogive score, beside a polars copy", PEOPLE / ours, PEOPLE / theirs, "rows/s", 0.5),
        ("ogive score, 1M rows beside 100k", 1 / large_peak, 1 / small_peak, "runs/GB", 0.5),
    ]


def run_long() -> list[tuple[str, float, float, str, float]]:
    """The same answers with one row each, as CSV and as flat JSON Lines."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        bank, wide = write_files(folder, PART)
        rows = pl.read_csv(wide).unpivot(index="id", variable_name="item", value_name="response")
        rows.write_csv(folder / "large.csv")
        few = rows.filter(pl.int_range(pl.len()) % PART < PART // 5)
        few.write_csv(folder / "small.csv")
        few.write_ndjson(folder / "small.jsonl")

        def score(name: str) -> tuple[float, float]:
            out = folder / "out.csv"
            return measure(scratch, "-m", "ogive", "score", bank, folder / name, "--out", out)

        score("small.csv")  # To warm up.
        (as_csv, small_peak), (as_json, _) = score("small.csv"), score("small.jsonl")
        _, large_peak = score("large.csv")
    return [
        ("JSON Lines beside long CSV", len(few) / as_json, len(few) / as_csv, "rows/s", 0.4),
        ("long CSV, 6M rows beside 1.2M", 1 / large_peak, 1 / small_peak, "runs/GB", 0.7),
    ]


if __name__ == "__main__":
    for name, ours, theirs, unit, target in run() + run_long():
        print(f"{name}: {ours:,.2f} against {theirs:,.2f} {unit}; {ours / theirs:.2f} (≥ {target})")
