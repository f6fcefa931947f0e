"""Calibrating Sympson-Hetter exposure control by repeated simulation."""

from functools import partial

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.draws import check_seed
from ogive._core.errors import InputError
from ogive._core.stored import refuse_new
from ogive._core.workers import cores, in_order
from ogive.engine import step
from ogive.engine.base import BaseDesign
from ogive.engine.examinees import Examinees, check_count

_MOST_ROUNDS = 40


def sympson_hetter(
    design: BaseDesign, examinees: int = 10_000, seed: int = 1985
) -> dict[str, float]:
    """The chance with which to accept each item so that none passes `[exposure] max_rate`.

    Parameters
    ----------
    design : Design
        It must have `[exposure] max_rate`.
    examinees : int
        How many simulees to draw from the prior for each round.
    seed : int

    Returns
    -------
    dict
        A chance for the id of each item that needs control. Give it as `[exposure] acceptance`.

    Examples
    --------
    >>> bank = ogive.Bank([2.0, 1.0, 0.5], [0.0, 0.0, 0.0])
    >>> design = ogive.Design(bank, stop={"max_items": 1}, exposure={"max_rate": 0.6})
    >>> ogive.sympson_hetter(design)
    {'1': 0.6}
    """
    if not (cap := design.exposure.max_rate):
        raise InputError("[exposure] max_rate is required to calibrate against.")
    ids, chances = design.bank.ids, np.ones(len(design.bank))
    free = design.pool.copy()
    free[design.bank.positions(design.select.opening)] = False
    everyone = range(check_count(examinees))
    simulees = Examinees(check_seed(seed), everyone, design.prior, design.prior)
    for _ in range(_MOST_ROUNDS):
        acceptance = {ids[item]: float(chances[item]) for item in np.flatnonzero(chances < 1)}
        blocks = simulees.blocks(design, everyone, cores())
        rates = sum(in_order(partial(_times_given, design, chances), blocks)) / examinees * free
        if rates.max() <= cap + np.sqrt(cap * (1 - cap) / examinees):
            return acceptance
        chances = np.minimum(1, chances * cap / np.maximum(rates, 1e-12))
    refuse_new(
        f"[exposure] max_rate is {cap}, but Sympson-Hetter calibration got no lower than "
        f"{rates.max():.3f}, for item {ids[rates.argmax()]}. Raise max_rate, add items like it, "
        "or state acceptance."
    )
    return acceptance


def _times_given(design: BaseDesign, chances: Floats, simulees: Examinees) -> Ints:
    """Without `seconds_per_item` no test runs out of time, which exposes the most."""
    respond = simulees.behaviour(design, simulees.true_theta()).respond
    tests = step.run_tests(design, simulees.begin(design, None, chances[None]), respond)
    given = np.concatenate([ended.filled[0].ravel() for ended, _ in tests])
    return np.bincount(given, minlength=len(design.bank))
