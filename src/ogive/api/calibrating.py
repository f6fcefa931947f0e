"""Calibrating items and estimating populations. The machinery loads on first use."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive._core.errors import InputError
from ogive.engine.design import Design
from ogive.engine.scores import Scores
from ogive.engine.settings.tables import Table
from ogive.io.banks.reading import read_bank
from ogive.io.responses.keys import load_key
from ogive.io.responses.reading import read_responses
from ogive.irt import Bank
from ogive.irt.coding import Coding
from ogive.irt.priors import Normal

if TYPE_CHECKING:
    from ogive.calibration.fit import Calibration


def calibrate(
    responses: Any,
    model: str | Mapping[str, str] = "2pl",
    *,
    traits: Mapping[str, Sequence[str]] | None = None,
    items: Any = None,
    anchors: Any = None,
    refit: str | Iterable[str] = (),
    group: str | Sequence[Any] | None = None,
    coding: Table = None,
    **method: Any,
) -> "Calibration":
    """Estimate items' parameters from a file, table or (people, items) array of answers.

    `model` is one for all, or one an item; `traits` lists the items that measure each trait; the
    table `items` can give both, and attributes. The scored items of `anchors`, a bank or design,
    keep their parameters unless named in `refit`. `group`, a column or a label a person, asks for
    a check of DIF. `coding` is [responses]. Further keywords are `priors`, `standard_errors` and
    `max_cycles`.
    """
    from ogive.calibration import fit, result
    from ogive.io.pilots import groups_in, read_item_list, read_pilot

    refit = list(map(str, [refit] if isinstance(refit, str) else refit))
    how, (known, declared) = fit.Method(**method), _bank_and_coding(anchors, coding)
    measured = {name: list(map(str, members)) for name, members in (traits or {}).items()}
    models = {} if isinstance(model, str) else {str(item): name for item, name in model.items()}
    if refit:
        if known is None:
            raise InputError("refit names anchors to estimate again, but there are no anchors.")
        for name, slopes in zip(known.traits, known.select(refit).slopes.T, strict=True):
            if len(known.traits) > 1:
                measured.setdefault(name, []).extend(compress(refit, slopes))
        if model not in ("rasch", "1pl"):  # which a bank does not tell from 2PL
            models = result.models_of(known.select(refit)) | models
        known = result.released(known, refit)
    anchored = known
    if items is not None:
        listed = read_item_list(items, declared)
        models = models | listed.models
        for name, members in listed.traits.items():
            measured.setdefault(name, []).extend(members)
        described = result.as_trials(listed.bank, known.traits if known else None)
        known = result.overlaid(known, described) if known else described
    if anchored and known:
        known = result.without_keys(known, declared.keys.keys() & set(refit))
        result.check_anchor_keys(anchored, known, declared)
    answers = read_pilot(responses, known, declared, group if isinstance(group, str) else None)
    if isinstance(model, str):
        models = dict.fromkeys(answers.item_ids, model) | models
    groups = groups_in(answers, group) if isinstance(group, str) else group
    return fit.calibrate(answers, models, measured, known, groups, declared, how)


def write_calibration(fit: "Calibration", folder: str | os.PathLike[str]) -> None:
    """Write the folder that `ogive calibrate` writes."""
    from ogive.io import calibrations

    calibrations.write_calibration(fit, folder)


def estimate_prior(
    bank: Any = None, responses: Any = None, *, estimates: Any = None, coding: Table = None
) -> Normal:
    """A population's mean and covariance.

    Either by marginal likelihood, from `responses` to a `bank` or design, or as the moments of past
    `estimates`: scores, a table of them, or an (n, traits) array. Moments take in the estimates'
    errors: those of MLEs overstate the variance, and those of EAPs understate it.
    """
    from ogive.calibration import population
    from ogive.io.pilots import read_estimates

    if estimates is not None and bank is None and responses is None:
        given = estimates.theta if isinstance(estimates, Scores) else estimates
        is_array = isinstance(given, np.ndarray | list | tuple)
        return population.from_estimates(given if is_array else read_estimates(given))
    known, declared = _bank_and_coding(bank, coding)
    if known is None or responses is None or estimates is not None:
        raise InputError("estimate_prior takes either a bank and responses, or estimates.")
    return population.from_responses(known, read_responses(responses, known, declared))


def _bank_and_coding(source: Any, coding: Table) -> tuple[Bank | None, Coding]:
    """The bank of a file, table or design, and the design's coding with `coding` laid over it."""
    from ogive.calibration.result import keys_moved
    from ogive.io.designs import read_design_or_bank

    if isinstance(source, str | os.PathLike):
        source = read_design_or_bank(Path(source), {})
    given, lent = load_key(Coding.of(coding, "responses")), Coding()
    if isinstance(source, Design):
        source, lent = keys_moved(source.bank, source.responses)
    settings = lent.given() | given.given()
    if given.keys:
        # A key says that this file holds choices, whatever the anchors' files held.
        recorded = given.recorded or ("texts" if lent.recorded == "texts" else "choices")
        settings |= {"key": lent.keys | given.keys, "recorded": recorded}
    bank = source if isinstance(source, Bank | None) else read_bank(source)
    return bank, Coding.of(settings, "responses")
