"""The cuts between the modules that can follow each module: stated, or worked out."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import NormalDist

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.errors import InputError
from ogive.irt import Bank, tables
from ogive.irt.priors import Prior
from ogive.rules.multistage.layout import Structure
from ogive.rules.multistage.panel import Panel
from ogive.rules.multistage.settings import Multistage

Cuts = dict[str, tuple[float, ...]]

_FAR = 4.0  # prior SDs


def difficulty_of(bank: Bank, items: Ints) -> float:
    """A module's location: the mean of its items', each weighted by its squared slope."""
    slopes = bank.discrimination[items]
    return float(bank.active_range[items].mean(axis=1) @ slopes / max(slopes @ slopes, 1e-300))


def cuts_of(
    settings: Multistage,
    structure: Structure,
    prior: Prior,
    bank: Bank,
    modules: Mapping[str, Ints],
) -> Cuts:
    """Where some transitions are barred, the cut above each allowed module but the last is kept."""
    if settings.method == "information":
        return {}
    for key in ("cuts", "shares"):
        lists, later = getattr(settings, key), len(structure.stages) - 1
        if isinstance(lists, tuple) and len(lists) != later:
            raise InputError(
                f"{key} needs a list for each of the {later} stage(s) after the first."
            )
    for name in settings.cuts if isinstance(settings.cuts, Mapping) else ():
        if not structure.transitions.get(name):
            raise InputError(f"cuts: {name!r} is not a module that another follows.")
    found = {}
    for name, targets in structure.transitions.items():
        if len(targets) < 2:
            continue
        if isinstance(settings.cuts, Mapping):
            cuts = _counted(settings.cuts.get(name, ()), len(targets) - 1, "cuts", f"module {name}")
        else:
            peers = structure.peers(name)
            above = _above_each(settings, peers, structure.stage_of(name), prior, bank, modules)
            cuts = tuple(float(above[peers.index(target)]) for target in targets[:-1])
        if (np.diff(cuts) < 0).any():
            raise InputError(f"the cuts after module {name} are {list(cuts)}, but must rise.")
        found[name] = cuts
    return found


def _above_each(
    settings: Multistage,
    peers: tuple[str, ...],
    stage: int,
    prior: Prior,
    bank: Bank,
    modules: Mapping[str, Ints],
) -> Sequence[float] | Floats:
    if settings.cutoff is not None:
        stated = {(str(lower), str(upper)): cut for lower, upper, cut in settings.cutoff}
        for lower, upper in (pair for pair in pairwise(peers) if pair not in stated):
            raise InputError(f"cutoff has no row for the modules {lower} and {upper}.")
        return [stated[pair] for pair in pairwise(peers)]
    if settings.cuts is None and settings.method != "shares":
        return [_crossing(bank, modules, *pair, prior) for pair in pairwise(peers)]
    return planned_cuts(settings, stage, len(peers), prior)


def planned_cuts(settings: Multistage, stage: int, count: int, prior: Prior) -> Floats:
    """The abilities that divide the `count` modules after a stage, known before they have items.

    Unless cuts are stated as abilities, they are the population's quantiles.
    """
    place = f"stage {stage + 2}"
    if isinstance(settings.cuts, tuple):
        return np.array(_counted(settings.cuts[stage], count - 1, "cuts", place))
    shares = np.array(
        _counted(settings.shares[stage], count, "shares", place)
        if settings.shares
        else np.ones(count)
    )
    if settings.shares and abs(shares.sum() - 1) > 0.0101:
        raise InputError(
            f"the shares for {place} add up to {shares.sum():g}, but must add up to 1."
        )
    levels = shares.cumsum()[:-1] / shares.sum()
    if not prior.is_normal:
        low, high = prior.bounds[:, 0]
        return low + (high - low) * levels  # type: ignore[no-any-return]
    population = NormalDist(prior.mean[0], prior.sd[0])
    return np.array([population.inv_cdf(level) for level in levels])


def _counted(values: tuple[float, ...], count: int, key: str, place: str) -> tuple[float, ...]:
    if len(values) != count:
        raise InputError(f"{key} has {len(values)} value(s) for {place}, which needs {count}.")
    return values


def _crossing(
    bank: Bank, modules: Mapping[str, Ints], easier: str, harder: str, prior: Prior
) -> float:
    """Where the harder module's information overtakes: if more than once, nearest the two."""
    items = np.concatenate([modules[easier], modules[harder]])
    slopes = bank.slopes[items, 0]
    signed = slopes**2 * np.repeat([-1, 1], [len(modules[easier]), len(modules[harder])])

    def is_ahead(theta: Floats) -> np.ndarray:
        return tables.weights(bank.curves[items], theta[:, None] * slopes) @ signed > 0  # type: ignore[no-any-return]

    middle = difficulty_of(bank, items)
    theta = middle + prior.widest * np.linspace(-6, 6, 601)
    if not len(rises := np.flatnonzero(np.diff(is_ahead(theta).astype(int)) > 0)):
        raise InputError(
            f"the information of module {harder} never overtakes that of {easier}, so there is no "
            'cut between them. State cuts, or use routing = "information".'
        )
    at = rises[np.abs(theta[rises] - middle).argmin()]
    for _ in range(7):
        theta = np.linspace(theta[at], theta[at + 1], 33)
        at = max(is_ahead(theta).argmax() - 1, 0)
    return float(theta[at])


def check_scale(settings: Multistage, panel: Panel, prior: Prior) -> None:
    """Refuse stated cuts that are plainly abilities where sums are meant, or the reverse."""
    tops = {name: (panel.bank.categories[at] - 1).sum() for name, at in panel.positions.items()}
    for name, cuts in panel.cuts.items() if settings.cuts or settings.cutoff else ():
        if settings.method == "number-right":
            paths = (r[: r.index(name) + 1] for r in panel.routes.values() if name in r)
            counted = [[name]] if settings.score_range == "last" else paths
            most = max(sum(tops[module] for module in path) for path in counted)
            if not 0 <= cuts[0] <= most + 1:
                raise InputError(
                    f"the cuts after module {name} are {list(cuts)}, but must divide sums from 0 "
                    f"to {most}."
                )
        elif np.abs(cuts - prior.mean[0]).max() > _FAR * prior.widest:
            raise InputError(
                f"the cuts after module {name} are {list(cuts)}, which is far out for abilities. "
                'If they are sums, add routing = "number-right".'
            )
