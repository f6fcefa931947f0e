"""Classical item statistics: item-rest correlations, alpha, and the analysis of distractors."""

from typing import Any, NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import kernel
from ogive._core.errors import InputError
from ogive.calibration.analysis.sample import Sample, Sums
from ogive.calibration.model.answers import Answers
from ogive.irt import Bank, Responses

#: How many SEs above zero a distractor's correlation with ability must be, to point at it.
_CLEAR = 2.5
_FEWEST_CHOOSING = 10


class Choices(NamedTuple):
    """For some items, each option's name and whether it is right.

    Those items' `responses` are positions among their options.
    """

    options: dict[str, dict[str, bool]]
    responses: Responses


def scales_of(bank: Bank) -> Ints:
    """Each item's scale: of the traits that it measures, the one that most items measure."""
    measures = bank.slopes != 0
    return (measures * measures.sum(axis=0)).argmax(axis=1)  # type: ignore[no-any-return]


def check_ordered(bank: Bank) -> None:
    if "nominal" in bank.models:
        raise InputError("a nominal item's categories have no order to correlate.")


def item_rest_correlations(sample: Sample) -> Floats:
    return sample.sums(sample.recorded, _rest_scores(sample)).correlation


def _rest_scores(sample: Sample) -> Floats:
    """For each answer, the person's mean on the scale's other items, each less its own mean.

    Without gaps that is the rest score but for origin and unit. It is NaN if there are no others.
    """
    answers, means = sample.answers, sample.totals.x / sample.totals.n
    return _rest_means(
        answers.offsets, answers.items, sample.recorded, means, scales_of(sample.bank)
    )


def alpha(matrix: Ints, weights: Floats) -> float:
    """Cronbach's, from (people, items) with no gaps."""
    share, items = weights / weights.sum(), matrix.shape[1]
    means, totals = np.einsum("p,pi->i", share, matrix), matrix.sum(axis=1)
    within = np.einsum("p,pi,pi->", share, matrix, matrix) - means @ means
    whole = share @ (totals - means.sum()) ** 2
    return float(items / (items - 1) * (1 - within / whole)) if items > 1 and whole else np.nan


def distractors(sample: Sample, choices: Choices) -> dict[str, Any]:
    """Columns with one row per option."""
    answers, bank, (theta, covariances) = sample.answers, sample.bank, sample.scores
    offered = {item: options for item, options in choices.options.items() if item in bank}
    ids = [item for item, options in offered.items() for _ in options]
    items = bank.positions(ids)
    keys = np.array([right for options in offered.values() for right in options.values()], bool)
    options = _rows_chosen(answers, Answers.of(choices.responses).on(bank.ids), items, keys)
    scales, people = scales_of(bank)[answers.items], answers.people
    # One Newton step takes the item's own answer, which a wrong key distorts, out of the estimate.
    pull = np.einsum("at,at->a", covariances[people, scales], bank.slopes[answers.items])
    ability = theta[people, scales] - pull * sample.residuals[0]

    def point_biserial(criterion: Floats) -> Sums:
        """With x as 1 for those who chose the option."""
        chose = sample.sums(answers.values, criterion, options, len(items))
        n, _, y, _, yy, _ = (each[items] for each in sample.sums(answers.values, criterion))
        return Sums(n, chose.n, y, chose.n, yy, chose.y)

    by_ability = point_biserial(ability)
    chose, answered = by_ability.x, by_ability.n
    mean = by_ability.xy / np.where(chose, chose, np.nan)
    with_ability = np.nan_to_num(by_ability.correlation)
    best_wrong, best_key = np.full((2, len(bank)), -np.inf)
    np.maximum.at(best_wrong, items[~keys], with_ability[~keys])
    np.fmax.at(best_key, items[keys], mean[keys])
    suspect = ~keys & (with_ability == best_wrong[items]) & (mean > best_key[items])
    suspect &= (with_ability * np.sqrt(answered) > _CLEAR) & (chose >= _FEWEST_CHOOSING)
    return {
        "id": ids,
        "option": [name for options in offered.values() for name in options],
        "key": keys,
        "n": np.bincount(options + 1, minlength=len(items) + 1)[1:],
        "proportion": chose / answered,
        "item_rest": point_biserial(_rest_scores(sample)).correlation,
        "mean_theta": mean,
        "likely_key": suspect,
    }


def _rows_chosen(marked: Answers, chosen: Answers, items: Ints, keys: Mask) -> Ints:
    """For each marked answer, the row of its option among `items` and `keys`, or -1."""
    count = len(marked.item_ids)
    first_rows = np.full(count, -1)
    first_rows[items[::-1]] = np.arange(len(items))[::-1]
    ours, theirs = (each.people.astype(np.int64) * count + each.items for each in (marked, chosen))
    _, here, there = np.intersect1d(ours, theirs, assume_unique=True, return_indices=True)
    rows, first = np.full(len(marked.values), -1), first_rows[marked.items[here]]
    rows[here] = np.where(first < 0, -1, first + chosen.values[there])
    if len(marked) != len(chosen) or (keys[rows] != marked.values)[rows >= 0].any():
        raise InputError("the responses have changed since they were calibrated.")
    return rows.astype(np.int32)


@kernel
def _rest_means(offsets: Ints, items: Ints, values: Ints, means: Floats, scales: Ints) -> Floats:
    rest = np.empty(len(items))
    totals, counts = np.empty(scales.max() + 1), np.empty(scales.max() + 1)
    for person in range(len(offsets) - 1):
        totals.fill(0.0)
        counts.fill(0.0)
        answers = range(np.uint64(offsets[person]), np.uint64(offsets[person + 1]))
        # Neighbours mostly share a scale, and a sum is quicker in a variable than in an array.
        scale, total, count = 0, 0.0, 0.0
        for at in answers:
            item = np.uint32(items[at])
            if scales[item] != scale:
                totals[scale], counts[scale], scale = total, count, scales[item]
                total, count = totals[scale], counts[scale]
            rest[at] = own = values[at] - means[item]
            total, count = total + own, count + 1
        totals[scale], counts[scale] = total, count
        for at in answers:
            own_scale = np.uint32(scales[np.uint32(items[at])])
            rest[at] = (totals[own_scale] - rest[at]) / (counts[own_scale] - 1)
    return rest
