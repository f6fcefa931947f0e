"""What a calibration owns up to: how the search ended, where priors acted, and odd estimates."""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive.calibration.em.maximization import Ascent
from ogive.calibration.model import penalties
from ogive.calibration.model.penalties import FEW_ANSWERS
from ogive.calibration.model.specification import NewItems
from ogive.irt import Bank
from ogive.irt.coding import Coding

#: Gravest first.
KINDS = (
    *("not_converged", "unidentified", "small_sample", "negative_slope", "drift", "dif"),
    *("local_dependence", "poor_fit", "constant", "low_slope", "empty_category", "few_answers"),
    *("no_answers", "prior", "unchecked"),
)
_FLAT_SLOPE = 0.25  # logits for each SD of ability


class Flag(NamedTuple):
    """A problem with one item, or with the whole calibration if `item` is None."""

    item: str | None
    kind: str
    message: str

    def __str__(self) -> str:
        return f"{self.item}: {self.message}" if self.item else self.message


def search_flags(ascent: Ascent, people: int) -> Iterator[Flag]:
    for item in np.flatnonzero(ascent.lost):
        message = "Its parameters grow without limit, which ended the search. Allow priors."
        yield Flag(ascent.objective.unknowns.bank.ids[item], "not_converged", message)
    if not ascent.converged:
        yield Flag(
            None,
            "not_converged",
            f"The search stopped short of the maximum after {ascent.cycles} cycles, so do not "
            "rely on these parameters. Raise max_cycles, set priors to always, or use a simpler "
            "model.",
        )
    elif not ascent.integrated:
        cause = "Even the finest rule of integration was too coarse for these items"
        yield Flag(
            None, "not_converged", f"{cause}, so the estimates are less exact than their SEs say."
        )
    if people < FEW_ANSWERS:
        cause = f"Only {people:,} people answered, so the parameters are rough"
        yield Flag(None, "small_sample", f"{cause}. Most models need several hundred.")


def prior_flags(ascent: Ascent) -> Iterator[Flag]:
    used, unknowns = ascent.objective.penalties, ascent.objective.unknowns
    for slot, name, prior in (
        (-2, "lower", penalties.LOWER_PRIOR),
        (-1, "upper", penalties.UPPER_PRIOR),
    ):
        if used.policy != "never" and unknowns.free[:, slot].any():
            yield Flag(None, "prior", f"Every {name} asymptote has the prior {prior}.")
    if used.population:
        cause = "The population's estimate was running off, or its traits were merging"
        yield Flag(None, "prior", f"{cause}, so it has a prior: {penalties.POPULATION_PRIOR}.")
    if used.policy == "always":
        yield Flag(None, "prior", f"Every new item has priors: {penalties.ITEM_PRIOR}.")
        return
    for item in np.flatnonzero(used.items):
        message = f"Its answers alone give no stable estimate. Priors: {penalties.ITEM_PRIOR}."
        yield Flag(unknowns.bank.ids[item], "prior", message)


def count_flags(new: NewItems, counts: Ints, coding: Coding) -> Iterator[Flag]:
    """`counts` are of the categories as recorded."""
    for item, row, merged in zip(new.ids, counts, new.categories, strict=True):
        size = int(np.count_nonzero(merged >= 0))
        empty = np.flatnonzero(np.pad(row, (0, size))[:size] == 0).tolist()
        if len(empty) == size - 1:
            cause = f"Everyone who answered is in category {row.argmax()}"
            yield Flag(item, "constant", f"{cause}, so the item tells nothing about them.")
        if merged.max() + 1 < size:
            codes = {category: code for code, category in coding.codes(item, size).items()}
            for category in empty:
                fellows = np.flatnonzero((merged[: len(row)] == merged[category]) & (row > 0))
                fate = f"is scored as {codes[int(fellows[0])]} is" if len(fellows) else "is merged"
                cause = f"Nobody gave the answer {codes.get(category, category)}, so it {fate}"
                yield Flag(item, "empty_category", f"{cause}. The design's recode holds this.")
        if row.sum() < FEW_ANSWERS:
            yield Flag(item, "few_answers", f"It has only {row.sum()} answers. Collect more.")


def trial_flags(bank: Bank) -> Iterator[Flag]:
    for item in compress(bank.ids, ~bank.scored):
        yield Flag(item, "no_answers", "Nobody answered it, so it stays in the bank as a trial.")


def estimate_flags(ascent: Ascent, new: NewItems, errors: Floats | None) -> Iterator[Flag]:
    bank, count = ascent.bank, len(new.ids)
    standard = bank.slopes[:count] * np.sqrt(ascent.prior.covariance.diagonal())
    for position, (item, slopes) in enumerate(zip(new.ids, standard, strict=True)):
        main = np.abs(slopes).argmax()
        slope = f"Its slope is {bank.slopes[position, main]:.2f}"
        if slopes[main] < 0:
            cause = "abler people do worse on it. Is its key wrong, or should it be reversed?"
            yield Flag(item, "negative_slope", f"{slope}: {cause}")
        elif slopes[main] < _FLAT_SLOPE:
            cause = "it hardly tells people apart. Check its key and its wording."
            yield Flag(item, "low_slope", f"{slope}: {cause}")
        if errors is not None and np.isinf(errors[position]).any():
            cause = "Other parameters would fit as well, so it has no standard errors"
            yield Flag(item, "unidentified", f"{cause}. Add items, or set priors to always.")
