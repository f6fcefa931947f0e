"""Finding the best panels: a relaxation over the whole bank, then a search among its best items."""

from collections.abc import Sequence
from functools import partial
from time import monotonic

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.errors import InputError
from ogive._core.workers import interruptibly
from ogive.assembly.conflicts import Requirement, conflict
from ogive.assembly.panels.content import RouteContent
from ogive.assembly.panels.plan import PanelPlan
from ogive.assembly.panels.program import PanelProgram
from ogive.assembly.panels.target import Target
from ogive.assembly.rows import counting
from ogive.assembly.solver.highs import Highs, OutOfTime
from ogive.assembly.solver.program import SLACK, Program, Row
from ogive.irt import Bank
from ogive.irt.priors import Prior

#: A search ends within this share of the best, or after so many nodes. Unlike a limit on time,
#: both give the same panel on every run.
_GAP, _PARALLEL_GAP, _MOST_NODES = 0.005, 0.015, 200
_MOST_COLUMNS = 2_000_000
_RIVALS = 1000

Panels = list[list[Ints]]


def assemble_panels(
    bank: Bank, prior: Prior, aim: Floats, plan: PanelPlan, content: RouteContent, seconds: float
) -> tuple[Panels, float]:
    """Each panel's modules, and by what share at most the best panels' error variance is less."""
    if (length := sum(plan.lengths)) > bank.scored.sum():
        raise InputError(f"a route has {length:,} items, but the bank has {bank.scored.sum():,}.")
    target, deadline = Target.of(bank, prior, aim, plan), monotonic() + seconds
    usable = _undominated(bank, target, plan, content)
    if (columns := plan.panels**2 * len(plan.routes) * int(usable.sum())) > _MOST_COLUMNS:
        raise InputError(
            f"panels² × routes × usable items is {columns:,}, and the limit is {_MOST_COLUMNS:,}. "
            "Assemble fewer panels at a time, or allow fewer transitions."
        )
    try:
        found = _search(PanelProgram(plan, content, usable, averaged=True), target, deadline)
    except OutOfTime:
        raise InputError(
            f"no panel was found or ruled out in {seconds:g} s. Raise time_limit, or widen the "
            "blueprint's tightest bounds."
        ) from None
    if found is None:
        raise _conflict(PanelProgram(plan, content, bank.scored), monotonic() + seconds)
    chosen, bound = found
    information = np.einsum("pmi,gti->pmgt", chosen, target.information)
    variance = target.variance(information[:, plan.routes].sum(axis=2).min(axis=0))
    panels = [[_arranged(bank, content, np.flatnonzero(row)) for row in panel] for panel in chosen]
    return panels, max(1 - bound / variance, 0.0)


def _undominated(bank: Bank, target: Target, plan: PanelPlan, content: RouteContent) -> Mask:
    """Without any item that enough of its kind to fill every place beat at every point."""
    kinds, usable = np.zeros(len(bank), int), bank.scored.copy()
    rows = [row for each in content.requirements(sum(plan.lengths)) for row in each.rows]
    if blueprint := content.blueprint:
        ranks = np.nan_to_num(blueprint.ordering.rank, nan=-1)
        rows += [*blueprint.columns.links(), Row(np.arange(len(bank)), ranks, 0, 0)]
    if rows:
        width = len(blueprint.columns) if blueprint else len(bank)
        kinds = Program.of(rows).equivalents(width)[: len(bank)]
    information = target.information.reshape(-1, len(bank))
    places = plan.panels * sum(plan.sizes)
    for kind in np.flatnonzero(np.bincount(kinds) > places):
        own = np.flatnonzero((kinds == kind) & bank.scored)
        own = own[np.argsort(-information[:, own].sum(axis=0), kind="stable")]
        rivals = information[:, own[:_RIVALS]]
        for rank, item in enumerate(own[places:], places):
            beaten = (rivals[:, :rank] >= information[:, item, None]).all(axis=0)
            usable[item] = beaten.sum() < places
    return usable


def _search(whole: PanelProgram, target: Target, deadline: float) -> tuple[Mask, float] | None:
    """(panels, modules, items), and a bound on the objective. None if there is no panel."""
    plan, relaxation = whole.plan, Highs().interruptible()
    _load(relaxation, whole, whole.requirements(), target, whole_numbers=False)
    if (x := interruptibly(partial(relaxation.solve, deadline))) is None:
        return None
    bound = relaxation.objective()
    costs = np.where(x > 1e-6, -1, relaxation.reduced_costs())
    costs = np.where(whole.x[:, :, : whole.items] >= 0, whole.chosen(costs), np.inf).min(axis=0)
    ranks = costs.argsort(axis=1, kind="stable").argsort(axis=1)
    few = (costs < 0) | (ranks < 3 * plan.panels * np.array(plan.sizes)[:, None])
    for candidates in (few & (costs < np.inf), costs < np.inf):
        program = PanelProgram(plan, whole.content, candidates)
        solver = _integer_solver(_GAP if plan.panels == 1 else _PARALLEL_GAP)
        _load(solver, program, program.requirements(), target, whole_numbers=True)
        if (x := interruptibly(partial(solver.best_found, deadline, _MOST_NODES))) is not None:
            return program.chosen(x) > 0.5, bound
    return None


def _integer_solver(gap: float = 0.0) -> Highs:
    return Highs(mip_rel_gap=gap, mip_feasibility_tolerance=SLACK / 10).interruptible()


def _load(
    solver: Highs,
    program: PanelProgram,
    requirements: Sequence[Requirement],
    target: Target | None,
    whole_numbers: bool,
) -> None:
    rows, costs = program.objective(target) if target else ([], np.zeros(program.width))
    rows += [*program.fixed, *(row for each in requirements for row in each.rows)]
    is_whole = (np.arange(program.width) < program.whole) & whole_numbers
    solver.load(Program.of(rows or [counting(np.arange(0), 0, 0)]), -costs, is_whole)


def _conflict(program: PanelProgram, deadline: float) -> InputError:
    def impossible(some: list[Requirement]) -> bool:
        solver = _integer_solver()
        _load(solver, program, some, None, whole_numbers=True)
        try:
            return interruptibly(partial(solver.solve, deadline)) is None
        except OutOfTime:
            return False  # The set named is then larger than it need be, but still conflicts.

    return conflict(program.requirements(), impossible, "panel")


def _arranged(bank: Bank, content: RouteContent, items: Ints) -> Ints:
    """From easy to hard, as far as the blueprint allows."""
    slopes = bank.discrimination[items]
    locations = bank.active_range[items].mean(axis=1) / np.where(slopes, slopes, 1)
    items = items[np.argsort(locations, kind="stable")]
    return content.blueprint.ordering.arranged(items) if content.blueprint else items
