"""Exploratory models, in which every item may measure every trait.

A first search, with independent traits, finds the space that they span. Its result is rotated, and
goes on as an ordinary model with correlated traits, in which a few slopes hold the rotation still.
"""

from dataclasses import replace

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.errors import InputError
from ogive.calibration.em.algorithm import EM
from ogive.calibration.factors.loadings import slopes_for, standardised
from ogive.calibration.factors.rotation import oblimin
from ogive.calibration.model.answers import Answers
from ogive.calibration.model.constraints import parameters_for
from ogive.calibration.model.joining import with_slopes
from ogive.calibration.model.parameters import Parameters
from ogive.calibration.model.penalties import Policy
from ogive.calibration.model.specification import NewItems
from ogive.calibration.model.starts import principal_loadings
from ogive.irt.families import MODELS
from ogive.irt.priors import Normal


def rotated_parameters(
    new: NewItems, answers: Answers, sizes: tuple[float, ...], policy: Policy, max_cycles: int
) -> tuple[Parameters, int]:
    """Parameters that start at the rotated solution, and the cycles that it took to find that."""
    k, standard = len(new.traits), Normal.standard(len(new.traits))
    _check(new)
    slopes = _triangular(slopes_for(principal_loadings(answers, k)))
    first = replace(new, measures=slopes != 0, independent=True)
    parameters = parameters_for(first, None, answers, standard, [answers.size])
    parameters = replace(parameters, bank=with_slopes(parameters.bank, slopes))
    em = EM.run(parameters, [answers], policy, max_cycles)

    turn = oblimin(standardised(em.bank.slopes, standard.covariance))
    slopes, free = em.bank.slopes @ np.linalg.inv(turn).T, parameters.free.copy()
    free[:, :k] = True
    for marker in _markers(slopes):
        trait = np.abs(slopes[marker] * free[:, :k].all(axis=0)).argmax()
        free[marker, :k] = np.arange(k) == trait
    start = Normal(np.zeros(k), turn.T @ turn)
    populations = replace(parameters.populations, start=start, sizes=sizes, free_covariances=True)
    bank = with_slopes(em.bank, slopes)
    return replace(parameters, bank=bank, free=free, populations=populations), em.cycles


def _check(new: NewItems) -> None:
    k, count = len(new.traits), len(new.ids)
    if count < k or (count - k) ** 2 < count + k:  # Ledermann's bound
        raise InputError(f"{count} items are too few to tell {k} factors apart. Ask for fewer.")
    for item, model in zip(new.ids, new.models, strict=True):
        if MODELS[model].slope != "free":
            choices = ", ".join(name for name, each in MODELS.items() if each.slope == "free")
            raise InputError(f"item {item} is {model}, but exploratory needs one of: {choices}.")
        if set(new.fixed.get(item, ())) - {"lower", "upper"}:
            raise InputError(f"item {item}: in an exploratory model only asymptotes can be fixed.")


def _markers(slopes: Floats) -> Ints:
    """One item for each trait, chosen to be steep and to differ in direction."""
    from scipy.linalg import qr

    loadings = standardised(slopes, np.eye(slopes.shape[1]))
    return qr(loadings.T, mode="r", pivoting=True)[1][: slopes.shape[1]]


def _triangular(slopes: Floats) -> Floats:
    """Turned so that the first marker measures one trait, the second two, and so on."""
    markers = _markers(slopes)
    turned = slopes @ np.linalg.qr(slopes[markers].T)[0]
    turned[markers] = np.tril(turned[markers])
    return turned * np.copysign(1, turned.sum(axis=0))  # type: ignore[no-any-return]
