"""Multistage routing as a constraint: it prescribes each item, and says when the test is over."""

from functools import partial
from typing import Any, Self

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask, least
from ogive._core.draws import Purpose, uniforms
from ogive._core.errors import InputError
from ogive.assembly.panels.content import RouteContent
from ogive.cohort import Cohort, Patterns
from ogive.estimation.modes import posterior_mode
from ogive.irt import UNANSWERED, Bank
from ogive.rules.candidates import Candidates, Subset
from ogive.rules.constraints.balancing import ContentBalancing
from ogive.rules.constraints.base import Constraint, Constraints, Outline
from ogive.rules.constraints.exposure import ExposureControl
from ogive.rules.constraints.retakes import UNSEEN
from ogive.rules.constraints.shadow import ShadowTest
from ogive.rules.multistage.building import assembled, panel_of
from ogive.rules.multistage.panel import NOWHERE, RouteTree
from ogive.rules.multistage.progress import best_possible, next_available, was_given_any
from ogive.rules.multistage.router import Router
from ogive.rules.multistage.settings import Multistage
from ogive.rules.stopping.reasons import StopReasons
from ogive.rules.stopping.settings import Stop

#: In `cohort.memory`: each examinee's node in the tree of routes.
ROUTE = "route"


class Routing(Constraint):
    """A module is over when none of its items is available, and the next is then chosen."""

    table, settings = "multistage", Multistage

    def __init__(self, stated: Multistage) -> None:
        self.stated = stated

    @classmethod
    def of(cls, settings: Multistage, bank: Bank) -> Self | None:
        if not settings.given():
            return None
        if len(bank.traits) > 1 and settings.method != "information":
            raise InputError(f"routing {settings.method!r} is for one trait. Use 'information'.")
        return cls(settings)

    def among(self, constraints: Constraints) -> Constraints:
        """Every route meets the content rules, so they have nothing to do during a test."""
        if constraints.find(ExposureControl):
            raise InputError("items come in modules, so leave out [exposure]. Use several panels.")
        shadow_test, balancing = constraints.find(ShadowTest), constraints.find(ContentBalancing)
        self._content = RouteContent(
            shadow_test.blueprint if shadow_test else None,
            (balancing.area, balancing.shares) if balancing else None,
        )
        return Constraints(each for each in constraints if each not in (shadow_test, balancing))

    def default_stop(self, usual: Stop) -> Stop:
        return Stop(se=usual.se) if self.stated.stop_early else Stop()

    def prepare(self, outline: Outline) -> None:
        bank, prior, settings, gap = outline.bank, outline.prior, self.stated, None
        self._check_others(outline)
        self._estimator, aim = (
            outline.tables["estimate"],
            outline.tables["select"].aim(len(bank.traits)),
        )
        if settings.items:
            # A design is built again for each change, which seldom touches what the panel rests on.
            rests_on = repr(
                [outline.tables[name] for name in ("multistage", "prior", "select", "content")]
            )
            build = partial(assembled, settings, bank, prior, aim, self._content)
            settings, gap = bank.derived((Routing, rests_on, *settings.given()), build)
            self.resolved = settings
        self.panel = panel_of(settings, bank, prior, self._content, gap)
        self.router, self.tree = Router(self.panel, settings, aim), RouteTree.of(self.panel)
        self.seconds = _seconds_by_module(settings, self.panel.stages)
        self._labels = np.array([*("-".join(path) for path in self.tree.paths), ""])
        self._is_whole = self.tree.children[:, 0] == NOWHERE
        lengths = self.tree.length[self._is_whole]
        if (most := outline.stopping.settings.max_items) and most < lengths.max():
            raise InputError(f"a route has {lengths.max()} items, but [stop] max_items is {most}.")
        outline.pool, outline.blueprint = (
            self.tree.items_of(list(self.tree.paths)),
            self._content.blueprint,
        )
        outline.fewest = int((self.tree.length if settings.stop_early else lengths).min())
        outline.longest, outline.varies = int(lengths.max()), True

    def _check_others(self, outline: Outline) -> None:
        stop, select = outline.stopping, outline.tables["select"]
        if keys := ", ".join(sorted(select.given().keys() - {"weights", "composite"})):
            raise InputError(f"items come in modules, so leave out [select] {keys}.")
        if self.stated.review and outline.tables["delivery"].item_seconds:
            raise InputError(
                "takers can go back within a module, so [delivery] item_seconds has no meaning. "
                "Limit modules with seconds, or set review = false."
            )
        if not self.stated.stop_early:
            for rule in (rule for rule in stop.rules if rule.reason != "classified"):
                raise InputError(
                    f"everyone takes a whole route, so [stop] cannot stop by {rule.reason}. Leave "
                    "that out, or set stop_early = true to let a test stop between modules."
                )
        elif any(self._content) or not stop.rules:
            raise InputError("stop_early needs a stopping rule, and cannot go with content rules.")

    def narrow(self, candidates: Candidates) -> None:
        items = self.next_items(candidates.cohort)
        if least(items) < 0:  # The route is over, as `explain` may find.
            candidates.require(
                Subset.of(items[:, None] >= 0, groups=np.zeros(len(self.panel.bank), int))
            )
        candidates.prescribe(items)

    def review_stop(self, cohort: Cohort, reasons: StopReasons) -> None:
        items, node = self.next_items(cohort), cohort.memory[ROUTE]
        reasons.postpone(self._has_begun(cohort) if self.stated.stop_early else node >= 0)
        if least(items) < 0:
            is_whole = self._is_whole[node] & (cohort.given >= self.tree.length[node])
            reasons.end(items < 0, "bank_exhausted")
            reasons.end((items < 0) & is_whole, "max_items")

    def columns(self, patterns: Patterns) -> dict[str, Any]:
        """`route`: the modules that were begun. For answers from a file, only a whole route."""
        if not (isinstance(patterns, Cohort) and ROUTE in patterns.memory):
            return {ROUTE: self._labels[self._whole_routes(patterns)]}
        node = patterns.memory[ROUTE]
        return {
            ROUTE: self._labels[np.where(self._has_begun(patterns), node, self.tree.parent[node])]
        }

    def _has_begun(self, cohort: Cohort) -> Mask:
        """Who has been given an item of the module that they are in."""
        modules = self.tree.module[cohort.memory[ROUTE]]
        return was_given_any(self.tree.holds, modules, cohort.items, cohort.length)

    def completed(self, patterns: Patterns) -> Mask:
        return self._whole_routes(patterns) != NOWHERE  # type: ignore[no-any-return]

    def remark(self, cohort: Cohort) -> str:
        path = self.tree.paths[cohort.memory[ROUTE][0]]
        return (
            f"the next item is in module {path[-1]}, stage {len(path)} of {len(self.panel.stages)}"
        )

    def _whole_routes(self, patterns: Patterns) -> Ints:
        """The node of the longest route all of whose items each was given, or NOWHERE."""
        tree, (items, responses), found = (
            self.tree,
            patterns.filled,
            np.full(len(patterns), NOWHERE),
        )
        # A file's patterns may list every item, with a gap for each that was not given.
        listed = (responses >= 0) | isinstance(patterns, Cohort)
        was_given = (tree.holds[:, items] & listed).sum(axis=2) == np.diff(tree.starts)[:, None]
        for node in sorted(np.flatnonzero(self._is_whole), key=tree.length.__getitem__):
            found[was_given[list(map(tree.names.index, tree.paths[node]))].all(axis=0)] = node
        return found

    def next_items(self, cohort: Cohort) -> Ints:
        """Route whoever has finished a module. Returns each one's next item, or NO_ITEM."""
        last = cohort.cache.get(Routing)
        if last and last["length"] == cohort.length:
            return last["items"]  # type: ignore[no-any-return]
        # Answers may have been added all at once, and then they show which way the test went.
        is_behind = cohort.length > (last["length"] + 1 if last else 0)
        if ROUTE not in cohort.memory:
            cohort.memory[ROUTE] = self._first_modules(cohort)
        tree, node = self.tree, cohort.memory[ROUTE]
        # Items only ever cease to be available, so each scan goes on from where the last ended.
        places = last["places"] if last else tree.starts[tree.module[node]]
        scan = partial(next_available, tree.items, tree.starts, tree.module, cohort.available)
        items = scan(node, places)
        for _ in self.panel.stages[1:]:
            if least(items) >= 0:
                break
            due = np.flatnonzero((items < 0) & ~self._is_whole[node])
            ended = node[due]
            for each in np.flatnonzero(np.bincount(ended)).tolist():
                rows = due.compress(ended == each)
                node[rows] = self._route(cohort, rows, each, is_behind)
            places[due] = tree.starts[tree.module[node[due]]]
            items = scan(node, places)
        cohort.cache[Routing] = {"length": cohort.length, "items": items, "places": places}
        return items

    def _first_modules(self, cohort: Cohort) -> Ints:
        """One at random, of the panels that hold the most items given and the fewest barred."""
        firsts, tree = self.panel.stages[0], self.tree
        if len(firsts) == 1:
            return np.zeros(len(cohort), np.int32)
        merit = uniforms(cohort.keys, Purpose.PANEL, len(firsts))
        usable = cohort.available & cohort.memory.get(UNSEEN, True)
        for node, first in enumerate(firsts):
            own = tree.items_of([path for path in tree.paths if path[0] == first])
            # A replay has no answers to most of any panel, but all of its own first module's.
            barred = (~usable[:, self.panel.positions[first]]).mean(axis=1) * len(own) ** 2
            barred += (~usable[:, own]).sum(axis=1)
            given = own[cohort.filled[0]].sum(axis=1)
            merit[:, node] += given if cohort.length else -np.ceil(barred)
        return merit.argmax(axis=1).astype(np.int32)  # type: ignore[no-any-return]

    def _route(self, cohort: Cohort, rows: Ints, node: int, is_behind: bool) -> Ints:
        """The next node of these examinees. It is one with an item to give, where there is any."""
        tree, path = self.tree, self.tree.paths[node]
        children = tree.children[node, : len(self.panel.transitions[path[-1]])]
        patterns: Patterns = cohort
        theta, shown = cohort.theta, np.zeros((len(rows), len(children)), np.int64)
        if is_behind:
            items, responses = cohort.filled
            shown = tree.holds[tree.module[children]][:, items[rows]].sum(axis=2).T.copy()
            if shown.any():
                patterns = cohort.of(
                    items, np.where(tree.items_of([path])[items], responses, UNANSWERED)
                )
                theta = self._estimates(patterns)
        merit = self.router.merits(patterns, theta, rows, path[-1])
        layout = tree.items, tree.starts, tree.module[children], cohort.available
        chosen, diverted = best_possible(*layout, rows, merit, shown)
        if diverted.any():
            cohort.note("routing_gave_way", rows[diverted])
        return children[chosen]

    def _estimates(self, patterns: Patterns) -> Floats:
        """As they steered the test: the MAP's, where the estimator has none."""
        found = self._estimator.estimate(patterns)
        if len(missing := np.flatnonzero(~found.exists)):
            found.theta[missing] = posterior_mode(patterns.take(missing)).theta
        return found.theta  # type: ignore[no-any-return]


def _seconds_by_module(
    settings: Multistage, stages: tuple[tuple[str, ...], ...]
) -> dict[str, float]:
    stated = settings.seconds or {}
    if isinstance(stated, dict):
        for name in sorted(stated.keys() - {name for stage in stages for name in stage}):
            raise InputError(f"seconds: there is no module {name!r}.")
        return stated
    if len(stated) not in (1, len(stages)):
        raise InputError("seconds needs one number for all stages, or one for each.")
    return {name: stated[at % len(stated)] for at, stage in enumerate(stages) for name in stage}
