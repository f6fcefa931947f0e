"""`ogive score`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from ogive.cli import options


def score(
    context: Context,
    design: options.DesignOrBank,
    responses: Annotated[
        Path, Argument(metavar="RESPONSES", help="A wide or long table, or a folder of logs.")
    ],
    out: options.TableOut = None,
    method: options.Method = None,
    accuracy: Annotated[
        bool, Option("--accuracy", help="Add the share right on the whole bank, with an interval.")
    ] = False,
    D: options.Scaling = None,
    layout: options.BankLayout = None,
    model: options.BankModel = None,
    responses_layout: options.ResponsesLayout = None,
    id: options.IdColumn = None,
    extras: options.Extras = None,
    missing: options.Missing = None,
    skipped: options.Skipped = None,
    lowest: options.Lowest = None,
    reversed: options.Reversed = None,
    key: options.Key = None,
    choices: options.Choices = None,
    recorded: options.Recorded = None,
    unkeyed: options.Unkeyed = None,
    tasks: options.Tasks = None,
    metric: options.Metric = None,
    filter: options.Filter = None,
    scorer: options.Scorer = None,
    epoch: options.Epoch = None,
    pass_mark: options.PassMark = None,
) -> None:
    """Score recorded responses: an estimate, its SE and a status for each person."""
    from ogive.engine.decisions import NO_DECISION
    from ogive.io.designs import files_of, read_design_or_bank
    from ogive.io.output import check_not_input
    from ogive.io.scoring import score_file

    check_not_input(out, *files_of(design), responses)
    chosen = read_design_or_bank(design, options.overrides(context))
    chosen = chosen.changed(final={"method": method} if method else None)
    if accuracy:
        chosen = chosen.changed(report={"accuracy": True, "interval": chosen.report.level})
    statuses, undecided = score_file(chosen, responses, out)
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    print(f"Scored by {chosen.final.method}: {counts}.", file=sys.stderr)
    for reason, count in undecided.most_common():
        print(f"No decision for {count:,}: {NO_DECISION[reason]}.", file=sys.stderr)
