"""Layouts that need little more than renaming: jsCAT's, ltm's and PROMIS's."""

import numpy as np

from ogive._core.stored import is_reopening
from ogive.io.banks.layouts.layout import K, Layout
from ogive.io.banks.parameters import ParameterTable

_LTM_SLOPE = {"dscrmn|a": "a"}


def _promis(table: ParameterTable) -> None:
    """NCAT says how many thresholds count; some files pad the rest with zeros."""
    thresholds, stated = table.series("b"), table["categories"]
    padding = (np.arange(thresholds.shape[1]) + 1 >= stated[:, None]) & (thresholds == 0)
    thresholds[padding] = np.nan
    table.put_series("b", thresholds)
    found = (~np.isnan(thresholds)).sum(axis=1) + 1
    cause = "must be one more than the number of thresholds."
    table.refuse(~np.isnan(stated) & (stated != found), "categories", cause)
    if "categories" in table.numbers and not is_reopening():
        last = thresholds[np.arange(len(table)), np.maximum(found - 2, 0)]
        cause = "is blank, and seems to stand among the thresholds. Pad short rows with NA."
        table.refuse(np.isnan(stated) & (last == found - 1), "categories", cause)


LAYOUTS = (
    Layout(
        "jscat",
        "jsCAT's, where slipping is the upper asymptote",
        {"discrimination": "a", "difficulty": "b", "guessing": "lower", "slipping": "upper"},
        needs="difficulty",
        matrix="discrimination difficulty guessing slipping",
    ),
    Layout(
        "ltm",
        "ltm's binary items",
        _LTM_SLOPE | {"dffclt|b": "b", "gussng": "lower"},
        needs="dscrmn|dffclt|gussng dffclt|b",
        has_scaling=False,
    ),
    Layout(
        "ltm-grm",
        "ltm's graded response model",
        _LTM_SLOPE | {rf"extrmt{K}": r"b\1"},
        needs="extrmt1",
        model="graded",
        has_scaling=False,
    ),
    Layout(
        "ltm-gpcm",
        "ltm's partial credit model",
        _LTM_SLOPE | {rf"catgr[ _.]?{K}": r"b\1"},
        needs="catgr.?1",
        model="partial_credit",
        has_scaling=False,
    ),
    Layout(
        "promis",
        "PROMIS's and Firestar's graded items",
        {"a": "a", rf"cb{K}": r"b\1", "ncat": "categories"},
        needs="a cb1",
        model="graded",
        adapt=_promis,
        own_models=dict.fromkeys(["gpc", "gpcm", "partial_credit"], "partial_credit"),
        aliases=("firestar",),
        matrix="a cb# ncat",
    ),
)
