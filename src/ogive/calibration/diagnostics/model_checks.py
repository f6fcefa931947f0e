"""Checks of the model against the answers: fit, drift, local dependence and DIF.

An item is flagged only if its departure is both beyond chance and large enough to matter.
"""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np

from ogive._core.arrays import Floats, Mask
from ogive.calibration.diagnostics.flags import Flag
from ogive.calibration.diagnostics.residuals import Trends, closest_pairs, residuals
from ogive.calibration.estimates import Estimates
from ogive.calibration.model.answers import Answers
from ogive.calibration.model.penalties import FEW_ANSWERS
from ogive.calibration.population import fit_population
from ogive.irt import Bank
from ogive.irt.priors import Normal

_LEVEL = 0.01  # the chance of any false flag of one kind
_MISFIT, _DRIFT, _DIF = 0.2, 0.3, 0.43  # logits; the last is the limit of ETS's category A
_DEPENDENCE = 0.2
_SMALL_GROUP = 50
_MOST_PRODUCTS = 2 * 10**9


def diagnose(estimates: Estimates, groups: Sequence[Any] | None) -> Iterator[Flag]:
    bank, prior, answers = estimates.bank, estimates.prior, estimates.answers
    anchored = ~estimates.parameters.estimated
    values, trends = residuals(bank, answers, estimates.person_priors, prior)
    # The statistics are chi-square only in large samples.
    enough = answers.counts.sum(axis=1) >= FEW_ANSWERS
    yield from _drift(bank, prior, answers, anchored, enough, trends)
    yield from _misfit(bank, trends, ~anchored & enough)
    yield from _dependence(bank, answers, values)
    if groups is not None:
        yield from _dif(bank, prior, answers, groups)


def _drift(
    bank: Bank, prior: Normal, answers: Answers, anchored: Mask, enough: Mask, trends: Trends
) -> Iterator[Flag]:
    """One bad anchor makes sound ones look off, so the worst are set aside and the rest retried."""
    suspects = set(compress(bank.ids, anchored & enough))
    kept = list(compress(bank.ids, anchored))
    while True:
        found = trends.departure(2)
        drifted = [at for at in found.beyond(_LEVEL, _DRIFT) if bank.ids[at] in suspects]
        worst = [at for at in drifted if found.size[at] > 0.7 * found.size[drifted[0]]]
        for at in worst:
            yield Flag(
                bank.ids[at],
                "drift",
                f"This anchor is now {found.direction(at)} than the bank says, by about "
                f"{found.size[at]:.2f} logits. It biases the scale: name it under refit.",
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
    for item in found.beyond(_LEVEL, _MISFIT):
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
    threshold = -float(ndtri(_LEVEL / (len(bank) ** 2 + 1)))
    partners, correlations = closest_pairs(answers, values, most, FEW_ANSWERS, threshold)
    varied = answers.counts.max(axis=1) < counts  # a constant item's residuals are its prior's
    for item in np.flatnonzero((np.abs(correlations) > _DEPENDENCE) & varied & varied[partners]):
        yield Flag(
            bank.ids[item],
            "local_dependence",
            f"Beyond what ability explains, its answers correlate {correlations[item]:.2f} with "
            f"those to {bank.ids[partners[item]]}. Drop one, or never give them together.",
        )


def _dif(bank: Bank, prior: Normal, answers: Answers, groups: Sequence[Any]) -> Iterator[Flag]:
    """Each group gets a population of its own, so that a gap in ability is not taken for DIF."""
    labels = ["" if label is None or label != label else str(label) for label in groups]
    names, membership = np.unique(labels, return_inverse=True)
    sizes = np.bincount(membership[np.diff(answers.offsets) > 0], minlength=len(names))
    large = np.flatnonzero((sizes >= _SMALL_GROUP) & (names != ""))
    if left := sizes[names != ""].sum() - sizes[large].sum():
        cause = f"{left:,} people are in groups of fewer than {_SMALL_GROUP}"
        yield Flag(None, "unchecked", f"{cause}, and were left out of the check for DIF.")
    if len(large) < 2:
        yield Flag(None, "unchecked", "DIF was not checked, as that takes two large groups.")
        return
    parts, counts = [], []
    for group in large:
        theirs = answers.by(membership == group)
        population = fit_population(bank, theirs, prior, rough=True).prior
        parts.append(residuals(bank, theirs, population, prior)[1])
        counts.append(theirs.counts.sum(axis=1))
    whole = Trends(*(np.sum(sums, axis=0) for sums in zip(*parts, strict=True)))
    compared = 1 if len(large) == 2 else len(large)  # two groups make one comparison
    for group, part, count in list(zip(large, parts, counts, strict=True))[:compared]:
        found = whole.difference(part)
        enough = np.minimum(count, sum(counts) - count) >= _SMALL_GROUP
        others = repr(str(names[large[1]])) if compared == 1 else "the others"
        for item in found.beyond(_LEVEL / compared, _DIF):
            if enough[item]:
                yield Flag(
                    bank.ids[item],
                    "dif",
                    f"At equal ability it is {found.direction(item)} for group "
                    f"{str(names[group])!r} than for {others}, by about "
                    f"{found.size[item]:.2f} logits. Review it for bias.",
                )
