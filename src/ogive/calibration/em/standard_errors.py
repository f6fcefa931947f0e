"""Standard errors from the observed information, at a cost in proportion to the answers.

The full matrix has a row for every parameter, and is never formed. Each item's own block of it is
exact. What ties the items together, above all the uncertain origin and unit of the scale, lies in
a few directions; the Lanczos method finds those from changes in the gradient, and corrects the
inverse along them. With few parameters it covers every direction, and the result is exact.
"""

import numpy as np

from ogive._core.arrays import Floats
from ogive.calibration.em.objective import Objective

_NUDGE = 1e-3  # standard errors
_FLAT = 2e-3  # of the least curvature that a well-posed problem has


def standard_errors(objective: Objective, x: Floats) -> Floats:
    """(items, slots): NaN for what is fixed, and infinite for what the answers do not determine."""
    unknowns, here = objective.unknowns, objective.at(x, observed=True)
    free = np.append(unknowns.free, unknowns.free_rest)
    # Small jobs can afford more directions, and short tests are the ones that need them.
    affordable = min(60, 1_000_000 // objective.quadrature.cost(unknowns.bank, unknowns.prior))
    size = min(unknowns.count, max(12 + 8 * unknowns.traits, affordable))
    gradient = objective.at(x).gradient
    basis, images = np.zeros((2, size, len(x)))
    generator = np.random.default_rng(0)
    for turn in range(size):
        # A little noise keeps the sequence going when it has exhausted its own subspace.
        vector = images[turn - 1] + 1e-4 * generator.standard_normal(len(x)) * free / len(x) ** 0.5
        for _ in range(2):
            vector -= np.einsum("i,ip->p", np.einsum("ip,p->i", basis, vector), basis)
        basis[turn] = vector / np.linalg.norm(vector)
        nudged = objective.at(x + _NUDGE * (here.root.T @ basis[turn]))
        images[turn] = here.root @ (gradient - nudged.gradient) / _NUDGE
    projected = basis @ images.T
    curvatures, mixtures = np.linalg.eigh((projected + projected.T) / 2)
    directions = np.array([here.root.T @ mixed for mixed in mixtures.T @ basis])
    # The longer the test, the more of the scale's uncertainty is missing from an item's block.
    flat = curvatures < _FLAT / objective.quadrature.answers.longest
    variances = here.root.variances()
    adrift = (directions[flat] ** 2).sum(axis=0) > 0.01 * variances / unknowns.count
    variances += (1 / curvatures[~flat] - 1) @ directions[~flat] ** 2
    errors = unknowns.table(np.where(free, np.where(adrift, np.inf, np.sqrt(variances)), np.nan))
    return errors * unknowns.rates(x)
