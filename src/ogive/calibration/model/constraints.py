"""From the items' models to the parameter vector: what is free, shared or fixed, and its start."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.errors import InputError
from ogive.calibration.model.answers import Answers
from ogive.calibration.model.derivatives import Slots
from ogive.calibration.model.fixing import fixing_order
from ogive.calibration.model.joining import joined
from ogive.calibration.model.parameters import Parameters
from ogive.calibration.model.populations import Populations
from ogive.calibration.model.specification import NewItems, common_slope
from ogive.calibration.model.starts import category_lines
from ogive.irt import Bank
from ogive.irt.families import CODES, MODELS, WEIGHTED, by_family, category_weights, names_where
from ogive.irt.priors import Normal

_ROUNDING = 0.02  # of parameters that were published to a few decimals


def parameters_for(
    new: NewItems, anchors: Bank | None, answers: Answers, start: Normal, sizes: Sequence[float]
) -> Parameters:
    """`answers` are to the new items and then the anchors, all of which have some.

    `start` is where everyone's distribution begins, and `sizes` how many are in each group.
    """
    draft = _ParameterDraft.of(new, anchors, answers.counts[: len(new.ids)], start)
    draft.start_nominal(anchors, answers, start)
    if anchors:
        draft.take_steps_from(anchors)
    for position, item in enumerate(new.ids):
        for column in sorted(new.fixed.get(item, ()), key=fixing_order):
            draft.fix(position, column, new.fixed[item][column])
    bank = joined(draft.bank(), anchors) if anchors else draft.bank()
    anchored = (bank.slopes[len(new.ids) :] != 0).any(axis=0)
    located = np.array([len(places) for places in draft.fixed_places])
    # One fixed location gives a trait its origin. A second, or a fixed slope, gives it its unit.
    units = anchored | draft.fixed_units | (located > 1)
    origins, correlated = anchored | (located > 0), not new.independent
    populations = Populations(start, origins, units, tuple(sizes), correlated, new.general)
    parameters = draft.parameters(Parameters.all_fixed(bank, populations))
    _check_identified(parameters)
    return parameters


@dataclass(eq=False)
class _ParameterDraft:
    """The new items' starting values and constraints, while they are being laid down.

    `held` has the (item, kind, index) of each fixed parameter, `shared` a key for each that is
    shared, and `thresholds` the b at which an intercept is held.
    """

    new: NewItems
    stored_as: list[str]
    slopes: Floats
    intercepts: Floats
    weights: Floats
    asymptotes: Floats
    fixed_units: Mask
    fixed_places: list[set[float]]
    held: set[tuple[int, str, int]] = field(default_factory=set)
    shared: dict[tuple[int, str, int], Hashable] = field(default_factory=dict)
    thresholds: dict[tuple[int, int], float] = field(default_factory=dict)

    @classmethod
    def of(
        cls, new: NewItems, anchors: Bank | None, counts: Ints, start: Normal
    ) -> "_ParameterDraft":
        models, tops, k = [MODELS[name] for name in new.models], new.categories.max(1), start.traits
        stored = [model.stored_as for model in models]
        plain = np.isin(stored, names_where(lambda family: family.logistic_if_binary)) & (tops == 1)
        names = np.where(plain, "logistic", stored)
        steps = np.where(np.arange(tops.max()) < tops[:, None], np.arange(tops.max()) + 1.0, np.nan)
        estimated = np.array([model.asymptotes for model in models])[:, None] > np.arange(2)
        draft = cls(
            new=new,
            stored_as=names.tolist(),
            slopes=new.measures / start.sd,
            intercepts=steps.copy(),
            weights=category_weights(names, steps, steps),
            asymptotes=np.where(estimated, [0.15, 0.95], [0.0, 1.0]),
            fixed_units=np.zeros(k, bool),
            fixed_places=[set() for _ in range(k)],
        )
        common = [common_slope(anchors, trait) if anchors else None for trait in range(k)]
        for item, model in enumerate(models):
            traits = np.flatnonzero(new.measures[item]).tolist()
            for trait in traits if model.slope in ("unit", "common") else ():
                if common[trait] or model.slope == "unit":
                    draft._fix_slope(item, trait, common[trait] or 1.0)
                else:
                    draft.shared[item, "slopes", trait] = trait
            if model.slope == "in_weights" and tops[item] > 1:
                draft.held.add((item, "slopes", traits[0]))
            for step in range(1, tops[item]) if model.shared_steps else ():
                draft.shared[item, "intercepts", step] = new.models[item], tops[item], step
        anchored = anchors.slopes.any(axis=0) if anchors else np.zeros(k, bool)
        for trait in np.flatnonzero((new.measures.sum(axis=0) == 2) & ~anchored).tolist():
            # Two items show only the product of their slopes on a specific trait.
            pair = np.flatnonzero(new.measures[:, trait]).tolist()
            if new.general not in (None, trait) and all(models[i].slope == "free" for i in pair):
                draft.shared |= {(item, "slopes", trait): trait for item in pair}
        draft._start_intercepts(counts, start)
        return draft

    def start_nominal(self, anchors: Bank | None, answers: Answers, start: Normal) -> None:
        """Nominal categories have no order, so the answers must say where each one lies."""
        nominal, firsts = np.isin(self.stored_as, WEIGHTED["own"]), self.new.measures.argmax(axis=1)
        if not nominal.any():
            return
        bank = joined(self.bank(), anchors) if anchors else self.bank()
        codes = np.arange(answers.counts.shape[1])
        weights = np.pad(bank.weights, ((0, 0), (1, len(codes))))[:, codes]
        known = np.where(np.isnan(weights), codes, weights)
        known[np.flatnonzero(nominal)] = 0
        if all(MODELS[name].slope == "in_weights" for name in self.new.models):
            known[: len(nominal)] = 0  # those too that have shown only two categories
        for trait in np.unique(firsts[nominal]):
            own, column = np.flatnonzero(nominal & (firsts == trait)), bank.slopes[:, trait]
            slopes, intercepts = category_lines(answers, column != 0, known * column[:, None])
            top = min(len(codes) - 1, self.weights.shape[1])
            exists = np.where(np.isnan(self.weights[own, :top]), np.nan, 1)
            slopes, intercepts = slopes[own, 1 : top + 1], intercepts[own, 1 : top + 1]
            self.weights[own, :top] = exists * slopes
            self.intercepts[own, :top] = exists * (
                intercepts - slopes * (start.mean / start.sd)[trait]
            )

    def take_steps_from(self, anchors: Bank) -> None:
        """New rating scale items keep the steps that the anchors on the same scale share."""
        beyond = anchors.intercepts - anchors.weights * anchors.intercepts[:, :1]
        stepped = np.isin(anchors.models, WEIGHTED["steps"])
        for item, kind, step in self.shared:
            top = np.count_nonzero(np.isfinite(self.intercepts[item]))
            alike = beyond[stepped & (anchors.categories == top + 1)]
            if kind == "intercepts" and len(alike) and np.ptp(alike[:, :top], 0).max() < _ROUNDING:
                location = (step + 1) * self.intercepts[item, 0]
                self.intercepts[item, step] = location + alike[:, step].mean()
                self.held.add((item, kind, step))

    def fix(self, item: int, column: str, value: float) -> None:
        kind, _, trait = column.partition("_")
        traits = np.flatnonzero(self.new.measures[item]).tolist()
        names = [self.new.traits[at].lower() for at in traits]
        if kind in ("lower", "upper"):
            self._fix_asymptote(item, int(kind == "upper"), value)
        elif kind == "slope" and trait not in names:
            raise self._refusal(item, column, "the item does not measure that trait.")
        elif kind.rstrip("0123456789") in ("a", "b") and len(traits) > 1:
            advice = "the item measures several traits. Fix slope_<trait> or an intercept."
            raise self._refusal(item, column, advice)
        elif kind in ("a", "slope"):
            if value == 0:
                raise self._refusal(item, column, "a slope of 0 measures nothing.")
            self._fix_slope(item, traits[names.index(trait) if trait else 0], value)
        else:
            self._fix_step(item, column, traits[0], value)

    def bank(self) -> Bank:
        return Bank(
            self.slopes,
            self.intercepts,
            ids=self.new.ids,
            traits=self.new.traits,
            models=self.stored_as,
            weights=self.weights,
            lower=self.asymptotes[:, 0],
            upper=self.asymptotes[:, 1],
        )

    def parameters(self, whole: Parameters) -> Parameters:
        """`whole`, in which all is fixed, with the new items' parameters freed."""
        slots, count, bank = whole.slots, len(self.new.ids), whole.bank
        free, shared, links = whole.free.copy(), whole.shared.copy(), whole.links.copy()
        steps = np.isfinite(bank.intercepts[:count])
        free[:count, slots.slopes], free[:count, slots.intercepts] = self.new.measures, steps
        if (weighted := np.isin(self.stored_as, WEIGHTED["own"])).any():
            free[:count, slots.weights] = steps & weighted[:, None]
        free[:count, -2:] = [MODELS[name].asymptotes > np.arange(2) for name in self.new.models]
        for item, kind, index in (*self.held, *self.shared):
            free[item, _slot(slots, kind, index)] = False
        keys: dict[Hashable, int] = {}
        for (item, kind, index), key in self.shared.items():
            if (item, kind, index) not in self.held:
                shared[item, _slot(slots, kind, index)] = keys.setdefault(key, len(keys))
            if kind == "intercepts":  # The first intercept carries the item's location.
                multiple = whole.multipliers[item, index]
                links[item, _slot(slots, kind, index), slots.intercepts.start] = multiple
        for (item, step), b in sorted(self.thresholds.items()):
            row, trait = slots.intercepts.start + step, self.new.measures[item].argmax()
            if step and self.stored_as[item] in WEIGHTED["steps"]:
                links[item, row] += links[item, row - 1]
            links[item, row, trait] -= b
        return Parameters(bank, free, shared, links, whole.populations)

    def _start_intercepts(self, counts: Ints, start: Normal) -> None:
        """Intercepts that roughly give each category its share of the answers."""
        exists = np.pad(np.isfinite(self.intercepts), ((0, 0), (1, 0)), constant_values=True)
        counts = np.pad(counts, ((0, 0), (0, exists.shape[1])))[:, : exists.shape[1]]
        shares = (counts + 0.5) * exists
        variances = ((self.slopes @ start.covariance) * self.slopes).sum(axis=1, keepdims=True)
        for family, members in by_family(np.array([CODES[name] for name in self.stored_as])):
            with np.errstate(divide="ignore"):
                self.intercepts[members] = family.start(shares[members], variances[members])
        self.intercepts -= (self.slopes @ start.mean)[:, None] * np.nan_to_num(self.weights, nan=1)
        self.intercepts -= 3 * self.asymptotes[:, :1]
        self.intercepts[~exists[:, 1:]] = np.nan

    def _fix_slope(self, item: int, trait: int, value: float) -> None:
        self.slopes[item, trait], self.fixed_units[trait] = value, True
        self.held.add((item, "slopes", trait))

    def _fix_asymptote(self, item: int, index: int, value: float) -> None:
        self.asymptotes[item, index] = value
        self.held.add((item, "asymptotes", index))
        lower, upper = self.asymptotes[item]
        if lower >= upper and (item, "asymptotes", 1 - index) not in self.held and 0 < value < 1:
            self.asymptotes[item, 1 - index] = upper / 2 if index else (1 + lower) / 2

    def _fix_step(self, item: int, column: str, trait: int, value: float) -> None:
        kind, intercepts = column.rstrip("0123456789"), self.intercepts[item]
        step, top = int(column[len(kind) :] or 1) - 1, int(np.isfinite(intercepts).sum())
        own_weights = self.stored_as[item] in WEIGHTED["own"]
        if top < np.count_nonzero(self.new.categories[item] >= 0) - 1:
            raise self._refusal(item, column, "some of its categories have no answers.")
        if step >= top or (kind == column and top > 1):
            raise self._refusal(item, column, f"the item's steps are numbered 1 to {top}.")
        if (kind, own_weights) in (("weight", False), ("b", True)):
            raise self._refusal(item, column, "the item's model has no such parameter.")
        key = item, "intercepts", step
        if (key in self.shared or key in self.held) and kind != "weight":
            raise self._refusal(item, column, "that step is shared, or fixed by another column.")
        if kind == "weight":
            self.weights[item, step], self.fixed_units[trait] = value, True
            self.held.add((item, "weights", step))
            return
        if kind == "b":
            self.thresholds[item, step] = value
            before = (
                intercepts[step - 1] if step and self.stored_as[item] in WEIGHTED["steps"] else 0
            )
            self.fixed_places[trait].add(value)
            value = before - self.slopes[item, trait] * value
        elif not self.fixed_places[trait]:  # An intercept does not depend on the unit.
            self.fixed_places[trait].add(np.inf)
        # The steps still free move along, so that they stay in order.
        first = not any((item, "intercepts", other) in self.held for other in range(step))
        first &= self.stored_as[item] not in WEIGHTED["steps"]
        intercepts[0 if first else step :] += value - intercepts[step]
        intercepts[step] = value
        self.held.add((item, "intercepts", step))

    def _refusal(self, item: int, column: str, cause: str) -> InputError:
        return InputError(f"item {self.new.ids[item]}: {column} cannot be fixed, as {cause}")


def _slot(slots: Slots, kind: str, index: int) -> int:
    return index + (slots.count - 2 if kind == "asymptotes" else int(getattr(slots, kind).start))


def _check_identified(parameters: Parameters) -> None:
    """Refuse a structure in which one trait could be mixed into another and fit as well."""
    k, slopes = parameters.traits, parameters.bank.slopes
    typical = slopes * np.random.default_rng(0).uniform(1, 2, slopes.shape)
    for trait, name in enumerate(parameters.bank.traits):
        if not slopes[:, trait].any():
            raise InputError(f"no answered item measures the trait {name!r}.")
    for trait, name in enumerate(parameters.bank.traits * parameters.populations.free_covariances):
        held = np.delete(typical[~parameters.free[:, trait]], trait, axis=1)
        if k > 1 and (not len(held) or np.linalg.matrix_rank(held) < k - 1):
            raise InputError(
                f"the trait {name!r} cannot be told from the others. "
                "Give each trait at least one item that measures it alone, or use bifactor or "
                "exploratory."
            )
