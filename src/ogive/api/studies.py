"""Simulating, replaying and comparing tests."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from ogive._core import extras
from ogive._core.errors import InputError, suggestion
from ogive.api.scoring import responses_for
from ogive.engine.design import Design
from ogive.engine.examinees import Examinees
from ogive.engine.settings.tables import TABLES
from ogive.io.designs import Tables, override
from ogive.io.output import Destination, write_text
from ogive.io.tables.containers import rereadable
from ogive.irt.priors import Prior
from ogive.simulation.batches import with_ids
from ogive.simulation.blocks import run_blocks
from ogive.simulation.comparison import Comparison, ComparisonRun
from ogive.simulation.study import Study
from ogive.simulation.variants import sweep


def simulate(
    design: Design,
    examinees: int | None = None,
    *,
    seed: int = 0,
    theta: ArrayLike | None = None,
    responses: Any = None,
    population: Prior | None = None,
    prior: Prior | None = None,
    groups: Sequence[Any] | None = None,
    seen: Sequence[Iterable[str]] | None = None,
    executor: Executor | None = None,
    workers: int | None = None,
) -> Study:
    """Give a test to simulated examinees, or replay recorded responses (post-hoc simulation).

    Parameters
    ----------
    design : Design
        The test.
    examinees : int, optional
        How many simulees to draw. Give this, `theta` or `responses`.
    seed : int, default 0
        The same seed gives the same results, on any executor.
    theta : (n, traits) array, optional
        The simulees' true abilities. With `responses`, the abilities to measure errors from.
    responses : path, table or array, optional
        Recorded responses to replay. Each person is given only items that are recorded for them.
    population : Normal or Uniform, optional
        The distribution that abilities are drawn from; by default the prior.
    prior : Normal, Uniform or Jeffreys, optional
        A prior in place of the design's. It may hold one for each examinee.
    groups : sequence, optional
        Each examinee's subgroup in `[prior] groups`.
    seen : sequence of lists of str, optional
        For each examinee, the ids of items to leave out.
    executor : concurrent.futures.Executor, optional
        Where blocks of examinees run; by default on one thread per core.
    workers : int, optional
        How many tasks the executor runs at once; by default the number of cores here.

    Returns
    -------
    Study
        One row per examinee. Its `summary()` gives the statistics.

    Examples
    --------
    >>> design = ogive.read_design("demo/design.toml")
    >>> ogive.simulate(design, examinees=50, seed=1)
    <Study of 50 tests, ... items on average>
    """
    who = {"theta": theta, "population": population, "prior": prior, "groups": groups, "seen": seen}
    people = examinees_for(design, examinees, responses, seed=seed, **who)
    blocks = run_blocks(design, people, executor, workers)
    return with_ids(Study.join(list(blocks)), people.recorded)


def simulate_blocks(
    design: Design,
    examinees: int | None = None,
    *,
    seed: int = 0,
    theta: ArrayLike | None = None,
    responses: Any = None,
    population: Prior | None = None,
    prior: Prior | None = None,
    groups: Sequence[Any] | None = None,
    seen: Sequence[Iterable[str]] | None = None,
    executor: Executor | None = None,
    workers: int | None = None,
) -> Iterator[Study]:
    """Simulate in consecutive blocks of examinees, so that memory does not grow with the study.

    Parameters
    ----------
    design, examinees, seed, theta, responses, population, prior, groups, seen, executor, workers
        As for `simulate`.

    Returns
    -------
    iterator of Study
        The blocks, in order. `summarize` takes the iterator.

    Examples
    --------
    >>> design = ogive.read_design("demo/design.toml")
    >>> sum(len(block) for block in ogive.simulate_blocks(design, 50))
    50
    """
    who = {"theta": theta, "population": population, "prior": prior, "groups": groups, "seen": seen}
    people = examinees_for(design, examinees, responses, seed=seed, **who)
    blocks = run_blocks(design, people, executor, workers)
    return (with_ids(block, people.recorded) for block in blocks)


def compare(
    designs: Design | Sequence[Design] | Mapping[str, Design],
    examinees: int | None = None,
    *,
    vary: Mapping[str, Any] | None = None,
    baseline: bool | int = False,
    rmse: float | None = None,
    seed: int = 0,
    theta: ArrayLike | None = None,
    responses: Any = None,
    population: Prior | None = None,
    prior: Prior | None = None,
    groups: Sequence[Any] | None = None,
    seen: Sequence[Iterable[str]] | None = None,
    executor: Executor | None = None,
    workers: int | None = None,
) -> Comparison:
    """Try several designs on the same examinees, who respond the same way under each.

    Parameters
    ----------
    designs : Design, list of Design, or dict of Design by name
        They may use different banks, but must measure the same traits.
    examinees : int, optional
        How many simulees to draw, by default from the first design's prior.
    vary : dict, optional
        Settings to sweep, as in ``{"stop.se": [0.25, 0.3]}``. Every combination is tried.
    baseline : bool or int, default False
        Add a fixed form of this length, or if True of the first design's mean length.
    rmse : float, optional
        A target. The best design is the shortest that reaches it, or with none the most accurate.
    seed, theta, responses, population, prior, groups, seen, executor, workers
        As for `simulate`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> design = ogive.read_design("demo/design.toml").replace(stop={"max_items": 3})
    >>> ogive.compare(design, 100, vary={"stop.max_items": [3, 12]}).best
    'stop.max_items=12'
    """
    if not isinstance(designs, Mapping):
        listed = [designs] if isinstance(designs, Design) else designs
        designs = {f"design {at + 1}": design for at, design in enumerate(listed)}
    makers = {str(name): partial(with_settings, design) for name, design in designs.items()}
    who = {"theta": theta, "population": population, "prior": prior, "groups": groups, "seen": seen}
    run = comparison_run(
        sweep(makers, vary or {}),
        responses,
        examinees=examinees,
        baseline=baseline,
        rmse=rmse,
        seed=seed,
        executor=executor,
        workers=workers,
        **who,
    )
    deque(run.batches(), maxlen=0)
    return run.outcome()


def write_report(found: Any, path: Destination) -> None:
    """Write a report as one HTML page that needs no network. It needs the `report` extra.

    Parameters
    ----------
    found : Study, Summary, Comparison or Calibration
        What to report on.
    path : path
        The file to write.

    Examples
    --------
    >>> study = ogive.simulate(ogive.read_design("demo/design.toml"), 50)
    >>> ogive.write_report(study, "report.html")
    """
    extras.require("report", "An HTML report")
    from ogive.reports.html.page import page_of

    write_text(page_of(found), path)


def examinees_for(
    design: Design, examinees: int | None = None, responses: Any = None, **who: Any
) -> Examinees:
    recorded = None if responses is None else responses_for(design, responses)
    return Examinees.of(design, examinees, responses=recorded, **who)


def comparison_run(
    designs: Mapping[str, Design], responses: Any = None, **study: Any
) -> ComparisonRun:
    read = None if responses is None else partial(responses_for, source=rereadable(responses))
    return ComparisonRun(designs, responses_for=read, **study)


def with_settings(design: Design, changes: Mapping[str, Any]) -> Design:
    """The design with some dotted settings changed, and the rest as they were in effect."""
    tables: Tables = {}
    for name, value in changes.items():
        table, _, key = name.partition(".")
        if table not in TABLES or not key:
            hint = suggestion(table, TABLES) if key else " Name a table and a key, as in stop.se."
            raise InputError(f"{name} is not a setting of a design.{hint}")
        outer, is_nested, _ = key.partition(".")
        if is_nested:
            entries = design.settings().get(table, {}).get(outer, {})
            tables.setdefault(table, {}).setdefault(outer, entries)
        override(tables, name, value)
    return design.changed(**tables)
