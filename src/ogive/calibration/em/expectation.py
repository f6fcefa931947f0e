"""The E-step: sums over everyone's posterior, from which the next parameters follow."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import kernel, leaf
from ogive._core.workers import in_order, spans
from ogive.calibration.model.answers import Answers
from ogive.calibration.model.derivatives import Slots, add_answer, add_moments, tilt, workspace
from ogive.cohort import Patterns
from ogive.estimation.modes import posterior_mode, posterior_peaks
from ogive.irt import Bank
from ogive.irt.families import widened
from ogive.irt.families.base import Derivatives
from ogive.irt.priors import Normal
from ogive.quadrature import Integrand
from ogive.quadrature.density import Densities
from ogive.quadrature.fixed import FixedRule, Placement, adaptive_nodes, fixed_quadrature

_BLOCK = 256


class Expectation(NamedTuple):
    """Each person's log-likelihood; each item's gradient (items, slots) and the lower triangle of
    its information (items, slots, slots); and that of the sum of vvᵀ for v = (θ, 1).

    The sums have the case weights in them, and the log-likelihoods do not.
    """

    log_likelihoods: Floats
    gradient: Floats
    information: Floats
    moments: Floats

    @classmethod
    def blank(cls, people: int, bank: Bank) -> "Expectation":
        k, shape = len(bank.traits), (len(bank), Slots.of(bank).count)
        information, moments = np.zeros((*shape, shape[1])), np.zeros((k + 1, k + 1))
        return cls(np.zeros(people), np.zeros(shape), information, moments)


@dataclass(frozen=True, eq=False)
class EStep(ABC):
    """The E-step under one quadrature rule. `measures` marks the slopes that need derivatives."""

    answers: Answers
    measures: Mask
    #: A bound on how much a person's log-likelihood varies with the placing of the nodes.
    noise: ClassVar[float]

    @abstractmethod
    def cost(self, bank: Bank, prior: Normal) -> int:
        """Roughly how many microseconds an E-step takes."""

    @abstractmethod
    def rules(self, bank: Bank, prior: Normal, people: range) -> Iterator[tuple[range, FixedRule]]:
        """The rule for each block of these people."""

    def suffices(self, bank: Bank, prior: Normal) -> bool:
        """False if these parameters need more nodes than the rule can have."""
        return True

    def expect(self, bank: Bank, prior: Normal, observed: bool = False) -> Expectation:
        """The information is that of known abilities or, if `observed`, of the answers alone."""
        total = Expectation.blank(len(self.answers), bank)

        def share(people: range) -> tuple[Floats, ...]:
            sums = Expectation.blank(0, bank)[1:]
            for block, rule in self.rules(bank, prior, people):
                rows = slice(block.start, block.stop)
                cases, out = self.answers.case_weights[rows], total.log_likelihoods[rows]
                _sum_up(*rule.arrays, self.measures, observed, cases, out, *sums)
            return sums

        for sums in in_order(share, self.answers.shares(work=300)):
            for whole, part in zip(total[1:], sums, strict=True):
                whole += part
        total.log_likelihoods[:] -= np.linalg.slogdet(2 * np.pi * prior.covariance)[1] / 2
        return total

    def draw(self, bank: Bank, prior: Normal, count: int, seed: int) -> Floats:
        """(people, count, traits): plausible values, drawn from each person's posterior."""
        uniforms = np.random.default_rng(seed).random((len(self.answers), count))
        draws = np.empty((*uniforms.shape, prior.traits))

        def share(people: range) -> None:
            for block, rule in self.rules(bank, prior, people):
                rows = slice(block.start, block.stop)
                _draw(*rule.arrays, uniforms[rows], draws[rows])

        list(in_order(share, self.answers.shares(work=100)))
        return draws

    def integrands(
        self, bank: Bank, prior: Normal, people: range
    ) -> Iterator[tuple[range, Integrand]]:
        for block in spans(people.start, people.stop, _BLOCK):
            items, values = self.answers.block(block)
            patterns = Patterns(bank, prior, items, values, items.shape[1], self.answers.longest)
            yield block, Integrand(patterns, prior.bounds, posterior_peaks)


@dataclass(frozen=True, eq=False)
class AdaptiveEStep(EStep):
    """For several traits or very long tests: nodes centred and scaled on each person's posterior.

    Each `level` has more nodes.
    """

    level: int
    noise = 1e-3

    def cost(self, bank: Bank, prior: Normal) -> int:
        nodes = len(adaptive_nodes(prior.traits, self.level)[1])
        return 1 + len(self.answers.values) * (50 + nodes) // 100

    def rules(self, bank: Bank, prior: Normal, people: range) -> Iterator[tuple[range, FixedRule]]:
        for block, integrand in self.integrands(bank, prior, people):
            modes, covariances, _ = posterior_mode(integrand.patterns)
            yield block, FixedRule.adaptive(integrand, modes, covariances, self.level, block)


@kernel
def _sum_up(
    densities: Densities,
    placement: Placement,
    measures: Mask,
    observed: bool,
    cases: Floats,
    log_likelihoods: Floats,
    gradient: Floats,
    information: Floats,
    moments: Floats,
) -> None:
    curves, slopes, items, values, length = densities[:5]
    k, size = placement[2].shape
    work, tilted = workspace(curves, size), np.empty((k + 1, size))
    score = np.empty(gradient.shape[1])
    for person in range(len(log_likelihoods)):
        nodes, weights, log_likelihoods[person] = fixed_quadrature(densities, placement, person)
        for g in range(size):
            weights[g] *= cases[person]
        tilt(weights, nodes, tilted)
        add_moments(nodes, tilted, moments)
        add_answers(
            curves, slopes, measures, items[person, :length], values[person, :length], nodes,
            tilted, observed, cases[person], work, score, gradient, information,
        )  # fmt: skip


@leaf
def add_answers(
    curves: Floats, slopes: Floats, measures: Mask, items: Ints, values: Ints, nodes: Floats,
    tilted: Floats, observed: bool, case: float, work: Derivatives, score: Floats,
    gradient: Floats, information: Floats,
) -> None:  # fmt: skip
    """Add the derivatives of one person's answers. The weights in `tilted` sum to `case`."""
    for at in range(len(items)):
        item, category, wanted = widened(items[at]), widened(values[at]), False
        for trait in range(len(nodes)):
            wanted |= measures[item, trait]
        if category >= 0 and wanted:
            add_answer(
                curves, slopes, measures, item, category, nodes, tilted,
                observed, work, score, information[item],
            )  # fmt: skip
            for slot in range(len(score)):
                gradient[item, slot] += score[slot]
                for other in range((slot + 1) * (observed and case > 0)):
                    information[item, slot, other] += score[slot] * score[other] / case


@kernel
def _draw(densities: Densities, placement: Placement, uniforms: Floats, draws: Floats) -> None:
    for person in range(len(draws)):
        nodes, weights, _ = fixed_quadrature(densities, placement, person)
        for draw in range(draws.shape[1]):
            g, below = 0, weights[0]
            while below < uniforms[person, draw] and g < len(weights) - 1:
                g += 1
                below += weights[g]
            for trait in range(len(nodes)):
                draws[person, draw, trait] = nodes[trait, g]
