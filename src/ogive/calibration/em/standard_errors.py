"""The estimates' covariance from the observed information, at a cost in proportion to the answers.

The full matrix has a row for every parameter, and is never formed. Each item's own block of it is
exact. What ties the items together, above all the uncertain origin and unit of the scale, lies in
a few directions. The block Lanczos method starts from those two, finds the others from changes in
the gradient, and corrects the inverse along them. With few parameters it covers every direction,
and the result is exact.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Mask
from ogive.calibration.em.objective import Evaluation, Objective
from ogive.calibration.model.blocks import times
from ogive.calibration.model.parameters import Parameters

_NUDGE = 1e-3  # standard errors
_FLAT = 2e-3  # of the least curvature that a well-posed problem has
_SETTLED = 0.01  # the change in any variance over one block of directions
_MOST_DIRECTIONS, _FREE_MICROSECONDS = 60, 50_000


class Covariance(NamedTuple):
    """(items, slots, slots) in the table's parameters: `own` with everything else held still, and
    what the `rest` adds. `undetermined` marks the parameters that the answers leave open."""

    own: Floats
    rest: Floats
    undetermined: Mask


def covariance(objective: Objective, here: Evaluation) -> Covariance:
    """`here` is the maximum, evaluated with the observed information."""
    parameters, root = objective.parameters, here.root
    curvatures, directions = _lanczos(objective, here)
    # The longer the test, the more of the scale's uncertainty is missing from an item's block.
    flat = curvatures < _FLAT / max(e_step.answers.longest for e_step in objective.e_steps)
    open_entries = (directions[flat] ** 2).sum(axis=0) > 0.01 * root.variances() / parameters.count
    shared = np.pad(root.rest[: parameters.shared_count], ((0, 0), (parameters.free.size, 0)))
    rest = np.zeros(parameters.links.shape)
    sizes = np.append(1 / curvatures[~flat] - 1, np.ones(len(shared)))
    for size, direction in zip(sizes, [*directions[~flat], *shared], strict=True):
        change = parameters.table(direction)
        rest += size * change[:, :, None] * change[:, None]
    own = parameters.links @ root.items.mT
    return Covariance(own @ own.mT, rest, parameters.table(1.0 * open_entries) != 0)


def _lanczos(objective: Objective, here: Evaluation) -> tuple[Floats, Floats]:
    """Directions in the vector, and the curvature along each as a share of what the blocks say."""
    parameters, root, free = objective.parameters, here.root, objective.parameters.free_entries
    bank = parameters.bank_at(here.x)
    prior = parameters.populations.pooled(parameters.population_part(here.x))
    cost = sum(e_step.cost(bank, prior) for e_step in objective.e_steps)
    affordable = min(_MOST_DIRECTIONS, 1_000_000 // cost)
    most = min(parameters.count, max(affordable, 12 + 6 * parameters.traits))
    waiting = deque(_scale_directions(parameters, here))
    basis, images = np.zeros((2, most, len(here.x)))
    generator, block, before = np.random.default_rng(0), len(waiting), np.zeros(1)
    for at in range(most):
        # A little noise keeps the sequence going when it has exhausted its own subspace.
        vector = waiting.popleft()
        noise = 1e-4 * (np.abs(vector).max() or 1.0) / len(free) ** 0.5
        vector = vector + noise * generator.standard_normal(len(free)) * free
        for _ in range(2):
            vector -= np.einsum("i,ip->p", np.einsum("ip,p->i", basis[:at], vector), basis[:at])
        basis[at] = vector / np.sqrt((vector**2).sum())
        nudged = objective.at(here.x + _NUDGE * (root.T @ basis[at]))
        images[at] = root @ (here.gradient - nudged.gradient) / _NUDGE
        waiting.append(images[at])
        # Small jobs can afford every direction, and short tests are the ones that need them.
        if (size := at + 1) == most or (size % block == 0 and size * cost > _FREE_MICROSECONDS):
            projected = np.einsum("ip,jp->ij", basis[:size], images[:size])
            curvatures, mixtures = np.linalg.eigh((projected + projected.T) / 2)
            mixed = np.einsum("ij,ip->jp", mixtures, basis[:size])
            directions = np.array([root.T @ row for row in mixed])
            added = np.einsum("i,ip->p", 1 / np.abs(curvatures) - 1, directions**2)
            variances = (root.variances() + added)[: parameters.free.size + parameters.shared_count]
            if (np.abs(variances - before) <= _SETTLED * variances).all():
                break
            before = variances
    return curvatures, directions


def _scale_directions(parameters: Parameters, here: Evaluation) -> Iterator[Floats]:
    """How the items' own parameters would follow each trait's origin and unit, in their SEs."""
    slots, table, free = parameters.slots, parameters.table(here.x), parameters.free
    bank = parameters.bank_at(here.x)
    multipliers = np.nan_to_num(bank.weights, nan=1.0)
    whiteners = np.linalg.inv(here.root.items.mT + np.eye(slots.count) * ~free[:, None]).astype(
        float
    )
    for trait in range(parameters.traits):
        origin, unit = np.zeros((2, *table.shape))
        origin[:, slots.intercepts] = multipliers * table[:, trait, None]
        unit[:, trait] = table[:, trait]
        unit[:, slots.weights] = table[:, slots.weights] * (table[:, trait, None] != 0)
        for change in (origin, unit):
            yield np.append(times(whiteners, change * free), np.zeros(len(here.root.rest)))
