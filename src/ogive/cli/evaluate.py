"""`ogive evaluate`."""

from typer import Context

from ogive.cli import options, studies
from ogive.cli.terminal import tell


def evaluate(
    context: Context,
    design: options.DesignOrBank,
    out: options.TableOut = None,
    settings: studies.Set = None,
    D: options.Scaling = None,
    layout: options.BankLayout = None,
    model: options.BankModel = None,
) -> None:
    """Write a multistage design's exact bias, SEM and route shares at each ability."""
    from ogive.io.designs import files_of
    from ogive.io.output import check_not_input, write_table
    from ogive.simulation import exact

    check_not_input(out, *files_of(design))
    chosen = studies.read(design, options.overrides(context), studies.settings_in(settings))
    found = exact.evaluate(chosen)
    write_table(found.to_frame(), out)
    overall = found.overall
    accuracy = (
        "" if overall.accuracy is None else f", classification accuracy {overall.accuracy:.1%}"
    )
    shares = ", ".join(f"{route} {share:.1%}" for route, share in overall.route_shares.items())
    tell(f"Over the prior: bias {overall.bias:z.3f}, RMSE {overall.rmse:.3f}{accuracy}.")
    tell(f"Routes: {shares}.")
