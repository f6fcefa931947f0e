"""Panels as a program: a column for each item or passage in each module, and some real ones."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive.assembly.conflicts import Requirement
from ogive.assembly.panels.content import RouteContent
from ogive.assembly.panels.plan import PanelPlan
from ogive.assembly.panels.target import Target
from ogive.assembly.rows import counting
from ogive.assembly.solver.program import Row

#: Between tangents to 1/(1 + information) this far apart, the curve is at most 0.3% above them.
_TANGENT_RATIO = 1.11


class PanelProgram:
    """`x` (panels, modules, items and then passages) numbers the 0-1 columns; -1 is left out.

    All other columns range from 0 to 1. `fixed` are the rows that give columns their meaning.
    An `averaged` program has one panel that stands for the mean of all. As panels are
    interchangeable, its relaxation has the same optimum.
    """

    def __init__(
        self, plan: PanelPlan, content: RouteContent, candidates: Mask, averaged: bool = False
    ) -> None:
        self.plan, self.content, self.items = plan, content, candidates.shape[-1]
        blueprint = content.blueprint
        wanted = np.broadcast_to(candidates, (len(plan.sizes), self.items))
        members = blueprint.columns.members.values() if blueprint else ()
        wanted = np.column_stack([wanted, *(wanted[:, items].any(axis=1) for items in members)])
        wanted = np.tile(wanted, (1 if averaged else plan.panels, 1, 1))
        self.x = np.where(wanted, wanted.cumsum().reshape(wanted.shape) - 1, -1)
        self.whole = self.width = int(wanted.sum())
        links = list(blueprint.columns.links()) if blueprint else []
        self.fixed = [
            _over(module[None], row) for panel in self.x for module in panel for row in links
        ]
        for routes in self._routes():
            self.fixed += _at_most_once(routes)

    def _routes(self) -> Iterator[Ints]:
        """(stages, columns) for each route of each panel."""
        return (panel[route] for panel in self.x for route in self.plan.routes)

    def _new(self, count: int = 1) -> Ints:
        self.width += count
        return np.arange(self.width - count, self.width)

    def requirements(self) -> list[Requirement]:
        plan, every = self.plan, np.arange(self.items)
        lengths = [
            _over(module[None], counting(every, size, size))
            for panel in self.x
            for module, size in zip(panel, plan.sizes, strict=True)
        ]
        found = [Requirement(f"[multistage] items = {plan.lengths}", lengths)]
        for label, rows in self.content.requirements(sum(plan.lengths)):
            found.append(
                Requirement(label, [_over(x, row) for x in self._routes() for row in rows])
            )
        if not plan.reuse:
            once = [row for panel in self.x for row in _at_most_once(panel[:, every])]
            found.append(Requirement('[multistage] reuse = "never"', once))
        if plan.panels > 1:
            label = f"[multistage] panels = {plan.panels} with max_shared = {plan.max_shared}"
            found.append(Requirement(label, list(self._sharing())))
        if self.content.blueprint and len(plan.stages) > 1:
            ranks = self.content.blueprint.ordering.rank
            found.append(Requirement("the blueprint's order", list(self._in_order(ranks))))
        return found

    def _sharing(self) -> Iterator[Row]:
        """Each panel has a column for its use of an item, and each pair for their both using it."""
        plan, pairs = self.plan, list(combinations(range(self.plan.panels), 2))
        items = np.flatnonzero((self.x[:, :, : self.items] >= 0).any(axis=(0, 1)))
        uses = self._new(len(self.x) * len(items)).reshape(len(self.x), -1)
        groups = plan.routes if plan.reuse else [list(range(len(plan.sizes)))]
        for panel, used in zip(self.x[:, :, items], uses, strict=True):
            for modules in groups:
                for columns, use in zip(panel[modules].T, used, strict=True):
                    if (columns >= 0).any():
                        yield _sum_less(columns[columns >= 0], [use], 0)
        is_averaged = len(self.x) == 1
        kinds = bool(plan.max_shared) * (1 if is_averaged else len(pairs))
        both = self._new(kinds * len(items)).reshape(-1, len(items))
        # An item in n panels is shared by n(n - 1)/2 pairs, which these lines bound from below.
        for k in range(1, plan.panels if kinds else 2):
            values = [k * plan.panels / len(uses)] * len(uses)
            values += [-len(pairs) / max(kinds, 1)] * kinds
            for item in range(len(items)):
                yield _row([*uses[:, item], *both[:, item]], values, k * (k + 1) / 2)
        for pair, shared in zip(pairs, both, strict=False):
            yield counting(shared, -np.inf, plan.max_shared)
            for item in range(len(items) if kinds > 1 else 0):
                yield _sum_less(uses[pair, item], [shared[item]], 1)

    def _in_order(self, ranks: Floats) -> Iterator[Row]:
        """A level lies above the ranks in one stage of a route, and below those in the next."""
        ranked = np.flatnonzero(~np.isnan(ranks))
        scaled = ranks / max(np.nanmax(ranks, initial=0), 1)
        for route in self._routes() if len(ranked) else ():
            levels = self._new(len(route) - 1)
            for stage, level in enumerate(levels):
                if stage:
                    yield _sum_less([levels[stage - 1]], [level], 0)
                for item in ranked:
                    if (before := route[stage, item]) >= 0:
                        yield _row([before, level], [scaled[item], -1], 0)
                    if (after := route[stage + 1, item]) >= 0:
                        yield _row([after, level], [1 - scaled[item], 1], 1)

    def objective(self, target: Target) -> tuple[list[Row], Floats]:
        """Rows that bound each error variance by its tangents, and the columns' costs.

        Panels share the bounds, so the worst counts at each point, which makes them parallel.
        """
        plan, rows, costs = self.plan, list[Row](), dict[int, float]()
        for point, trait in np.ndindex(target.information.shape[:2]):
            information = target.information[point, trait]
            most = np.sort(information)[-sum(plan.lengths) :].sum() + 1e-9
            routes = np.flatnonzero(target.weights[:, point])
            totals = np.full((len(self.x), len(plan.sizes)), -1)  # information, as a share of most
            useful = np.flatnonzero(information > 1e-7 * most)
            for module in {module for route in routes for module in plan.routes[route]}:
                totals[:, module] = self._new(len(self.x))
                for x, total in zip(self.x[:, module], totals[:, module], strict=True):
                    row = _over(x[None], Row(useful, information[useful] / most, 0, 0))
                    rows.append(_row([total, *row.columns], [1, *-row.values], 0))
            steps = np.arange(np.log1p(most) / np.log(_TANGENT_RATIO) + 1)
            for route in routes:
                [variance] = self._new()
                costs[variance] = target.weights[route, point] * target.importance[trait]
                for at in _TANGENT_RATIO**steps:  # v ≥ 2/at - (1 + information)/at²
                    values = [-at, *[-most / at] * len(plan.stages)]
                    rows += [
                        _row([variance, *t[plan.routes[route]]], values, 1 / at - 2) for t in totals
                    ]
        dense = np.zeros(self.width)
        dense[list(costs)] = list(costs.values())
        return rows, dense

    def sizes(self, target: Target) -> Floats:
        """For each 0-1 column, the most information that it can give. Passages outweigh items."""
        peaks = target.information.max(axis=(0, 1))
        peaks = np.pad(peaks, (0, self.x.shape[2] - self.items), constant_values=peaks.sum())
        return np.broadcast_to(peaks, self.x.shape)[self.x >= 0]

    def chosen(self, values: Floats) -> Floats:
        """(panels, modules, items): the columns' values, 0 for any left out."""
        x = self.x[:, :, : self.items]
        return np.where(x >= 0, values[x], 0.0)


def _over(modules: Ints, row: Row) -> Row:
    """A row on one test's columns, as it applies to these modules together."""
    columns = modules[:, row.columns]
    values = np.broadcast_to(row.values, columns.shape)
    return Row(columns[columns >= 0], values[columns >= 0], row.low, row.high)


def _at_most_once(modules: Ints) -> list[Row]:
    contested = modules.T[(modules >= 0).sum(axis=0) > 1]
    return [counting(columns[columns >= 0], -np.inf, 1) for columns in contested]


def _row(columns: Sequence[int], values: Sequence[float], high: float) -> Row:
    return Row(np.array(columns), np.array(values, float), -np.inf, high)


def _sum_less(added: Ints | Sequence[int], taken: Ints | Sequence[int], high: float) -> Row:
    return _row([*added, *taken], [1] * len(added) + [-1] * len(taken), high)
