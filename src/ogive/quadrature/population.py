"""Nodes and weights for a whole population, on which any function of the items can be averaged."""

import math

import numpy as np

from ogive._core.arrays import Floats
from ogive.irt import Bank
from ogive.irt.priors import Jeffreys, Prior
from ogive.quadrature.fixed import LEVELS, adaptive_nodes, trapezoid
from ogive.quadrature.trapezoid import eased, spacing_needed


def axis_sizes(bank: Bank, prior: Prior, box: Floats, items: int | None = None) -> list[int]:
    """The points per trait that integrate a product of this many items' curves, by default all."""
    units = np.abs(bank.slopes / np.where(bank.discrimination, bank.discrimination, 1)[:, None])
    curvatures = np.sort(bank.sharpness[:, :1] * units**2, axis=0)[::-1][:items].sum(axis=0)
    curvatures += np.linalg.inv(prior.covariance).diagonal()
    steepest = (bank.sharpness[:, 1:] * units).max(axis=0)
    spacings = map(spacing_needed, curvatures.tolist(), steepest.tolist())
    return [math.ceil(width / h) + 1 for width, h in zip(box[1] - box[0], spacings, strict=True)]


def box_around(prior: Prior, reach: float) -> Floats:
    """(2, traits): `reach` SDs to either side of the mean."""
    return prior.mean + reach * np.outer([-1, 1], prior.sd)


def population_grid(
    bank: Bank, prior: Prior, box: Floats, sizes: list[int], reach: float, cut: bool = False
) -> tuple[Floats, Floats]:
    """A product of trapezoid rules over `box`: nodes (size, traits), and weights that sum to one.

    Nodes over `reach` SDs out are dropped. If the box `cut`s the density off, they crowd its edges.
    """
    axes = [_axis(size, low, high, cut) for size, low, high in zip(sizes, *box, strict=True)]
    shape = [len(points) for points, _ in axes]
    nodes, widths = np.empty((*shape, len(axes))), np.ones(shape)
    for trait, (points, weights) in enumerate(axes):
        along = -1, *[1] * (len(axes) - 1 - trait)
        nodes[..., trait] = points.reshape(along)
        widths *= weights.reshape(along)
    nodes = nodes.reshape(-1, len(axes))
    centred = nodes - prior.mean
    squares = ((centred @ prior.precisions[0]) * centred).sum(axis=1)
    squares -= squares.min()
    near = squares <= reach**2
    nodes, weights = nodes[near], widths.ravel()[near] * np.exp(-squares[near] / 2)
    if isinstance(prior, Jeffreys):
        weights *= np.sqrt(np.abs(np.linalg.det(bank.test_information(nodes))))
    return nodes, weights / weights.sum()


def population_sample(prior: Prior) -> tuple[Floats, Floats]:
    """For many traits: weighted Sobol' points with the population's exact mean and covariance."""
    unit, log_weights = adaptive_nodes(prior.traits, LEVELS - 1)
    weights = np.exp(log_weights - (unit**2).sum(axis=0) / 2)
    weights /= weights.sum()
    whitened = np.linalg.solve(np.linalg.cholesky((unit * weights) @ unit.T), unit)
    return prior.mean + (prior.normal.roots[0] @ whitened).T, weights


def _axis(size: int, low: float, high: float, cut: bool) -> tuple[Floats, Floats]:
    if not cut:
        return trapezoid(size, low, high)
    # Easing doubles the spacing in the middle.
    size = max(2 * size, 40)
    along, slope = np.transpose([eased((point + 0.5) / size) for point in range(size)])
    return low + (high - low) * along, slope
