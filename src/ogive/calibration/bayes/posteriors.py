"""Each item's posterior, by importance sampling, and the plain curve nearest to its mean curve."""

from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Floats
from ogive.calibration.bayes.batches import Batch
from ogive.calibration.bayes.likelihood import ItemDerivatives, fisher_information, log_likelihood
from ogive.calibration.bayes.prior import Features
from ogive.calibration.model.blocks import times
from ogive.irt.priors import Normal

_FEWEST_SAMPLES, _MOST_TEMPERINGS = 8, 8  # the effective number
_FITTING_STEPS, _FITTING_RIDGE = 5, 1e-4


@dataclass(frozen=True, eq=False)
class Samples:
    """Points about a batch's `centre`. `log_ratios` is the likelihood over the proposal's density.

    `changes` are in the free parameters, and were drawn to suit the covariance `proposal`.
    """

    batch: Batch
    population: Normal
    centre: Floats
    proposal: Floats
    changes: Floats
    log_ratios: Floats
    features: Features

    @classmethod
    def draw(
        cls,
        batch: Batch,
        population: Normal,
        centre: Floats,
        covariance: Floats,
        derivatives: ItemDerivatives,
    ) -> "Samples":
        count = covariance.shape[1]
        unit = batch.unit_samples[..., :count]
        changes = (1 + 0.6 / max(count, 2)) * unit @ np.linalg.cholesky(covariance).mT
        tables = centre[:, None] + changes @ batch.basis
        logs = log_likelihood(batch, population, centre, changes, tables, derivatives)
        logs[~batch.parameters.in_order(tables, batch.items)] = -np.inf
        standard = batch.parameters.rescaled(tables, population.mean, population.sd, batch.items)
        features = Features.of(batch, standard)
        log_ratios = logs + (unit**2).sum(axis=2) / 2
        return cls(batch, population, centre, covariance, changes, log_ratios, features)

    def weights(self, log_prior: Floats) -> Floats:
        logs = self.log_ratios + log_prior
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        # A lone sample that outweighs the rest is more likely an artefact than a second mode.
        for _ in range(_MOST_TEMPERINGS):
            few = weights.sum(axis=1) ** 2 < _FEWEST_SAMPLES * (weights**2).sum(axis=1)
            weights[few] **= 0.6
        return weights / weights.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def moments(self, weights: Floats) -> tuple[Floats, Floats]:
        """The posterior mean of the change, and its covariance."""
        mean = times(self.changes.mT, weights)
        apart = self.changes - mean[:, None]
        covariance = (apart * weights[..., None]).mT @ apart
        # Where a few samples hold all the weight, they understate the spread.
        doubt = np.minimum(1, (mean.shape[1] + 1) * (weights**2).sum(axis=1))[:, None, None]
        return mean, (1 - doubt) * covariance + doubt * self.proposal

    def nearest_curve(self, weights: Floats, error: Floats) -> Floats:
        """(items, slots): the parameters whose curve diverges least from the posterior's mean one.

        That mean is also over an error in the origin, of which (items, traits) `error` is one SD.
        """
        batch, population = self.batch, self.population
        errors = batch.unit_samples[..., -1:] * error[:, None]
        tables = self.centre[:, None] + self.changes @ batch.basis
        tables = batch.parameters.rescaled(tables, errors, 1.0, batch.items)
        curves = batch.probabilities(tables, population)
        target = np.einsum("gcim,im->gci", curves, weights)
        # The fit must be closest where the item will be given, which is where it is least certain.
        uses = np.sqrt(batch.unit_nodes[1])[:, None] * (1 + 1e-6 - (target**2).sum(axis=1)) ** 2
        uses /= uses.sum(axis=0)
        table = self.centre + times(batch.basis.mT, self.moments(weights)[0])
        moved = np.zeros_like(self.changes[:, 0])
        for _ in range(_FITTING_STEPS):
            fitted, scores = batch.scores(table, population)
            gradient = np.einsum("gi,gci,gcip->ip", uses, target - fitted, scores)
            information = fisher_information(
                uses[:, None] * fitted, scores
            ) + _FITTING_RIDGE * np.eye(moved.shape[1])
            step = times(
                np.linalg.inv(information).astype(float), gradient - _FITTING_RIDGE * moved
            )
            excess = batch.parameters.overreach(table, times(batch.basis.mT, step), batch.items)
            step /= np.maximum(1, excess)[:, None]
            table, moved = table + times(batch.basis.mT, step), moved + step
        return table
