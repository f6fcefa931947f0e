"""The E-step: sums over everyone's posterior, from which the next parameters follow."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import kernel
from ogive._core.workers import in_order
from ogive.calibration.model.answers import Answers
from ogive.calibration.model.derivatives import add_answer, add_moments, tilt, workspace
from ogive.estimation.algebra import log_posterior_at, normalise, place
from ogive.irt import Bank
from ogive.irt.families import widened
from ogive.irt.priors import Normal


class Expectation(NamedTuple):
    """Each person's log-likelihood; each item's gradient (items, slots) and the lower triangle of
    its information (items, slots, slots); and that of the sum of vvᵀ for v = (θ, 1)."""

    log_likelihoods: Floats
    gradient: Floats
    information: Floats
    moments: Floats

    @classmethod
    def blank(cls, people: int, bank: Bank) -> "Expectation":
        k = len(bank.traits)
        shape = len(bank), k + bank.intercepts.shape[1] + 2
        information, moments = np.zeros((*shape, shape[1])), np.zeros((k + 1, k + 1))
        return cls(np.zeros(people), np.zeros(shape), information, moments)


class Placement(NamedTuple):
    """A rule for some people: nodes are centre + root·unit. One centre and root may serve all."""

    people: range
    centres: Floats
    roots: Floats
    unit: Floats
    log_weights: Floats


@dataclass(frozen=True, eq=False)
class Quadrature(ABC):
    """A way to integrate over ability. `measures` marks the slopes that need derivatives."""

    answers: Answers
    measures: Mask
    #: A bound on how much a person's log-likelihood varies with the placing of the nodes.
    noise: ClassVar[float]

    @abstractmethod
    def cost(self, bank: Bank, prior: Normal) -> int:
        """Roughly how many microseconds an E-step takes."""

    @abstractmethod
    def placements(self, bank: Bank, prior: Normal, people: range) -> Iterator[Placement]: ...

    def expect(self, bank: Bank, prior: Normal, observed: bool = False) -> Expectation:
        """The information is that of known abilities or, if `observed`, of the answers alone."""
        total = Expectation.blank(len(self.answers), bank)

        def share(people: range) -> tuple[Floats, ...]:
            sums = Expectation.blank(0, bank)[1:]
            for placement in self.placements(bank, prior, people):
                rows = slice(placement.people.start, placement.people.stop)
                arguments = self._arguments(bank, prior, placement)
                _sum_up(*arguments, self.measures, observed, total.log_likelihoods[rows], *sums)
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
            for placement in self.placements(bank, prior, people):
                rows = slice(placement.people.start, placement.people.stop)
                _draw(*self._arguments(bank, prior, placement), uniforms[rows], draws[rows])

        list(in_order(share, self.answers.shares(work=100)))
        return draws

    def _arguments(self, bank: Bank, prior: Normal, at: Placement) -> tuple["_Model", "_Rule"]:
        answers = self.answers
        offsets = answers.offsets[at.people.start : at.people.stop + 1]
        return (
            (bank.curves, bank.slopes, prior.mean, prior.precisions[0]),
            (offsets, answers.items, answers.values, at.centres, at.roots, at.unit, at.log_weights),
        )


_Model = tuple[Floats, Floats, Floats, Floats]
_Rule = tuple[Ints, Ints, Ints, Floats, Floats, Floats, Floats]


@kernel
def _posterior(model: _Model, rule: _Rule, person: int) -> tuple[Floats, Floats, float]:
    """Nodes, weights that sum to one, and the log of the integral."""
    curves, slopes, mean, precision = model
    offsets, items, values, centres, roots, unit, log_weights = rule
    row, given = person % len(centres), slice(offsets[person], offsets[person + 1])
    nodes = place(centres[row], roots[row], unit)
    weights = log_posterior_at(curves, slopes, items[given], values[given], mean, precision, nodes)
    for g in range(len(weights)):
        weights[g] += log_weights[row, g]
    return nodes, weights, normalise(weights)


@kernel
def _sum_up(
    model: _Model,
    rule: _Rule,
    measures: Mask,
    observed: bool,
    log_likelihoods: Floats,
    gradient: Floats,
    information: Floats,
    moments: Floats,
) -> None:
    curves, slopes, offsets, items, values = model[0], model[1], rule[0], rule[1], rule[2]
    k, size = rule[5].shape
    work, tilted = workspace(curves, size), np.empty((k + 1, size))
    score = np.empty(gradient.shape[1])
    wanted = np.zeros(len(measures), np.bool_)
    for item in range(len(measures)):
        for trait in range(k):
            wanted[item] |= measures[item, trait]
    for person in range(len(log_likelihoods)):
        nodes, weights, log_likelihoods[person] = _posterior(model, rule, person)
        tilt(weights, nodes, tilted)
        add_moments(nodes, tilted, moments)
        for at in range(offsets[person], offsets[person + 1]):
            item, category = widened(items[at]), widened(values[at])
            if wanted[item]:
                add_answer(
                    curves, slopes, measures, item, category, nodes, tilted,
                    observed, work, score, information[item],
                )  # fmt: skip
                for slot in range(len(score)):
                    gradient[item, slot] += score[slot]


@kernel
def _draw(model: _Model, rule: _Rule, uniforms: Floats, draws: Floats) -> None:
    for person in range(len(draws)):
        nodes, weights, _ = _posterior(model, rule, person)
        for turn in range(draws.shape[1]):
            g, below = 0, weights[0]
            while below < uniforms[person, turn] and g < len(weights) - 1:
                g += 1
                below += weights[g]
            for trait in range(len(nodes)):
                draws[person, turn, trait] = nodes[trait, g]
