"""`ogive compare-fits`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ogive.cli.terminal import show


def compare_fits(
    folders: Annotated[
        list[Path], Argument(metavar="FOLDER...", help="Folders that `ogive calibrate` wrote.")
    ],
    out: Annotated[Path | None, Option("--out", "-o", help="A file for the table.")] = None,
) -> None:
    """Compare models fitted to the same responses, by likelihood ratio, AIC and BIC."""
    from ogive.api import analysis
    from ogive.io.output import write_table
    from ogive.reports.findings.analysis import fits_view

    table = analysis.compare_fits({str(folder): folder for folder in folders})
    if out:
        write_table(table, out)
    show(fits_view(table).text())
