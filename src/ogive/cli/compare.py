"""`ogive compare`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from ogive._core.errors import InputError
from ogive.cli import studies
from ogive.cli.cluster import workers_at


def compare(
    context: Context,
    designs: Annotated[list[Path], Argument(metavar="DESIGN...", help="One or more design files.")],
    examinees: studies.Examinees = None,
    responses: studies.Recorded = None,
    seed: studies.Seed = 0,
    out: studies.Out = None,
    vary: Annotated[
        list[str] | None, Option(help="Try each value of a setting, as in stop.se=0.25,0.3,0.35.")
    ] = None,
    baseline: Annotated[
        bool | None,
        Option("--baseline", help="Add a fixed form as long as the first design's average test."),
    ] = None,
    baseline_length: Annotated[int | None, Option(help="Add a fixed form of this length.")] = None,
    rmse: studies.Target = None,
    rows: studies.Rows = None,
    report: studies.Report = None,
    mean: studies.Mean = None,
    sd: studies.Spread = None,
    settings: studies.Set = None,
    scheduler: studies.Scheduler = None,
) -> None:
    """Try designs on the same examinees, and say which is best and by how much."""
    from ogive.api.studies import comparison_run
    from ogive.reports.findings.comparison import comparison_view
    from ogive.reports.folder import Outputs
    from ogive.simulation.variants import sweep

    fixed = studies.settings_in(settings)
    readers = {name: partial(studies.read, path, fixed) for name, path in _named(designs).items()}
    variants = sweep(readers, _values_to_try(vary or []))
    who = studies.who(next(iter(variants.values())), examinees, responses, mean, sd)
    outputs = Outputs(out, rows, studies.wants_report(report, out))
    form = bool(baseline) if baseline_length is None else baseline_length
    with workers_at(scheduler) as workers:
        run = comparison_run(variants, seed=seed, baseline=form, rmse=rmse, **who, **workers)
        with outputs.writing():
            with studies.progress_bar(run.tests) as advance:
                outputs.write_rows(run.batches(advance), run.tests)
            comparison = run.outcome()
            outputs.write_table("comparison.csv", comparison.to_frame())
            outputs.write_findings(comparison, studies.run_record(context, who))
    studies.conclude(comparison_view(comparison), outputs)


def _named(paths: list[Path]) -> dict[str, Path]:
    """By their short names, or by their whole paths where those are alike."""
    for names in (list(map(_short_name, paths)), list(map(str, paths))):
        if len(set(names)) == len(paths):
            return dict(zip(names, paths, strict=True))
    raise InputError(f"{max(paths, key=paths.count)} is given twice.")


def _short_name(path: Path) -> str:
    """Ogive writes every design as design.toml, so only its folder says which one that is."""
    in_folder = path.name == "design.toml" and path.parent.name not in ("", "..")
    return path.parent.name if in_folder else path.stem


def _values_to_try(texts: list[str]) -> dict[str, list[Any]]:
    values: dict[str, list[Any]] = {}
    for name, text in (studies.assignment("--vary", text) for text in texts):
        whole = studies.setting_value(f"[{text}]")
        words = (studies.setting_value(word.strip()) for word in text.split(","))
        values.setdefault(name, []).extend(whole if isinstance(whole, list) else words)
    return values
