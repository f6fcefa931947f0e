"""The [content] table, and balancing on one attribute."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.errors import InputError, suggestion
from ogive._core.settings import Settings
from ogive.assembly.blueprint import Model
from ogive.assembly.constraint import Constraint
from ogive.assembly.passages import item_attributes, no_passages, passages_in
from ogive.assembly.rows import Columns
from ogive.cohort import Cohort
from ogive.irt import Bank

MOST_CONSTRAINTS = 5000


class Content(Settings):
    """What a test must cover: shares of one attribute, or a blueprint of `constraints`.

    `passages` holds each passage's attributes by its id, and `passage_attribute` is the attribute
    of items that gives that id. `time_limit` is in seconds, for one shadow test. `dialect` says
    whose rules conditions follow about blanks.
    """

    attribute: str | None = None
    proportions: dict[str, NonNegativeFloat] | None = None
    constraints: tuple[Constraint, ...] = ()
    passages: dict[str, dict[str, str | bool]] = Field(default_factory=dict)
    passage_attribute: str | None = None
    dialect: Literal["ogive", "r"] = "ogive"
    time_limit: PositiveFloat = 10.0

    @field_validator("constraints", "passages", mode="before")
    @classmethod
    def _not_a_file(cls, given: Any) -> Any:
        if isinstance(given, str):
            raise ValueError("only a design file can name a file. Give the entries themselves.")
        return given

    @field_validator("constraints", mode="before")
    @classmethod
    def _numbered(cls, given: Any) -> Any:
        if not isinstance(given, list | tuple):
            return given
        if len(given) > MOST_CONSTRAINTS:
            raise ValueError(f"there are {len(given):,}; at most {MOST_CONSTRAINTS:,}. Use per.")
        return [Constraint.of(entry, f"entry {n}") for n, entry in enumerate(given, 1)]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.has_blueprint and self.proportions:
            raise ValueError("proportions cannot go with a blueprint. State them as constraints.")
        if "time_limit" in self.model_fields_set and not self.has_blueprint:
            raise ValueError("time_limit is for a blueprint, and there are no constraints.")
        if "dialect" in self.model_fields_set and not self.constraints:
            raise ValueError("dialect is for constraints, and there are none.")
        if bool(self.attribute) != bool(self.proportions):
            raise ValueError("attribute and proportions go together.")
        if self.proportions and abs((total := sum(self.proportions.values())) - 1) > 0.0101:
            raise ValueError(f"proportions add up to {total:g}, but must add up to 1.")
        return self

    @property
    def has_passages(self) -> bool:
        stated = self.passages or self.passage_attribute
        return bool(stated) or any(constraint.about_passages for constraint in self.constraints)

    @property
    def has_blueprint(self) -> bool:
        return bool(self.constraints) or self.has_passages

    def model(self, bank: Bank) -> Model | None:
        """The blueprint as a program. One that no test can meet is refused."""
        if not self.has_blueprint:
            return None
        passages, as_in_r = no_passages(bank), self.dialect == "r"
        if self.has_passages:
            passages = passages_in(bank, self.passage_attribute, self.passages, as_in_r)
        items = item_attributes(bank, self.passage_attribute, as_in_r)
        return Model(Columns(items, bank.scored, *passages), self.constraints, self.time_limit)

    def passage_texts(self, bank: Bank) -> dict[str, str]:
        """The text of each item's passage, where the passages have a `text`."""
        if not any(name.lower() == "text" for row in self.passages.values() for name in row):
            return {}
        places, passages = passages_in(bank, self.passage_attribute, self.passages)
        texts = passages["text"].text.tolist()
        return {item: texts[at] for item, at in zip(bank.ids, places, strict=True) if at >= 0}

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
        wanted, short = self._next_areas(given, cohort.available)
        if short.any():
            cohort.note("content_area_exhausted", short)
        return wanted

    def form(self, ranking: Ints, length: int) -> Ints:
        """A fixed form: at each place, the first in `ranking` of the areas furthest behind."""
        left, form = np.isin(np.arange(self.members.shape[1]), ranking), list[int]()
        while len(form) < length:
            wanted, _ = self._next_areas(self.members[:, form].sum(axis=1)[None], left[None])
            form.append(ranking[(wanted[0] & left)[ranking].argmax()])
            left[form[-1]] = False
        return np.array(form)

    def _next_areas(self, given: Ints, available: Mask) -> tuple[Mask, Mask]:
        """The items of the areas to go to next, and who is owed more from one that has run out."""
        owed = self.shares * (given.sum(axis=1, keepdims=True) + 1) - given
        stocked = np.transpose([available[:, area].any(axis=1) for area in self.members])
        possible = np.where(stocked, owed, -np.inf)
        most = possible.max(axis=1, keepdims=True)
        return (possible >= most - 1e-9) @ self.members, (owed > most + 1e-9).any(axis=1)
