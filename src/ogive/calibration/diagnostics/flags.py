"""The problems that a calibration reports: how EM ended, where priors acted, and odd estimates."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive.calibration.em.algorithm import EM
from ogive.calibration.fitted_model import FittedModel
from ogive.calibration.model import penalties
from ogive.calibration.model.groups import MOST_GROUPS, OTHERS, SMALLEST_GROUP
from ogive.calibration.model.penalties import FEW_ANSWERS
from ogive.calibration.model.specification import NewItems
from ogive.irt.coding import Coding
from ogive.irt.families import WEIGHTED
from ogive.irt.wording import Wording

#: The kinds that call for action before the bank is used, and then the rest. Gravest first.
TO_ACT_ON = {
    "not_converged": "did not converge",
    "unidentified": "not determined by the answers",
    "uninformative": "most items measure nothing",
    "unlinked": "not linked to the scale",
    "unequal_groups": "forms taken by unequal groups",
    "design": "left out of the design",
    "negative_slope": "negative slope",
    "wrong_key": "likely wrong key",
    "drift": "anchor has drifted",
    "dif": "an item functions differently between groups",
    "not_admitted": "still a trial item",
}
KINDS = TO_ACT_ON | {
    "small_sample": "a small sample",
    "local_dependence": "depends on another item",
    "poor_fit": "poor fit",
    "constant": "same answer from everyone",
    "low_slope": "low slope",
    "empty_category": "unused category",
    "few_answers": f"under {FEW_ANSWERS} answers",
    "no_answers": "no answers",
    "prior": "rests on a prior",
    "unchecked": "check skipped",
}
#: How many items a message names before it counts the rest.
MOST_NAMED = 4
_LOW_SLOPE, _USEFUL_SLOPE = 0.25, 0.5  # logits for each SD of ability
_SURE = 1.645  # SEs, for 95% on one side
_ON_SHARED_STEPS = (
    "Some of its categories have no answers, so their steps come from the other items. If it has "
    "fewer categories than they do, give it its options, or another model."
)


class Flag(NamedTuple):
    """One entry of `Calibration.problems`.

    Attributes
    ----------
    item : str or None
        The item's id, or None if the problem is with the whole calibration.
    kind : str
        Such as "negative_slope" or "drift".
    message : str
        What was found, and what to do about it.

    Examples
    --------
    >>> print(ogive.Flag("Q7", "few_answers", "It has only 12 answers. Collect more."))
    Q7: It has only 12 answers. Collect more.
    """

    item: str | None
    kind: str
    message: str

    def __str__(self) -> str:
        return f"{self.item}: {self.message}" if self.item else self.message


def convergence_flags(em: EM, people: int, words: Wording) -> Iterator[Flag]:
    for item in np.flatnonzero(em.diverged):
        message = "Its parameters grow without limit, which ended the search. Try --priors needed."
        yield Flag(em.parameters.bank.ids[item], "not_converged", message)
    if not em.converged:
        yield Flag(
            None,
            "not_converged",
            f"The search stopped short of the maximum after {em.cycles} cycles, so do not "
            "rely on these parameters. Raise --max-cycles, or use a simpler model.",
        )
    elif not em.integrated:
        cause = "Even the finest rule of integration was too coarse for these items"
        yield Flag(
            None, "not_converged", f"{cause}, so the estimates are less exact than their SEs say."
        )
    if people < FEW_ANSWERS:
        cause = f"Only {people:,} {words.examinees} answered, so the parameters are rough"
        yield Flag(None, "small_sample", f"{cause}. Precise ones need several hundred.")


def prior_flags(em: EM, learned: bool) -> Iterator[Flag]:
    """A `learned` prior on the items is the usual method, and no problem."""
    used, parameters = em.objective.penalties, em.parameters
    if used.groups.any():
        cause = "A population has few people, or its estimate was diverging"
        yield Flag(None, "prior", f"{cause}, so it has a prior: {penalties.POPULATION_PRIOR}.")
    if learned:
        return
    for slot, name, prior in (
        (-2, "lower", penalties.LOWER_PRIOR),
        (-1, "upper", penalties.UPPER_PRIOR),
    ):
        if used.policy != "never" and parameters.free[:, slot].any():
            yield Flag(None, "prior", f"Every {name} asymptote has the prior {prior}.")
    if used.policy == "always":
        yield Flag(None, "prior", f"Every new item has priors: {penalties.ITEM_PRIOR}.")
        return
    for item in np.flatnonzero(used.items):
        message = f"Its answers alone give no stable estimate. Priors: {penalties.ITEM_PRIOR}."
        yield Flag(parameters.bank.ids[item], "prior", message)


def count_flags(new: NewItems, counts: Ints, coding: Coding) -> Iterator[Flag]:
    """`counts` are of the categories as recorded."""
    for item, row, merged in zip(new.ids, counts, new.categories, strict=True):
        size = int(np.count_nonzero(merged >= 0))
        empty = [category for category in range(size) if category >= len(row) or not row[category]]
        if len(empty) == size - 1:
            cause = f"Everyone who answered is in category {row.argmax()}"
            yield Flag(item, "constant", f"{cause}, so the item tells nothing about them.")
        if merged.max() + 1 < size:
            codes = {category: code for code, category in coding.codes(item, size).items()}
            for category in empty:
                partners = np.flatnonzero((merged[: len(row)] == merged[category]) & (row > 0))
                fate = (
                    f"is scored as {codes[int(partners[0])]} is" if len(partners) else "is merged"
                )
                cause = f"Nobody gave the answer {codes.get(category, category)}, so it {fate}"
                yield Flag(item, "empty_category", f"{cause}. The design's recode holds this.")
        elif empty and size > 2:
            yield Flag(item, "empty_category", _ON_SHARED_STEPS)
        if row.sum() < FEW_ANSWERS:
            yield Flag(item, "few_answers", f"It has only {row.sum()} answers. Collect more.")


def group_flags(estimates: FittedModel) -> Iterator[Flag]:
    names, membership = estimates.groups
    if names[1:] and names[-1] == OTHERS:
        people = np.count_nonzero(membership == len(names) - 1)
        cause = f"no group, one of under {SMALLEST_GROUP}, or one past the {MOST_GROUPS} largest"
        yield Flag(None, "unchecked", f"{people:,} people have {cause}. They form {OTHERS}.")


def item_flags(ids: Sequence[str], chosen: Mask, kind: str, message: str) -> Iterator[Flag]:
    return (Flag(item, kind, message) for item in compress(ids, chosen))


class MainSlopes(NamedTuple):
    """Each item's largest slope and its SE (0 if it has none), and the SD of that trait.

    In a bifactor model it is the general slope. An item's others may well be small or negative.
    """

    values: Floats
    errors: Floats
    sds: Floats

    @classmethod
    def of(cls, estimates: FittedModel) -> "MainSlopes":
        bank, sds = estimates.bank, estimates.prior.sd
        general, traits = (
            estimates.parameters.populations.general,
            np.abs(bank.slopes * sds).argmax(1),
        )
        main = np.arange(len(bank)), traits if general is None else np.full_like(traits, general)
        # A nominal item's direction is in its weights, and is no sign of a fault.
        values = np.where(np.isin(bank.models, WEIGHTED["own"]), np.nan, bank.slopes[main])
        return cls(values, np.nan_to_num(estimates.errors[main], posinf=np.inf), sds[main[1]])

    def text(self, item: int) -> str:
        error = f" (SE {self.errors[item]:.2f})" * bool(0 < self.errors[item] < np.inf)
        return f"Its slope is {self.values[item]:.2f}{error}"


def estimate_flags(estimates: FittedModel, ids: Sequence[str], words: Wording) -> Iterator[Flag]:
    """A slope is flagged only if its SE leaves little doubt."""
    slopes = MainSlopes.of(estimates)
    highest = (slopes.values + _SURE * slopes.errors) * slopes.sds
    if np.mean(np.abs(estimates.bank.slopes * estimates.prior.sd).max(axis=1) < _LOW_SLOPE) > 0.5:
        cause = f"Most items hardly tell {words.examinees} apart, as if the answers were random"
        yield Flag(None, "uninformative", f"{cause}. Check how they were coded and lined up.")
    for at, item in enumerate(ids):
        if highest[at] < 0:
            cause = f"it runs against the other items. {words.if_negative}"
            yield Flag(item, "negative_slope", f"{slopes.text(at)}: {cause}")
        elif slopes.values[at] * slopes.sds[at] < _LOW_SLOPE and highest[at] < _USEFUL_SLOPE:
            cause = f"it hardly tells {words.examinees} apart. {words.if_flat}"
            if slopes.values[at] * slopes.sds[at] < -_USEFUL_SLOPE:
                cause = f"it may run against the other items. {words.if_negative}"
            yield Flag(item, "low_slope", f"{slopes.text(at)}: {cause}")
    cause = "Other parameters would fit as well, so it has no standard errors"
    advice = f"{cause}. Add items, or try --priors always."
    yield from item_flags(ids, np.isinf(estimates.errors).sum(axis=1) > 0, "unidentified", advice)


def admission_flags(mode: FittedModel, candidates: Mask, unlinked: Mask) -> Iterator[Flag]:
    """The `candidates` for a live bank that must not join it until the user admits them.

    They are judged at the `mode`, since a learned prior makes a faulty item look like the rest.
    """
    slopes, counts = MainSlopes.of(mode), mode.answers.counts
    flat = (slopes.values * slopes.sds < _LOW_SLOPE) & (slopes.values < _SURE * slopes.errors)
    for at in np.flatnonzero(candidates):
        causes = {
            "nothing links it to the anchors": unlinked[at],
            f"its answers alone give a slope of {slopes.values[at]:.2f}": flat[at],
            f"it has only {counts[at].sum()} answers": counts[at].sum() < FEW_ANSWERS,
            "everyone gave it the same answer": np.count_nonzero(counts[at]) == 1,
            "its parameters are not determined": np.isinf(mode.errors[at]).any(),
        }
        if cause := " and ".join(text for text, holds in causes.items() if holds):
            message = f"It stays a trial item, as {cause}. To score it anyway, name it in --admit."
            yield Flag(mode.bank.ids[at], "not_admitted", message)
