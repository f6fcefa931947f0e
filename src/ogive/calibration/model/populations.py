"""The groups' normal distributions of ability, as a part of the parameter vector.

Each group has its means and then the lower triangle of its covariance, or just its variances if the
traits are independent. Where no item fixes a trait's origin or unit, the groups taken together have
mean 0 or variance 1 in it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._core.arrays import Floats, Mask
from ogive._core.lazy import lazy
from ogive.calibration.model.blocks import symmetric
from ogive.irt.priors import Normal

#: In one step: of a variance, or of a gap between parameters that must not cross.
MOST_SHRINKAGE = 0.7


@dataclass(frozen=True, eq=False)
class Populations:
    """`start` holds the starting and the fixed values, and `sizes` how many are in each group.

    The masks have one entry per trait. Covariances that are not free are 0. In a bifactor model
    only the `general` trait's mean can move: the specific traits' would be confounded with it.
    """

    start: Normal
    free_means: Mask
    free_variances: Mask
    sizes: tuple[float, ...] = (1.0,)
    free_covariances: bool = True
    general: int | None = None

    @lazy
    def free(self) -> Mask:
        """The first group is the reference: what identification fixes is fixed in its entries."""
        rows, columns = self._triangle
        means = (np.arange(self.start.traits) == self.general) | (self.general is None)
        free = np.tile(np.append(means, np.ones(len(rows), bool)), (len(self.sizes), 1))
        free[0] &= np.append(self.free_means, (rows != columns) | self.free_variances[rows])
        return free.ravel()

    def vector(self, means: Floats, covariances: Floats) -> Floats:
        """From one distribution for all the groups, or from one for each."""
        entries = np.concatenate([means, covariances[..., *self._triangle]], axis=-1)
        return np.broadcast_to(entries, (len(self.sizes), entries.shape[-1])).ravel()

    def at(self, x: Floats) -> list[Normal]:
        return list(map(Normal, *self._unpacked(self._standardised(x))))

    def pooled(self, x: Floats) -> Normal:
        """The normal distribution with the mean and covariance of everyone together."""
        means, covariances = self._unpacked(self._standardised(x))
        mean = self._shares @ means
        apart = means - mean
        covariance = np.tensordot(self._shares, covariances + apart[:, None] * apart[..., None], 1)
        fixed = np.diag(~self.free_variances)  # and so exact, but for rounding
        return Normal(
            np.where(self.free_means, mean, self.start.mean),
            np.where(fixed, self.start.covariance, covariance),
        )

    def likelihood_terms(self, prior: Normal, moments: Floats) -> tuple[Floats, Floats]:
        """One group's gradient and information, from its sum of vvᵀ for v = (θ, 1)."""
        centring = np.column_stack([np.eye(prior.traits), -prior.mean])
        people, scatter = moments[-1, -1], centring @ moments @ centring.T
        precision = prior.precisions[0]
        in_covariance = precision @ (scatter - people * prior.covariance) @ precision / 2
        in_mean = precision @ centring @ moments[-1]
        return self.terms(in_mean, people * precision, in_covariance, precision, people)

    def terms(
        self,
        in_mean: Floats,
        mean_information: Floats,
        in_covariance: Floats,
        precision: Floats,
        people: float,
    ) -> tuple[Floats, Floats]:
        """The gradient and information of one group's entries, from the gradients in its mean and
        covariance. The covariance has the information of this many `people`."""
        k, (rows, columns) = len(in_mean), self._triangle
        twice = 2.0 - (rows == columns)
        pairs = precision[rows][:, rows] * precision[columns][:, columns]
        pairs += precision[rows][:, columns] * precision[columns][:, rows]
        information = np.zeros((k + len(rows),) * 2)
        information[:k, :k] = mean_information
        information[k:, k:] = people / 4 * pairs * np.outer(twice, twice)
        return np.append(in_mean, twice * in_covariance[rows, columns]), information

    def in_vector(self, x: Floats, gradients: Floats, blocks: Floats) -> tuple[Floats, Floats]:
        """The gradient and information in `x`, from each group's `terms`."""
        # A complex step differentiates without rounding error.
        rates = self._standardised(x + 1e-30j * np.eye(len(x))).imag * 1e30
        weighted = np.einsum("xgp,gpq->xgq", rates.reshape(len(x), *gradients.shape), blocks)
        return rates @ gradients.ravel(), weighted.reshape(rates.shape) @ rates.T

    def overreach(self, x: Floats, step: Floats) -> float:
        """How many times longer the step is than can be trusted."""
        whiteners = np.linalg.inv(np.linalg.cholesky(self._unpacked(x)[1]))
        shifts, widenings = self._unpacked(step)
        ratios = np.linalg.eigvalsh(whiteners @ widenings @ whiteners.mT)
        moved = np.abs(whiteners @ shifts[..., None]).max()
        return float(max(-ratios.min() / MOST_SHRINKAGE, ratios.max() / 4, moved / 2))

    @lazy
    def _triangle(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The covariance's entries that are in the vector."""
        k = self.start.traits
        return np.tril_indices(k) if self.free_covariances else (np.arange(k), np.arange(k))

    @lazy
    def _shares(self) -> Floats:
        return np.array([size / sum(self.sizes) for size in self.sizes])

    def _unpacked(self, x: Floats) -> tuple[Floats, Floats]:
        k, table = self.start.traits, x.reshape(len(self.sizes), -1)
        triangles = np.zeros((len(table), k, k))
        triangles[:, *self._triangle] = table[:, k:]
        return table[:, :k], symmetric(triangles)

    def _standardised(self, x: NDArray[Any]) -> NDArray[Any]:
        """From the reference group's origin and unit to everyone's, along the last axis."""
        if len(self.sizes) == 1:
            return x
        k, (rows, columns) = self.start.traits, self._triangle
        table = x.reshape(*x.shape[:-1], len(self.sizes), -1)
        means, spreads, shares = table[..., :k], table[..., k:], self._shares[None]
        mean = shares @ means
        variance = shares @ (spreads[..., rows == columns] + (means - mean) ** 2)
        unit = np.where(self.free_variances, 1, np.sqrt(variance))
        means = (means - mean * ~self.free_means) / unit
        spreads = spreads / (unit[..., rows] * unit[..., columns])
        return np.concatenate([means, spreads], axis=-1).reshape(x.shape)
