"""Each item's marginal likelihood at many points, from one E-step's gradient and information."""

from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats
from ogive.calibration.bayes.batches import Batch
from ogive.calibration.model.blocks import times
from ogive.irt.priors import Normal

_RIDGE_LIMITS = 0.4, 1.25  # as shares of the median direction's information
_FEWEST = 2.0  # people, per unit of the residuals' length
_PSEUDO_PEOPLE, _MATCHING_STEPS = 10, 3
_TAKERS_SDS = np.array([1.2, 0.3])  # the widest and the narrowest, in the population's


class ItemDerivatives(NamedTuple):
    """The likelihood's, at a batch's centre and in its free parameters.

    `complete` is the information were abilities known. It shows who took each item, and is None
    if everyone did.
    """

    gradient: Floats
    information: Floats
    complete: Floats | None


def log_likelihood(
    batch: Batch,
    population: Normal,
    centre: Floats,
    changes: Floats,
    tables: Floats,
    derivatives: ItemDerivatives,
) -> Floats:
    """(items, samples): the marginal log-likelihood, less its value at the centre.

    Its gradient and curvature are the E-step's. Its shape farther out, which is far from normal in
    a small pilot, is that of the most typical answers that would give this gradient. For 2PL and
    partial credit items the gradient is a sufficient statistic, so little is lost.
    """
    gradient, information, complete = derivatives
    here, scores = batch.scores(centre, population)
    nodes, k = batch.unit_nodes[1][:, None], batch.parameters.traits
    ridged = batch.free[0, -2:].any()
    plain = batch.unit_nodes[0].shape[1] == 1 and batch.free[0, : k + 1].sum() == 2
    if ridged and plain and complete is not None:
        nodes = _takers(batch, population, here, scores, complete)
    expected = nodes[:, None] * here
    fisher = fisher_information(expected, scores)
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
    if ridged:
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


def fisher_information(counts: Floats, scores: Floats) -> Floats:
    """(items, free parameters, free parameters): the information in these expected counts."""
    return np.einsum("gcip,gciq->ipq", scores * counts[..., None], scores)  # type: ignore[no-any-return]


def _takers(
    batch: Batch, population: Normal, probabilities: Floats, scores: Floats, information: Floats
) -> Floats:
    """(nodes, items): the normal distribution of ability that would give this information.

    An adaptive test gives an item to a narrow range of people, who say far less about an asymptote
    than the population would. The first two parameters are the one slope and the intercept.
    """
    trait = batch.free_slots[:, 0]
    theta, sd = batch.nodes(population)[:, trait], population.sd[trait]
    mean, precision = population.mean[trait], sd**-2.0

    def weights() -> Floats:
        bell = np.exp(-precision * (theta - mean) ** 2 / 2)
        return bell / bell.sum(axis=0)  # type: ignore[no-any-return]

    def moments(blocks: Floats) -> tuple[Floats, Floats]:
        """The mean and precision of ability, weighted by what it says about the intercept."""
        total = np.abs(blocks[:, 1, 1]) + 1e-100
        centre = blocks[:, 0, 1] / total
        return centre, 1 / np.maximum(blocks[:, 0, 0] / total - centre**2, 0.01 * sd**2)

    def expected() -> Floats:
        return fisher_information(weights()[:, None] * probabilities, scores[..., :2])

    centre, sharpness = moments(information[:, :2, :2] + _PSEUDO_PEOPLE * expected())
    for _ in range(_MATCHING_STEPS):
        # As if the item's information were a normal curve too, so that precisions add.
        found, tightness = moments(expected())
        change = (
            np.clip(precision + sharpness - tightness, *(_TAKERS_SDS[:, None] * sd) ** -2.0)
            - precision
        )
        moved = centre * (tightness + change) - found * tightness + precision * mean
        precision = precision + change
        mean = np.clip(moved / precision, theta[0] + sd, theta[-1] - sd)
    return weights()
