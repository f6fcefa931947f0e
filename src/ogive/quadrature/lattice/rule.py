"""Two to six traits: the trapezoid rule on a lattice centred and scaled on each posterior.

The disagreement of the lattice's two halves measures the error of either, which is far above that
of both together. It is moved and refined until they agree, and extended until its rim holds next
to nothing. A Gauss-Hermite product does as well on gentle items, but much worse on steep ones.

During a test the weights are kept, so an answer costs one product at each node until the
posterior has moved or narrowed too far.
"""

import math
from typing import Any

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import kernel
from ogive._core.lazy import lazy
from ogive.quadrature.algebra import total
from ogive.quadrature.bounds import start_inside
from ogive.quadrature.density import Densities, Density, Integrand, density_of
from ogive.quadrature.lattice.fitting import Limits, integrate
from ogive.quadrature.lattice.nodes import (
    AT_ONCE,
    GROUP,
    Frame,
    place_nodes,
    unit_lattice,
    weigh_nodes,
    workspace,
)
from ogive.quadrature.lattice.sums import LEAST_REACH, SIZE, SPACING
from ogive.quadrature.rule import CheckedRule, Moments, Quadrature
from ogive.quadrature.trapezoid import quantile

#: By whether the lattice is kept and the bank has asymptotes: the widest spacing in posterior SDs,
#: and the largest tail and disagreement for a tolerance of 1e-3. They were set so that errors stay
#: under about half of that. Only a log-concave tail is sure to keep shrinking.
_LIMITS = {
    (False, False): (1.4, 3e-4, 6e-3),
    (False, True): (1.4, 2e-4, 6e-3),
    (True, False): (1.4, 16e-4, 20e-3),
    (True, True): (1.3, 4.5e-4, 10e-3),
}
_POLES = 2 * math.pi**2 * math.sqrt(2)  # An item's poles cause an error of 40·exp(-this/logits).
_FOR_QUANTILES = 0.55  # of the spacing that suffices for moments

#: How many weights of each half are kept, by the number of traits. Any more are worked out again.
_KEPT = {2: 272, 3: 2064, 4: 16_400, 5: 32_784, 6: 32_784}


class Lattice(CheckedRule):
    name = "fitted lattice"

    @staticmethod
    def suits(integrand: Integrand) -> bool:
        return integrand.patterns.prior.traits in _KEPT

    def moments(self) -> Moments:
        fitted = self._fitted
        return Moments(fitted["mean"].copy(), fitted["covariance"].copy(), self._errors)

    def quadrature(self, row: int) -> Quadrature:
        integrand, fitted = self.integrand, self._fitted
        spacing, size = fitted["numbers"][row, [SPACING, SIZE]].tolist()
        frame = fitted["centres"][row], fitted["roots"][row], spacing
        unit = unit_lattice(integrand.shape[1])
        nodes, weights = _weighed(
            integrand.density(row), integrand.box, unit, frame, int(size), workspace(unit.shape[1])
        )
        return Quadrature(nodes, weights, self._errors[row])

    def quantiles(self, levels: Floats) -> tuple[Floats, Floats]:
        integrand, fitted, (found, _) = self.integrand, self._fitted, super().quantiles(levels)
        traits, roots = found.shape[1], fitted["roots"]
        unit, spacings = unit_lattice(traits), fitted["numbers"][:, SPACING] * _FOR_QUANTILES
        sizes = (fitted["numbers"][:, SIZE] / _FOR_QUANTILES**traits).astype(np.int64)
        sizes[sizes > unit.shape[2]] = 0
        for trait in range(traits):
            # With this trait first in Cholesky's factor, it is constant on each plane of nodes.
            order = np.roll(np.arange(traits), -trait)
            factors = np.linalg.cholesky(roots[:, order] @ roots[:, order].mT)
            frames = fitted["centres"], factors[:, np.argsort(order)].copy(), spacings, sizes
            setting = integrand.densities, integrand.box, unit, frames
            _quantiles(*setting, trait, levels, workspace(traits), found)
        return found, np.where(sizes, self._errors, np.inf)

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
            unit, limits = unit_lattice(k), self._limits
            room = workspace(k), np.empty(unit.shape[2] // GROUP + 1), np.empty((4, k + 1, k + 1))
            integrate(
                integrand.densities, seen, integrand.box, unit, limits, lattices, moments, room
            )
            fitted["length"] = length
        return fitted

    @property
    def _errors(self) -> Floats:
        return self._fitted["error"] * self.tolerance  # type: ignore[no-any-return]

    @property
    def _limits(self) -> Limits:
        integrand, looser = self.integrand, self.tolerance / 1e-3
        kept = integrand.keeps and integrand.shape[1] > 2  # With two traits, care is cheap.
        widest, tail, disagreement = _LIMITS[kept, integrand.patterns.bank.has_asymptotes]
        # The halves' error is the whole's to a power of about 1/√2.
        return (
            widest,
            tail * looser,
            disagreement * looser**0.7,
            _POLES / math.log(40 / self.tolerance),
        )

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


@kernel
def _weighed(
    density: Density, box: Floats | None, unit: Ints, frame: Frame, size: int, work: Floats
) -> tuple[Floats, Floats]:
    """The first `size` nodes of one half and then of the other, and weights that sum to one."""
    k, scale = len(frame[0]), np.nan
    nodes, weights = np.empty((k, 2 * size)), np.empty(2 * size)
    for start in range(0, size, AT_ONCE):
        count = min(AT_ONCE, size - start)
        place_nodes(unit, start, count, frame, box, work)
        scale = weigh_nodes(density, size < 0, 2 * count, work, scale)
        for row in range(k + 1):
            for half in range(2):
                source = work[row, half * count :]
                target = (nodes[row] if row < k else weights)[half * size + start :]
                for g in range(count):
                    target[g] = source[g]
    mass = total(weights)
    for g in range(2 * size):
        weights[g] *= 1 / mass
    return nodes, weights


@kernel
def _quantiles(
    densities: Densities,
    box: Floats | None,
    unit: Ints,
    frames: tuple[Floats, Floats, Floats, Ints],
    trait: int,
    levels: Floats,
    work: Floats,
    found: Floats,
) -> None:
    """Sum the weights on each plane, which gives a trapezoid rule for the trait's marginal."""
    centres, roots, spacings, sizes = frames
    for row in range(len(sizes)):
        size, frame, reach = sizes[row], (centres[row], roots[row], spacings[row]), 0
        nodes, weights = _weighed(density_of(densities, row), box, unit, frame, size, work)
        for g in range(size):
            reach = max(reach, abs(unit[0, 0, g]), abs(unit[1, 0, g]))
        positions, marginal = np.full(2 * reach + 1, np.nan), np.zeros(2 * reach + 1)
        for half in range(2):
            for g in range(size):
                plane = unit[half, 0, g] + reach
                positions[plane] = nodes[trait, half * size + g]
                marginal[plane] += weights[half * size + g]
        for at in range(len(levels) if size else 0):
            # The ball may end with only some of its outermost planes.
            found[row, trait, at] = quantile(positions[2:-2], marginal[2:-2], levels[at])
