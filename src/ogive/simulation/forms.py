"""Fixed forms: the baseline against which an adaptive design is judged."""

import numpy as np
from numpy.typing import ArrayLike

from ogive._core.arrays import Floats, Ints
from ogive._core.errors import InputError
from ogive.engine.design import Design
from ogive.engine.examinees import abilities_from
from ogive.rules.constraints.balancing import ContentBalancing
from ogive.rules.constraints.shadow import ShadowTest

_ROUNDS = 20


def assemble(design: Design, theta: ArrayLike, length: int | None = None) -> tuple[str, ...]:
    """The most informative fixed form that meets the design's blueprint or proportions.

    With several traits the form aims at the least total error variance.

    Parameters
    ----------
    design : Design
    theta : array
        The abilities over which information is averaged, one row each.
    length : int, optional
        By default that of the design's longest test.

    Returns
    -------
    tuple of str
        The items' ids, in an order in which they can be given.

    Examples
    --------
    >>> design = ogive.Design(ogive.Bank([1.0, 2.0, 1.5], [0.0, 0.0, 0.0]))
    >>> ogive.assemble(design, [-0.5, 0.5], length=2)
    ('2', '3')
    """
    length = design.longest if length is None else length
    design = design.replace(multistage=None) if design.panel else design
    bank, available = design.bank, int(design.pool.sum())
    if not isinstance(length, int | np.integer) or not 1 <= length <= available:
        raise InputError(f"length is {length!r}, but must be a whole number from 1 to {available}.")
    points = abilities_from(theta, len(bank.traits))
    parts = np.array_split(points, 1 + len(points) * len(bank) // 2**20)
    weights = np.sum([bank.information_weights(part).sum(0) for part in parts], 0) / len(points)
    aim = design.select.aim(len(bank.traits))

    def information(items: Ints) -> Floats:
        return (bank.slopes[items].T * weights[items]) @ bank.slopes[items]  # type: ignore[no-any-return]

    def covariance(total: Floats) -> Floats:
        return np.linalg.inv(np.linalg.inv(design.prior.covariance) + total).astype(float)

    # Variance is not a sum over items, so follow its gradient at the average of the forms so far
    # (Frank and Wolfe's method). With one trait every gradient ranks the forms alike.
    average, forms = information(np.flatnonzero(design.pool)) * length / available, []
    for done in range(_ROUNDS if len(bank.traits) > 1 else 1):
        along = bank.slopes @ covariance(average)
        forms.append(_best_form(design, weights * ((along @ aim) * along).sum(axis=1), length))
        average += (information(forms[-1]) - average) / (done + 2)
    best = min(forms, key=lambda form: (covariance(information(form)) * aim).sum())
    return tuple(bank.ids[item] for item in best)


def _best_form(design: Design, merit: Floats, length: int) -> Ints:
    if shadow_test := design.constraints.find(ShadowTest):
        return shadow_test.blueprint.form(merit, design.pool, int(length))
    ranking = np.argsort(np.where(design.pool, -merit, np.inf), kind="stable")
    if balancing := design.constraints.find(ContentBalancing):
        return balancing.form(ranking[: design.pool.sum()], length)
    return ranking[:length]
