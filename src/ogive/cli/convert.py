"""`ogive convert`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ogive._core.errors import InputError
from ogive.cli import options
from ogive.cli.terminal import plain


def convert(
    bank: Annotated[
        Path,
        Argument(
            metavar="BANK",
            help="An item bank in any layout, or an export of QTI, Canvas or Moodle questions.",
        ),
    ],
    to: Annotated[
        str, Option(help="ogive, ogive-b (with difficulties), mirt, catr or testdesign.")
    ] = "ogive",
    out: options.TableOut = None,
    D: options.Scaling = None,
    layout: options.BankLayout = None,
    model: options.BankModel = None,
) -> None:
    """Write a bank in Ogive's, mirt's, catR's or TestDesign's layout, or import questions."""
    from ogive.io.banks.reading import inspect_bank
    from ogive.io.banks.writing import write_bank
    from ogive.io.output import check_not_input
    from ogive.io.tables.containers import holds_questions

    check_not_input(out, bank)
    if holds_questions(bank):
        if not to.lower().startswith("ogive") or options.given(D=D, layout=layout, model=model):
            raise InputError(f"{bank} holds questions with no parameters. Give only --to ogive.")
        return _import_questions(bank, out)
    reading = inspect_bank(bank, **options.given(D=D, layout=layout, model=model))
    write_bank(reading.bank, out, to)
    read = f"Read {len(reading.bank):,} items in the {reading.layout.name} layout"
    print(f"{read}, with D = {reading.bank.D:g}. Wrote them for use with D = 1.", file=sys.stderr)


def _import_questions(source: Path, out: Path | None) -> None:
    from ogive.io.questions.importing import import_questions

    report = import_questions(source, out)
    for title, lines in (("Not imported", report.refusals), ("Notes", report.notes)):
        if lines:
            print(f"{title}:", *(f"  {plain(line)}" for line in lines), sep="\n", file=sys.stderr)
    if not report.questions:
        found = "that can be imported" if report.refusals else "in QTI, Canvas or Moodle XML"
        raise InputError(f"{source} holds no question {found}.")
    counts = {"Questions imported as trial items": report.questions, "Media files": report.media}
    counts["Not imported"] = len(report.refusals)
    print(
        " ".join(f"{what}: {count:,}." for what, count in counts.items() if count), file=sys.stderr
    )
