"""A design: a bank and the rules for testing with it, checked as a whole."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import compress
from typing import TYPE_CHECKING, Any, Self

from ogive._core.arguments import checked
from ogive._core.arrays import Floats, Mask
from ogive._core.errors import InputError, prefixed, suggestion
from ogive._core.frozen import Frozen
from ogive._core.lazy import lazy
from ogive._core.settings import Settings
from ogive._core.stored import EARLIER_DEFAULTS, is_reopening, reopening
from ogive._core.workers import in_order, spans
from ogive.cohort import Patterns
from ogive.content.marking import Marking
from ogive.engine.decisions import Decider, Ending
from ogive.engine.scores import Scores
from ogive.engine.settings.delivery import Delivery
from ogive.engine.settings.population import Population
from ogive.engine.settings.report import Report
from ogive.engine.settings.unanswered import Unanswered
from ogive.estimation import Estimates, Estimator
from ogive.irt import Bank, Responses
from ogive.irt.coding import Coding
from ogive.irt.priors import Prior
from ogive.rules.constraints.content import Content
from ogive.rules.constraints.exposure import Exposure, ExposureCounts
from ogive.rules.constraints.shadow import Blueprint
from ogive.rules.constraints.trials import Trial
from ogive.rules.selection.settings import Select
from ogive.rules.stopping.settings import PRESET_CRITERION, Stop

if TYPE_CHECKING:
    from ogive.engine.session import Session

Table = Settings | Mapping[str, Any] | None

_SCORED_AT_ONCE = 2**18  # answers


TABLES: dict[str, type[Settings]] = {
    "prior": Population,
    "estimate": Estimator,
    "final": Estimator,
    "select": Select,
    "stop": Stop,
    "exposure": Exposure,
    "content": Content,
    "trial": Trial,
    "unanswered": Unanswered,
    "responses": Coding,
    "report": Report,
    "delivery": Delivery,
}


class Design(Frozen):
    """Each keyword is a table of the design file, as a dict; `prior` may also be a `Prior`.

    A design is frozen: `replace` and `changed` give another. One that is `reopened` has the
    defaults and the fingerprint that version 0.1 gave it.
    """

    prior: Prior
    estimate: Estimator
    select: Select
    stop: Stop
    exposure: Exposure
    content: Content
    trial: Trial
    unanswered: Unanswered
    responses: Coding
    report: Report
    delivery: Delivery
    _reread: "Callable[[], Design] | None" = None

    @checked
    def __init__(self, bank: Bank, /, **tables: Table | Prior) -> None:
        self.bank, traits = bank, len(bank.traits)
        self.reopened = is_reopening()
        self._stated = {
            name: _parse(name, table) for name, table in tables.items() if table is not None
        }
        self._given = _with_earlier_defaults(self._stated) if self.reopened else self._stated
        if bank.population and not self.reopened:
            self._given = {"prior": _parse("prior", bank.population)} | self._given
        default = {"stop": Stop(se=(0.3,), max_items=30 * traits)}
        chosen: dict[str, Any] = {name: kind() for name, kind in TABLES.items()}
        chosen |= default | self._given
        for name in ("estimate", "final"):
            method = chosen[name].method_for(traits)
            chosen[name] = chosen[name].model_copy(update={"method": method})
        names_criterion = chosen["select"].given().keys() & {"criterion", "use_prior"}
        if chosen["stop"].preset and not names_criterion:
            chosen["select"] = chosen["select"].model_copy(update={"criterion": PRESET_CRITERION})
        self.population: Population = chosen.pop("prior")
        self.final: Estimator = chosen["final" if "final" in self._given else "estimate"]
        vars(self).update({name: table for name, table in chosen.items() if name != "final"})
        with prefixed("[prior]"):
            self.prior = self.population.build(traits)
        for name, estimator in (("estimate", self.estimate), ("final", self.final)):
            with prefixed(f"[{name}]"):
                estimator.check(bank, self.prior)
        with prefixed("[report]"):
            self.report.check(bank, self.prior)
        self.responses.check_items(bank.ids)
        self._build_rules()
        self.decider = self.classifier and Decider(self, self.classifier)
        self._freeze()
        if self.decider:
            with prefixed("[stop]"):
                self.decider.check_cuts()

    def _build_rules(self) -> None:
        with prefixed("[content]"):
            self.balance, model = self.content.balance(self.bank), self.content.model(self.bank)
        if model and "stop" not in self._given:
            self.stop = model.default_stop(self.stop)
        bank, stop = self.bank, self.stop
        limits = filter(None, (stop.max_items, model.max_items if model else None))
        with prefixed("[stop]"):
            self.classifier = stop.classifier(bank, self.report.line)
            self.stopping_rules = tuple(stop.build(bank, self.classifier))
            self.durations = stop.durations(bank)
        with prefixed("[select]"):
            self.criterion = self.select.build(bank, min(limits, default=None))
            self.opening = bank.positions(self.select.opening)
            self.pool: Mask = self.criterion.pool(bank)
            if self.balance:
                self.pool = self.pool & self.balance.members.any(axis=0)
            if not self.pool.any():
                raise InputError("there is no scored item to give.")
            for item in self.opening[~self.pool[self.opening]]:
                raise InputError(f"opening: item {bank.ids[item]} is not one that may be selected.")
            if self.select.skip_precise_traits and not stop.se:
                raise InputError("skip_precise_traits needs [stop] se.")
        with prefixed("[content]"):
            self.blueprint = Blueprint(model, self.pool, self.opening, stop) if model else None
        least, self.longest = 1, min(stop.max_items or len(bank), int(self.pool.sum()))
        if self.blueprint:
            least, self.longest = self.blueprint.shortest, self.blueprint.longest
        varies = bool(self.stopping_rules or stop.seconds)
        shortest = min(max(stop.min_items, least), self.longest) if varies else self.longest
        with prefixed("[trial]"):
            self.trials = self.trial.build(bank, max(shortest, (self.longest + 1) // 2))
        with prefixed("[exposure]"):
            self._stated_chances = self.exposure.stated_chances(bank)
            # Under a blueprint a cap is soft.
            if (self.exposure.max_rate or 1) < (rate := shortest / self.pool.sum()) and not model:
                raise InputError(
                    f"max_rate is {self.exposure.max_rate}, but tests of {shortest} out of "
                    f"{self.pool.sum()} items need at least {rate:.3g}."
                )

    def __repr__(self) -> str:
        tables = "".join(f", {name}={table}" for name, table in self.settings().items())
        return f"Design({self.bank!r}{tables})"

    def settings(self) -> dict[str, dict[str, Any]]:
        """The tables as plain data, such that `Design(bank, **settings)` is this design."""
        return {name: table.given() for name, table in self._given.items()}

    def replace(self, **tables: Table | Prior) -> "Design":
        """This design with some whole tables replaced."""
        with reopening(self.reopened):
            return Design(self.bank, **(self._stated | tables))

    def changed(self, **tables: Table) -> "Design":
        """This design with single settings changed, and the rest as they were in effect."""
        merged: dict[str, Any] = {}
        for name, changes in tables.items():
            if isinstance(changes, Settings):
                changes = changes.kept_under({})
            if not isinstance(changes, Mapping) or name not in TABLES:
                merged |= {} if changes is None else {name: changes}  # for `replace` to judge
            elif changes:
                merged[name] = self._in_effect(name).changed(changes)
        return self.replace(**merged) if merged else self

    def _in_effect(self, name: str) -> Settings:
        """[final] follows [estimate], and [stop] has its defaults, only while it is absent."""
        if name in ("final", "estimate", "stop"):
            return getattr(self, name)  # type: ignore[no-any-return]
        return (self._stated if self.reopened else self._given).get(name) or TABLES[name]()

    def came_from(self, read: Callable[[], "Design"]) -> Self:
        """Note how to read this design's files again, which `earlier` needs."""
        self._reread = read
        return self

    @lazy
    def earlier(self) -> "Design":
        """What version 0.1 made of the same file or settings."""
        if self.reopened:
            return self
        with reopening():
            rebuilt = Design(self.bank, **self._stated)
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
        tables = self._stated if self.reopened else self._given
        stated = {name: table.given() for name, table in tables.items()}
        text = self.bank.fingerprint + json.dumps(stated, sort_keys=True)
        return hashlib.sha256((text if self.reopened else f"{text}2").encode()).hexdigest()

    @lazy
    def stop_reasons(self) -> tuple[str, ...]:
        """Every reason for which a test may end, in order of precedence."""
        reasons = (rule.reason for rule in self.stopping_rules)
        impossible = ["blueprint_infeasible"] if self.blueprint else []
        return (*reasons, "max_items", "bank_exhausted", "time_limit", *impossible)

    @lazy
    def fixed_chances(self) -> Floats | None:
        """(1, items): the Sympson-Hetter chances, calibrated on first use if not stated."""
        from ogive.simulation.sympson_hetter import calibrated_chances

        if self.exposure.method != "sympson-hetter" or self._stated_chances is not None:
            return self._stated_chances
        with reopening(self.reopened):
            return calibrated_chances(self)

    @lazy
    def file_coding(self) -> Coding:
        """[responses], with the column that picks each person's prior known not to be an item."""
        coding, by = self.responses, self.population.by
        extras = {"extras": (*coding.extras, by)}
        return Coding.of(coding.given() | extras, "responses") if by else coding

    @lazy
    def marking(self) -> Marking:
        return Marking(self.bank, self.responses, self.reopened)

    @lazy
    def items_in_use(self) -> tuple[str, ...]:
        """The items that a test could give."""
        in_use = self.pool | ~self.bank.scored if self.trials else self.pool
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

    def exposure_counts(self) -> ExposureCounts:
        """Empty counts, for sessions under an exposure cap to share."""
        return ExposureCounts.empty(self.exposure, self.bank)

    def start(self, seed: int | None = None, **who: Any) -> "Session":
        """Begin a test. See `Session.start` for what can be said about the examinee."""
        from ogive.engine.session import Session

        return Session.start(self, seed, **who)

    def run(self, answer: Callable[[str], Any], seed: int | None = None, **who: Any) -> "Session":
        """A whole test, asking `answer` for each item's id. None skips the item."""
        return self.start(seed, **who).run(answer)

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
        columns = {name.lower(): values for name, values in responses.extras.items()}
        if self.population.by.lower() not in columns:
            raise InputError(f"the responses have no column {self.population.by!r} for [prior] by.")
        return columns[self.population.by.lower()]

    @checked
    def score(self, responses: Responses, prior: Prior | None = None) -> Scores:
        """Score recorded answers with the final estimator."""
        if tuple(responses.item_ids) != self.bank.ids:
            raise InputError("the responses were read for another bank.")
        prior = self.prior_for(len(responses), prior, None if prior else self.groups_in(responses))
        longest = max(responses.longest, 1)

        def score_block(people: range) -> Scores:
            items, values = responses.block(people)
            values, doubtful = self.unanswered.scored(self.marking, items, values)
            own = prior.take(slice(people.start, people.stop))
            patterns = Patterns(self.bank, own, items, values, items.shape[1], longest)
            found = self.final.estimate(patterns).reported(patterns.count_answers(1) > 0)
            return self.scores(patterns, self.final, found, Ending(doubtful=doubtful))

        size = min(4096, 1 + _SCORED_AT_ONCE // longest) // len(self.bank.traits) ** 2 + 1
        blocks = spans(0, len(responses), size) if len(responses) else [range(0)]
        scores = Scores.join(list(in_order(score_block, blocks)))
        scores.ids, scores.extras = responses.ids, responses.extras
        return scores

    def scores(
        self, patterns: Patterns, estimator: Estimator, found: Estimates, ending: Ending
    ) -> Scores:
        """What an estimator reported, with the design's own columns beside it."""
        report = self.report.columns(patterns, estimator, found, self.prior)
        if self.decider:
            report |= self.decider.columns(patterns, found, ending)
        return Scores(self.bank.traits, *found, report)


def _with_earlier_defaults(tables: dict[str, Settings]) -> dict[str, Settings]:
    filled = dict(tables)
    for name, defaults in EARLIER_DEFAULTS.items():
        table = tables.get(name) or TABLES[name]()
        unstated = {key: value for key, value in defaults.items() if key not in table.given()}
        filled[name] = table.model_copy(update=unstated)
    return filled


def _parse(name: str, table: Any) -> Settings:
    if name not in TABLES:
        raise InputError(f"[{name}] is not a table of a design.{suggestion(name, TABLES)}")
    if isinstance(table, Prior):
        if table.people is not None:
            raise InputError("a design has one prior; pass each examinee's to start or simulate.")
        table = table.settings()
    return TABLES[name].of(table, name)
