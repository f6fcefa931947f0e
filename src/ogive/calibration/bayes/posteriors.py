"""Each item's posterior, by importance sampling, and the plain curve nearest to its mean curve."""

from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Floats
from ogive.calibration.bayes.batches import Batch
from ogive.calibration.bayes.prior import Features
from ogive.calibration.model.blocks import times
from ogive.irt.priors import Normal

_RIDGE_LIMITS = 0.4, 1.25  # as shares of the median direction's information
_FEWEST = 2.0  # people, per unit of the residuals' length
_FITTING_STEPS, _FITTING_RIDGE = 5, 1e-4


@dataclass(frozen=True, eq=False)
class Samples:
    """Points about a batch's `centre`. `log_ratios` is the likelihood over the proposal's density.

    `changes` are in the free parameters, and `tables` are the slots that they lead to.
    """

    batch: Batch
    population: Normal
    centre: Floats
    changes: Floats
    tables: Floats
    log_ratios: Floats
    features: Features

    @classmethod
    def draw(
        cls,
        batch: Batch,
        population: Normal,
        centre: Floats,
        covariance: Floats,
        gradient: Floats,
        information: Floats,
    ) -> "Samples":
        """The last two are the likelihood's at the centre, in the free parameters."""
        count = covariance.shape[1]
        unit = batch.unit_samples[..., :count]
        changes = (1 + 0.6 / max(count, 2)) * unit @ np.linalg.cholesky(covariance).mT
        tables = centre[:, None] + changes @ batch.basis
        logs = _log_likelihood(batch, population, centre, changes, tables, gradient, information)
        logs[~batch.parameters.in_order(tables, batch.items)] = -np.inf
        standard = batch.parameters.rescaled(tables, population.mean, population.sd, batch.items)
        features = Features.of(batch, standard)
        log_ratios = logs + (unit**2).sum(axis=2) / 2
        return cls(batch, population, centre, changes, tables, log_ratios, features)

    def weights(self, log_prior: Floats) -> Floats:
        logs = self.log_ratios + log_prior
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def moments(self, weights: Floats) -> tuple[Floats, Floats]:
        """The posterior mean of the change, and its covariance."""
        mean = times(self.changes.mT, weights)
        apart = self.changes - mean[:, None]
        return mean, (apart * weights[..., None]).mT @ apart

    def nearest_curve(self, weights: Floats, error: Floats) -> Floats:
        """(items, slots): the parameters whose curve diverges least from the posterior's mean one.

        That mean is also over an error in the origin, of which (items, traits) `error` is one SD.
        """
        batch, population = self.batch, self.population
        errors = batch.unit_samples[..., -1:] * error[:, None]
        tables = batch.parameters.rescaled(self.tables, errors, 1.0, batch.items)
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
            information = _fisher(uses[:, None] * fitted, scores) + _FITTING_RIDGE * np.eye(
                moved.shape[1]
            )
            step = times(
                np.linalg.inv(information).astype(float), gradient - _FITTING_RIDGE * moved
            )
            excess = batch.parameters.overreach(table, times(batch.basis.mT, step), batch.items)
            step /= np.maximum(1, excess)[:, None]
            table, moved = table + times(batch.basis.mT, step), moved + step
        return table


def _log_likelihood(
    batch: Batch,
    population: Normal,
    centre: Floats,
    changes: Floats,
    tables: Floats,
    gradient: Floats,
    information: Floats,
) -> Floats:
    """(items, samples): the marginal log-likelihood, less its value at the centre.

    Its gradient and curvature are the E-step's. Its shape farther out, which is far from normal in
    a small pilot, is that of the most typical answers that would give this gradient. For 2PL and
    partial credit items the gradient is a sufficient statistic, so little is lost.
    """
    nodes, (here, scores) = batch.unit_nodes[1], batch.scores(centre, population)
    expected = nodes[:, None, None] * here
    fisher = _fisher(expected, scores)
    fisher += 1e-9 * np.eye(fisher.shape[1]) * (1e-9 + fisher.max(axis=(1, 2), keepdims=True))
    roots = np.linalg.cholesky(fisher)
    whiteners = np.linalg.inv(roots).astype(float)
    residuals = expected * np.einsum(
        "gcip,ip->gci", scores, times(whiteners.mT @ whiteners, gradient)
    )
    logs = np.log(batch.probabilities(tables, population))
    logs -= np.log(here)[..., None]
    # The effective sample size, in people of known ability, along each sample's direction.
    sizes, axes = np.linalg.eigh(whiteners @ information @ whiteners.mT)
    if batch.free[0, -2:].any():
        # The observed information along an asymptote's ridge is too noisy to follow far.
        usual = np.median(sizes, axis=1, keepdims=True)
        sizes = np.clip(sizes, *(share * usual for share in _RIDGE_LIMITS))
    # There must be enough people to have given such residuals, or the likelihood has no bound.
    fewest = _FEWEST * np.linalg.norm(times(whiteners, gradient), axis=1, keepdims=True)
    sizes = np.maximum(sizes, fewest)
    squares = (changes @ roots @ axes) ** 2 + 1e-300
    people = times(squares, sizes) / squares.sum(axis=2)
    typical, departure = (np.einsum("gci,gcim->im", part, logs) for part in (expected, residuals))
    return people * typical + departure  # type: ignore[no-any-return]


def _fisher(counts: Floats, scores: Floats) -> Floats:
    """(items, free parameters, free parameters): the information in these expected counts."""
    return np.einsum("gcip,gciq->ipq", scores * counts[..., None], scores)  # type: ignore[no-any-return]
