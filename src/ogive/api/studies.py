"""Simulating, replaying and comparing tests."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from typing import Any

from numpy.typing import ArrayLike

from ogive.api.scoring import answers_for
from ogive.engine.design import Design
from ogive.engine.examinees import Examinees
from ogive.engine.simulation import run_blocks
from ogive.engine.study import Study
from ogive.priors import Prior
from ogive.reports.batches import named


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
    people = _examinees(design, examinees, responses, seed=seed, **who)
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
    people = _examinees(design, examinees, responses, **who)
    blocks = run_blocks(design, people, executor, workers)
    return (named(block, people.recorded) for block in blocks)


def _examinees(design: Design, examinees: int | None, responses: Any, **who: Any) -> Examinees:
    recorded = None if responses is None else answers_for(design, responses)
    return Examinees.of(design, examinees, responses=recorded, **who)
