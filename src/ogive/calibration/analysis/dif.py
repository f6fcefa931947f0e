"""Differential item functioning, by Wald tests against purified anchors.

The anchors give each group its own population, so that a gap in ability is not taken for DIF. Each
item then gets a shift in each group: a constant (uniform DIF) and a change of slope (non-uniform).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.errors import InputError
from ogive._core.lazy import lazy
from ogive.calibration.analysis.sample import population_nodes
from ogive.calibration.analysis.shifts import Posteriors, standard_logits
from ogive.calibration.fitted_model import FittedModel
from ogive.calibration.model.answers import Answers
from ogive.calibration.model.groups import OTHERS
from ogive.calibration.population import fit_population
from ogive.irt import Bank, tables
from ogive.irt.priors import Normal

SMALL_GROUP = 50
LEVEL = 0.01  # the chance of any false flag of one kind
#: In logits: the limit of ETS's category A, past which an item is flagged; and that for an anchor.
NOTABLE, IMPURE = 0.43, 0.3
_MOST_ROUNDS, _MOST_STEPS = 10, 12
_SETTLED = 0.03  # logits; after a Newton step this small, the error is about its square
_RIDGE = 1 / 16  # a wide prior, which keeps a shift finite where a group all gave one answer


@dataclass(frozen=True, eq=False)
class Dif:
    """`shifts` is (groups, items, 2). Its `precisions` are 0 where a group has too few answers."""

    bank: Bank
    scale: Normal
    names: Sequence[str]
    sizes: Sequence[int]
    priors: Sequence[Normal]
    anchors: Mask
    shifts: Floats
    precisions: Floats

    @lazy
    def compared(self) -> Mask:
        """(groups, items)."""
        enough = self.precisions[:, :, 0, 0] > 0
        return enough & (enough.sum(axis=0) > 1)  # type: ignore[no-any-return]

    @lazy
    def df(self) -> Floats:
        """Of the uniform and the non-uniform test, each. NaN for an item that is not tested."""
        return np.where(self.compared.any(axis=0), self.compared.sum(axis=0) - 1.0, np.nan)

    @lazy
    def statistics(self) -> Floats:
        """(3, items): chi-square for any DIF; for uniform DIF at a common slope; and for slopes."""
        whole = _spread(self.shifts, self.precisions)
        variances = np.linalg.pinv(self.precisions, hermitian=True)[:, :, 1:, 1:]
        slopes = _spread(self.shifts[:, :, 1:], np.linalg.pinv(variances))
        return np.where(self.df > 0, [whole, np.maximum(whole - slopes, 0), slopes], np.nan)

    @lazy
    def p(self) -> Floats:
        from scipy.special import chdtrc

        return chdtrc(np.outer([2, 1, 1], self.df), self.statistics)

    @lazy
    def others(self) -> Floats:
        """(groups, items, 2): the shift of all the other groups together."""
        pulls = np.einsum("gipq,giq->gip", self.precisions, self.shifts)
        inverse = np.linalg.pinv(self.precisions.sum(axis=0) - self.precisions, 1e-12)
        others = np.einsum("gipq,giq->gip", inverse, pulls.sum(axis=0) - pulls)
        return np.where(self.compared[..., None], others, self.shifts)

    @lazy
    def gaps(self) -> tuple[Floats, Floats]:
        """(groups, items) twice: the mean and RMS gap to the others, weighted by information."""
        pooled, gap = self.precisions.sum(axis=0), self.shifts - self.others
        moments = pooled / (pooled[:, :1, :1] + 1e-300)
        squares = np.einsum("gip,ipq,giq->gi", gap, moments, gap)
        return np.einsum("gip,ip->gi", gap, moments[:, 0]), np.sqrt(np.abs(squares))

    @lazy
    def focal(self) -> Ints:
        """For each item, the group that is farthest from the others. Of two, that is the first."""
        return (self.gaps[1].round(9) + self.compared).argmax(axis=0)  # type: ignore[no-any-return]

    def of_focal(self, table: Floats) -> Floats:
        return np.where(self.df > 0, table[self.focal, np.arange(len(self.bank))], np.nan)

    def beyond(self, logits: float) -> Mask:
        """The items whose DIF is this large, and significant when all of them are tested."""
        tested = max(1, int((self.df > 0).sum()))
        return (self.p[0] < LEVEL / tested) & (self.of_focal(self.gaps[1]) > logits)  # type: ignore[no-any-return]

    def expected_scores(self, shifts: Floats, theta: Floats) -> Floats:
        """(points, items): at these abilities, under one group's shifts."""
        z, (mean, sd) = theta @ self.bank.slopes.T, standard_logits(self.bank, self.scale).T
        shifted, width = (
            z + shifts[:, 0] + shifts[:, 1] * (z - mean) / sd,
            self.bank.categories.max(),
        )
        return np.arange(width) @ tables.probabilities(self.bank.curves, shifted, int(width))

    @lazy
    def score_differences(self) -> Floats:
        """(2, groups, items + 1): a group's expected score less the others' at equal ability.

        It is signed and then unsigned, over the group's population. The last is the total's.
        """
        found = []
        for prior, own, others in zip(self.priors, self.shifts, self.others, strict=True):
            nodes, mass = population_nodes(self.bank, prior, 4)
            gaps = self.expected_scores(own, nodes) - self.expected_scores(others, nodes)
            gaps = np.column_stack([gaps, gaps.sum(axis=1)])
            found.append([mass @ gaps, mass @ np.abs(gaps)])
        return np.swapaxes(found, 0, 1)


def large_groups(estimates: FittedModel) -> list[int]:
    """The positions of the groups that can be compared, in the order of their names."""
    names, membership = estimates.groups
    sizes = np.bincount(membership[estimates.answers.answered], minlength=len(names))
    large = (at for at, name in enumerate(names) if name != OTHERS and sizes[at] >= SMALL_GROUP)
    return sorted(large, key=names.__getitem__)


def find_dif(estimates: FittedModel) -> Dif:
    """One bad anchor makes sound items look off, so only the worst leave in each round.

    All items are then tested again, and any that prove sound come back.
    """
    bank, scale, groups = estimates.bank, estimates.prior, large_groups(estimates)
    if len(groups) < 2:
        raise InputError(f"that takes `group`, with two groups of at least {SMALL_GROUP} people.")
    parts = [estimates.answers.by(estimates.groups.membership == group) for group in groups]
    names, sizes = [estimates.groups.names[at] for at in groups], [p.respondents for p in parts]
    priors = [estimates.group_priors[group] for group in groups]
    anchors, measures = np.ones(len(bank), bool), bank.slopes != 0
    for _ in range(_MOST_ROUNDS):
        each = (Posteriors(bank, *own, scale, anchors) for own in zip(parts, priors, strict=True))
        shifts, precisions = map(np.array, zip(*map(_fitted_shifts, each), strict=True))
        found = Dif(bank, scale, names, sizes, priors, anchors, shifts, precisions)
        impure = np.where(found.beyond(IMPURE), found.of_focal(found.gaps[1]), 0)
        anchors = impure <= 0.7 * impure[anchors].max() * anchors
        too_few = (3 * measures[anchors].sum(axis=0) < measures.sum(axis=0)).any()
        if too_few or (anchors == found.anchors).all():
            break
        priors = [_population(bank, *own, anchors) for own in zip(parts, priors, strict=True)]
    return found


def _population(bank: Bank, answers: Answers, start: Normal, anchors: Mask) -> Normal:
    ids = list(compress(bank.ids, anchors))
    answers = answers.on(ids)
    return fit_population(bank.select(ids), answers, start).prior if answers.respondents else start


def _fitted_shifts(posteriors: Posteriors) -> tuple[Floats, Floats]:
    """One group's shifts by Newton's method, and their precisions."""
    moving = posteriors.answers.counts.sum(axis=1) >= SMALL_GROUP
    shifts, precisions = np.zeros((len(moving), 2)), np.zeros((len(moving), 2, 2))
    for _ in range(_MOST_STEPS):
        if not moving.any():
            break
        found = posteriors.shift_terms(shifts, moving)
        values, vectors = np.linalg.eigh(found.information[moving])
        precision = (vectors * (np.abs(values[:, None]) + _RIDGE)) @ vectors.mT
        pull = (found.gradient - _RIDGE * shifts)[moving]
        step = np.linalg.solve(precision, pull[..., None])[..., 0]
        length = np.sqrt((step * pull).sum(axis=1) / precision[:, 0, 0])
        shifts[moving] += step / np.maximum(1, length)[:, None]
        precisions[moving] = precision
        moving[moving] = length > _SETTLED
    return shifts, precisions


def _spread(values: Floats, precisions: Floats) -> Floats:
    """Wald's statistic for the groups' values being equal."""
    pulls = np.einsum("gipq,giq->ip", precisions, values)
    common = np.einsum("ipq,iq->ip", np.linalg.pinv(precisions.sum(axis=0), 1e-12), pulls)
    return np.einsum("gip,gipq,giq->i", values - common, precisions, values - common)  # type: ignore[no-any-return]
