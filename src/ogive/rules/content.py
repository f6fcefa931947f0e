"""The [content] table, and balancing on one attribute."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, model_validator

from ogive.arrays import Floats, Ints, Mask
from ogive.cohort import Cohort
from ogive.errors import InputError, suggestion
from ogive.items import Bank
from ogive.settings import Settings


class Content(Settings):
    """What a test must cover."""

    attribute: str | None = None
    proportions: dict[str, NonNegativeFloat] | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.attribute) != bool(self.proportions):
            raise ValueError("attribute and proportions go together.")
        if self.proportions and abs((total := sum(self.proportions.values())) - 1) > 0.0101:
            raise ValueError(f"proportions add up to {total:g}, but must add up to 1.")
        return self

    def balance(self, bank: Bank) -> "Balance | None":
        if not (self.attribute and self.proportions):
            return None
        areas = np.array([str(value) for value in bank.attribute(self.attribute)])
        known = sorted(set(areas[bank.scored].tolist()))
        for area in self.proportions:
            if area not in known:
                raise InputError(f"no item has {self.attribute} {area!r}.{suggestion(area, known)}")
        shares = {area: share for area, share in self.proportions.items() if share}
        members = np.array([(areas == area) & bank.scored for area in shares])
        return Balance(members, np.array(list(shares.values())) / sum(shares.values()))


@dataclass(frozen=True, eq=False)
class Balance:
    """Take the next item from the area that is furthest behind its share."""

    members: Mask
    shares: Floats

    def behind(self, cohort: Cohort) -> Mask:
        given: Ints = self.members[:, cohort.items[:, : cohort.length]].sum(axis=2).T
        owed = self.shares * (cohort.given[:, None] + 1) - given
        stocked = np.transpose([cohort.available[:, area].any(axis=1) for area in self.members])
        possible = np.where(stocked, owed, -np.inf)
        most = possible.max(axis=1, keepdims=True)
        if (short := (owed > most + 1e-9).any(axis=1)).any():
            cohort.note("content_area_exhausted", short)
        return (possible >= most - 1e-9) @ self.members  # type: ignore[no-any-return]
