"""`ogive simulate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from ogive.cli import options, studies
from ogive.cli.cluster import workers_at


def simulate(
    context: Context,
    design: Annotated[Path, Argument(metavar="DESIGN", help="A design file, or an item bank.")],
    examinees: studies.Examinees = None,
    responses: studies.Recorded = None,
    seed: studies.Seed = 0,
    out: studies.Out = None,
    rows: studies.Rows = None,
    report: studies.Report = None,
    rmse: studies.Target = None,
    mean: studies.Mean = None,
    sd: studies.Spread = None,
    settings: studies.Set = None,
    scheduler: studies.Scheduler = None,
    responses_layout: options.ResponsesLayout = None,
    id: options.IdColumn = None,
    extras: options.Extras = None,
    missing: options.Missing = None,
    skipped: options.Skipped = None,
    lowest: options.Lowest = None,
) -> None:
    """Test simulated examinees under a design, or replay recorded responses."""
    from ogive.api.studies import examinees_for
    from ogive.reports.findings.study import study_view
    from ogive.reports.folder import Outputs
    from ogive.simulation.batches import in_batches
    from ogive.simulation.blocks import run_blocks
    from ogive.simulation.statistics.summary import Summary, check_target
    from ogive.simulation.statistics.tally import Tally

    check_target(rmse, replayed=responses is not None)
    chosen = studies.read(design, options.overrides(context), studies.settings_in(settings))
    who = studies.who(chosen, examinees, responses, mean, sd)
    people, tally = examinees_for(chosen, seed=seed, **who), Tally(chosen)
    outputs = Outputs(out, rows, studies.wants_report(report, out))
    with workers_at(scheduler) as workers, outputs.writing():
        with studies.progress_bar(len(people)) as advance:
            blocks = tally.counting(run_blocks(chosen, people, **workers), advance)
            batches = in_batches(blocks, people.recorded) if outputs.wants_rows else blocks
            outputs.write_rows(({"": batch} for batch in batches), len(people))
        summary = Summary.of(tally, seed, rmse)
        outputs.write_findings(summary, studies.run_record(context, who))
    studies.conclude(study_view(summary), outputs)
