"""What is to be estimated, as one vector, and the bank that a vector stands for.

The vector holds each item's slots, then the parameters that items share, then the populations'.
Free asymptotes are held as logits. Whatever is fixed keeps its place, and has no gradient.
"""

from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.lazy import lazy
from ogive.calibration.model.blocks import Blocks, inverse_root, times
from ogive.calibration.model.derivatives import Slots
from ogive.calibration.model.populations import MOST_SHRINKAGE, Populations
from ogive.irt import Bank
from ogive.irt.families import names_where

_LONGEST_STEP = 2.0  # logits

#: The rows of the bank that a table is of.
Items = Ints | slice
_ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Parameters:
    """`bank` holds the starting and the fixed values.

    `free` (items, slots) marks each item's own parameters. `shared` gives a slot's position among
    the shared ones, such as a 1PL slope, or -1. `links` (items, slots, slots) maps those entries to
    the slopes and intercepts. It is the identity unless a parameter follows from others, as an
    intercept does from the slope when b is fixed.
    """

    bank: Bank
    free: Mask
    shared: Ints
    links: Floats
    populations: Populations

    @classmethod
    def all_fixed(cls, bank: Bank, populations: Populations) -> "Parameters":
        """Only the populations are unknown."""
        shape = len(bank), Slots.of(bank).count
        links = np.tile(np.eye(shape[1]), (len(bank), 1, 1))
        return cls(bank, np.zeros(shape, bool), np.full(shape, -1), links, populations)

    @lazy
    def slots(self) -> Slots:
        return Slots.of(self.bank)

    @lazy
    def traits(self) -> int:
        return len(self.bank.traits)

    @lazy
    def varies(self) -> Mask:
        """(items, slots): the parameters that depend on anything estimated."""
        return times(np.abs(self.links), (self.free | (self.shared >= 0)).astype(float)) > 0

    @lazy
    def estimated(self) -> Mask:
        """The items that are not wholly fixed. The others are anchors."""
        return np.count_nonzero(self.varies, axis=1) > 0  # type: ignore[no-any-return]

    @lazy
    def measures(self) -> Mask:
        """(items, traits): which traits each estimated item measures."""
        return (self.bank.slopes != 0) & self.estimated[:, None]  # type: ignore[no-any-return]

    @lazy
    def shared_count(self) -> int:
        return int(self.shared.max()) + 1

    @lazy
    def free_entries(self) -> Mask:
        """The entries of the vector that are estimated."""
        shared = np.ones(self.shared_count, bool)
        return np.concatenate([self.free.ravel(), shared, self.populations.free])

    @lazy
    def count(self) -> int:
        return int(self.free_entries.sum())

    @lazy
    def standardiser(self) -> Floats:
        """(items, slots, slots): from parameters to what they would be, were the starting
        population's means 0 and its SDs 1. Priors and limits are stated in those terms."""
        slots, start = self.slots, self.populations.start
        matrix = np.tile(np.eye(slots.count), (len(self.bank), 1, 1))
        matrix[:, slots.slopes, slots.slopes] *= start.sd
        matrix[:, slots.intercepts, slots.slopes] = self.multipliers[:, :, None] * start.mean
        return matrix

    @lazy
    def multipliers(self) -> Floats:
        """(items, intercepts): the multiple of z that each intercept is added to, at the start."""
        return np.nan_to_num(self.bank.weights, nan=1.0) * np.isfinite(self.bank.intercepts)

    def start(self) -> Floats:
        bank, start = self.bank, self.populations.start
        asymptotes = np.column_stack([bank.lower, bank.upper])
        free = asymptotes[self.free[:, -2:]]
        asymptotes[self.free[:, -2:]] = np.log(free / (1 - free))
        weights = bank.weights[:, : self.slots.weights.stop - self.slots.weights.start]
        table = np.nan_to_num(np.hstack([bank.slopes, bank.intercepts, weights, asymptotes]))
        return self.vector(table, self.populations.vector(start.mean, start.covariance))

    def vector(self, table: Floats, populations: Floats) -> Floats:
        """The inverse of `table`. A shared parameter is the mean of its items' values."""
        entries = np.linalg.solve(self.links, table[..., None])[..., 0].astype(float)
        shared = self._summed(entries) / self._summed(np.ones_like(entries))
        return np.concatenate([entries.ravel(), shared, populations])

    def table(self, x: Floats) -> Floats:
        """(items, slots): every item's parameters. It is linear in `x`."""
        own = x[: self.free.size].reshape(self.free.shape)
        return times(self.links, np.where(self.shared < 0, own, x[self.free.size + self.shared]))

    def population_part(self, x: Floats) -> Floats:
        return x[self.free.size + self.shared_count :]

    def standard(self, x: Floats) -> Floats:
        return times(self.standardiser, self.table(x))

    def bank_at(self, x: Floats) -> Bank:
        slots, table, bank = self.slots, self.table(x), self.bank
        lower, upper = asymptotes(table, self.free).T
        absent, weights = np.isnan(bank.intercepts), table[:, slots.weights]
        return Bank(
            table[:, slots.slopes],
            np.where(absent, np.nan, table[:, slots.intercepts]),
            ids=bank.ids,
            traits=bank.traits,
            models=bank.models,
            weights=np.where(absent, np.nan, weights) if weights.size else None,
            lower=lower,
            upper=upper,
        )

    def rates(self, x: Floats) -> Floats:
        """(items, slots): how fast each parameter moves with its entry in the table."""
        rates, limits = np.ones(self.free.shape), asymptotes(self.table(x), self.free)
        rates[:, -2:] = limits * (1 - limits)
        return rates

    def in_entries(self, gradient: Floats, information: Floats) -> tuple[Floats, Floats]:
        """Derivatives in the table's parameters, as derivatives in each item's entries."""
        return times(self.links.mT, gradient), self.links.mT @ information @ self.links

    def gathered(
        self, items: tuple[Floats, Floats], populations: tuple[Floats, Floats]
    ) -> tuple[Floats, Blocks]:
        """The vector's gradient, and the inverse square root of its information's blocks."""
        (gradient, information), count = self.in_entries(*items), self.shared_count
        rest = np.zeros((count + len(populations[0]),) * 2)
        rest[count:, count:] = populations[1]
        item, p, q = self._shared_pairs
        np.add.at(rest, (self.shared[item, p], self.shared[item, q]), information[item, p, q])
        whole = np.concatenate([gradient.ravel(), self._summed(gradient), populations[0]])
        rest = inverse_root(rest, self.free_entries[self.free.size :])
        return whole * self.free_entries, Blocks(inverse_root(information, self.free), rest)

    def damped(self, x: Floats, step: Floats) -> Floats:
        """The step, shortened for each item, or for all the rest, that it would take too far."""
        size = self.free.size
        own, rest = np.append(step[:size], 0 * step[size:]), np.append(0 * step[:size], step[size:])
        populations = self.populations.overreach(*map(self.population_part, (x, step)))
        shared = self.overreach(self.table(x), self.table(rest)).max() if self.shared_count else 0
        excess = np.maximum(1, self.overreach(self.table(x), self.table(own)))
        shortened = step[:size].reshape(self.free.shape) / excess[:, None]
        return np.append(shortened, step[size:] / max(1, populations, shared))

    def overreach(self, table: Floats, change: Floats, items: Items = _ALL) -> Floats:
        """For each item, how many times longer the change is than can be trusted."""
        gaps, closing = self._gaps(table), self._gaps(-change)
        shrinkage = np.divide(closing, gaps, out=np.zeros_like(gaps), where=self._ordered[items])
        length = np.abs(times(self.standardiser[items], change)).max(axis=1)
        return np.maximum(length / _LONGEST_STEP, shrinkage.max(axis=1) / MOST_SHRINKAGE)  # type: ignore[no-any-return]

    def in_order(self, tables: Floats, items: Items) -> Mask:
        """Which of these (items, any number, slots) parameters make a valid item."""
        return np.count_nonzero((self._gaps(tables) <= 0) & self._ordered[items, None], axis=2) == 0  # type: ignore[no-any-return]

    def multipliers_in(self, tables: Floats, items: Items) -> Floats:
        """`multipliers` for (items, any number, slots) parameters."""
        found = np.repeat(self.multipliers[items, None], tables.shape[1], axis=1)
        if (weights := tables[..., self.slots.weights]).size:
            return np.where(self.varies[items, None, self.slots.weights], weights, found)
        return found

    def rescaled(
        self, tables: Floats, origin: Floats, unit: Floats | float, items: Items
    ) -> Floats:
        """(items, any number, slots) parameters on the scale of (θ - origin) / unit."""
        slots, moved = self.slots, tables.copy()
        shifts = (tables[..., slots.slopes] * origin).sum(axis=2, keepdims=True)
        moved[..., slots.intercepts] += self.multipliers_in(tables, items) * shifts
        moved[..., slots.slopes] *= unit
        if (weighted := self.varies[items, slots.weights].any(axis=1)).any():
            # Such an item's first slope is fixed, so its weights take up the change.
            first = (self.bank.slopes[items] != 0).argmax(axis=1)
            factors = np.where(weighted, np.resize(unit, self.traits)[first], 1)[:, None, None]
            moved[..., slots.slopes] /= factors
            moved[..., slots.weights] *= factors
        return moved

    def _gaps(self, table: Floats) -> Floats:
        falls = -np.diff(table[..., self.slots.intercepts])
        return np.concatenate([falls, np.diff(table[..., -2:])], axis=-1)

    @lazy
    def _ordered(self) -> Mask:
        """Which of the `_gaps` must stay positive."""
        falling = np.isin(self.bank.models, names_where(lambda family: family.ordered))
        intercepts = falling[:, None] & np.isfinite(self.bank.intercepts[:, 1:])
        return np.column_stack([intercepts, self.free[:, -2:].all(axis=1)])

    @lazy
    def _shared_pairs(self) -> tuple[Ints, ...]:
        return np.nonzero((self.shared[:, :, None] >= 0) & (self.shared[:, None] >= 0))

    def _summed(self, entries: Floats) -> Floats:
        """Over the slots that hold each shared parameter."""
        held = self.shared >= 0
        return np.bincount(self.shared[held], entries[held]).astype(float)


def asymptotes(table: Floats, free: Mask) -> Floats:
    """(…, 2): the lower and the upper one, from a table in which the `free` ones are logits."""
    logits = np.clip(table[..., -2:], -35, 35)  # past which 1 - P would round to 0
    return np.where(free[..., -2:], 1 / (1 + np.exp(-logits)), table[..., -2:])
