"""Simulating, replaying and comparing tests."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from ogive._core import extras
from ogive.api.scoring import answers_for
from ogive.engine.design import Design
from ogive.io.output import Destination, write_text
from ogive.irt.priors import Prior
from ogive.reports.comparison import Comparison, Contest
from ogive.reports.variants import changed, sweep
from ogive.simulation.blocks import run_blocks
from ogive.simulation.examinees import Examinees
from ogive.simulation.statistics.batches import named
from ogive.simulation.study import Study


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
    """Test a number of drawn `examinees`, people at a given `theta`, or recorded `responses`.

    Abilities are drawn from `population`, by default the prior. `prior`, `groups` and `seen` give
    each examinee a prior, a subgroup or items to leave out. A replay gives only recorded items.
    `workers` says how many tasks the `executor` runs at once, if not one for each core here.
    """
    who = {"theta": theta, "population": population, "prior": prior, "groups": groups, "seen": seen}
    people = examinees_for(design, examinees, responses, seed=seed, **who)
    return named(Study.join(list(run_blocks(design, people, executor, workers))), people.recorded)


def simulate_blocks(
    design: Design,
    examinees: int | None = None,
    *,
    responses: Any = None,
    executor: Executor | None = None,
    workers: int | None = None,
    **who: Any,
) -> Iterator[Study]:
    """`simulate`, yielding consecutive blocks of examinees so that memory stays flat."""
    people = examinees_for(design, examinees, responses, **who)
    blocks = run_blocks(design, people, executor, workers)
    return (named(block, people.recorded) for block in blocks)


def compare(
    designs: Design | Sequence[Design] | Mapping[str, Design],
    examinees: int | None = None,
    *,
    vary: Mapping[str, Any] | None = None,
    baseline: bool | int = False,
    rmse: float | None = None,
    **study: Any,
) -> Comparison:
    """Try designs on the same examinees, given as to `simulate`, who answer alike under each.

    `vary` sweeps settings, as in {"stop.se": [0.25, 0.3]}. `baseline` adds a fixed form: of that
    length, or if True of the first design's mean length. The best design is the shortest that
    reaches `rmse`, or without one the most accurate.
    """
    if not isinstance(designs, Mapping):
        listed = [designs] if isinstance(designs, Design) else designs
        designs = {f"design {at + 1}": design for at, design in enumerate(listed)}
    variants = sweep({str(name): partial(changed, d) for name, d in designs.items()}, vary or {})
    contest = Contest(variants, examinees=examinees, baseline=baseline, rmse=rmse, **study)
    deque(contest.batches(), maxlen=0)
    return contest.outcome()


def write_report(found: Any, path: Destination) -> None:
    """Write a study, summary, comparison or calibration as one self-contained HTML page."""
    extras.require("report", "An HTML report")
    from ogive.reports.html.page import page_of

    write_text(page_of(found), path)


def examinees_for(
    design: Design, examinees: int | None = None, responses: Any = None, **who: Any
) -> Examinees:
    recorded = None if responses is None else answers_for(design, responses)
    return Examinees.of(design, examinees, responses=recorded, **who)
