"""Calibrating Sympson-Hetter exposure control by repeated simulation."""

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.errors import InputError
from ogive._core.stored import refuse_new
from ogive.engine.design import Design
from ogive.simulation.blocks import run_blocks
from ogive.simulation.examinees import Examinees

_MOST_ROUNDS = 40
_SEED = 1985


def sympson_hetter(design: Design, examinees: int = 10_000, seed: int = _SEED) -> dict[str, float]:
    """The chance with which to accept each item so that none passes `[exposure] max_rate`.

    Items that need no control are left out. Give the result as `[exposure] acceptance`.
    """
    if not (cap := design.exposure.max_rate):
        raise InputError("[exposure] max_rate is required to calibrate against.")
    ids, chances = design.bank.ids, np.ones(len(design.bank))
    free = design.pool.copy()
    free[design.opening] = False
    if design.stop.seconds and design.durations is None:
        design = design.changed(stop={"seconds_per_item": 0})  # Whole tests expose the most.
    simulees = Examinees.of(design, examinees, seed=seed)
    for _ in range(_MOST_ROUNDS):
        acceptance = {ids[item]: float(chances[item]) for item in np.flatnonzero(chances < 1)}
        trial = design.replace(exposure={"method": "sympson-hetter", "acceptance": acceptance})
        counts = trial.exposure_counts()
        for block in run_blocks(trial, simulees):
            counts.add(block.bands, block.items)
        rates = counts.given[0] / examinees * free
        if rates.max() <= cap + np.sqrt(cap * (1 - cap) / examinees):
            return acceptance
        chances = np.minimum(1, chances * cap / np.maximum(rates, 1e-12))
    refuse_new(
        f"[exposure] max_rate is {cap}, but Sympson-Hetter calibration got no lower than "
        f"{rates.max():.3f}, for item {ids[rates.argmax()]}. Raise max_rate, add items like it, "
        "or state acceptance."
    )
    return acceptance


def calibrated_chances(design: Design) -> Floats | None:
    exposure = design.exposure.model_copy(update={"acceptance": sympson_hetter(design)})
    return exposure.stated_chances(design.bank)
