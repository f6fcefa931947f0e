"""`ogive calibrate`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from ogive.cli import options, studies
from ogive.cli.terminal import show

if TYPE_CHECKING:
    from ogive.calibration.fit import Calibration

_SHOWN_OF_A_KIND = 5


def calibrate(
    context: Context,
    responses: Annotated[Path, Argument(metavar="RESPONSES", help="Answers, wide or long.")],
    out: Annotated[Path, Option("--out", "-o", help="The folder for the bank and its design.")],
    model: Annotated[
        str, Option(help="rasch, 1pl, 2pl, 3pl, 4pl, graded or partial_credit.")
    ] = "2pl",
    items: Annotated[
        Path | None, Option(help="A table of the items: id, and any of model, trait, text, ….")
    ] = None,
    anchors: Annotated[
        Path | None, Option(help="A design or bank whose scored items fix the scale.")
    ] = None,
    refit: Annotated[list[str] | None, Option(help="Anchors to estimate again: M01,M07.")] = None,
    group: Annotated[str | None, Option(help="The column of groups to check for DIF.")] = None,
    priors: Annotated[str, Option(help="auto (only where needed), always or never.")] = "auto",
    standard_errors: Annotated[bool, Option(help="Work out the parameters' SEs.")] = True,
    max_cycles: Annotated[int | None, Option(help="The most passes over the answers.")] = None,
    report: studies.Report = None,
    D: options.Scaling = None,
    responses_layout: options.ResponsesLayout = None,
    id: options.IdColumn = None,
    extras: options.Extras = None,
    missing: options.Missing = None,
    skipped: options.Skipped = None,
    lowest: options.Lowest = None,
    highest: options.Highest = None,
    reversed: options.Reversed = None,
    key: options.Key = None,
    choices: options.Choices = None,
    recorded: options.Recorded = None,
    unkeyed: options.Unkeyed = None,
) -> None:
    """Estimate item parameters from answers, and write a bank that is ready to run."""
    from rich.console import Console

    from ogive._core.errors import InputError
    from ogive.api import calibrating
    from ogive.io.calibrations import write_files
    from ogive.io.designs import read_design_or_bank
    from ogive.io.output import whole_folder

    if D is not None and not anchors:
        raise InputError("--D describes the anchors, and there are none. New banks have D = 1.")
    tables = ((*name.split("."), value) for name, value in options.overrides(context).items())
    coding = {setting: value for table, setting, value in tables if table == "responses"}
    report = studies.wants_report(report, out)
    with whole_folder(out) as folder, Console(stderr=True).status("Calibrating"):
        fit = calibrating.calibrate(
            responses,
            model,
            items=items,
            anchors=anchors and read_design_or_bank(anchors, options.given(**{"bank.D": D})),
            group=group,
            coding=coding,
            priors=priors,
            standard_errors=standard_errors,
            **options.given(refit=refit, max_cycles=max_cycles),
        )
        write_files(fit, folder)
        if report:
            studies.write_report(fit, context, folder)
    show(_account(fit, out))


def _account(fit: "Calibration", out: Path) -> str:
    outcome = "Converged" if fit.converged else "Did NOT converge"
    lines = [
        f"{fit.people:,} people gave {fit.answers:,} answers. {outcome} in {fit.cycles} cycles: "
        f"log-likelihood {fit.log_likelihood:,.2f}, with {fit.parameters:,} parameters.",
        f"Problems: {len(fit.problems) or 'none found'}.",
    ]
    seen: Counter[str] = Counter()
    for problem in fit.problems:
        seen[problem.kind] += 1
        if seen[problem.kind] <= _SHOWN_OF_A_KIND:
            lines.append(f"  {problem}")
    for kind, count in seen.items():
        if count > _SHOWN_OF_A_KIND:
            lines.append(f"  And {count - _SHOWN_OF_A_KIND:,} more of the kind {kind}.")
    lines.append(f"Wrote {len(fit.bank):,} items to {out}. Next: ogive simulate {out}/design.toml")
    return "\n".join(lines)
