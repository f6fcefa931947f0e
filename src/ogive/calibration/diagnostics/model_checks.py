"""Checks of the model against the answers: fit, drift, local dependence, DIF and keys.

An item is flagged only if its departure is both beyond chance and large enough to matter.
"""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from ogive._core.arrays import Floats, Mask
from ogive._core.errors import InputError
from ogive.calibration.analysis.dif import LEVEL, NOTABLE, SMALL_GROUP, large_groups
from ogive.calibration.analysis.items import ItemAnalysis
from ogive.calibration.analysis.tables import Statistics
from ogive.calibration.diagnostics.flags import Flag
from ogive.calibration.diagnostics.residuals import Trends, closest_pairs, residuals
from ogive.calibration.fitted_model import FittedModel
from ogive.calibration.model.answers import Answers
from ogive.calibration.model.groups import OTHERS
from ogive.calibration.model.penalties import FEW_ANSWERS
from ogive.calibration.population import fit_population
from ogive.irt import Bank
from ogive.irt.priors import Normal
from ogive.irt.wording import Wording, wording_of

_MISFIT, _DRIFT = 0.2, 0.3  # logits
_DEPENDENCE = 0.2
_MOST_PRODUCTS = 2 * 10**9


def diagnose(estimates: FittedModel) -> Iterator[Flag]:
    bank, prior, answers = estimates.bank, estimates.prior, estimates.answers
    anchored = ~estimates.parameters.estimated
    values, trends = residuals(bank, answers, estimates.person_priors, prior)
    # The statistics are chi-square only in large samples.
    enough = answers.counts.sum(axis=1) >= FEW_ANSWERS
    yield from _drift(bank, prior, answers, anchored, enough, trends)
    yield from _misfit(bank, trends, ~anchored & enough)
    yield from _dependence(bank, answers, values)


def _drift(
    bank: Bank, prior: Normal, answers: Answers, anchored: Mask, enough: Mask, trends: Trends
) -> Iterator[Flag]:
    """One bad anchor makes sound ones look off, so the worst are set aside and the rest retried."""
    suspects = set(compress(bank.ids, anchored & enough))
    kept, words = list(compress(bank.ids, anchored)), wording_of(bank)
    while True:
        found = trends.departure(2)
        drifted = [at for at in found.beyond(LEVEL, _DRIFT) if bank.ids[at] in suspects]
        worst = [at for at in drifted if found.size[at] > 0.7 * found.size[drifted[0]]]
        for at in worst:
            change = _direction(words, found.average[at], found.shift[at, 1], found.size[at])
            yield Flag(
                bank.ids[at],
                "drift",
                f"This anchor is now {change} than the bank says, by about "
                f"{found.size[at]:.2f} logits. It biases the scale: name it in --refit.",
            )
        if len(worst) == len(drifted):
            return
        suspects, aside = {bank.ids[at] for at in drifted}, {bank.ids[at] for at in worst}
        kept = [item for item in kept if item not in aside]
        bank, answers = bank.select(kept), answers.on(kept)
        prior = fit_population(bank, answers, prior, rough=True).prior
        trends = residuals(bank, answers, prior)[1]


def _misfit(bank: Bank, trends: Trends, tested: Mask) -> Iterator[Flag]:
    found = trends.departure()
    for item in found.beyond(LEVEL, _MISFIT):
        if tested[item]:
            yield Flag(
                bank.ids[item],
                "poor_fit",
                f"The answers stray from the fitted curve by about {found.size[item]:.2f} logits. "
                "Review the item, or try a model with more parameters.",
            )


def _dependence(bank: Bank, answers: Answers, values: Floats) -> Iterator[Flag]:
    from scipy.special import ndtri

    counts, lengths = answers.counts.sum(axis=1), np.diff(answers.offsets)
    usual = (lengths**2).sum() / lengths.sum()  # the length of test that an answer is part of
    for most in (5000, 500):
        if np.minimum(counts[counts >= FEW_ANSWERS], most).sum() * usual <= _MOST_PRODUCTS:
            break
    else:
        yield Flag(None, "unchecked", "The test is too long to check its pairs for dependence.")
        return
    threshold = -float(ndtri(LEVEL / (len(bank) ** 2 + 1)))
    partners, correlations = closest_pairs(answers, values, most, FEW_ANSWERS, threshold)
    varied = answers.counts.max(axis=1) < counts  # a constant item's residuals are its prior's
    for item in np.flatnonzero((np.abs(correlations) > _DEPENDENCE) & varied & varied[partners]):
        yield Flag(
            bank.ids[item],
            "local_dependence",
            f"Beyond what the model explains, its answers correlate {correlations[item]:.2f} with "
            f"those to {bank.ids[partners[item]]}. Drop one, or never give them together.",
        )


def dif_flags(analysis: ItemAnalysis) -> Iterator[Flag]:
    estimates, words = analysis.estimates, wording_of(analysis.bank)
    (names, membership), large = estimates.groups, large_groups(estimates)
    small = [at for at, name in enumerate(names) if at not in large and name != OTHERS]
    if left := np.isin(membership[estimates.answers.answered], small).sum():
        cause = f"{left:,} people are in groups of fewer than {SMALL_GROUP}"
        yield Flag(None, "unchecked", f"{cause}, and were left out of the check for DIF.")
    if len(large) < 2:
        yield Flag(None, "unchecked", "DIF was not checked, as that takes two large groups.")
        return
    dif = analysis.dif
    averages, sizes = map(dif.of_focal, dif.gaps)
    for item in sorted(np.flatnonzero(dif.beyond(NOTABLE)), key=lambda item: -sizes[item]):
        group = dif.focal[item]
        slope = dif.shifts[group, item, 1] - dif.others[group, item, 1]
        others = repr(dif.names[1 - group]) if len(large) == 2 else "the others"
        yield Flag(
            dif.bank.ids[item],
            "dif",
            f"At equal {words.level} it is {_direction(words, averages[item], slope, sizes[item])} "
            f"for group {dif.names[group]!r} than for {others}, by about {sizes[item]:.2f} logits. "
            "Review it for bias.",
        )


def key_flags(fit: Statistics) -> Iterator[Flag]:
    try:
        suspects = fit.distractors.filter("likely_key")["id", "option"].rows()
    except InputError:
        return  # There are no choices to go by.
    for item, option in suspects:
        cause = (
            f"Those who chose {option} do better on the other items than those who chose the key"
        )
        yield Flag(item, "wrong_key", f"{cause}. Check whether {option} is the right answer.")


def _direction(words: Wording, average: float, slope: float, size: float) -> str:
    """What a straight-line shift of this mean, slope and RMS does to an item."""
    if average**2 > size**2 / 2:
        return words.raised if average > 0 else words.lowered
    return "steeper" if slope > 0 else "flatter"
