"""`ogive assemble`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from ogive._core.errors import InputError
from ogive.cli import options, studies
from ogive.cli.terminal import show, show_table

_HEADING = "# Written by `ogive assemble`, which replaces this file if it is run again."


def assemble(
    context: Context,
    design: options.DesignOrBank,
    out: Annotated[Path, Option("--out", "-o", help="The folder for design.toml and its bank.")],
    settings: studies.Set = None,
    D: options.Scaling = None,
    layout: options.BankLayout = None,
    model: options.BankModel = None,
) -> None:
    """Assemble a multistage panel, parallel panels or parallel forms."""
    from ogive.io.banks.writing import write_bank
    from ogive.io.designs import design_text, files_of
    from ogive.io.output import check_not_input, whole_folder, write_text

    written = out / "design.toml"
    is_earlier_run = written.is_file() and _HEADING.encode() in written.read_bytes()
    for path in (written, out / "bank.csv"):
        check_not_input(path, *files_of(design))
        if path.exists() and not is_earlier_run:
            raise InputError(f"{path} was not assembled, and would be lost. Choose another folder.")
    chosen = studies.read(design, options.overrides(context), studies.settings_in(settings))
    if not (panel := chosen.panel) or panel.gap is None:
        raise InputError(
            f"{design} does not say what to assemble. Give [multistage] stages and items, such as "
            "[1, 3, 3] and [8, 8, 8]; for fixed forms, stages = [1]."
        )
    with whole_folder(out) as folder:
        write_bank(chosen.bank, folder / "bank.csv")
        write_text(f"{_HEADING}\n{design_text(chosen)}", folder / written.name)
    rows = ([m, " ".join(panel.transitions[m]), " ".join(ids)] for m, ids in panel.modules.items())
    show_table(["Module", "Leads to", "Items"], rows)
    show(f"The mean error variance is within {panel.gap:.1%} of optimal.")
    show(f"Wrote {written}.")
