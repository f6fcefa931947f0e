"""Comparing models by their accuracy on a benchmark."""

from typing import Any

import numpy as np
import polars as pl

from ogive._core.errors import InputError
from ogive.api.scoring import score
from ogive.engine.design import Design
from ogive.estimation.accuracy import CAUTIONS
from ogive.estimation.outcome import check_level, critical_value
from ogive.io.problems import warn


def compare_models(design: Design, responses: Any, level: float = 0.95) -> pl.DataFrame:
    """The difference in accuracy on the whole bank between each two models, with an interval.

    They need not have answered the same items. The interval allows for the answers that were not
    seen, so it closes once both have answered everything. It warns of each model whose accuracy
    is in doubt.

    Parameters
    ----------
    design : Design
        The one that `calibrate` wrote, or one made from it.
    responses : path, table or array
        As for `score`: a folder of logs, or one row per model.
    level : float
        The coverage of each interval.

    Returns
    -------
    polars.DataFrame
        One row per pair: `first`, `second`, `difference` (the first's less the second's), `se`,
        `lower` and `upper`.

    Examples
    --------
    >>> design = ogive.Design(ogive.Bank([1.0] * 4, [0.0] * 4))
    >>> ogive.compare_models(design, [[1, 1, 1, 0], [1, 0, 0, 0]]).row(0)
    ('1', '2', 0.5, 0.0, 0.5, 0.5)
    """
    check_level(level)
    scores = score(design, responses, report={"accuracy": True})
    if len(scores) < 2:
        raise InputError("a comparison needs the responses of at least two models.")
    names = pl.Series(scores.ids or [str(row + 1) for row in range(len(scores))])
    accuracy, errors = scores.report["accuracy"], scores.report["accuracy_se"]
    for name, error, caution in zip(names, errors, scores.report["accuracy_caution"], strict=True):
        if caution and error > 0:  # Otherwise nothing was predicted.
            warn(f"{name}'s accuracy is in doubt: {CAUTIONS[caution]}.")
    first, second = np.triu_indices(len(scores), 1)
    difference, se = accuracy[first] - accuracy[second], np.hypot(errors[first], errors[second])
    margin = critical_value(level) * se
    pairs = {"first": names.gather(first), "second": names.gather(second)}
    ends = {
        "lower": np.maximum(difference - margin, -1),
        "upper": np.minimum(difference + margin, 1),
    }
    return pl.DataFrame(pairs | {"difference": difference, "se": se} | ends, nan_to_null=True)
