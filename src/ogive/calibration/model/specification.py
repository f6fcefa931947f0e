"""From what the user says of the items to the unknowns: models, traits, anchors and starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.errors import InputError, suggestion
from ogive.calibration.model.answers import Answers
from ogive.calibration.model.parameters import Unknowns
from ogive.irt import Bank
from ogive.irt.bank import UNNAMED_TRAIT
from ogive.irt.priors import Normal

MODELS = ("rasch", "1pl", "2pl", "3pl", "4pl", "graded", "partial_credit")
_BINARY = ("2pl", "3pl", "4pl")

#: One model for every item, or one for each item by its id.
Models = str | Mapping[str, str]
#: The items that measure each trait.
Traits = Mapping[str, Sequence[str]]


@dataclass(frozen=True, eq=False)
class NewItems:
    """The items to estimate. `measures` is (items, traits).

    `categories` (items, recorded categories) says what each recorded one becomes once the empty
    ones are merged, with -1 past an item's last.
    """

    ids: Sequence[str]
    models: Sequence[str]
    traits: Sequence[str]
    measures: Mask
    categories: Ints

    @classmethod
    def of(
        cls,
        ids: Sequence[str],
        counts: Ints,
        model: Models,
        traits: Traits | None,
        declared: Mapping[str, int],
        anchors: Bank | None,
    ) -> "NewItems":
        models = [_model_of(item, model) for item in ids]
        sizes = [
            _categories(item, name, row, declared[item])
            for item, name, row in zip(ids, models, counts, strict=True)
        ]
        categories = np.full((len(ids), max([counts.shape[1], *sizes])), -1)
        for merged, row, size in zip(categories, counts, sizes, strict=True):
            merged[:size] = _merged(np.flatnonzero(row), size)
        return cls(ids, models, *_structure(ids, traits, anchors), categories)


def _model_of(item: str, model: Models) -> str:
    if not isinstance(model, str) and item not in model:
        raise InputError(f"item {item} has no model. Give it one of: {', '.join(MODELS)}.")
    name = str(model if isinstance(model, str) else model[item]).strip().lower()
    if name not in MODELS:
        place = "" if isinstance(model, str) else f"item {item}: "
        raise InputError(f"{place}model {name!r} cannot be fitted.{suggestion(name, MODELS)}")
    return name


def _categories(item: str, model: str, counts: Ints, declared: int) -> int:
    used = np.flatnonzero(counts).tolist()
    if model in _BINARY and used[-1] > 1:
        raise InputError(
            f"item {item} has answers up to category {used[-1]}, but {model} takes only 0 and 1. "
            "If they are choices, give a key. If they are ratings or points, choose the model "
            "graded or partial_credit. Declare any codes for no answer, and a lowest code above 0."
        )
    if not declared and len(used) > 2 and used[-1] - used[-2] > max(2, len(used) / 2):
        raise InputError(
            f"item {item} has answers in category {used[-1]}, but none between that and "
            f"{used[-2]}. Declare its code as skipped (given, but not answered), as missing (not "
            "given) or as the highest."
        )
    return 2 if model in _BINARY else max(2, used[-1] + 1, declared)


def _merged(used: Ints, size: int) -> Ints:
    """An empty category joins the one below, or else the one above. At least two remain."""
    starts = used[1:] if len(used) > 1 else np.maximum(used, 1)
    return np.searchsorted(starts, np.arange(size), side="right")


def _structure(
    ids: Sequence[str], traits: Traits | None, anchors: Bank | None
) -> tuple[Sequence[str], Mask]:
    names = anchors.traits if anchors else tuple(traits or [UNNAMED_TRAIT])
    if not traits and len(names) == 1:
        return names, np.ones((len(ids), 1), bool)
    for name in set(traits or ()).difference(names):
        raise InputError(f"the anchors have no trait {name!r}.{suggestion(name, names)}")
    members = [set((traits or {}).get(name, ())) for name in names]
    measures = np.array([[item in each for each in members] for item in ids], bool)
    for item, row in zip(ids, measures, strict=True):
        if not row.any():
            mend = f"Say which of {', '.join(names)} it measures, in the table of items"
            raise InputError(f"item {item} has no trait. {mend}.")
    return names, measures.reshape(len(ids), len(names))


def held_fixed(bank: Bank, prior: Normal) -> Unknowns:
    """Only the population is unknown."""
    k = len(bank.traits)
    free = np.zeros((len(bank), k + bank.intercepts.shape[1] + 2), bool)
    return Unknowns(bank, prior, free, free[:, :k], np.ones(k, bool), np.ones(k, bool))


def unknowns_for(new: NewItems, anchors: Bank | None, answers: Answers, prior: Normal) -> Unknowns:
    """`answers` are to the new items and then the anchors, all of which have some."""
    k, count = len(new.traits), len(new.ids)
    models = np.array(new.models, str)[:, None]
    rasch, tied = new.measures & (models == "rasch"), new.measures & (models == "1pl")
    slopes = np.where(rasch, 1.0, new.measures / np.sqrt(prior.covariance.diagonal()))
    for trait, known in enumerate(anchors.slopes.T if anchors else ()):
        # Anchors that share a slope are Rasch items in some unit, which new ones must share.
        if np.count_nonzero(known) > 1 and len(common := np.unique(known[known != 0])) == 1:
            rasch[:, trait] |= tied[:, trait]
            slopes[rasch[:, trait], trait], tied[:, trait] = common[0], False
    bank = _starting_bank(new, slopes, answers.counts[:count], prior)
    if anchors:
        bank = joined(bank, anchors)
    free = np.zeros((len(bank), k + bank.intercepts.shape[1] + 2), bool)
    free[:count, :k] = new.measures & ~rasch & ~tied
    free[:count, k:-2] = np.isfinite(bank.intercepts[:count])
    free[:count, -2:] = np.hstack([np.isin(models, ("3pl", "4pl")), models == "4pl"])
    anchored = (bank.slopes[count:] != 0).any(axis=0)
    tied = np.pad(tied, ((0, len(bank) - count), (0, 0)))
    unknowns = Unknowns(bank, prior, free, tied, anchored, anchored | rasch.any(axis=0))
    _check_identified(unknowns)
    return unknowns


def _starting_bank(new: NewItems, slopes: Floats, counts: Ints, prior: Normal) -> Bank:
    """Intercepts that roughly give each category its share of the answers."""
    tops = new.categories.max(axis=1)
    exists = np.arange(tops.max() + 1) <= tops[:, None]
    shares = (counts[:, : exists.shape[1]] + 0.5) * exists
    below = np.cumsum(shares, axis=1)
    models = np.where(tops == 1, "logistic", "partial_credit").astype(object)
    models[(tops > 1) & (np.array(new.models) == "graded")] = "graded"
    centres = (slopes @ prior.mean)[:, None]
    # Averaging a logistic curve over a normal population flattens it by about this factor.
    flattening = np.sqrt(1 + 0.35 * ((slopes @ prior.covariance) * slopes).sum(axis=1))[:, None]
    with np.errstate(divide="ignore"):
        cumulative = np.log(below[:, -1:] / below[:, :-1] - 1) * flattening - centres
        adjacent = np.log(shares[:, 1:] / shares[:, :1]) - centres * np.arange(1, tops.max() + 1)
    intercepts = np.where((models == "partial_credit")[:, None], adjacent, cumulative)
    lower = 0.15 * np.isin(new.models, ("3pl", "4pl"))
    return Bank(
        slopes,
        np.where(exists[:, 1:], intercepts - 3 * lower[:, None], np.nan),
        ids=new.ids,
        traits=new.traits,
        models=models.tolist(),
        lower=lower,
        upper=np.where(np.array(new.models) == "4pl", 0.95, 1),
    )


def joined(*banks: Bank, attributes: Mapping[str, Sequence[Any]] | None = None) -> Bank:
    """The items of several banks on the same traits, one after another."""
    width = max(bank.intercepts.shape[1] for bank in banks)

    def padded(table: Floats) -> Floats:
        return np.pad(table, ((0, 0), (0, width - table.shape[1])), constant_values=np.nan)

    return Bank(
        np.vstack([bank.slopes for bank in banks]),
        np.vstack([padded(bank.intercepts) for bank in banks]),
        ids=[item for bank in banks for item in bank.ids],
        traits=banks[0].traits,
        models=[model for bank in banks for model in bank.models],
        weights=np.vstack([padded(bank.weights) for bank in banks]),
        lower=np.concatenate([bank.lower for bank in banks]),
        upper=np.concatenate([bank.upper for bank in banks]),
        attributes=attributes,
    )


def _check_identified(unknowns: Unknowns) -> None:
    """Refuse a structure in which one trait could be mixed into another and fit as well."""
    k, slopes = unknowns.traits, unknowns.bank.slopes
    typical = slopes * np.random.default_rng(0).uniform(1, 2, slopes.shape)
    for trait, name in enumerate(unknowns.bank.traits):
        if not slopes[:, trait].any():
            raise InputError(f"no answered item measures the trait {name!r}.")
    for trait, name in enumerate(unknowns.bank.traits):
        held = np.delete(typical[~unknowns.free[:, trait]], trait, axis=1)
        if k > 1 and (not len(held) or np.linalg.matrix_rank(held) < k - 1):
            raise InputError(
                f"the trait {name!r} cannot be told from the others. "
                "Give each trait at least one item that measures it alone."
            )
