"""Two to six traits: the trapezoid rule on a lattice centred and scaled on each posterior.

The disagreement of the lattice's two halves measures the error of either, which is far above that
of both together. It is moved and refined until they agree, and extended until its rim holds next
to nothing. A Gauss-Hermite product does as well on gentle items, but much worse on steep ones.

During a test the weights are kept, so an answer costs one product at each node until the
posterior has moved or narrowed too far.
"""

import math
from collections.abc import Iterator
from itertools import pairwise, starmap
from typing import Any

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import kernel
from ogive._core.lazy import lazy
from ogive._core.workers import stop_if_abandoned
from ogive.cohort import Patterns
from ogive.quadrature.algebra import total
from ogive.quadrature.bounds import start_inside
from ogive.quadrature.density import Densities, Integrand, density_of
from ogive.quadrature.features import Quadratures
from ogive.quadrature.lattice.fitting import Limits, integrate
from ogive.quadrature.lattice.nodes import (
    AT_ONCE,
    place_nodes,
    unit_lattice,
    weigh_nodes,
)
from ogive.quadrature.lattice.sums import LEAST_REACH, SIZE, SPACING, room_for
from ogive.quadrature.rule import CheckedRule, Moments, Quadrature
from ogive.quadrature.trapezoid import quantile

#: By whether the lattice is kept and the bank has asymptotes: its `Limits` for a tolerance of 1e-3.
#: They were set so that errors stay under about half of that. Only a log-concave tail is sure to
#: keep shrinking.
_LIMITS = {
    (False, False): (1.4, 3e-4, 6e-3, 2.65),
    (False, True): (1.4, 2e-4, 6e-3, 2.65),
    (True, False): (1.4, 16e-4, 25e-3, 3.0),
    (True, True): (1.3, 4.5e-4, 12e-3, 2.65),
}
_POLES = 2 * math.pi**2 * math.sqrt(2)  # The error from an item's poles is as exp(-this/logits).
_BATCH = 2**15  # nodes of each half
_FOR_QUANTILES = 0.55  # of the spacing that suffices for moments

#: How many weights of each half are kept, by the number of traits. Any more are worked out again.
_KEPT = {2: 528, 3: 2064, 4: 16_400, 5: 32_784, 6: 32_784}


class Lattice(CheckedRule):
    name = "fitted lattice"

    @staticmethod
    def suits(integrand: Integrand) -> bool:
        return integrand.patterns.prior.traits in _KEPT

    def moments(self) -> Moments:
        fitted = self._fitted
        return Moments(fitted["mean"].copy(), fitted["covariance"].copy(), self._errors)

    def quadrature(self, row: int) -> Quadrature:
        frames = [part[row : row + 1] for part in self._frames]
        nodes, weights, _ = self._quadratures(row, *frames)
        return Quadrature(nodes, weights, self._errors[row])

    def quadratures(self) -> Iterator[tuple[Quadratures, Floats]]:
        frames = self._frames
        for rows in _batches(frames[3]):
            yield (
                self._quadratures(rows.start, *(part[rows] for part in frames)),
                self._errors[rows],
            )

    def quantiles(self, levels: Floats) -> tuple[Floats, Floats]:
        (centres, roots, spacings, sizes), (found, _) = self._frames, super().quantiles(levels)
        traits, spacings = found.shape[1], spacings * _FOR_QUANTILES
        unit, sizes = unit_lattice(traits), (sizes / _FOR_QUANTILES**traits).astype(np.int64)
        sizes[sizes > unit.shape[2]] = 0
        for trait in range(traits):
            # With this trait first in Cholesky's factor, it is constant on each plane of nodes.
            order = np.roll(np.arange(traits), -trait)
            factors = np.linalg.cholesky(roots[:, order] @ roots[:, order].mT)
            frames = centres, factors[:, np.argsort(order)].copy(), spacings, sizes
            for rows in _batches(sizes):
                nodes, weights, offsets = self._quadratures(rows.start, *(f[rows] for f in frames))
                found[rows, trait] = _quantiles(unit, nodes[trait], weights, offsets, levels)
        return found, np.where(sizes, self._errors, np.inf)

    @property
    def _frames(self) -> tuple[Floats, Floats, Floats, Ints]:
        """Centres, roots, spacings and sizes."""
        fitted, numbers = self._fitted, self._fitted["numbers"]
        sizes = numbers[:, SIZE].astype(np.int64)
        return fitted["centres"], fitted["roots"], numbers[:, SPACING].copy(), sizes

    def _quadratures(self, first_row: int, *frames: Any) -> Quadratures:
        stop_if_abandoned()
        integrand, offsets = self.integrand, np.append(0, 2 * np.cumsum(frames[3]))
        k, setting = integrand.shape[1], (integrand.densities, first_row, integrand.box)
        found = np.empty((k, offsets[-1])), np.empty(offsets[-1]), offsets
        _fill(*setting, unit_lattice(k), frames[:3], room_for(k)[0], found)
        return found

    @lazy
    def _fitted(self) -> dict[str, Any]:
        """Each pattern's lattice and moments, up to date with its answers."""
        integrand, length = self.integrand, self.integrand.patterns.length
        fitted = integrand.kept((Lattice, self.tolerance), self._blank)
        if fitted["length"] < length:
            # A kept lattice goes through every answer, so a restored one equals an unbroken one.
            seen = fitted["length"] if integrand.keeps else length - 1
            lattices = fitted["centres"], fitted["roots"], fitted["numbers"], fitted["weights"]
            moments, k = (fitted["mean"], fitted["covariance"], fitted["error"]), integrand.shape[1]
            rows, twins = _distinct(integrand.patterns)
            setting = integrand.densities, rows, seen, integrand.box, unit_lattice(k), self._limits
            integrate(*setting, lattices, moments, room_for(k))
            if twins is not None:
                in_use = fitted["weights"][..., : int(fitted["numbers"][rows, SIZE].max())]
                for part in (*lattices[:3], in_use, *moments):
                    part[:] = part[twins]
            fitted["length"] = length
        return fitted

    @property
    def _errors(self) -> Floats:
        return self._fitted["error"] * self.tolerance  # type: ignore[no-any-return]

    @lazy
    def _limits(self) -> Limits:
        patterns, looser = self.integrand.patterns, self.tolerance / 1e-3
        keeps = self.integrand.keeps
        widest, tail, disagreement, logits = _LIMITS[keeps, patterns.bank.has_asymptotes]
        if keeps and patterns.prior.traits == 2:  # where care is cheap
            widest, tail, disagreement, logits = 1.1, *_LIMITS[False, True][1:]
        steepest = _POLES / (_POLES / logits - math.log(looser))
        # The whole lattice's error is about its halves' to the power √2.
        return widest * looser**0.04, tail * looser, disagreement * looser**0.7, steepest

    def _blank(self) -> dict[str, Any]:
        integrand = self.integrand
        (people, traits), prior = integrand.shape, integrand.patterns.prior.normal
        centres, roots = np.empty((people, traits)), np.empty((people, traits, traits))
        numbers = np.zeros((people, 5))
        numbers[:, SPACING] = self._limits[0]
        # A lattice finds a log-concave posterior by itself, and a kept one follows every peak.
        if integrand.patterns.bank.has_asymptotes and not integrand.keeps:
            centres[:], roots[:], numbers[:, LEAST_REACH] = integrand.peaks
        else:
            centres[:], roots[:] = prior.means, prior.roots
        start_inside(integrand.box, centres, roots)
        weights = np.empty((people, 2, _KEPT[traits] * integrand.keeps), np.float32)
        lattices = {"centres": centres, "roots": roots, "numbers": numbers, "weights": weights}
        return lattices | Moments.blank(people, traits)._asdict() | {"length": -1}


def _distinct(patterns: Patterns) -> tuple[Ints, Ints | None]:
    """The rows to integrate and, while few answers leave many alike, each row's twin among them."""
    people = len(patterns)
    if not 0 < patterns.length < people.bit_length() or patterns.prior.people:
        return np.arange(people), None
    answers = np.hstack(patterns.filled)
    as_bytes = answers.view(f"V{answers[0].nbytes}")[:, 0]
    _, rows, kinds = np.unique(as_bytes, return_index=True, return_inverse=True)
    return rows, rows[kinds]


def _batches(sizes: Ints) -> Iterator[slice]:
    """Runs of rows that have about `_BATCH` nodes in all."""
    starts = np.flatnonzero(np.diff(np.cumsum(sizes) // _BATCH, prepend=-1)).tolist()
    return starmap(slice, pairwise([*starts, len(sizes)]))


@kernel
def _fill(
    densities: Densities,
    first_row: int,
    box: Floats | None,
    unit: Ints,
    frames: tuple[Floats, Floats, Floats],
    work: Floats,
    found: Quadratures,
) -> None:
    """For each frame, the nodes of one half and then of the other, and weights that sum to one."""
    (centres, roots, spacings), (nodes, weights, offsets), k = frames, found, unit.shape[1]
    for row in range(len(centres)):
        density, frame = (
            density_of(densities, first_row + row),
            (centres[row], roots[row], spacings[row]),
        )
        first, size, scale = offsets[row], (offsets[row + 1] - offsets[row]) // 2, np.nan
        for start in range(0, size, AT_ONCE):
            count = min(AT_ONCE, size - start)
            place_nodes(unit, start, count, frame, box, work)
            scale = weigh_nodes(density, False, 2 * count, work, scale)
            for p in range(k + 1):
                for half in range(2):
                    source = work[p, half * count :]
                    target = (nodes[p] if p < k else weights)[first + half * size + start :]
                    for g in range(count):
                        target[g] = source[g]
        own = weights[first : first + 2 * size]
        factor = 1 / total(own)
        for g in range(len(own)):
            own[g] *= factor


@kernel
def _quantiles(unit: Ints, nodes: Floats, weights: Floats, offsets: Ints, levels: Floats) -> Floats:
    """Sum the weights on each plane, which gives a trapezoid rule for one trait's marginal."""
    found = np.full((len(offsets) - 1, len(levels)), np.nan)
    for row in range(len(found)):
        first, size, reach = offsets[row], (offsets[row + 1] - offsets[row]) // 2, 0
        for g in range(size):
            reach = max(reach, abs(unit[0, 0, g]), abs(unit[1, 0, g]))
        positions, marginal = np.full(2 * reach + 1, np.nan), np.zeros(2 * reach + 1)
        for half in range(2):
            for g in range(size):
                plane = unit[half, 0, g] + reach
                positions[plane] = nodes[first + half * size + g]
                marginal[plane] += weights[first + half * size + g]
        for at in range(len(levels) if size else 0):
            # The ball may end with only some of its outermost planes.
            found[row, at] = quantile(positions[2:-2], marginal[2:-2], levels[at])
    return found
