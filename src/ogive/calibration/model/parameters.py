"""What is to be estimated, as one vector, and the bank and population that a vector stands for.

The vector holds each item's slots (slopes, intercepts, asymptotes), then each trait's common 1PL
slope, then the population's means and the lower triangle of its covariance. Free asymptotes are
held as logits. Whatever is fixed keeps its place, and has no gradient.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Mask
from ogive._core.lazy import lazy
from ogive.calibration.em.expectation import Expectation
from ogive.irt import Bank
from ogive.irt.priors import Normal

_LONGEST_STEP = 2.0  # logits
_MOST_SHRINKAGE = 0.7  # of a variance, or of the gap between two parameters that must not cross


class Blocks(NamedTuple):
    """A block-diagonal matrix: a block for each item, and one for the rest of the vector."""

    items: Floats
    rest: Floats

    def __matmul__(self, vector: Floats) -> Floats:
        own = vector[: -len(self.rest)].reshape(len(self.items), -1)
        products = np.einsum("ipq,iq->ip", self.items, own)
        return np.append(products, self.rest @ vector[-len(self.rest) :])

    @property
    def T(self) -> "Blocks":
        return Blocks(self.items.swapaxes(1, 2), self.rest.T)

    def variances(self) -> Floats:
        """The diagonal of RᵀR."""
        return np.append((self.items**2).sum(axis=1), (self.rest**2).sum(axis=0))


def inner(u: Floats, v: Floats) -> float:
    """u·v, without waking the threads of BLAS, which would then compete with ours."""
    return float(np.einsum("i,i", u, v))


@dataclass(frozen=True, eq=False)
class Unknowns:
    """`bank` and `prior` hold the starting and the fixed values.

    `free` (items, slots) marks each item's own unknowns, and `tied` (items, traits) the slopes that
    are common to a trait. `free_means` and `free_variances` have an entry a trait; covariances
    are always free.
    """

    bank: Bank
    prior: Normal
    free: Mask
    tied: Mask
    free_means: Mask
    free_variances: Mask

    @lazy
    def traits(self) -> int:
        return self.prior.traits

    @lazy
    def estimated(self) -> Mask:
        """The items that have unknowns. The others are anchors."""
        return np.count_nonzero(self.free, axis=1) > 0  # type: ignore[no-any-return]

    @lazy
    def measures(self) -> Mask:
        """(items, traits): which traits each item that has unknowns measures."""
        return (self.bank.slopes != 0) & self.estimated[:, None]  # type: ignore[no-any-return]

    @lazy
    def free_rest(self) -> Mask:
        rows, columns = np.tril_indices(self.traits)
        spreads = (rows != columns) | self.free_variances[rows]
        return np.concatenate([self.tied.any(axis=0), self.free_means, spreads])

    @lazy
    def count(self) -> int:
        return int(self.free.sum() + self.free_rest.sum())

    @lazy
    def standardiser(self) -> Floats:
        """(items, slots, slots): from parameters to what they would be, were the starting
        population's means 0 and its SDs 1. Priors and limits are stated in those terms."""
        k, (count, slots) = self.traits, self.free.shape
        matrix = np.tile(np.eye(slots), (count, 1, 1))
        matrix[:, :k, :k] *= np.sqrt(self.prior.covariance.diagonal())
        matrix[:, k:-2, :k] = self.multipliers[:, :, None] * self.prior.mean
        return matrix

    @lazy
    def multipliers(self) -> Floats:
        """(items, intercepts): the multiple of z that each intercept is added to."""
        return np.nan_to_num(self.bank.weights, nan=1.0) * np.isfinite(self.bank.intercepts)

    def start(self) -> Floats:
        bank, prior = self.bank, self.prior
        asymptotes = np.column_stack([bank.lower, bank.upper])
        free = asymptotes[self.free[:, -2:]]
        asymptotes[self.free[:, -2:]] = np.log(free / (1 - free))
        table = np.hstack([bank.slopes, np.nan_to_num(bank.intercepts), asymptotes])
        common = (bank.slopes * self.tied).max(axis=0)
        spreads = prior.covariance[np.tril_indices(self.traits)]
        return np.concatenate([table.ravel(), common, prior.mean, spreads])

    def table(self, x: Floats) -> Floats:
        """(items, slots), with common slopes filled in."""
        k, size = self.traits, self.free.size
        table = x[:size].reshape(self.free.shape).copy()
        table[:, :k] = np.where(self.tied, x[size : size + k], table[:, :k])
        return table

    def standard(self, x: Floats) -> Floats:
        return np.einsum("ipq,iq->ip", self.standardiser, self.table(x))  # type: ignore[no-any-return]

    def bank_at(self, x: Floats) -> Bank:
        k, table, bank = self.traits, self.table(x), self.bank
        lower, upper = self._asymptotes(table).T
        return Bank(
            table[:, :k],
            np.where(np.isnan(bank.intercepts), np.nan, table[:, k:-2]),
            ids=bank.ids,
            traits=bank.traits,
            models=bank.models,
            weights=bank.weights,
            lower=lower,
            upper=upper,
        )

    def prior_at(self, x: Floats) -> Normal:
        return Normal(*self._population(x))

    def rates(self, x: Floats) -> Floats:
        """(items, slots): how fast each parameter moves with its entry in the vector."""
        rates, asymptotes = np.ones(self.free.shape), self._asymptotes(self.table(x))
        rates[:, -2:] = asymptotes * (1 - asymptotes)
        return rates

    def derivatives(self, x: Floats, found: Expectation) -> tuple[Floats, Floats, Floats, Floats]:
        """The gradient and information of the items' slots, then of the population's entries."""
        rates = self.rates(x)
        information = _symmetric(found.information) * rates[:, :, None] * rates[:, None]
        mean, covariance = self._population(x)
        centring = np.column_stack([np.eye(self.traits), -mean])
        moments = _symmetric(found.moments)
        people, scatter = moments[-1, -1], centring @ moments @ centring.T
        precision = np.linalg.inv(covariance).astype(float)
        pull = precision @ (scatter - people * covariance) @ precision / 2
        population = self.population_terms(
            precision @ centring @ moments[-1], people * precision, pull, precision, people
        )
        return found.gradient * rates, information, *population

    def population_terms(
        self, drift: Floats, stiffness: Floats, pull: Floats, precision: Floats, people: float
    ) -> tuple[Floats, Floats]:
        """The gradient and information of the population's entries, from those of its mean, the
        gradient in its covariance, and the number of people whose information that has."""
        from scipy.linalg import block_diag

        rows, columns = np.tril_indices(self.traits)
        twice = 2.0 - (rows == columns)
        pairs = precision[rows][:, rows] * precision[columns][:, columns]
        pairs += precision[rows][:, columns] * precision[columns][:, rows]
        information = block_diag(stiffness, people / 4 * pairs * np.outer(twice, twice))
        return np.append(drift, twice * pull[rows, columns]), information

    def gathered(
        self, by_item: Floats, item_information: Floats, population: Floats, information: Floats
    ) -> tuple[Floats, Blocks]:
        """The vector's gradient, and the inverse square root of its information's blocks."""
        from scipy.linalg import block_diag

        k = self.traits
        common = (by_item[:, :k] * self.tied).sum(axis=0)
        stiffness = (item_information.diagonal(0, 1, 2)[:, :k] * self.tied).sum(axis=0)
        gradient = np.append(by_item * self.free, np.append(common, population) * self.free_rest)
        rest = _inverse_root(block_diag(np.diag(stiffness), information), self.free_rest)
        return gradient, Blocks(_inverse_root(item_information, self.free), rest)

    def tempered(self, x: Floats, step: Floats) -> Floats:
        """The step, shortened for each item, or for the population, that it would take too far."""
        k, size = self.traits, self.free.size
        table, change = self.table(x), self.table(step)
        excess = np.abs(self.standard(step)).max(axis=1) / _LONGEST_STEP
        graded = self.free[:, k + 1 : -2] & np.isnan(self.bank.weights[:, 1:])
        ordered = np.column_stack([graded, self.free[:, -2:].all(axis=1)])
        gaps, closing = (
            np.column_stack([-np.diff(part[:, k:-2]), np.diff(part[:, -2:])])
            for part in (table, -change)
        )
        shrinkage = np.divide(closing, gaps, out=np.zeros_like(gaps), where=ordered).max(axis=1)
        excess = np.maximum(excess, shrinkage / _MOST_SHRINKAGE)
        own = step[:size].reshape(change.shape) / np.maximum(1, excess)[:, None]
        whitener = np.linalg.inv(np.linalg.cholesky(self._population(x)[1]))
        shift, widening = self._population(step)
        ratios = np.linalg.eigvalsh(whitener @ widening @ whitener.T)
        farthest = max(-ratios[0] / _MOST_SHRINKAGE, ratios[-1] / 4, *np.abs(whitener @ shift) / 2)
        common = np.abs(self.standard(step)[:, :k][self.tied]).max(initial=0) / _LONGEST_STEP
        return np.append(own, step[size:] / max(1, farthest, common))

    def _asymptotes(self, table: Floats) -> Floats:
        logits = np.clip(table[:, -2:], -35, 35)  # past which 1 - P would round to 0
        return np.where(self.free[:, -2:], 1 / (1 + np.exp(-logits)), table[:, -2:])

    def _population(self, x: Floats) -> tuple[Floats, Floats]:
        k, rest = self.traits, x[self.free.size :]
        triangle = np.zeros((k, k))
        triangle[np.tril_indices(k)] = rest[2 * k :]
        return rest[k : 2 * k], _symmetric(triangle)


def _symmetric(triangles: Floats) -> Floats:
    return triangles + np.tril(triangles, -1).swapaxes(-1, -2)


def _inverse_root(information: Floats, free: Mask) -> Floats:
    """R with RᵀR the inverse of each block's free part, made positive definite where it is not."""
    both = free[..., :, None] & free[..., None, :]
    matrix = np.where(both, information, np.eye(free.shape[-1]))
    scale = 1 / np.sqrt(np.abs(matrix.diagonal(0, -1, -2)) + 1e-100)
    values, vectors = np.linalg.eigh(matrix * scale[..., :, None] * scale[..., None, :])
    root = vectors / np.sqrt(np.abs(values[..., None, :]) + 1e-10) @ vectors.swapaxes(-1, -2)
    return root * scale[..., None, :] * both  # type: ignore[no-any-return]
