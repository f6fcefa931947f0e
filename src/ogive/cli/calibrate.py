"""`ogive calibrate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option

from ogive.cli import options, studies
from ogive.cli.terminal import show

NOT_CONVERGED = 1


def calibrate(
    context: Context,
    responses: Annotated[
        Path, Argument(metavar="RESPONSES", help="Answers, wide or long, or a folder of logs.")
    ],
    out: Annotated[Path, Option("--out", "-o", help="The folder for the bank and its design.")],
    model: Annotated[
        str,
        Option(
            help="rasch, 1pl to 4pl, graded, partial_credit, rating_scale or nominal. "
            "auto is the anchors', or 2pl."
        ),
    ] = "auto",
    items: Annotated[
        Path | None,
        Option(help="A table of the items: id, and any of model, trait, lower, text, …."),
    ] = None,
    bifactor: Annotated[
        str | None, Option(help="The column of --items that holds each specific trait or testlet.")
    ] = None,
    exploratory: Annotated[
        int | None, Option(help="A number of factors to find, with an oblique rotation.")
    ] = None,
    anchors: Annotated[
        Path | None, Option(help="A design or bank whose scored items fix the scale.")
    ] = None,
    refit: Annotated[list[str] | None, Option(help="Anchors to estimate again: M01,M07.")] = None,
    admit: Annotated[
        list[str] | None,
        Option(help="New items to score whatever their estimates: T01,T07 or all."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(help="The columns that are items, if not all are: R1:R29, or anx_*,Q7."),
    ] = None,
    drop: Annotated[list[str] | None, Option(help="Items to leave out: M03,M11.")] = None,
    group: Annotated[
        str | None, Option(help="A column of groups. Each gets its own population and a DIF check.")
    ] = None,
    weights: Annotated[str | None, Option(help="A column of sampling weights.")] = None,
    priors: Annotated[
        str, Option(help="auto (learned from the bank), needed, always or never.")
    ] = "auto",
    standard_errors: Annotated[bool, Option(help="Work out the parameters' SEs.")] = True,
    max_cycles: Annotated[int | None, Option(help="The most passes over the answers.")] = None,
    analysis: Annotated[
        bool, Option(help="Compute item and model statistics: items.csv, M2, Q3 and the rest.")
    ] = True,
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
    tasks: options.Tasks = None,
    metric: options.Metric = None,
    filter: options.Filter = None,
    scorer: options.Scorer = None,
    epoch: options.Epoch = None,
    pass_mark: options.PassMark = None,
) -> None:
    """Estimate item parameters from answers, and write a bank that is ready to run."""
    from rich.console import Console

    from ogive._core.errors import InputError
    from ogive.api import calibrating
    from ogive.io.calibrations import calibration_folder, input_files, write_files
    from ogive.io.designs import read_design_or_bank
    from ogive.io.harnesses.logs import holds_logs
    from ogive.reports.findings.analysis import analysis_view

    if D is not None and not anchors:
        raise InputError("--D describes the anchors, and there are none. New banks have D = 1.")
    tables = ((*name.split("."), value) for name, value in options.overrides(context).items())
    coding = {setting: value for table, setting, value in tables if table == "responses"}
    report = studies.wants_report(report, out)
    inputs = input_files(responses, items, key, anchors)
    with calibration_folder(out, inputs) as folder, Console(stderr=True).status("Calibrating"):
        fit = calibrating.calibrate(
            responses,
            model,
            items=items,
            bifactor=bifactor,
            exploratory=exploratory,
            anchors=anchors and read_design_or_bank(anchors, options.given(**{"bank.D": D})),
            group=group,
            weights=weights,
            coding=coding,
            priors=priors,
            standard_errors=standard_errors,
            **options.given(refit=refit, admit=admit, keep=keep, drop=drop, max_cycles=max_cycles),
        )
        if report:
            studies.write_report(fit, context, folder, analysis)
        write_files(fit, folder, out, analysis)
    show("\n".join([str(fit), *(analysis_view(fit).conclusions if analysis else ())]))
    if fit.converged:
        following = f"ogive simulate {out}/design.toml"
        if holds_logs(responses):
            following = f"test a new model on {out}/design.toml, by ogive lm-eval or in Inspect."
        show(f"Wrote {len(fit.bank):,} items to {out}. Next: {following}")
        return
    show(f"Wrote the unfinished estimates to {out}.")
    raise Exit(NOT_CONVERGED)
