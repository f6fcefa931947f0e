"""From the posterior mode to a bank whose standard errors of measurement can be believed.

An adaptive test prefers the items whose slopes were overestimated, so with point estimates it stops
early and claims too much. Here each item gets the curve that its posterior predicts for a new
person, under a prior learned from the whole bank.

Each round takes one E-step at the items' posterior means, samples each posterior about that point,
learns the prior from the samples, and puts the people back on the standard scale.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.workers import in_order
from ogive.calibration.bayes.batches import Batch
from ogive.calibration.bayes.likelihood import ItemDerivatives
from ogive.calibration.bayes.posteriors import Samples
from ogive.calibration.bayes.prior import LearnedPrior
from ogive.calibration.bayes.scale import Scale, shared_errors
from ogive.calibration.em.objective import Evaluation, Objective
from ogive.calibration.em.standard_errors import Covariance
from ogive.calibration.fitted_model import FittedModel
from ogive.calibration.model.blocks import times
from ogive.irt.priors import Normal

_MOST_ROUNDS = 6
_SETTLED = 0.15  # the RMS move of the posterior means in one round, in their SDs


def shrunken(mode: FittedModel, objective: Objective, here: Evaluation) -> FittedModel:
    """`here` is the maximum under weak priors, evaluated with the observed information."""
    parameters, stretch = mode.parameters, np.ones(mode.parameters.traits)
    batches, priors = list(Batch.all_of(parameters)), defaultdict[str, LearnedPrior](LearnedPrior)
    at_mode = here.root.items.mT @ here.root.items
    proposals = [batch.own_block(at_mode) for batch in batches]
    has_gaps = len(mode.answers.values) < 0.9 * mode.answers.respondents * len(parameters.bank)
    for rounds in range(1, _MOST_ROUNDS + 1):
        scale, table = Scale.of(parameters, here), parameters.table(here.x)
        complete = objective.at(here.x) if has_gaps and parameters.bank.has_asymptotes else None
        samples = _sampled(batches, proposals, scale.population, here, complete)
        weights = _weighted(samples, priors, passes=2 if rounds == 1 else 1)
        means, covariances = zip(*map(Samples.moments, samples, weights), strict=True)
        stretch = stretch * scale.unit
        moves = [
            mean**2 / each.diagonal(0, 1, 2) for mean, each in zip(means, proposals, strict=True)
        ]
        if rounds == _MOST_ROUNDS or np.concatenate(moves, axis=None).mean() < _SETTLED**2:
            break
        for at, batch in enumerate(batches):
            table[batch.items] += times(batch.basis.mT, means[at])
            factors = np.append(scale.unit, np.ones(table.shape[1]))[batch.free_slots]
            proposals[at] = covariances[at] * factors[:, None] * factors[..., None]
        here = objective.at(scale.vector(table), observed=True)

    errors, own = shared_errors(scale, mode.answers.respondents), np.zeros(parameters.links.shape)
    curves = in_order(
        lambda at: samples[at].nearest_curve(weights[at], errors[batches[at].items]),
        range(len(batches)),
    )
    for batch, curve, covariance in zip(batches, curves, covariances, strict=True):
        table[batch.items], own[batch.items] = curve, batch.basis.mT @ covariance @ batch.basis
    here = objective.at(scale.vector(table))
    if not (scale := Scale.of(parameters, here)).is_standard:
        here = objective.at(scale.halfway())
    return replace(
        mode,
        x=here.x,
        log_likelihood=here.log_likelihood,
        uncertainty=mode.uncertainty and _uncertainty(own, mode.uncertainty.rest, stretch),
    )


def _sampled(
    batches: Sequence[Batch],
    proposals: list[Floats],
    population: Normal,
    here: Evaluation,
    complete: Evaluation | None,
) -> list[Samples]:
    table = batches[0].parameters.table(here.x)

    def draw(at: int) -> Samples:
        batch = batches[at]
        items, basis = batch.items, batch.basis
        derivatives = ItemDerivatives(
            times(basis, here.items[0][items]),
            basis @ here.items[1][items] @ basis.mT,
            complete and basis @ complete.items[1][items] @ basis.mT,
        )
        return Samples.draw(batch, population, table[items], proposals[at], derivatives)

    return list(in_order(draw, range(len(batches))))


def _weighted(samples: list[Samples], priors: dict[str, LearnedPrior], passes: int) -> list[Floats]:
    """Learn each model's prior further, and give the samples' weights under it."""
    for model in dict.fromkeys(each.batch.model for each in samples):
        own = [(each.features, each.log_ratios) for each in samples if each.batch.model == model]
        for _ in range(passes):
            priors[model].learn(own)
    return [each.weights(priors[each.batch.model].log_density(each.features)) for each in samples]


def _uncertainty(own: Floats, rest: Floats, stretch: Floats) -> Covariance:
    """The posteriors' covariance, with what the other parameters' errors added at the mode."""
    values, vectors = np.linalg.eigh(rest)
    vectors[:, : len(stretch)] *= stretch[:, None]
    # They never subtract, but the few directions that Lanczos searched can.
    rest = (vectors * np.maximum(values, 0)[:, None]) @ vectors.mT
    return Covariance(own, rest, np.zeros(own.shape[:2], bool))
