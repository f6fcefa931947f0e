"""`ogive preview`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ogive._core.errors import InputError
from ogive.cli import options
from ogive.cli.terminal import tell


def preview(
    design: options.DesignOrBank,
    out: Annotated[Path, Option(help="The HTML file to write.")] = Path("preview.html"),
    seed: Annotated[int, Option(help="Shows another taker's order of shuffled options.")] = 0,
) -> None:
    """Write a page that shows every question as takers see it, with its key and any problem."""
    from ogive.io.designs import files_of, read_design_or_bank
    from ogive.io.output import check_not_input, write_text
    from ogive.service.preview import Preview

    check_not_input(out, *files_of(design))
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out is {out}, but must end in .html.")
    chosen = read_design_or_bank(design, {})
    if "text" not in chosen.bank.attributes:
        raise InputError(f"{design}: the bank has no text column, so there is nothing to show.")
    found = Preview(chosen, seed)
    write_text(found.page(), out)
    for entry in found.entries:
        for line in (*entry.problems, *(f"warning: {warning}" for warning in entry.warnings)):
            tell(line)
    tell(f"Wrote {out}: {found.summary}. Open it in a browser.")
    if any(entry.problems for entry in found.entries):
        raise InputError("questions with problems cannot be served. Correct them first.")
