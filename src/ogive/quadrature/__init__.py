"""Numerical integration over ability: one interface, in `rule`, and the rules that implement it."""

from ogive.quadrature.adaptive_grid import AdaptiveGrid
from ogive.quadrature.bifactor import Bifactor
from ogive.quadrature.density import Integrand, Peaks
from ogive.quadrature.features import Feature
from ogive.quadrature.lattice.rule import Lattice
from ogive.quadrature.rule import CheckedRule, Moments, Quadrature, QuadratureRule
from ogive.quadrature.shared_grid.rule import SharedGrid
from ogive.quadrature.sobol.rule import Sobol

#: Cheapest first. A posterior goes to the first that suits it and reaches the tolerance.
RULES: tuple[type[CheckedRule], ...] = (SharedGrid, AdaptiveGrid, Bifactor, Lattice, Sobol)

__all__ = [
    "RULES",
    "CheckedRule",
    "Feature",
    "Integrand",
    "Moments",
    "Peaks",
    "Quadrature",
    "QuadratureRule",
]
