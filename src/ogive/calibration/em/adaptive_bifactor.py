"""The bifactor E-step for long tests: Gauss-Hermite nodes on each person's own posterior.

A shared grid must grow with the test, as the posteriors narrow. They also come closer to normal, so
here they need no more nodes, and the work is in proportion to the answers.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import kernel
from ogive._core.lazy import lazy
from ogive._core.workers import in_order
from ogive.calibration.em.expectation import AdaptiveEStep, EStep, Expectation, add_answers
from ogive.calibration.model.answers import Answers
from ogive.calibration.model.derivatives import add_moments, tilt, workspace
from ogive.estimation.modes import posterior_mode
from ogive.irt import Bank
from ogive.irt.likelihood import log_likelihood_at
from ogive.irt.priors import Normal
from ogive.quadrature.algebra import normalise
from ogive.quadrature.fixed import FixedRule, gauss_hermite

#: Nodes per axis. A person gets the first rule whose log-likelihood `_AGREES` with the one before.
_POINTS = 4, 8, 12, 16, 24, 36, 56, 80
_AGREES = 3e-4
_SAME_PLACE = 0.1  # the nodes stay until some parameter, free of units, has changed by this much

#: The general trait, and each rule's number of points with rows of its nodes and log weights.
_Rules = tuple[int, Ints, Floats, Floats]


@dataclass(frozen=True, eq=False)
class AdaptiveBifactorEStep(EStep):
    """`specific` holds each item's specific trait, or the `general` one if it has none."""

    general: int
    specific: Ints
    _placed: list[Floats] = field(default_factory=list, init=False, repr=False)
    noise = 1e-5

    def cost(self, bank: Bank, prior: Normal) -> int:
        return 1000 + len(self.answers.values) // 2 + 3 * len(self.answers) * prior.traits

    def rules(self, bank: Bank, prior: Normal, people: range) -> Iterator[tuple[range, FixedRule]]:
        return AdaptiveEStep(self.answers, self.measures, 1).rules(bank, prior, people)

    def expect(self, bank: Bank, prior: Normal, observed: bool = False) -> Expectation:
        k, runs, frames = prior.traits, self._runs, self._frames(bank, prior)
        rules, found = (self.general, *_rules()), Expectation.blank(len(self.answers), bank)
        population = frame(prior.mean, prior.covariance, self.general)

        def share(people: range) -> tuple[Floats, ...]:
            own, sums = slice(people.start, people.stop), Expectation.blank(0, bank)[1:]
            given = runs.offsets[k * people.start : k * people.stop + 1], runs.items, runs.values
            persons = frames[own], self.answers.case_weights[own], found.log_likelihoods[own]
            items = bank.curves, bank.slopes, self.measures
            _sum_up(*items, given, rules, population, observed, *persons, *sums)
            return sums

        for sums in in_order(share, self.answers.shares(work=300)):
            for whole, part in zip(found[1:], sums, strict=True):
                whole += part
        return found

    @lazy
    def _runs(self) -> Answers:
        return self.answers.by_trait(self.specific, self.measures.shape[1])

    def _frames(self, bank: Bank, prior: Normal) -> Floats:
        """(people, 3, traits). Finding the modes costs as much as the rest, and most E-steps, such
        as those for the standard errors, hardly move them."""
        items = bank.curves, bank.slopes * prior.sd, bank.slopes @ prior.mean
        spreads = np.log([prior.sd, prior.roots[0].diagonal()])
        point = np.concatenate([*items, prior.mean / prior.sd, spreads], axis=None)
        if self._placed and np.abs(point - self._placed[0]).max() < _SAME_PLACE:
            return self._placed[1]

        def share(people: range) -> Floats:
            blocks = self.integrands(bank, prior, people)
            modes = (posterior_mode(integrand.patterns) for _, integrand in blocks)
            return np.concatenate([frame(*each[:2], self.general) for each in modes])

        self._placed[:] = point, np.concatenate([*in_order(share, self.answers.shares(work=300))])
        return self._placed[1]


def frame(mean: Floats, covariance: Floats, general: int) -> Floats:
    """(…, 3, traits): the mean, and how each trait moves along two standard normal axes.

    The first is the general trait's. The second stands for whichever specific trait is in question.
    """
    variances = covariance.diagonal(0, -1, -2)
    first = covariance[..., general] / np.sqrt(variances[..., general, None])
    second = np.sqrt(np.maximum(variances - first**2, 0))
    second[..., general] = 0
    return np.stack([mean, first, second], axis=-2)


@cache
def _rules() -> tuple[Ints, Floats, Floats]:
    units, log_weights = np.zeros((2, len(_POINTS), max(_POINTS)))
    for row, points in enumerate(_POINTS):
        unit, weights = gauss_hermite(points)
        units[row, :points], log_weights[row, :points] = unit, np.log(weights) + unit**2 / 2
    return np.array(_POINTS), units, log_weights


@kernel
def _posterior(
    curves: Floats, slopes: Floats, answers: tuple[Ints, Ints, Ints], rules: _Rules, level: int,
    population: Floats, own: Floats,
) -> tuple[Floats, Floats, float]:  # fmt: skip
    """Nodes (traits, size) in a person's `own` frame; each trait's weights there, jointly with the
    general one; and the log-likelihood."""
    (offsets, items, values), general, points = answers, rules[0], rules[1][level]
    unit, log_weights, k = rules[2][level], rules[3][level], own.shape[1]
    nodes, masses = np.empty((k, points * points)), np.empty((k, points * points))
    for trait in range(k):
        for at in range(points * points):
            along = own[1, trait] * unit[at // points] + own[2, trait] * unit[at % points]
            nodes[trait, at] = own[0, trait] + along
    # Along the population's own axes the prior is standard normal.
    first, margin = np.empty(points), np.empty(points)
    log_volume = math.log(own[1, general] / population[1, general])
    for g in range(points):
        first[g] = (nodes[general, g * points] - population[0, general]) / population[1, general]
        margin[g] = log_weights[g] - first[g] ** 2 / 2
    for trait in range(k):
        run, (mean, slope, sd) = slice(offsets[trait], offsets[trait + 1]), population[:, trait]
        logs = log_likelihood_at(curves, slopes, items[run], values[run], nodes)
        log_volume += math.log(own[2, trait] / sd) if sd else 0.0
        for g in range(points):
            for h in range(points):
                at = g * points + h
                second = (nodes[trait, at] - mean - slope * first[g]) / sd if sd else unit[h]
                masses[trait, at] = logs[at] + log_weights[h] - second**2 / 2
            margin[g] += normalise(masses[trait, g * points : (g + 1) * points])
    log_likelihood = log_volume + normalise(margin)
    for trait in range(k):
        for at in range(points * points):
            masses[trait, at] *= margin[at // points]
    return nodes, masses, log_likelihood


@kernel
def _sum_up(
    curves: Floats, slopes: Floats, measures: Mask, answers: tuple[Ints, Ints, Ints], rules: _Rules,
    population: Floats, observed: bool, frames: Floats, cases: Floats, log_likelihoods: Floats,
    gradient: Floats, information: Floats, moments: Floats,
) -> None:  # fmt: skip
    """`answers` has an offset for each trait of each person."""
    (offsets, items, values), general, k = answers, rules[0], slopes.shape[1]
    by_trait, score = np.zeros((k, k + 1, k + 1)), np.empty(gradient.shape[1])
    for person in range(len(frames)):
        given, case, before = (offsets[person * k :], items, values), cases[person], np.inf
        for level in range(len(rules[1])):
            found = _posterior(curves, slopes, given, rules, level, population, frames[person])
            nodes, masses, log_likelihoods[person] = found
            if abs(log_likelihoods[person] - before) < _AGREES:
                break
            before = log_likelihoods[person]
        work, tilted = workspace(curves, nodes.shape[1]), np.empty((k + 1, nodes.shape[1]))
        for trait in range(k):
            for at in range(nodes.shape[1]):
                masses[trait, at] *= case
            tilt(masses[trait], nodes, tilted)
            add_moments(nodes, tilted, by_trait[trait])
            run = slice(given[0][trait], given[0][trait + 1])
            add_answers(
                curves, slopes, measures, items[run], values[run], nodes, tilted,
                observed, case, work, score, gradient, information,
            )  # fmt: skip
    # Products of two specific traits are left out: their covariance is not estimated.
    for trait in range(k):
        for other in (trait, general, k):
            p, q = max(trait, other), min(trait, other)
            moments[p, q] = by_trait[trait, p, q]
    moments[k, k] = by_trait[general, k, k]
