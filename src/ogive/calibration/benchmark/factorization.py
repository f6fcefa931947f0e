"""Fitting a benchmark's factor model by variational Bayes.

An answer's logit is item·person, where a person's first entry is 1. The two sides take turns at a
step of Fisher scoring. The items' normal prior is learned, so a factor that is only noise dies out.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import kernel
from ogive._core.workers import spans, stop_if_abandoned
from ogive.estimation.factor_model import column_names, mean_curve, mean_score
from ogive.irt import UNANSWERED
from ogive.quadrature.algebra import inverses

_FACTORS, _CYCLES, _REFITTING_CYCLES, _ITEM_STEPS = 9, 25, 6, 8
_LONGEST_STEP = 1.5
_RIDGE = 0.01  # Copies of a few models can be fitted perfectly, by slopes that grow without end.
_MOST_ITEMS = 2000  # from which to learn the people and the prior
_WEAKEST = 0.05  # the RMS slope of a factor that is kept
_FLOORS, _TRIAL_FACTORS, _TRIAL_CYCLES, _HIDDEN = (0.0, 0.1, 0.2, 0.25, 1 / 3, 0.5), 3, 12, 0.15
_CLUSTERS, _BANDWIDTH = 12, 0.5
_STRONG = 0.9


class Normals(NamedTuple):
    """A normal distribution in each row."""

    means: Floats
    covariances: Floats

    @classmethod
    def at(cls, means: Floats) -> "Normals":
        return cls(means, np.zeros((*means.shape, means.shape[1])))

    @property
    def squares(self) -> Floats:
        """The mean of xxᵀ, flattened."""
        outer = self.means[:, :, None] * self.means[:, None]
        return (self.covariances + outer).reshape(len(outer), -1)

    def times(self, matrix: Floats) -> "Normals":
        return Normals(self.means @ matrix, matrix.T @ self.covariances @ matrix)

    def pooled(self) -> "Normals":
        """The one distribution of a row taken at random."""
        mean = self.means.mean(axis=0, keepdims=True)
        square = self.squares.mean(axis=0).reshape(self.covariances[:1].shape)
        return Normals(mean, square - mean.T @ mean)


@dataclass(frozen=True, eq=False)
class Factorization:
    """Of (people, items) `answers`. `items` are only those of `_sample`, and `prior` is theirs."""

    answers: Ints
    floor: float
    people: Normals
    items: Normals
    prior: Normals

    @classmethod
    def of(cls, answers: Ints) -> "Factorization":
        fit = cls._start(answers, _FACTORS, _floor(_sample(answers)))._after(_CYCLES)
        return fit._on_principal_axes()

    def without(self, left_out: Mask) -> "Factorization":
        people = Normals(*(each[~left_out] for each in self.people))
        rest = replace(self, answers=self.answers[~left_out], people=people)
        return rest._standardised()._after(_REFITTING_CYCLES)._on_principal_axes()

    def columns(self) -> dict[str, Floats]:
        """Every item's attributes, for `FactorModel`."""
        parts = []
        for span in spans(0, self.answers.shape[1], _MOST_ITEMS):
            answers = self.answers[:, span.start : span.stop]
            items = Normals.at(self.prior.means.repeat(len(span), axis=0))
            for _ in range(_ITEM_STEPS):
                items = self._item_step(answers, items)
            means, errors = items
            steady = errors[:, 0, 0] + np.trace(errors[:, 2:, 2:], axis1=1, axis2=2)
            rows = means[:, 0], steady, 2 * errors[:, 0, 1], errors[:, 1, 1], means[:, 1:].T
            parts.append(np.vstack(rows))
        table = np.hstack(parts).round(4)
        return dict(zip(column_names(means.shape[1] - 1), table, strict=True))

    def settings(self) -> dict[str, Any]:
        """For [benchmark]. The clusters stand for a kernel density of the people."""
        from scipy.cluster.hierarchy import fcluster, ward

        places = self.people.means[:, 1:]
        labels = fcluster(ward(places), _CLUSTERS, "maxclust")
        shrunken = places * np.sqrt(1 - _BANDWIDTH**2)
        clusters = [
            [int((labels == label).sum()), *shrunken[labels == label].mean(0).round(2).tolist()]
            for label in np.unique(labels)
        ]
        strong = round(float(np.quantile(places[:, 0], _STRONG)), 2)
        return {"floor": round(self.floor, 3), "strong": strong, "clusters": clusters}

    @classmethod
    def _start(cls, answers: Ints, factors: int, floor: float) -> "Factorization":
        """From the principal components of the answers, of which the first is ability."""
        sample = _sample(answers)
        given = sample >= 0
        shares = (((sample == 1).sum(axis=0) + 0.5) / (given.sum(axis=0) + 1) - floor) / (1 - floor)
        centred = (sample - (floor + (1 - floor) * shares)) * given
        axes = np.linalg.eigh(centred @ centred.T)[1][:, : -factors - 1 : -1] * len(sample) ** 0.5
        axes[:, 0] = np.copysign(1, axes[:, 0] @ centred.sum(axis=1)) * axes[:, 0]
        people = Normals.at(np.column_stack([np.ones(len(sample)), axes]))
        means, shares = np.zeros((len(shares), factors + 1)), shares.clip(0.02, 0.98)
        means[:, 0], means[:, 1] = 1.2 * np.log(shares / (1 - shares)), 1
        spread = np.diag([1 + means[:, 0].var(), 0.5, *[0.1] * (factors - 1)])
        prior = Normals(means.mean(axis=0, keepdims=True), spread[None])
        return cls(answers, floor, people, Normals.at(means), prior)

    def _after(self, cycles: int) -> "Factorization":
        fit, sample = self, _sample(self.answers)
        for _ in range(cycles):
            items = fit._item_step(sample, fit.items)
            fit = replace(fit, items=items, prior=items.pooled())
            fit = replace(fit, people=fit._people_step(sample))._standardised()
        return fit

    def _item_step(self, answers: Ints, items: Normals) -> Normals:
        stop_if_abandoned()
        (mean,), (covariance,) = self.prior
        weights, targets = _working(answers, *_logits(self.people, items), self.floor)
        precision = np.linalg.inv(covariance)
        information = (weights.T @ self.people.squares).reshape(items.covariances.shape)
        evidence = targets.T @ self.people.means + precision @ mean
        return _step(items.means, information + precision + _RIDGE * np.eye(len(mean)), evidence)

    def _people_step(self, answers: Ints) -> Normals:
        weights, targets = _working(answers, *_logits(self.people, self.items), self.floor)
        information = (weights @ self.items.squares).reshape(self.people.covariances.shape)
        evidence = (targets @ self.items.means - information[:, 0])[:, 1:]
        precisions = information[:, 1:, 1:] + np.eye(evidence.shape[1])
        means, covariances = _step(self.people.means[:, 1:], precisions, evidence)
        means = np.column_stack([np.ones(len(means)), means])
        return Normals(means, np.pad(covariances, ((0, 0), (1, 0), (1, 0))))

    def _standardised(self) -> "Factorization":
        """With the people at N(0, I). The steps alone would take very long to bring them there."""
        (mean,), (covariance,) = self.people.pooled()
        change = np.eye(len(mean))
        change[:, 0], change[1:, 1:] = mean, np.linalg.cholesky(covariance[1:, 1:])
        return self._changed(change, np.linalg.inv(change).T.astype(float))

    def _on_principal_axes(self) -> "Factorization":
        """The first factor lies along the mean slope, and the others follow by size."""
        slopes = self.items.means[:, 1:]
        axes = np.linalg.qr(np.column_stack([slopes.mean(axis=0), np.eye(slopes.shape[1])]))[0]
        axes *= np.copysign(1, axes[:, 0] @ slopes.mean(axis=0))
        _, sizes, turn = np.linalg.svd(slopes @ axes[:, 1:], full_matrices=False)
        kept = turn[sizes > _WEAKEST * len(slopes) ** 0.5]
        change = np.pad(np.column_stack([axes[:, 0], axes[:, 1:] @ kept.T]), (1, 0))
        change[0, 0] = 1
        return self._changed(change, change)

    def _changed(self, of_items: Floats, of_people: Floats) -> "Factorization":
        items, prior = self.items.times(of_items), self.prior.times(of_items)
        return replace(self, people=self.people.times(of_people), items=items, prior=prior)


def _floor(answers: Ints) -> float:
    """The chance of a right guess with which a small model best predicts some hidden answers."""
    hidden = (np.random.default_rng(0).random(answers.shape) < _HIDDEN) & (answers >= 0)
    shown, best, highest = np.where(hidden, np.int8(UNANSWERED), answers), 0.0, -np.inf
    for floor in _FLOORS:
        fit = Factorization._start(shown, _TRIAL_FACTORS, floor)._after(_TRIAL_CYCLES)
        logits, squares = (each[hidden] for each in _logits(fit.people, fit.items))
        if (found := _log_likelihood(answers[hidden], logits, squares, floor)) <= highest:
            break
        best, highest = floor, found
    return best


def _sample(answers: Ints) -> Ints:
    count = answers.shape[1]
    return answers[:, np.sort(np.random.default_rng(0).permutation(count)[:_MOST_ITEMS])]


def _logits(people: Normals, items: Normals) -> tuple[Floats, Floats]:
    """Each answer's mean logit, and its mean square."""
    return people.means @ items.means.T, people.squares @ items.squares.T


def _step(means: Floats, precisions: Floats, evidence: Floats) -> Normals:
    covariances = inverses(precisions)
    steps = np.einsum("ipq,iq->ip", covariances, evidence) - means
    steps /= np.maximum(1, np.linalg.norm(steps, axis=1, keepdims=True) / _LONGEST_STEP)
    return Normals(means + steps, covariances)


@kernel
def _working(answers: Ints, logits: Floats, squares: Floats, floor: float) -> tuple[Floats, Floats]:
    """In place of its arguments: the weights of Fisher scoring, and weighted working responses."""
    for person in range(len(logits)):
        marks, means, others = answers[person], logits[person], squares[person]
        for item in range(len(means)):
            logit, given = means[item], marks[item] >= 0
            gradient, weight = mean_score(marks[item], logit, others[item] - logit**2, floor)
            others[item], means[item] = given * weight, given * (gradient + weight * logit)
    return squares, logits


@kernel
def _log_likelihood(answers: Ints, logits: Floats, squares: Floats, floor: float) -> float:
    found = 0.0
    for at in range(len(answers)):
        chance = mean_curve(logits[at], squares[at] - logits[at] ** 2, floor)[0]
        found += np.log((chance if answers[at] else 1 - chance) + 1e-12)
    return found
