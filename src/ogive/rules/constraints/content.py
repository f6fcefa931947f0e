"""The [content] table."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from ogive._core.settings import Settings
from ogive.assembly.blueprint import Blueprint
from ogive.assembly.constraint import ContentConstraint
from ogive.assembly.passages import item_attributes, no_passages, passages_in
from ogive.assembly.rows import Columns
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
    constraints: tuple[ContentConstraint, ...] = ()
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
        return [ContentConstraint.of(entry, f"entry {n}") for n, entry in enumerate(given, 1)]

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

    def blueprint(self, bank: Bank) -> Blueprint | None:
        """The blueprint as a program. One that no test can meet is refused."""
        if not self.has_blueprint:
            return None
        passages, as_in_r = no_passages(bank), self.dialect == "r"
        if self.has_passages:
            passages = passages_in(bank, self.passage_attribute, self.passages, as_in_r)
        items = item_attributes(bank, self.passage_attribute, as_in_r)
        return Blueprint(Columns(items, bank.scored, *passages), self.constraints, self.time_limit)

    def passage_texts(self, bank: Bank) -> dict[str, str]:
        """The text of each item's passage, where the passages have a `text`."""
        if not any(name.lower() == "text" for row in self.passages.values() for name in row):
            return {}
        places, passages = passages_in(bank, self.passage_attribute, self.passages)
        texts = passages["text"].text.tolist()
        return {item: texts[at] for item, at in zip(bank.ids, places, strict=True) if at >= 0}
