"""Who takes a simulated test, and how they answer."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ogive._core.arguments import checked
from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import kernel
from ogive._core.draws import (
    Keys,
    Purpose,
    check_seed,
    examinee_keys,
    name_keys,
    normals,
    uniform,
    uniforms,
)
from ogive._core.errors import InputError
from ogive._core.workers import spans
from ogive.cohort import Cohort
from ogive.engine import step
from ogive.engine.base import BaseDesign
from ogive.irt import UNANSWERED, Responses
from ogive.irt.families import (
    FAMILY,
    FIRST_INTERCEPT,
    LOGISTIC,
    LOWER,
    TOP,
    UPPER,
    binary_probabilities,
    probability,
    project,
)
from ogive.irt.priors import Normal, Prior
from ogive.rules.constraints.shadow import ShadowTest

_LARGEST_BLOCK = 4096
#: By the number of traits, how many examinees' kept posteriors fill about 16 MB.
_KEPT_POSTERIORS = {2: 1024, 3: 512, 4: 128, 5: 48, 6: 48}
_ANSWER = int(Purpose.ANSWER)


class Behaviour(NamedTuple):
    """The items that each can be given, if not all; how they answer; and any skips in doubt."""

    allowed: Mask | None
    respond: step.Responder
    doubtful: Mask | None


@dataclass(frozen=True, eq=False)
class Examinees:
    """A run of examinees: drawn from `population`, at a given `theta`, or with `recorded` answers.

    `numbers` places them in the whole study, which keeps their draws the same in any block.
    """

    seed: int
    numbers: range
    prior: Prior
    population: Prior
    theta: Floats | None = None
    recorded: Responses | None = None
    seen: Sequence[Iterable[str]] | None = None

    @classmethod
    @checked
    def of(
        cls,
        design: BaseDesign,
        examinees: int | None = None,
        *,
        seed: int = 0,
        theta: ArrayLike | None = None,
        responses: Responses | None = None,
        population: Prior | None = None,
        prior: Prior | None = None,
        groups: Sequence[Any] | None = None,
        seen: Sequence[Iterable[str]] | None = None,
    ) -> "Examinees":
        design.check_calibrated()
        if design.stop.seconds and design.durations is None:
            raise InputError(
                "[stop] seconds cannot be simulated without seconds_per_item. Set that to a number "
                "or a column of the bank, or to 0 for tests that never run out of time."
            )
        traits = len(design.bank.traits)
        abilities = None if theta is None else abilities_from(theta, traits)
        sizes = {len(given) for given in (abilities, responses, groups, seen) if given is not None}
        described = (examinees, *(each.people for each in (prior, population) if each))
        sizes |= {size for size in described if size is not None}
        if len(sizes) != 1:
            raise InputError("give examinees, theta or responses, for one number of people.")
        count = check_count(sizes.pop())
        if responses is not None and groups is None and prior is None:
            groups = design.groups_in(responses)  # type: ignore[assignment]
        own = design.prior_for(count, prior, groups)
        drawn_from = population.for_traits(traits) if population else own
        return cls(check_seed(seed), range(count), own, drawn_from, abilities, responses, seen)

    def __len__(self) -> int:
        return len(self.numbers)

    def part(self, rows: range) -> "Examinees":
        """Some of them, holding no more data than they need."""
        at = slice(rows.start, rows.stop)
        return replace(
            self,
            numbers=self.numbers[at],
            prior=self.prior.take(at),
            population=self.population.take(at),
            theta=None if self.theta is None else self.theta[at],
            recorded=None if self.recorded is None else self.recorded.part(rows),
            seen=None if self.seen is None else self.seen[at],
        )

    def blocks(self, design: BaseDesign, rows: range, workers: int) -> Iterator["Examinees"]:
        """These rows, in parts to be tested together."""
        count = -(-len(rows) // _block_size(design, -(-len(rows) // workers)))
        count += -count % workers * (count > workers)  # so that none stands idle at the end
        return map(self.part, spans(rows.start, rows.stop, -(-len(rows) // count)))

    def begin(self, design: BaseDesign, allowed: Mask | None, chances: Floats | None) -> Cohort:
        """Their cohort, with its exposure draw if there are `chances`."""
        cohort = step.begin(design, self.keys(), self.prior, allowed)
        if chances is not None:
            design.exposure.draw(cohort, chances)
        return cohort

    def keys(self) -> Keys:
        return examinee_keys(self.seed, self.numbers.start, len(self))

    def true_theta(self) -> Floats:
        """NaN for recorded examinees, whose ability nobody knows."""
        population, traits = self.population, self.population.traits
        if self.theta is not None:
            return self.theta
        if self.recorded is not None:
            return np.full((len(self), traits), np.nan)
        if isinstance(population, Normal):
            z = normals(self.keys(), Purpose.ABILITY, traits)
            return population.means + (population.roots * z[:, None]).sum(axis=2)  # type: ignore[no-any-return]
        low, high = population.bounds
        return low + (high - low) * uniforms(self.keys(), Purpose.ABILITY, traits)  # type: ignore[no-any-return]

    def behaviour(self, design: BaseDesign, theta: Floats) -> Behaviour:
        bank, allowed, doubtful = design.bank, None, None
        if self.recorded is None:
            item_keys = bank.derived("item keys", lambda: name_keys(bank.ids))

            def answer(cohort: Cohort, items: Ints) -> Ints:
                who = theta, cohort.rows, cohort.keys
                return _drawn_answers(bank.curves, bank.slopes, item_keys, items, *who)
        else:
            matrix = self.recorded.matrix(range(len(self)))
            allowed, every = matrix != UNANSWERED, np.arange(len(bank))
            matrix, doubtful = design.unanswered.scored(design.marking, every, matrix)

            def answer(cohort: Cohort, items: Ints) -> Ints:
                return matrix[cohort.rows, items]

        def respond(cohort: Cohort, items: Ints) -> Ints:
            if design.durations is not None:
                cohort.seconds += design.durations[items]
            return answer(cohort, items)

        if self.seen is not None:
            allowed = np.ones((len(self), len(bank)), bool) if allowed is None else allowed
            for row, items in enumerate(self.seen):
                allowed[row, bank.positions(items)] = False
        return Behaviour(allowed, respond, doubtful)


def check_count(count: int) -> int:
    if not isinstance(count, int | np.integer) or not 0 < count <= 10**10:
        raise InputError(f"examinees is {count!r}, but must be a whole number from 1 to 1e10.")
    return count


def _block_size(design: BaseDesign, share: int) -> int:
    """Large enough to spread Python's overhead, and small enough to stay in cache and share out."""
    bank, solves = design.bank, design.constraints.find(ShadowTest)
    searched, traits = design.criterion.searches(bank) and not solves, len(bank.traits)
    cells = 2**23 // min(traits, 2) if searched else 2**19 // (bank.intercepts.shape[1] + 1)
    fewest = 8 if solves else 1024 if searched and traits == 1 else 64
    largest = _LARGEST_BLOCK // traits**2
    if design.estimate.keeps_posterior(traits):
        largest = _KEPT_POSTERIORS.get(traits, 8)
    return max(1, min(largest, cells // len(bank), max(fewest, share)))


def abilities_from(theta: ArrayLike, traits: int) -> Floats:
    abilities = np.array(theta, dtype=float, order="C", ndmin=1)
    abilities = abilities[:, None] if abilities.ndim == traits == 1 else np.atleast_2d(abilities)
    if not abilities.size:
        raise InputError("theta is empty, but must hold at least one ability.")
    if abilities.shape[1:] != (traits,) or not np.isfinite(abilities).all():
        raise InputError(f"theta must be finite, with one row per examinee and {traits} columns.")
    return abilities


@kernel
def _drawn_answers(
    curves: Floats,
    slopes: Floats,
    item_keys: Keys,
    items: Ints,
    theta: Floats,
    rows: Ints,
    keys: Keys,
) -> Ints:
    """As in `tables`, a loop that vectorises treats every item as logistic, and is corrected."""
    answers, own_keys = np.empty(len(items), np.int8), np.empty(len(items), np.uint64)
    logits, lower, upper = np.empty(len(items)), np.empty(len(items)), np.empty(len(items))
    for at in range(len(items)):
        item = items[at]
        logits[at] = project(slopes, item, theta, rows[at]) + curves[item, FIRST_INTERCEPT]
        lower[at], upper[at], own_keys[at] = (
            curves[item, LOWER],
            curves[item, UPPER],
            item_keys[item],
        )
    for at in range(len(items)):
        wrong, _ = binary_probabilities(logits[at], lower[at], upper[at])
        answers[at] = uniform(keys[at], _ANSWER, own_keys[at]) >= wrong
    for at in range(len(items)):
        item = items[at]
        if curves[item, FAMILY] != LOGISTIC:
            z, category = project(slopes, item, theta, rows[at]), 0
            left = uniform(keys[at], _ANSWER, own_keys[at])
            for below in range(int(curves[item, TOP])):  # with no branch on the draw to mispredict
                left -= probability(curves, item, below, z)
                category += left >= 0
            # A trial item has no parameters to answer by.
            answers[at] = category if curves[item, TOP] else UNANSWERED
    return answers
