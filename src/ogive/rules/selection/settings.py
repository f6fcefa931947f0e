"""The [select] table, and the names of the criteria."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeFloat, PlainSerializer, PositiveFloat

from ogive._core.arrays import Floats, Ints
from ogive._core.errors import InputError, suggestion
from ogive._core.settings import Count, ItemIds, PerTrait, Settings
from ogive.estimation.accuracy import AccuracyPredictor
from ogive.irt import Bank
from ogive.irt.priors import Uniform
from ogive.rules.base import Criterion, load_rule, rule_name
from ogive.rules.selection import bayesian, optimal, simple
from ogive.rules.selection.accuracy import TotalVariance
from ogive.rules.selection.kullback_leibler import KullbackLeibler
from ogive.rules.selection.per_second import PerSecond


class Select(Settings):
    """How the next item is chosen."""

    criterion: Annotated[str | Criterion, PlainSerializer(rule_name)] = "a-optimal"
    randomesque: Count = 1
    opening: ItemIds = ()
    start: PerTrait | None = None
    skip_precise_traits: bool = False
    use_prior: bool = True
    weights: tuple[NonNegativeFloat, ...] | None = None
    composite: tuple[float, ...] | None = None
    region: Literal["ability", "logit"] = "ability"
    C: PositiveFloat = Field(3.0, le=100)
    bounds: tuple[float, float] = (-4.0, 4.0)
    strata: Count = 4
    order: ItemIds | None = None
    seconds: str = "seconds"

    def build(self, bank: Bank, length: int | None, accuracy: AccuracyPredictor) -> Criterion:
        """The criterion, for tests of at most `length` items."""
        name, traits = self.criterion, len(bank.traits)
        for key in ("weights", "composite", "start"):
            if (values := getattr(self, key)) is not None and len(values) != traits:
                raise InputError(f"{key} has {len(values)} entries, but there are {traits} traits.")
        if not isinstance(name, str) or ":" in name:
            return load_rule(name, Criterion)  # type: ignore[no-any-return]
        if (name := name.lower()) not in CRITERIA:
            raise InputError(f"criterion {name!r} is unknown.{suggestion(name, CRITERIA)}")
        make, options = CRITERIA[name]
        for key in sorted(_OPTIONS - set(options.split())):
            if getattr(self, key) != Select.model_fields[key].default:
                raise InputError(f"{key} has no part in criterion {name!r}.")
        return make(_Context(self, bank, length, accuracy))

    def aim(self, traits: int) -> Floats:
        """The matrix that weights the traits' errors."""
        if self.weights and self.composite:
            raise InputError("give weights or a composite, not both.")
        if self.composite:
            aim = np.outer(self.composite, self.composite)
        else:
            aim = np.diag(self.weights or np.ones(traits))
        if not aim.any():
            raise InputError("the weights are all 0, so nothing is aimed at.")
        return aim if traits > 1 else np.eye(1)


@dataclass(frozen=True)
class _Context:
    select: Select
    bank: Bank
    max_items: int | None
    accuracy: AccuracyPredictor

    @property
    def aim(self) -> Floats:
        return self.select.aim(len(self.bank.traits))

    @property
    def summed(self) -> Floats:
        weights = self.select.composite or self.aim.diagonal()
        return np.outer(weights, weights) if len(weights) > 1 else self.aim

    @property
    def flat(self) -> Uniform:
        return Uniform(*self.select.bounds).for_traits(len(self.bank.traits))

    @property
    def length(self) -> int:
        if self.max_items is None:
            raise InputError(f"criterion {self.select.criterion!r} needs [stop] max_items.")
        return self.max_items

    @property
    def order(self) -> Ints:
        return self.bank.positions(self.select.order or self.bank.ids)

    def discrimination(self, prior: Uniform | None) -> Criterion:
        if set(self.bank.models) - {"logistic", "trial"}:
            raise InputError(f"criterion {self.select.criterion!r} takes logistic items only.")
        return bayesian.GlobalDiscrimination(self.aim, prior)


class _Entry(NamedTuple):
    make: Callable[[_Context], Criterion]
    options: str = ""


_AIM = "weights composite"
CRITERIA = {
    "information": _Entry(lambda c: optimal.Information(c.aim), _AIM),
    "a-optimal": _Entry(lambda c: optimal.AOptimal(c.aim, c.select.use_prior), f"use_prior {_AIM}"),
    "d-optimal": _Entry(lambda c: optimal.DOptimal(c.aim, c.select.use_prior), "use_prior weights"),
    "t-optimal": _Entry(lambda c: optimal.TOptimal(c.aim, c.select.use_prior), "use_prior weights"),
    "e-optimal": _Entry(lambda c: optimal.EOptimal(c.aim, c.select.use_prior), "use_prior"),
    "w-optimal": _Entry(
        lambda c: optimal.TOptimal(c.summed, c.select.use_prior), f"use_prior {_AIM}"
    ),
    "information-per-second": _Entry(
        lambda c: PerSecond(
            optimal.AOptimal(c.aim), c.bank.numbers(c.select.seconds, 0.001, np.inf)
        ),
        f"seconds {_AIM}",
    ),
    "kl": _Entry(lambda c: KullbackLeibler(c.select.C, c.select.region == "logit"), "C region"),
    "posterior-information": _Entry(lambda c: bayesian.AverageInformation(c.aim), _AIM),
    "likelihood-information": _Entry(
        lambda c: bayesian.AverageInformation(c.aim, c.flat), f"bounds {_AIM}"
    ),
    "expected-information": _Entry(lambda c: bayesian.ExpectedInformation(c.aim), _AIM),
    "expected-variance": _Entry(lambda c: bayesian.ExpectedVariance(c.aim), _AIM),
    "posterior-kl": _Entry(lambda c: bayesian.AverageDivergence(c.aim)),
    "likelihood-kl": _Entry(lambda c: bayesian.AverageDivergence(c.aim, c.flat), "bounds"),
    "mutual-information": _Entry(lambda c: bayesian.MutualInformation(c.aim)),
    "gdi": _Entry(lambda c: c.discrimination(c.flat), "bounds"),
    "posterior-gdi": _Entry(lambda c: c.discrimination(None)),
    "accuracy": _Entry(lambda c: TotalVariance(c.accuracy.factors)),
    "nearest-difficulty": _Entry(lambda c: simple.Nearest.difficulty(c.bank)),
    "nearest-peak": _Entry(lambda c: simple.Nearest.peak(c.bank)),
    "a-stratified": _Entry(
        lambda c: simple.Stratified.of(c.bank, c.select.strata, c.length), "strata"
    ),
    "progressive": _Entry(lambda c: simple.Progressive(optimal.Information(c.aim), c.length), _AIM),
    "random": _Entry(lambda c: simple.Random()),
    "fixed": _Entry(lambda c: simple.FixedOrder(c.order), "order"),
}
_OPTIONS = {option for entry in CRITERIA.values() for option in entry.options.split()}
