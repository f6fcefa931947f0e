"""A bank and the rules for testing with it, built from the tables and checked as a whole."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import compress
from typing import Any, Self

from ogive._core.arrays import Floats, Mask
from ogive._core.errors import InputError, prefixed
from ogive._core.frozen import Frozen
from ogive._core.lazy import lazy
from ogive._core.stored import reopening
from ogive.content.marking import Marking
from ogive.engine.settings.delivery import Delivery
from ogive.engine.settings.grade import Grade
from ogive.engine.settings.population import Population
from ogive.engine.settings.report import Report
from ogive.engine.settings.tables import DesignTables
from ogive.engine.settings.unanswered import Unanswered
from ogive.estimation import Estimator
from ogive.estimation.accuracy import AccuracyPredictor, Benchmark
from ogive.irt import Bank, Responses
from ogive.irt.coding import Coding
from ogive.irt.priors import Prior
from ogive.rules.base import Criterion, StoppingRule
from ogive.rules.constraints.base import Constraints, Outline
from ogive.rules.constraints.content import Content
from ogive.rules.constraints.exposure import ExposureCounts, ExposureSettings
from ogive.rules.constraints.pilot import Pilot
from ogive.rules.constraints.registry import CONSTRAINTS
from ogive.rules.constraints.trials import Trial, TrialItems
from ogive.rules.multistage.panel import Panel
from ogive.rules.multistage.routing import Routing
from ogive.rules.multistage.settings import Multistage
from ogive.rules.selection.selector import Selector
from ogive.rules.selection.settings import Select
from ogive.rules.stopping.reasons import Stopping
from ogive.rules.stopping.settings import Stop


class BaseDesign(Frozen):
    """What the step and a session need of a `Design`, which adds the ways to use them.

    One that is `reopened` has the defaults and the fingerprint that version 0.1 gave it.
    """

    estimate: Estimator
    final: Estimator
    select: Select
    stop: Stop
    exposure: ExposureSettings
    content: Content
    multistage: Multistage
    trial: Trial
    unanswered: Unanswered
    responses: Coding
    report: Report
    delivery: Delivery
    benchmark: Benchmark
    grade: Grade
    _reread: Callable[[], Self] | None = None

    def __init__(self, bank: Bank, /, **tables: Any) -> None:
        self.bank, self._tables = bank, DesignTables(bank, tables)
        self.reopened, in_effect = self._tables.reopened, self._tables.in_effect()
        vars(self).update(in_effect)
        self.population: Population = in_effect["prior"]
        with prefixed("[prior]"):
            self.prior: Prior = self.population.build(len(bank.traits))
        for name in ("estimate", "final", "report"):
            with prefixed(f"[{name}]"):
                in_effect[name].check(bank, self.prior)
        self.accuracy = AccuracyPredictor(
            bank, self.benchmark, self.report.accuracy_by, self.responses.tasks
        )
        for name, asked in (("report", self.report.accuracy), ("stop", self.stop.accuracy_margin)):
            if asked:  # To any other test, [benchmark] does not matter.
                with prefixed(f"[{name}]"):
                    self.accuracy.check()
        with prefixed("[grade]"):
            self.grade.check(bank, self.prior, self.stop)
        self.responses.check_items(bank.ids)
        self.pilot = Pilot.of(self.trial, bank)
        self.constraints = (
            self._pilot_only(self.pilot) if self.pilot else _constraints(bank, in_effect)
        )
        self._build_rules(in_effect)
        self._freeze()

    def _pilot_only(self, pilot: Pilot) -> Constraints:
        stated = {
            "[content] constraints": self.content.constraints,
            "[content] proportions": self.content.proportions,
            "[exposure]": self.exposure.given(),
            "[multistage]": self.multistage.given(),
            "[select] opening": self.select.opening,
            "[stop] cuts": self.stop.cuts,
        }
        for name in filter(stated.get, stated):
            raise InputError(f"{name} needs item parameters. Leave it out of a pilot.")
        return Constraints([pilot])

    def check_calibrated(self) -> None:
        if self.pilot:
            raise InputError(
                "the bank has no item parameters, so there is no scored item. Serve it as a pilot, "
                "and calibrate it from the answers."
            )

    def _build_rules(self, tables: Mapping[str, Any]) -> None:
        bank, constraints = self.bank, self.constraints
        for constraint in () if "stop" in self._tables.given else constraints:
            self.stop = constraint.default_stop(self.stop)
        stop = self.stop
        with prefixed("[stop]"):
            self.classifier = stop.classifier(bank, self.report.line)
            rules = stop.build(bank, self.classifier, self.accuracy, self.report.level)
            self.stopping = Stopping(stop, rules, constraints.stop_reasons)
            self.durations = stop.durations(bank)
        limits = filter(None, (stop.max_items, *(each.max_items for each in constraints)))
        with prefixed("[select]"):
            most = min(limits, default=None)
            self.selector = Selector(self.select, bank, stop, most, self.accuracy)
            self.pool: Mask = ~bank.scored if self.pilot else self.criterion.pool(bank)
            for pool in (each.pool for each in constraints if each.pool is not None):
                self.pool = self.pool & pool
            if not self.pool.any():
                raise InputError("there is no scored item to give.")
        longest = min(stop.max_items or len(bank), int(self.pool.sum()))
        outline = Outline(
            bank, self.prior, tables, self.pool, self.stopping, constraints, 1, longest
        )
        for constraint in constraints:
            with prefixed(f"[{constraint.table}]"):
                constraint.prepare(outline)
            if constraint.resolved:
                vars(self)[constraint.table] = self._tables.resolved[constraint.table] = (
                    constraint.resolved
                )
        self.pool = outline.pool
        #: The fewest scored items after which the constraints let a test stop, and the most.
        self.fewest, self.longest = outline.fewest, outline.longest

    @property
    def criterion(self) -> Criterion:
        return self.selector.criterion

    @property
    def stopping_rules(self) -> tuple[StoppingRule, ...]:
        return self.stopping.rules

    @property
    def stop_reasons(self) -> tuple[str, ...]:
        """Every reason for which a test may end, in order of precedence."""
        return self.stopping.names

    @lazy
    def routing(self) -> Routing | None:
        return self.constraints.find(Routing)

    @property
    def panel(self) -> Panel | None:
        """The modules and routes of a multistage design."""
        return self.routing.panel if self.routing else None

    @property
    def length_varies(self) -> bool:
        """Whether tests can differ in length, other than by running out of time or items."""
        return self.fewest < self.longest if self.panel else bool(self.stopping_rules)

    @lazy
    def trial_count(self) -> int:
        """How many trial items a test carries."""
        trials = self.constraints.find(TrialItems)
        return trials.count if trials else 0

    @lazy
    def fixed_chances(self) -> Floats | None:
        """(1, items): the Sympson-Hetter chances."""
        return self.exposure.stated_chances(self.bank)

    def exposure_counts(self) -> ExposureCounts:
        """Empty counts, for sessions under an exposure cap to share.

        Returns
        -------
        ExposureCounts

        Examples
        --------
        >>> design = ogive.read_design("demo/design.toml").replace(exposure={"max_rate": 0.5})
        >>> design.start(exposure=design.exposure_counts()).stop_reason is None
        True
        """
        return ExposureCounts.empty(self.exposure, self.bank)

    def came_from(self, read: Callable[[], Self]) -> Self:
        """Note how to read this design's files again, which `earlier` needs."""
        self._reread = read
        return self

    @lazy
    def earlier(self) -> Any:
        """The design that version 0.1 made of the same file or settings."""
        if self.reopened:
            return self
        with reopening():
            rebuilt = type(self)(self.bank, **self._tables.stated)
            with suppress(InputError, OSError):  # The files may have moved since they were read.
                return self._reread() if self._reread else rebuilt
        return rebuilt

    @property
    def format(self) -> int:
        """The version under which this design and its sessions are stored."""
        return 1 if self.reopened else 2

    @lazy
    def fingerprint(self) -> str:
        """A hash of the bank, the settings, and which version's defaults fill in the rest."""
        text = self.bank.fingerprint + self._tables.fingerprint_text()
        return hashlib.sha256(text.encode()).hexdigest()

    @lazy
    def file_coding(self) -> Coding:
        """[responses], with the column that picks each person's prior known not to be an item."""
        by = self.population.by
        return self.responses.with_extras([by]) if by else self.responses

    @lazy
    def marking(self) -> Marking:
        return Marking(self.bank, self.responses, self.reopened)

    @lazy
    def items_in_use(self) -> tuple[str, ...]:
        """The items that a test could give."""
        in_use = self.pool | ~self.bank.scored if self.trial_count else self.pool
        return tuple(compress(self.bank.ids, in_use.tolist()))

    @lazy
    def marking_faults(self) -> tuple[str, ...]:
        """Why nobody may sit this design yet. It can still be simulated, and score other items."""
        return tuple(self.marking.problems(self.items_in_use))

    def check_marking(self) -> None:
        for fault in self.marking_faults:
            raise InputError(fault)

    @lazy
    def passage_texts(self) -> dict[str, str]:
        """What to show above each item that belongs to a passage with a text."""
        return self.content.passage_texts(self.bank)

    def prior_for(self, people: int, prior: Prior | None, groups: Iterable[Any] | None) -> Prior:
        """The prior of these examinees: their own, their groups', or the design's."""
        if prior is None and groups is not None:
            prior = self.population.of_groups(list(groups), len(self.bank.traits))
        if prior is None:
            return self.prior
        if prior.people not in (None, people):
            raise InputError(f"there are {prior.people} priors for {people} examinees.")
        prior = prior.for_traits(len(self.bank.traits))
        for estimator in (self.estimate, self.final):
            estimator.check(self.bank, prior)
        return prior

    def groups_in(self, responses: Responses) -> Iterable[Any] | None:
        """Each person's group, if the design has a prior for each."""
        if not self.population.by:
            return None
        by, groups = self.population.by, self.population.groups or ()
        column = next((name for name in responses.extras if name.lower() == by.lower()), None)
        if column is None:
            raise InputError(f"the responses have no column {by!r} for [prior] by.")
        # The design may name its groups by an SPSS file's codes, or by their labels.
        by_label = any(label in groups for label in responses.labels.get(column, {}).values())
        codes = responses.extras[column]
        absent = self.responses.no_answers(codes)
        pairs = zip(codes, responses.labelled(column) if by_label else codes, strict=True)
        return [None if c in absent and str(name) not in groups else name for c, name in pairs]


def _constraints(bank: Bank, tables: Mapping[str, Any]) -> Constraints:
    stated = []
    for kind in CONSTRAINTS:
        with prefixed(f"[{kind.table}]"):
            stated.append(kind.of(tables[kind.table], bank))
    constraints = Constraints(filter(None, stated))
    for constraint in constraints:
        with prefixed(f"[{constraint.table}]"):
            constraints = constraint.among(constraints)
    return constraints
