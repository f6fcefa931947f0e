"""`ogive check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from ogive._core.errors import InputError
from ogive._core.text import counted
from ogive.cli import options
from ogive.cli.terminal import plain, tell


def check(
    context: Context,
    design: options.DesignOrBank,
    responses: Annotated[
        Path | None, Argument(metavar="[RESPONSES]", help="People's answers, to check too.")
    ] = None,
    se: Annotated[
        float | None, Option(min=0.001, help="The target SE, in place of the design's or 0.3.")
    ] = None,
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
    """Say how files are read, list every problem, and show where the bank falls short."""
    from ogive.io.check import FileCheck

    checked = FileCheck(design, responses, options.overrides(context), se)
    for line in checked.lines:
        print(plain(line), flush=True)
    for problem in checked.problems:
        tell(problem)
    if count := len(checked.problems):
        raise InputError(f"{counted(count, 'problem')} found.")
    print("No problems found.")
