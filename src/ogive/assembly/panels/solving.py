"""Finding the best panels: a relaxation over the whole bank, then rounding and search."""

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
from ogive.assembly.solver.diving import dive
from ogive.assembly.solver.highs import Highs, OutOfTime
from ogive.assembly.solver.program import SLACK, WHOLE, Program, Row, remainder
from ogive.irt import Bank
from ogive.irt.priors import Prior

#: A search ends within this share of the best, or after so many nodes. Unlike a limit on time,
#: both give the same panel on every run.
_GAP, _PARALLEL_GAP, _MOST_NODES = 0.005, 0.015, 200
_MOST_COLUMNS = 2_000_000
_RIVALS = 1000
#: For each place in a module, the candidates to try besides those that the relaxation uses.
_SPARE = 1.5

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
        by_stage = content.by_stage(plan.lengths, usable, deadline)
        by_module = by_stage.repeat(list(map(len, plan.stages)), axis=0)
        found = _search(PanelProgram(plan, content, by_module, averaged=True), target, deadline)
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
    rows, costs = _stated(whole, whole.requirements(), target)
    relaxation.load(rows, -costs)
    if (x := interruptibly(partial(relaxation.solve, deadline))) is None:
        return None
    bound = relaxation.objective()
    for candidates in _widening(whole, x, relaxation.reduced_costs()):
        program = PanelProgram(plan, whole.content, candidates)
        if (found := _best_among(program, target, bound, deadline)) is not None:
            return program.chosen(found) > 0.5, bound
    return None


def _widening(whole: PanelProgram, x: Floats, costs: Floats) -> tuple[Mask, Mask]:
    """(modules, items): those that the relaxation uses or nearly does; and then all."""
    every, used = whole.x[0, :, : whole.items] >= 0, whole.chosen(x)[0] >= WHOLE
    costs = np.where(used, -1, np.where(every, whole.chosen(costs)[0], np.inf))
    if blueprint := whole.content.blueprint:
        # An item's own cost leaves out its passage's, and is no guide.
        for items in blueprint.columns.members.values():
            costs[:, items] = np.where(used[:, items].any(axis=1, keepdims=True), -1, np.inf)
    ranks = costs.argsort(axis=1, kind="stable").argsort(axis=1)
    wanted = (costs < 0).sum(axis=1) + _SPARE * np.array(whole.plan.sizes)
    return every & (costs < np.inf) & (ranks < wanted[:, None]), every


def _best_among(
    program: PanelProgram, target: Target, bound: float, deadline: float
) -> Floats | None:
    """By rounding, if that comes near enough to the bound; or else by a search from there."""
    gap, requirements = _GAP if program.plan.panels == 1 else _PARALLEL_GAP, program.requirements()
    rows, costs = _stated(program, requirements, target)
    relaxation = Highs()
    relaxation.load(rows, -costs)
    halfway = (monotonic() + deadline) / 2
    x = interruptibly(partial(dive, relaxation, program.sizes(target), halfway))
    if x is not None and relaxation.objective() * (1 - gap) <= bound:
        return x
    solver = _integer_solver(gap)
    solver.load(rows, -costs, np.arange(program.width) < program.whole)
    if x is not None:
        solver.start_from(x)
    try:
        return interruptibly(partial(solver.best_found, deadline, _MOST_NODES))
    except OutOfTime:
        if x is None:
            raise
        return x


def _integer_solver(gap: float = 0.0) -> Highs:
    return Highs(mip_rel_gap=gap, mip_feasibility_tolerance=SLACK / 10).interruptible()


def _stated(
    program: PanelProgram, requirements: Sequence[Requirement], target: Target | None
) -> tuple[Program, Floats]:
    """The rows that can fail, and the columns' costs."""
    rows, costs = program.objective(target) if target else ([], np.zeros(program.width))
    rows += [*program.fixed, *(row for each in requirements for row in each.rows)]
    every, is_open = Program.of(rows or [counting(np.arange(0), 0, 0)]), np.ones(len(costs), bool)
    return remainder(every, ~is_open, is_open)[0], costs


def _conflict(program: PanelProgram, deadline: float) -> InputError:
    def impossible(some: list[Requirement]) -> bool:
        solver = _integer_solver()
        solver.load(*_stated(program, some, None), np.arange(program.width) < program.whole)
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
