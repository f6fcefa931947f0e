"""What the user says of the items to estimate: their models, traits and categories."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Ints, Mask
from ogive._core.errors import InputError, suggestion
from ogive.irt import Bank
from ogive.irt.bank import UNNAMED_TRAIT
from ogive.irt.families import CODES, FAMILIES, MODELS

#: In place of a model: that of the anchors, or else 2PL.
AUTO = "auto"

#: One model for every item, or one for each item by its id.
Models = str | Mapping[str, str]
#: The items that measure each trait.
Traits = Mapping[str, Sequence[str]]
#: For some items, the values at which to hold parameters, by their columns in a bank.
Fixed = Mapping[str, Mapping[str, float]]


class Declared(NamedTuple):
    """How many categories an item's question or coding gives it, or 0 if they leave that open;
    whether those are points that a key awards; and whether it has a key."""

    categories: int
    points: bool
    keyed: bool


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
    fixed: Fixed
    #: Whether the traits are held uncorrelated, and which is general in a bifactor model.
    independent: bool = False
    general: int | None = None

    @classmethod
    def of(
        cls,
        ids: Sequence[str],
        counts: Ints,
        model: Models,
        traits: Traits | None,
        declared: Mapping[str, Declared],
        anchors: Bank | None,
        fixed: Fixed,
    ) -> "NewItems":
        usual, models, sizes = _usual_models(anchors), [], []
        for item, row in zip(ids, counts, strict=True):
            if (name := _model_of(item, model)) == AUTO:
                binary = not row[2:].any() and declared[item].categories <= 2
                plain = "partial_credit" if declared[item].points and not binary else "2pl"
                name = usual.get(binary, plain)
            elif MODELS[name].slope == "in_weights" and declared[item].keyed:
                raise InputError(
                    f"item {item} has a key, which leaves the {name} model only right and wrong. "
                    "To model each choice, leave out the key and give the lowest code."
                )
            models.append(name)
            sizes.append(_categories(item, name, row, declared[item].categories))
        # Where nothing says otherwise, items that share steps are all on one scale.
        scale = [
            MODELS[m].shared_steps and not declared[i].categories
            for i, m in zip(ids, models, strict=True)
        ]
        sizes = np.where(scale, max(compress(sizes, scale), default=0), sizes).tolist()
        categories = np.full((len(ids), max([counts.shape[1], *sizes])), -1)
        for merged, name, row, size in zip(categories, models, counts, sizes, strict=True):
            # Shared steps are estimated from all the items, so one item may leave a category empty.
            used = np.arange(size) if MODELS[name].shared_steps else np.flatnonzero(row)
            merged[:size] = _merged(used, size)
            if MODELS[name].slope == "in_weights" and len(used) > 1:
                # Unordered categories have no neighbours. An empty one is most like the rarest.
                merged[np.setdiff1d(np.arange(size), used)] = row[used].argmin()
        return cls(ids, models, *_structure(ids, traits, anchors), categories, fixed)


def models_of(bank: Bank) -> dict[str, str]:
    """The model under which each scored item would be estimated again."""
    logistic = np.select([bank.upper < 1, bank.lower > 0], ["4pl", "3pl"], "2pl")
    names = np.where(np.array(bank.models) == "logistic", logistic, bank.models).tolist()
    return dict(compress(zip(bank.ids, names, strict=True), bank.scored))


def common_slope(bank: Bank, trait: int) -> float | None:
    """Items that share a slope are Rasch items in some unit."""
    slopes = bank.slopes[bank.slopes[:, trait] != 0, trait]
    return float(slopes[0]) if len(slopes) > 1 and (slopes == slopes[0]).all() else None


def _usual_models(anchors: Bank | None) -> dict[bool, str]:
    """The commonest model among the anchors that are binary, and among those that are not."""
    if anchors is None:
        return {}
    rasch = all(common_slope(anchors, trait) for trait in range(len(anchors.traits)))
    found: dict[bool, Counter[str]] = {}
    for name, size in zip(models_of(anchors).values(), anchors.categories.tolist(), strict=True):
        if name in MODELS:
            one_slope = rasch and name in ("2pl", "partial_credit")
            found.setdefault(size == 2, Counter())["1pl" if one_slope else name] += 1
    usual = {binary: names.most_common(1)[0][0] for binary, names in found.items()}
    # A model for any number of categories serves an item that has shown only two.
    return dict.fromkeys((True, False), usual[False]) | usual if False in usual else usual


def _model_of(item: str, model: Models) -> str:
    if not isinstance(model, str) and item not in model:
        raise InputError(f"item {item} has no model. Give it one of: {', '.join(MODELS)}.")
    name = str(model if isinstance(model, str) else model[item]).strip().lower()
    if name not in MODELS and name != AUTO:
        place = "" if isinstance(model, str) else f"item {item}: "
        raise InputError(f"{place}model {name!r} cannot be fitted.{suggestion(name, MODELS)}")
    return name


def _categories(item: str, model: str, counts: Ints, declared: int) -> int:
    used = np.flatnonzero(counts).tolist()
    binary = FAMILIES[CODES[MODELS[model].stored_as]].binary
    if binary and used[-1] > 1:
        raise InputError(
            f"item {item} has answers up to category {used[-1]}, but {model} takes only 0 and 1. "
            "If they are choices, give a key. If they are ratings or points, choose the model "
            "graded or partial_credit. Declare any codes for no answer, and a lowest code above 0."
        )
    if not declared and len(used) > 2 and used[-1] - used[-2] > max(2, len(used) / 2):
        raise InputError(
            f"item {item} has answers in category {used[-1]}, but none between that and "
            f"{used[-2]}, where the lowest code is category 0. Declare its code as skipped (given, "
            "but not answered), as missing (not given) or as the highest."
        )
    return 2 if binary else max(2, used[-1] + 1, declared)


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
            advice = f"Say which of {', '.join(names)} it measures, in the table of items"
            raise InputError(f"item {item} has no trait. {advice}.")
    return names, measures.reshape(len(ids), len(names))
