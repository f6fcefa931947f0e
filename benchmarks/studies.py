"""The memory that large studies take, and what their statistics and report cost."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.files import measure

BANK = Path(__file__).parent / "workloads" / "one_trait_3pl.csv"
MILLION, REPEATS = 1_000_000, 3

# The bare run sets up the garbage collector as the command does, so as not to flatter it.
START = """
import atexit, gc, sys
gc.set_threshold(350_000)
atexit.register(gc.freeze)
import ogive
design, examinees = ogive.read_design(sys.argv[1]), int(sys.argv[2])
"""
IN_MEMORY = START + "ogive.simulate(design, examinees).summary()"
BARE = START + "for block in ogive.simulate_blocks(design, examinees): pass"
COMMAND = "import sys, ogive.cli; sys.stdout = sys.stderr; ogive.cli.main()"


def run() -> list[tuple[str, float, float, str, float]]:
    """Rows of (name, ours, theirs, unit, target ratio of ours to theirs)."""
    with TemporaryDirectory() as scratch:
        design = Path(scratch) / "design.toml"
        design.write_text(f"[bank]\nfile = '{BANK}'\n[stop]\nmax_items = 30\n")

        def python(script: str, examinees: int) -> tuple[float, float]:
            return measure(scratch, "-c", script, design, str(examinees))

        def command(examinees: int, *more: str) -> tuple[float, float]:
            options = "--examinees", str(examinees), "--report", "--out", f"{scratch}/study", *more
            return measure(scratch, "-c", COMMAND, "simulate", design, *options)

        command(10_000, "--rows", "parquet")  # To warm up.
        times = [
            (command(MILLION, "--rows", "none")[0], python(BARE, MILLION)[0])
            for _ in range(REPEATS)
        ]
        held, streamed = python(IN_MEMORY, MILLION)[1], command(10 * MILLION)[1]
    reported, bare = (MILLION / min(seconds) for seconds in zip(*times, strict=True))
    return [
        ("a million simulees in memory, beside 1 GB", 1 / held, 1.0, "runs/GB", 1.0),
        ("ten million streamed to Parquet, beside 1 GB", 1 / streamed, 1.0, "runs/GB", 1.0),
        ("with statistics and report, beside a bare run", reported, bare, "tests/s", 1 / 1.2),
    ]
