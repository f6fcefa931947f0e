"""`ogive link`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ogive.cli import options
from ogive.cli.terminal import show, tell


def link(
    bank: Annotated[Path, Argument(metavar="BANK", help="The bank or design whose items move.")],
    reference: Annotated[
        Path, Argument(metavar="REFERENCE", help="The bank or design whose scale they move to.")
    ],
    method: Annotated[
        str | None,
        Option(help="stocking-lord (default), haebara, mean-mean (Rasch default) or mean-sigma."),
    ] = None,
    out: Annotated[Path | None, Option("--out", "-o", help="A file for the linked bank.")] = None,
    merge: Annotated[
        bool, Option("--merge", help="Write the reference's items too, as they are.")
    ] = False,
    table: Annotated[Path | None, Option(help="A file for the table of common items.")] = None,
    exclude: Annotated[
        list[str] | None, Option(help="Ids not to count as common items: M01,M07.")
    ] = None,
    keep_drifting: Annotated[
        bool, Option("--keep-drifting", help="Let common items that drift take part in the link.")
    ] = False,
    D: options.Scaling = None,
    reference_D: Annotated[
        float | None, Option("--reference-D", help="The constant that the reference assumes.")
    ] = None,
) -> None:
    """Put a separately calibrated bank on the scale of another, through their common items."""
    from ogive._core.errors import InputError
    from ogive.api import analysis
    from ogive.io.banks.writing import write_bank
    from ogive.io.designs import files_of, read_design_or_bank
    from ogive.io.output import check_not_input, write_table
    from ogive.reports.findings.link import link_view

    if merge and not out:
        raise InputError("--merge needs --out, a file for the merged bank.")
    if out and table and out.resolve() == table.resolve():
        raise InputError(f"--out and --table both name {out}. Give each a file of its own.")
    for path in (out, table):
        check_not_input(path, *files_of(bank), *files_of(reference))
    own, target = (
        read_design_or_bank(path, options.given(**{"bank.D": constant}))
        for path, constant in ((bank, D), (reference, reference_D))
    )
    chosen = options.given(method=method, exclude=exclude)
    found = analysis.link(own, target, keep_drifting=keep_drifting, **chosen)
    if table:
        write_table(found.items, table)
    if out:
        write_bank(written := found.merged if merge else found.bank, out)
        tell(f"Wrote {len(written):,} items to {out}, for use with D = 1.")
    show(link_view(found).text())
