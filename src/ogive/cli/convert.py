"""`ogive convert`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ogive.cli import options


def convert(
    bank: Annotated[Path, Argument(metavar="BANK", help="An item bank in any layout.")],
    to: Annotated[
        str, Option(help="ogive, ogive-b (with difficulties), mirt, catr or testdesign.")
    ] = "ogive",
    out: options.TableOut = None,
    D: options.Scaling = None,
    layout: options.BankLayout = None,
    model: options.BankModel = None,
) -> None:
    """Write a bank in Ogive's, mirt's, catR's or TestDesign's layout."""
    from ogive.io.banks.reading import inspect_bank
    from ogive.io.banks.writing import write_bank
    from ogive.io.output import check_not_input

    check_not_input(out, bank)
    reading = inspect_bank(bank, **options.given(D=D, layout=layout, model=model))
    write_bank(reading.bank, out, to)
    read = f"Read {len(reading.bank):,} items in the {reading.layout.name} layout"
    print(f"{read}, with D = {reading.bank.D:g}. Wrote them for use with D = 1.", file=sys.stderr)
