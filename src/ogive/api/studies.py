"""Simulating and replaying tests."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from typing import Any

from numpy.typing import ArrayLike

from ogive.api.scoring import answers_for
from ogive.engine.design import Design
from ogive.engine.examinees import Examinees
from ogive.engine.simulation import run_blocks
from ogive.engine.study import Study
from ogive.priors import Prior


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
) -> Study:
    """Test a number of drawn `examinees`, people at a given `theta`, or recorded `responses`.

    Abilities are drawn from `population`, by default the prior. `prior`, `groups` and `seen` give
    each examinee a prior, a subgroup or items to leave out. A replay gives only recorded items.
    """
    recorded = None if responses is None else answers_for(design, responses)
    people = Examinees.of(
        design,
        examinees,
        seed=seed,
        theta=theta,
        responses=recorded,
        population=population,
        prior=prior,
        groups=groups,
        seen=seen,
    )
    study = Study.join(list(run_blocks(design, people, executor)))
    if recorded is not None:
        study.scores.ids, study.scores.extras = recorded.ids, recorded.extras
    return study
