"""A link between two banks, and the common items that drift."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import compress

import numpy as np
import polars as pl

from ogive._core.arrays import Mask
from ogive._core.errors import InputError, suggestion
from ogive._core.lazy import lazy
from ogive.calibration.banks import overlaid
from ogive.calibration.linking.constants import METHODS, CommonItems, Line
from ogive.irt import Bank
from ogive.irt.priors import Prior

#: An item drifts if its distance is over this, and this many times the median item's.
DRIFT_DISTANCE, DRIFT_RATIO = 0.05, 3.0
#: With fewer common items, one cannot tell which of them moved.
FEWEST_FOR_DRIFT = 4


@dataclass(frozen=True, eq=False, repr=False)
class Link:
    """How one bank's scale maps onto a reference's: θ there is `slope`·θ + `intercept`.

    Attributes
    ----------
    method : str
        How the two constants were found.
    slope, intercept : float
        A and B. A standard normal population on the bank's scale has SD A and mean B there.
    bank : Bank
        All of the bank's items, on the reference scale.
    merged : Bank
        The reference's items as they are, and then the bank's other items.
    items : polars.DataFrame
        One row per common item: `a` and `b` in the reference and after linking, the `distance`
        between its curves, whether it `drifts`, and whether it was `used` for the link.
    drifting : tuple of str
        The ids of the common items that drift.

    Examples
    --------
    >>> reference = ogive.Bank([1.0, 2.0], [0.0, -2.0], ids=["x", "y"])
    >>> later = ogive.Bank([1.0, 2.0, 1.0], [1.0, 0.0, 0.0], ids=["x", "y", "new"])
    >>> ogive.link(later, reference).merged.difficulty.round(3) + 0
    array([0., 1., 1.])
    """

    method: str
    slope: float
    intercept: float
    _own: Bank
    _reference: Bank
    _common: CommonItems
    _drifts: Mask
    _used: Mask

    def __repr__(self) -> str:
        line = f"{self.slope:.4f}·θ {self.intercept:+z.4f}"
        return f"<Link by {self.method} on {self._used.sum():,} common items: {line}>"

    @lazy
    def bank(self) -> Bank:
        return _transformed(self._own, Line(self.slope, self.intercept), self._reference)

    @lazy
    def merged(self) -> Bank:
        reference = self._reference
        calibrated = set(compress(reference.ids, reference.scored))
        others = [item for item in self.bank.ids if item not in calibrated]
        return overlaid(reference, self.bank.select(others)) if others else reference

    @lazy
    def drifting(self) -> tuple[str, ...]:
        return tuple(compress(self._common.own.ids, self._drifts))

    @lazy
    def items(self) -> pl.DataFrame:
        reference = self._common.reference
        linked = self.bank.select(reference.ids)
        columns = {
            "id": reference.ids,
            "a_reference": reference.slopes[:, 0],
            "a_linked": linked.slopes[:, 0],
            "b_reference": reference.difficulty,
            "b_linked": linked.difficulty,
            "distance": self._common.distances(Line(self.slope, self.intercept)),
            "drifts": self._drifts,
            "used": self._used,
        }
        return pl.DataFrame(columns, nan_to_null=True)


def link_banks(
    bank: Bank,
    reference: Bank,
    population: Prior,
    method: str | None,
    exclude: Collection[str],
    keep_drifting: bool,
) -> Link:
    """`population` is the reference's, over which the curves are matched."""
    common = _common_items(bank, reference, population, exclude)
    is_rasch = all(
        np.ptp(each.slopes[each.scored]) == 0 and "nominal" not in each.models
        for each in (bank, reference)
    )
    name = (method or ("mean-mean" if is_rasch else "stocking-lord")).lower().replace("_", "-")
    if name not in METHODS:
        raise InputError(f"method {method!r} is unknown.{suggestion(name, METHODS)}")
    drifts = np.zeros(len(common.own), bool)
    if len(drifts) >= FEWEST_FOR_DRIFT:
        distances = common.distances(common.robust())
        drifts = distances > max(DRIFT_DISTANCE, DRIFT_RATIO * np.median(distances))
    used = ~drifts | keep_drifting
    return Link(name, *METHODS[name](common.only(used)), bank, reference, common, drifts, used)


def _common_items(
    bank: Bank, reference: Bank, population: Prior, exclude: Collection[str]
) -> CommonItems:
    if len(bank.traits) > 1 or len(reference.traits) > 1:
        raise InputError(
            "only banks of one trait can be linked. With several, calibrate the new responses "
            "with the reference as anchors."
        )
    shared = set(compress(bank.ids, bank.scored))
    shared &= set(compress(reference.ids, reference.scored))
    for item in sorted(set(exclude) - shared):
        hint = suggestion(item, sorted(shared))
        raise InputError(f"exclude names {item!r}, which is not a common item.{hint}")
    shared.difference_update(exclude)
    ids = [item for item in reference.ids if item in shared]
    if len(ids) < 2:
        raise InputError(
            f"the banks have {len(ids)} calibrated item(s) in common, and a link needs at least "
            "two. Items are matched by their ids."
        )
    own, theirs = bank.select(ids), reference.select(ids)
    for at in np.flatnonzero(own.categories != theirs.categories):
        raise InputError(
            f"item {ids[at]} has {own.categories[at]} categories, but {theirs.categories[at]} in "
            "the reference. Name it in exclude."
        )
    return CommonItems(own, theirs, population)


def _transformed(bank: Bank, line: Line, reference: Bank) -> Bank:
    """SEs are dropped, as they are on the old scale and leave out the error of the link."""
    slopes = bank.slopes / line.slope
    shifts = np.nan_to_num(bank.weights, nan=1.0) * slopes * line.intercept
    return Bank(
        slopes,
        bank.intercepts - shifts,
        ids=bank.ids,
        traits=reference.traits,
        models=bank.models,
        weights=bank.weights,
        lower=bank.lower,
        upper=bank.upper,
        attributes={k: v for k, v in bank.attributes.items() if not k.startswith("se_")},
        media=bank.media,
    )
