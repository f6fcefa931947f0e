"""`ogive sum-scores`."""

from typing import Annotated

from typer import Context, Option

from ogive.cli import options, studies
from ogive.cli.terminal import tell


def sum_scores(
    context: Context,
    design: options.DesignOrBank,
    items: Annotated[
        list[str] | None, Option(help="The items of a short form, such as R1,R4; by default all.")
    ] = None,
    out: options.TableOut = None,
    settings: studies.Set = None,
    lowest: options.Lowest = None,
    D: options.Scaling = None,
    layout: options.BankLayout = None,
    model: options.BankModel = None,
) -> None:
    """Write the table from sum score to estimate, SE and reported score."""
    from ogive.api import analysis
    from ogive.io.designs import files_of
    from ogive.io.output import check_not_input, write_table

    check_not_input(out, *files_of(design))
    chosen = studies.read(design, options.overrides(context), studies.settings_in(settings))
    table = analysis.sum_scores(chosen, **options.given(items=items))
    write_table(table, out)
    sums, lowest = table["sum"], chosen.responses.lowest
    tell(f"Sums run from {sums[0]} to {sums[-1]}, for responses coded from {lowest} (--lowest).")
