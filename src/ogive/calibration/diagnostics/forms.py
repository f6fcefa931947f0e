"""Checks on who took which items: that the forms are linked, and that their takers are alike."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from ogive._core.arrays import Ints, Mask
from ogive._core.compiled import inlined, kernel
from ogive._core.errors import InputError
from ogive._core.text import listing
from ogive.calibration.diagnostics.flags import MOST_NAMED, Flag
from ogive.calibration.em.algorithm import EM
from ogive.calibration.fitted_model import FittedModel
from ogive.calibration.model.answers import Answers
from ogive.calibration.model.groups import Groups
from ogive.calibration.model.parameters import Parameters

_FEWEST_TAKERS, _MOST_BLOCKS, _MOST_MISSES, _MOST_CYCLES = 30, 12, 6, 100
_MOST_ENTRIES = 200  # means and covariances, over all the forms
_LEVEL, _GAP = 0.001, 0.25  # the latter in SDs of ability


def unlinked(parameters: Parameters, answers: Answers, groups: Groups) -> Mask:
    """The items that no chain of shared people ties to their trait's anchors, or to its largest
    set of linked items. Only the assumption of equal populations puts them on its scale."""
    count, anchors = len(parameters.bank), np.flatnonzero(~parameters.estimated)
    if answers.longest == count:
        return np.zeros(count, bool)
    members = np.concatenate([answers.items, anchors], dtype=np.int32)
    parts = _components(np.append(answers.offsets, len(members)), members, count)
    found, sizes = np.zeros(count, bool), answers.counts.sum(axis=1)
    for measuring in parameters.bank.slopes.T != 0:
        votes = np.where(parameters.estimated, sizes, len(answers.values) + 1) * measuring
        found |= measuring & (parts != np.bincount(parts, votes).argmax())
    if found.any() and groups.names[1:]:
        pairs = np.column_stack([parts[answers.items], count + groups.membership[answers.people]])
        offsets = np.arange(0, pairs.size + 1, 2)
        joined = _components(offsets, pairs.ravel(), count + len(groups.names))[parts]
        if len(apart := np.flatnonzero(~np.isin(joined, joined[~found]))):
            items = listing([parameters.bank.ids[item] for item in apart], MOST_NAMED)
            raise InputError(
                f"the groups that took {items} share no item with the other groups or the anchors, "
                "so nothing says how they compare. Give the forms some items in common."
            )
    return found


def unequal_forms(estimates: FittedModel) -> Iterator[Flag]:
    """Fit a population for each form, and say so if they plainly differ."""
    from scipy.special import chdtri

    answers, parameters = estimates.answers, estimates.parameters
    if estimates.groups.names[1:] or not parameters.estimated.any():
        return
    blocks, forms = _forms(answers)
    most = _MOST_ENTRIES // len(parameters.populations.free)  # Rarer forms are pooled.
    if not blocks or not (groups := Groups.of(forms.tolist(), answers, max(most, 1))).names[1:]:
        return
    parts, prior = groups.split(answers), estimates.prior
    large = np.array([part.respondents >= _FEWEST_TAKERS for part in parts])
    if large.sum() < 2:
        return
    sizes = tuple(part.size for part in parts)
    populations = replace(parameters.populations, start=prior, sizes=sizes)
    start = replace(parameters, bank=estimates.bank, populations=populations)
    alike = replace(start, populations=replace(populations, sizes=(answers.size,)))
    apart, together = (
        EM.run(each, split, "always", _MOST_CYCLES, tolerance=1e-3)
        for each, split in ((start, parts), (alike, [answers]))
    )
    means = np.array([each.mean / apart.prior.sd for each in apart.group_priors])[large]
    gap, gain = np.ptp(means, axis=0).max(), apart.point.value - together.point.value
    if gap > _GAP and 2 * gain > chdtri(start.count - alike.count, _LEVEL):
        ids = parameters.bank.ids
        named = listing(list(compress(ids, blocks[0])), MOST_NAMED)
        yield Flag(
            None,
            "unequal_groups",
            f"The people who took different forms (only some have {named}) are up to {gap:.1f} "
            "SDs apart. Treating them as one population biases the items that only some "
            "took. Give --group a column that says who took which form, unless their own earlier "
            "answers chose it, as in a multistage test.",
        )


@kernel
def _components(offsets: Ints, members: Ints, count: int) -> Ints:
    """For each of `count` nodes, the least in its component, where the `members` of each run are
    connected. Union-find needs no graph, which would be as large as the answers."""
    parents = np.arange(count)
    for run in range(len(offsets) - 1):
        for at in range(offsets[run] + 1, offsets[run + 1]):
            one, other = _root(parents, members[at - 1]), _root(parents, members[at])
            parents[max(one, other)] = min(one, other)
    for node in range(count):
        parents[node] = parents[parents[node]]
    return parents


@inlined
def _root(parents: Ints, member: int) -> int:
    node = parents[member]
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return int(node)


def _forms(answers: Answers) -> tuple[list[Mask], Ints]:
    """Blocks of items that the same people took and others did not; and for each person a number
    whose bits say which blocks they took. A few omitted answers do not hide a block."""
    takers, blocks = answers.counts.sum(axis=1), list[Mask]()
    forms = np.zeros(len(answers), np.int64)
    minority = np.minimum(takers, answers.respondents - takers)
    untried = minority >= _FEWEST_TAKERS
    misses = 0
    while untried.any() and len(blocks) < _MOST_BLOCKS and misses < _MOST_MISSES:
        item = np.argmax(minority * untried)
        took = np.zeros(len(answers), bool)
        took[answers.people[answers.items == item]] = True
        both = np.bincount(answers.items[took[answers.people]], minlength=len(takers))
        # The phi coefficient between taking that item and taking each other one.
        shares, own = takers / answers.respondents, takers[item] / answers.respondents
        spread = np.sqrt(shares * (1 - shares) * own * (1 - own))
        block = untried & (both / answers.respondents - shares * own > 0.7 * spread)
        untried &= ~block
        misses += block.sum() < 2
        if block.sum() > 1:
            taken = np.bincount(answers.people[block[answers.items]], minlength=len(answers))
            forms += (2 * taken >= block.sum()) << len(blocks)
            blocks.append(block)
    return blocks, forms
