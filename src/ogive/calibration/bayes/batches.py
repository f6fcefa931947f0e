"""Items of one shape side by side, so that many values of their parameters can be tried at once."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.lazy import lazy
from ogive.calibration.model.parameters import Parameters, asymptotes
from ogive.irt import tables
from ogive.irt.families import FAMILY, pack
from ogive.irt.priors import Normal

_CELLS = 2**19  # items × samples × nodes × categories in a batch
_GRID = np.linspace(-4, 4, 21)
_SCATTERED_NODES = 64
_NUDGE = 1e-5
_ROTATIONS = 256


@dataclass(frozen=True, eq=False)
class Batch:
    """Items with the same model, categories and kinds of free parameter.

    A `table` is (items, any number, slots), and a `change` is (items, any number, free parameters).
    """

    parameters: Parameters
    items: Ints

    @classmethod
    def all_of(cls, parameters: Parameters) -> Iterator["Batch"]:
        """Every item that has parameters of its own."""
        bank, free, k = parameters.bank, parameters.free, parameters.traits
        models = np.unique(bank.models, return_inverse=True)[1]
        loadings = np.count_nonzero(bank.slopes, axis=1)
        shapes = np.column_stack(
            [models, bank.categories, loadings, free[:, :k].sum(1), free[:, k:]]
        )
        kinds = np.unique(shapes, axis=0, return_inverse=True)[1]
        for kind in np.unique(kinds[np.count_nonzero(free, axis=1) > 0]):
            whole = cls(parameters, np.flatnonzero(kinds == kind))
            cells = len(whole.items) * whole.samples * len(whole.unit_nodes[1]) * whole.categories
            for items in np.array_split(whole.items, min(1 + cells // _CELLS, len(whole.items))):
                yield cls(parameters, items)

    @lazy
    def model(self) -> str:
        return self.parameters.bank.models[self.items[0]]  # type: ignore[no-any-return]

    @lazy
    def categories(self) -> int:
        return int(self.parameters.bank.categories[self.items[0]])

    @lazy
    def free(self) -> Mask:
        return self.parameters.free[self.items]

    @lazy
    def free_slots(self) -> Ints:
        """(items, free parameters)."""
        return np.nonzero(self.free)[1].reshape(len(self.items), -1)

    @lazy
    def samples(self) -> int:
        """How many points stand for each item's posterior."""
        count = self.free_slots.shape[1]
        return max(64 * min(count, 6), 8 * count)

    @property
    def unit_samples(self) -> Floats:
        """(items, samples, free parameters + 1): standard normal points.

        Each item's are turned a way of their own. A learned prior would otherwise fit their gaps.
        """
        ids, size = self.parameters.bank.ids, self.free_slots.shape[1] + 1
        turns = [zlib.crc32(ids[item].encode()) % _ROTATIONS for item in self.items]
        return normal_points(self.samples, size) @ _rotations(size)[turns]

    @lazy
    def basis(self) -> Floats:
        """(items, free parameters, slots): how the table moves with each."""
        links = self.parameters.links[self.items].mT
        return np.take_along_axis(links, self.free_slots[..., None], axis=1)

    @lazy
    def unit_nodes(self) -> tuple[Floats, Floats]:
        """Standard normal nodes (nodes, 1 or traits) and weights. One trait needs only a line."""
        if np.count_nonzero(self.parameters.bank.slopes[self.items[0]]) == 1:
            weights = np.exp(-(_GRID**2) / 2)
            return _GRID[:, None], weights / weights.sum()
        count = max(_SCATTERED_NODES, 4 * self.parameters.traits)
        return normal_points(count, self.parameters.traits), np.full(count, 1 / count)

    def own_block(self, matrices: Floats) -> Floats:
        """The free parameters' part of each item's (slots, slots) matrix."""
        slots = self.free_slots
        return matrices[self.items[:, None, None], slots[..., None], slots[:, None]]

    def nodes(self, population: Normal) -> Floats:
        unit = self.unit_nodes[0]
        spread = unit * population.sd if unit.shape[1] == 1 else unit @ population.roots[0].T
        return population.mean + spread

    def probabilities(self, table: Floats, population: Normal) -> Floats:
        """(nodes, categories, items, any number). Parameters out of order give nonsense, not 0."""
        slots, rows, top = (
            self.parameters.slots,
            table.reshape(-1, table.shape[2]),
            self.categories - 1,
        )
        limits = asymptotes(table, self.free[:, None]).reshape(-1, 2)
        weights = self.parameters.multipliers_in(table, self.items)
        codes = np.full(len(rows), self.parameters.bank.curves[self.items[0], FAMILY], np.int64)
        steps = rows[:, slots.intercepts][:, :top], weights.reshape(len(rows), -1)[:, :top]
        z = tables.projections(rows[:, slots.slopes].copy(), self.nodes(population))
        found = tables.probabilities(pack(codes, *steps, *limits.T), z, self.categories)
        return np.maximum(found, 1e-300, out=found).reshape(len(z), -1, *table.shape[:2])

    def scores(self, table: Floats, population: Normal) -> tuple[Floats, Floats]:
        """At one (items, slots) table: P, and the derivatives of log P in the free parameters."""
        nudges = _NUDGE * np.concatenate([0 * self.basis[:, :1], self.basis, -self.basis], axis=1)
        found = self.probabilities(table[:, None] + nudges, population)
        up, down = np.split(found[..., 1:], 2, axis=-1)
        return found[..., 0], np.log(up / down) / (2 * _NUDGE)


@cache
def _rotations(size: int) -> Floats:
    normals = np.random.default_rng(0).standard_normal((_ROTATIONS, size, size))
    return np.linalg.qr(normals)[0].astype(float)


@cache
def normal_points(count: int, dimensions: int) -> Floats:
    """Evenly spread points in opposite pairs, with exactly the standard normal's covariance.

    They come from Richtmyer's sequence, which steps by the square root of a prime on each axis.
    """
    from scipy.special import ndtri

    candidates = range(2, 20 + 10 * dimensions)
    primes = [n for n in candidates if all(n % d for d in range(2, int(n**0.5) + 1))]
    steps = np.append(1 / count, np.sqrt(primes[: dimensions - 1]))
    half = ndtri((np.arange(count // 2)[:, None] + 0.5) * steps % 1)
    values, vectors = np.linalg.eigh(half.T @ half / len(half))
    half = half @ (vectors / np.sqrt(values)) @ vectors.T
    return np.vstack([half, -half])
