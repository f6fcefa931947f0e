"""`ogive compare-models`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from ogive.cli import options


def compare_models(
    context: Context,
    design: options.DesignOrBank,
    responses: Annotated[
        Path, Argument(metavar="RESPONSES", help="A folder of logs, or a table of responses.")
    ],
    out: options.TableOut = None,
    level: Annotated[float, Option(help="The coverage of each interval.")] = 0.95,
    tasks: options.Tasks = None,
    metric: options.Metric = None,
    filter: options.Filter = None,
    scorer: options.Scorer = None,
    epoch: options.Epoch = None,
    pass_mark: options.PassMark = None,
) -> None:
    """Compare language models' accuracy on a benchmark, with an interval for each pair."""
    from ogive.api import evaluating
    from ogive.io.designs import files_of, read_design_or_bank
    from ogive.io.output import check_not_input, write_table

    check_not_input(out, *files_of(design), responses)
    chosen = read_design_or_bank(design, options.overrides(context))
    write_table(evaluating.compare_models(chosen, responses, level), out)
