"""Run every benchmark, or those named, and print a Markdown table of each."""

import sys
from importlib import import_module

SUITES = [
    "simulation",
    "designs",
    "settings",
    "multistage",
    "multistage:run_shorter",
    "scoring",
    "startup",
    "files",
    "files:run_long",
    "calibration",
    "models",
    "analysis",
    "blueprint",
    "studies",
    "service",
    "programme",
]


def figure(value):
    return f"{float(f'{value:.3g}'):,.10g}"


def main(names):
    missed = 0
    for name in names or SUITES:
        suite, _, function = name.partition(":")
        print(f"\n## {name}\n\n| | Ogive | Beside it | Unit | Ratio | Target |")
        print("|---|--:|--:|---|--:|--:|", flush=True)
        rows = getattr(import_module(f"benchmarks.{suite}"), function or "run")()
        for label, ours, theirs, unit, target in rows:
            if theirs is None:  # Nothing else can do the job.
                print(f"| {label} | {figure(ours)} | | {unit} | | |", flush=True)
                continue
            missed += (short := bool(ours / theirs < target))
            ratio = figure(ours / theirs) + " (missed)" * short
            cells = label, figure(ours), figure(theirs), unit, ratio, figure(target)
            print("|", " | ".join(cells), "|", flush=True)
    print(f"\nTargets missed: {missed}.")


if __name__ == "__main__":
    main(sys.argv[1:])
