"""The [stop] table, and the rules that it turns on."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PlainSerializer,
    PositiveFloat,
    model_validator,
)

from ogive._core.arrays import Floats
from ogive._core.errors import InputError, suggestion
from ogive._core.settings import Count, PerTrait, Settings, Whole, listed
from ogive.estimation.accuracy import AccuracyPredictor
from ogive.irt import Bank
from ogive.rules.base import StoppingRule, load_rule, rule_name
from ogive.rules.stopping.accuracy import AccuracyMargin
from ogive.rules.stopping.classification import ByInterval, BySprt, Classifier
from ogive.rules.stopping.curtailment import Curtailment
from ogive.rules.stopping.precision import MinGain, MinInformation, SEChange, TargetSE, ThetaChange

PRESETS: dict[str, dict[str, float]] = {
    "promis-adult": {"min_items": 4, "max_items": 12, "se": 0.3},
    "promis-adult-recommended": {"min_items": 4, "max_items": 8, "se": 0.3, "se_change": 0.01},
    "promis-paediatric": {"min_items": 5, "max_items": 12, "se": 0.4},
}
PRESET_CRITERION = "posterior-information"

Target = Annotated[float, Field(gt=0, allow_inf_nan=True)]  # inf: any SE will do
ErrorRate = Annotated[float, Field(gt=0, lt=0.5)]


class Stop(Settings):
    """When a test ends: as soon as any rule is met."""

    preset: str | None = None
    min_items: Whole = 0
    max_items: Count | None = None
    se: Annotated[tuple[Target, ...], BeforeValidator(listed)] | None = None
    theta_change: PositiveFloat | None = None
    se_change: PositiveFloat | None = None
    min_information: PositiveFloat | None = None
    min_gain: PositiveFloat | None = None
    accuracy_margin: Annotated[float, Field(gt=0, lt=0.5)] | None = None
    seconds: PositiveFloat | None = None
    seconds_per_item: NonNegativeFloat | str | None = None
    cuts: PerTrait = ()
    cuts_on: Literal["theta", "score"] = "theta"
    labels: tuple[str, ...] | None = None
    trait: str | None = None
    classify: Literal["interval", "sprt"] = "interval"
    alpha: ErrorRate = 0.05
    beta: ErrorRate | None = None
    delta: PositiveFloat | None = None
    curtail: float | None = Field(default=None, gt=0.5, lt=1)
    rules: tuple[Annotated[str | StoppingRule, PlainSerializer(rule_name)], ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        preset = given.get("preset")
        if preset is None:
            return given
        if (name := str(preset).lower()) not in PRESETS:
            raise ValueError(f"preset {preset!r} is unknown.{suggestion(name, PRESETS)}")
        return PRESETS[name] | given | {"preset": name}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        sprt = self.classify == "sprt"
        about_cuts = self.model_fields_set & {"cuts_on", "labels", "trait", "classify", "alpha"}
        if self.min_items > (self.max_items or self.min_items):
            raise ValueError(f"min_items is {self.min_items}, but max_items is {self.max_items}.")
        if about_cuts and not self.cuts:
            raise ValueError(f"{min(about_cuts)} needs cuts.")
        if self.curtail and not (self.cuts and self.max_items):
            raise ValueError("curtail needs cuts and max_items.")
        if (np.diff(self.cuts) <= 0).any():
            raise ValueError(f"cuts is {list(self.cuts)}, but must rise.")
        if self.labels and len(self.labels) != len(self.cuts) + 1:
            raise ValueError(f"labels must name {len(self.cuts) + 1} classes, lowest first.")
        if sprt != bool(self.delta) or (self.beta and not sprt):
            raise ValueError("classify = 'sprt' needs delta, and only it takes delta and beta.")
        return self

    def build(
        self, bank: Bank, classifier: Classifier | None, accuracy: AccuracyPredictor, level: float
    ) -> list[StoppingRule]:
        """The rules that wait for `min_items`, in the order in which they give their reasons."""
        traits = len(bank.traits)
        rules: list[StoppingRule | None] = [
            classifier,
            self.curtailment(classifier),
            TargetSE(self.targets(traits)) if self.se else None,
            ThetaChange(self.theta_change) if self.theta_change else None,
            SEChange(self.se_change) if self.se_change else None,
            MinInformation(self.min_information) if self.min_information else None,
            MinGain(self.min_gain) if self.min_gain else None,
            AccuracyMargin(accuracy, level, self.accuracy_margin) if self.accuracy_margin else None,
            *(load_rule(rule, StoppingRule) for rule in self.rules),
        ]
        return [rule for rule in rules if rule]

    def curtailment(self, classifier: Classifier | None) -> Curtailment | None:
        if not (classifier and self.curtail and self.max_items):
            return None
        return Curtailment(classifier, self.curtail, self.max_items)

    def kept_under(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Without what a preset that is being replaced filled in."""
        kept = super().kept_under(changes)
        filled = PRESETS.get(self.preset or "", {}) if "preset" in changes else {}
        return {
            k: v for k, v in kept.items() if k not in filled or v not in (filled[k], (filled[k],))
        }

    def targets(self, traits: int) -> Floats:
        """Each trait's target SE."""
        targets = self.se or (np.inf,)
        if len(targets) not in (1, traits):
            raise InputError(f"se has {len(targets)} entries, but there are {traits} traits.")
        return np.broadcast_to(targets, traits)

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the classes that the cuts make, lowest first."""
        usual = ("below", "above") if len(self.cuts) == 1 else range(len(self.cuts) + 1)
        return self.labels or tuple(map(str, usual))

    def classifier(
        self, bank: Bank, scale: Callable[[int], tuple[float, float] | None]
    ) -> Classifier | None:
        """`scale` gives the mean and SD of a trait's reported scale, if it has one."""
        if not self.cuts:
            return None
        several = len(bank.traits) > 1
        if self.delta and several:
            raise InputError("the SPRT is defined for one trait; use classify = 'interval'.")
        if self.curtail and several:
            raise InputError("curtail is defined for one trait. Leave it out.")
        if (several or self.trait) and self.trait not in bank.traits:
            raise InputError(f"trait must say which to classify: {', '.join(bank.traits)}.")
        trait = bank.traits.index(self.trait) if self.trait else 0
        if not (line := scale(trait) if self.cuts_on == "score" else (0.0, 1.0)):
            raise InputError('cuts_on = "score" needs [report] scale, or its mean and sd.')
        cuts = (np.array(self.cuts) - line[0]) / line[1]
        if self.delta:
            return BySprt(cuts, trait, self.alpha, self.delta / line[1], self.beta or self.alpha)
        return ByInterval(cuts, trait, self.alpha)

    def as_abilities(self, classifier: Classifier | None) -> dict[str, Any]:
        """The changes that state the same cuts without a reported scale."""
        if classifier is None or self.cuts_on == "theta":
            return {}
        delta = classifier.delta if isinstance(classifier, BySprt) else None
        return {"cuts_on": "theta", "cuts": classifier.cuts, "delta": delta}

    def durations(self, bank: Bank) -> Floats | None:
        """The seconds that a simulee spends on each item, if the design says."""
        if isinstance(self.seconds_per_item, str):
            return bank.numbers(self.seconds_per_item, 0, np.inf)
        return None if self.seconds_per_item is None else np.full(len(bank), self.seconds_per_item)
