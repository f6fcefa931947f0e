"""`ogive score`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from ogive.cli import options


def score(
    context: Context,
    design: options.DesignOrBank,
    responses: Annotated[Path, Argument(metavar="RESPONSES", help="People's answers.")],
    out: options.TableOut = None,
    method: options.Method = None,
    D: options.Scaling = None,
    layout: options.BankLayout = None,
    model: options.BankModel = None,
    responses_layout: options.ResponsesLayout = None,
    id: options.IdColumn = None,
    extras: options.Extras = None,
    missing: options.Missing = None,
    lowest: options.Lowest = None,
    reversed: options.Reversed = None,
    key: options.Key = None,
    choices: options.Choices = None,
    recorded: options.Recorded = None,
    unkeyed: options.Unkeyed = None,
) -> None:
    """Score recorded answers: an estimate, its SE and a status for each person."""
    from ogive.estimation import Estimator
    from ogive.files.output import check_not_input
    from ogive.files.scoring import score_file
    from ogive.files.sources import read_design_or_bank

    check_not_input(out, design, responses)
    chosen = read_design_or_bank(design, options.overrides(context))
    usual = chosen.final.method_for(len(chosen.bank.traits))
    if method and method != usual:
        # The design's other estimator settings belong to the method that it names.
        chosen = chosen.replace(final=Estimator.of({"method": method}, "estimate"))
    statuses = score_file(chosen, responses, out)
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    print(f"Scored by {method or usual}: {counts}.", file=sys.stderr)
