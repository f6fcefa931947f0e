"""What `simulate` and `compare` share: options, a progress bar and the printed summary."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from ogive._core import extras
from ogive._core.errors import InputError
from ogive.cli.terminal import plain, tell
from ogive.io import toml_text

if TYPE_CHECKING:
    from ogive.engine.design import Design
    from ogive.irt.priors import Prior
    from ogive.reports.findings.view import View
    from ogive.reports.folder import Outputs

DEFAULT_EXAMINEES = 10_000

Examinees = Annotated[
    int | None, Option("--examinees", "-n", help=f"Simulees; by default {DEFAULT_EXAMINEES:,}.")
]
Recorded = Annotated[
    Path | None, Option("--responses", help="Recorded responses to replay, in place of simulees.")
]
Seed = Annotated[int, Option("--seed", help="The same seed gives the same results.")]
Out = Annotated[
    Path | None, Option("--out", "-o", help="A folder for examinee rows, summary and report.")
]
Rows = Annotated[
    str | None,
    Option("--rows", help="csv, parquet or none; by default csv, or parquet past a million."),
]
Report = Annotated[
    bool | None,
    Option(
        "--report/--no-report", help="Write report.html; by default if that extra is installed."
    ),
]
Target = Annotated[
    float | None, Option("--rmse", help="A target RMSE, to reach in the fewest items.")
]
Mean = Annotated[
    str | None,
    Option("--population-mean", help="The simulees' mean, if not the prior's: 0.5, or 0,0,1."),
]
Spread = Annotated[
    str | None, Option("--population-sd", help="The simulees' SD, if not the prior's.")
]
Set = Annotated[
    list[str] | None, Option("--set", help="Change a design's setting, as in stop.se=0.25.")
]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler.")
]


def assignment(option: str, text: str) -> tuple[str, str]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (equals and value and "." in name):
        raise InputError(f"{option} {text!r} must name a table, a key and a value: stop.se=0.3.")
    return name, value


def setting_value(text: str) -> Any:
    """As TOML reads it. A bare word is text, and .3 is 0.3."""
    toml = re.sub(r"^(-?)\.(?=\d+$)", r"\g<1>0.", text)
    try:
        return toml_text.parse(f"value = {toml}")["value"]
    except toml_text.NotToml:
        return text
    except InputError as error:
        raise InputError(f"the value {text[:20]}…: {error}") from None


def settings_in(texts: list[str] | None) -> dict[str, Any]:
    pairs = (assignment("--set", text) for text in texts or ())
    return {name: setting_value(value) for name, value in pairs}


def read(path: Path, *changes: Mapping[str, Any]) -> "Design":
    """The design in a file, with some dotted settings changed."""
    from ogive.api.studies import with_settings
    from ogive.io.designs import read_design_or_bank

    rest = {name: value for settings in changes for name, value in settings.items()}
    # These tables name files, so they must change before any is read.
    early = [name for name in rest if name.startswith(("bank.", "content.", "responses."))]
    design = read_design_or_bank(path, {name: rest.pop(name) for name in early})
    return with_settings(design, rest)


def who(
    design: "Design",
    examinees: int | None,
    responses: Path | None,
    mean: str | None,
    sd: str | None,
) -> dict[str, Any]:
    """The arguments that say who is tested."""
    if responses is None:
        count = DEFAULT_EXAMINEES if examinees is None else examinees
        return {"examinees": count, "population": _population(design.prior, mean, sd)}
    if examinees is not None or mean or sd:
        raise InputError(
            "--responses says who is tested, so leave out --examinees and the population's options."
        )
    return {"responses": responses}


def _population(prior: "Prior", mean: str | None, sd: str | None) -> "Prior":
    """The prior, shifted and rescaled, with its correlations unchanged."""
    import numpy as np

    from ogive.irt.priors import Normal

    def numbers(option: str, text: str, above: float) -> Any:
        try:
            values = np.broadcast_to([float(part) for part in text.split(",")], prior.traits)
            if ((above < values) & (values < np.inf)).all():
                return values
        except ValueError:
            pass
        kind = "a number above 0" if above == 0 else "a number"
        raise InputError(f"{option} is {text!r}, but must be {kind}, or one for each trait.")

    if mean is None and sd is None:
        return prior
    spread = prior.sd
    stretch = spread / spread if sd is None else numbers("--population-sd", sd, 0) / spread
    centre = prior.mean if mean is None else numbers("--population-mean", mean, -np.inf)
    return Normal(centre, prior.covariance * np.outer(stretch, stretch))


def wants_report(asked: bool | None, out: Path | None) -> bool:
    if out is None:
        if asked:
            raise InputError("--report needs --out, a folder to write it in.")
        return False
    if asked:
        extras.require("report", "report.html")
    elif asked is None and not extras.installed("report"):
        tell(extras.advice("report", "report.html is left out, as it"))
        return False
    return asked is not False


def write_report(found: Any, context: Context, folder: Path, analysis: bool) -> None:
    from ogive.io.output import write_text
    from ogive.reports.html.page import page_of

    write_text(page_of(found, run_record(context, {}), analysis), folder / "report.html")


def run_record(context: Context, who: dict[str, Any]) -> dict[str, Any]:
    """The command as it would be typed again, and the population that it drew from."""
    words = ["ogive", str(context.info_name)]
    for parameter in context.command.params:
        given = context.params[str(parameter.name)]
        for value in given if isinstance(given, list | tuple) else [given]:
            if isinstance(value, bool):
                words += parameter.opts[:1] if value else parameter.secondary_opts
            elif value is not None and parameter.name != "scheduler":
                words += [*parameter.opts[: parameter.param_type_name == "option"], str(value)]
    population = who["population"].settings() if "population" in who else None
    return {"command": shlex.join(words), "population": population}


@contextmanager
def progress_bar(tests: int) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with each number of tests that have ended."""
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), "{task.completed:,} of {task.total:,} tests"
    clock = progress.TimeRemainingColumn(elapsed_when_finished=True)
    console = Console(stderr=True)
    with progress.Progress(*columns, clock, console=console, refresh_per_second=4) as bar:
        task = bar.add_task("", total=tests)
        yield lambda ended: bar.advance(task, ended)


def conclude(view: "View", outputs: "Outputs") -> None:
    for line in view.lines():
        print(plain(line).rstrip(), flush=True)
    if outputs.path:
        tell(f"Wrote {', '.join(outputs.written)} in {outputs.path}.")
