"""One entry of `[content] constraints`."""

from typing import Literal, Self

from pydantic import model_validator

from ogive._core.settings import Settings

Kind = Literal["count", "sum", "mean", "include", "exclude", "enemies", "all_or_none", "order"]

#: As the value of `per`: within each passage that is given.
PASSAGE = "passage"


class ContentConstraint(Settings):
    """A requirement on the items or passages that match `where`, or at each level of `per`."""

    name: str | None = None
    type: Kind = "count"
    what: Literal["items", "passages"] = "items"
    attribute: str | None = None
    where: str | None = None
    per: str | None = None
    min: int | float | None = None
    max: int | float | None = None
    exactly: int | float | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        kind, stated = self.type, [b for b in (self.min, self.max, self.exactly) if b is not None]
        bounded, measured = kind in ("count", "sum", "mean"), kind in ("sum", "mean", "order")
        if bounded != bool(stated):
            raise ValueError(f"{kind} {'needs' if bounded else 'takes no'} min, max or exactly.")
        if measured != bool(self.attribute):
            raise ValueError(f"{kind} {'needs an' if measured else 'takes no'} attribute.")
        if self.exactly is not None and len(stated) > 1:
            raise ValueError("give exactly, or min and max, not both.")
        if self.bounds[0] > self.bounds[1]:
            raise ValueError(f"min is {self.min:g}, but max is {self.max:g}.")
        if kind == "count" and any(bound < 0 or bound % 1 for bound in stated):
            raise ValueError("a count must be a whole number, 0 or more.")
        if kind in ("include", "exclude") and not self.where:
            raise ValueError(f"{kind} needs where, to say which.")
        if kind in ("enemies", "all_or_none") and not (self.where or self.per):
            raise ValueError(f"{kind} needs where or per, to say which.")
        if kind == "order" and (self.where or (self.per and not self.within_passages)):
            raise ValueError("order takes no where, and no per other than 'passage'.")
        if self.within_passages and self.what == "passages":
            raise ValueError("per = 'passage' is about items, so leave out what = 'passages'.")
        return self

    @property
    def bounds(self) -> tuple[float, float]:
        if self.exactly is not None:
            return self.exactly, self.exactly
        far = float("inf")
        return -far if self.min is None else self.min, far if self.max is None else self.max

    @property
    def within_passages(self) -> bool:
        return (self.per or "").lower() == PASSAGE

    @property
    def about_passages(self) -> bool:
        return self.within_passages or self.what == "passages"

    @property
    def is_passage_length(self) -> bool:
        return self.type == "count" and self.within_passages and not self.where

    def label(self, number: int) -> str:
        """Its name or number, and what it says."""
        where = self.where if len(self.where or "") <= 60 else f"{str(self.where)[:57]}..."
        bounds = {"min": self.min, "max": self.max, "exactly": self.exactly}
        words = [
            f"{self.type} of {self.attribute or self.what}",
            *([f"where {where}"] if where else []),
            *([f"per {self.per}"] if self.per else []),
            *(f"{key} {bound:g}" for key, bound in bounds.items() if bound is not None),
        ]
        return f"{self.name or f'constraint {number}'} ({', '.join(words)})"
