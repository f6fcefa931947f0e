"""The [multistage] table."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, field_validator, model_validator

from ogive._core.settings import Count, ItemIds, PerTrait, Settings, Whole, listed

Matrix = tuple[tuple[Literal[0, 1], ...], ...]
Names = Annotated[tuple[str, ...], BeforeValidator(listed)]
Counts = Annotated[tuple[Count, ...], BeforeValidator(listed)]
Shares = Annotated[tuple[PositiveFloat, ...], BeforeValidator(listed)]
RoutingMethod = Literal["information", "ability", "number-right", "shares"]

#: The settings that say how to assemble a panel, and have no part in one that exists.
FOR_ASSEMBLY = ("items", "panels", "max_shared", "reuse", "time_limit")
MOST_ROUTES = 2000


class Multistage(Settings):
    """A panel that exists, or with `items` one to assemble; and how examinees are routed."""

    stages: Counts | tuple[Names, ...] | None = None
    attribute: str | None = None
    modules: dict[str, ItemIds] | Matrix | None = None
    transitions: Literal["all", "adjacent"] | dict[str, Names] | Matrix = "all"

    routing: RoutingMethod | None = None
    cuts: tuple[PerTrait, ...] | dict[str, PerTrait] | None = None
    cutoff: tuple[tuple[Count, Count, float], ...] | None = None
    shares: tuple[Shares, ...] | None = None
    ties: Literal["up", "down"] = "up"
    score_range: Literal["all", "last"] = "all"
    stop_early: bool = False

    review: bool = True
    seconds: Shares | dict[str, PositiveFloat] | None = None

    items: Counts | None = None
    panels: Count = Field(default=1, le=50)
    max_shared: Whole = 0
    reuse: Literal["across-routes", "never"] = "across-routes"
    time_limit: PositiveFloat = 60.0

    @classmethod
    def of(cls, given: Any, table: str) -> Self:
        """An empty table asks for the panel in the bank's `module` column."""
        is_empty = isinstance(given, Mapping) and not given
        return super().of({"attribute": "module"} if is_empty else given, table)

    @field_validator("modules", "transitions", "cutoff", mode="before")
    @classmethod
    def _plain(cls, given: Any) -> Any:
        if isinstance(given, str) and "." in given:
            raise ValueError("only a design file can name a file. Give the matrix itself.")
        return given.tolist() if hasattr(given, "tolist") else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        stated, method = self.given().keys(), self.method
        for key in sorted(stated & set(FOR_ASSEMBLY)) if not self.items else ():
            raise ValueError(f"{key} is for assembling a panel, which needs items.")
        if len(sources := sorted(stated & {"items", "modules", "attribute"})) > 1:
            raise ValueError(f"give {sources[0]} or {sources[1]}, not both.")
        if self.items is not None and len(self.items) not in {1, len(self.stages or ())} - {0}:
            raise ValueError("items needs one number for all stages, or one for each.")
        if self.items and not (self.stages and isinstance(self.stages[0], int)):
            raise ValueError(
                "items needs stages, the number of modules in each, such as [1, 3, 3]."
            )
        if "max_shared" in stated and self.panels == 1:
            raise ValueError("max_shared is for several panels.")
        if len(rules := sorted(stated & {"cuts", "cutoff", "shares"})) > 1:
            raise ValueError(f"give {rules[0]} or {rules[1]}, not both.")
        methods = {
            **dict.fromkeys(("cuts", "cutoff"), ("ability", "number-right")),
            "shares": ("shares",),
            "ties": ("ability", "number-right", "shares"),
            "score_range": ("number-right",),
        }
        for key in (key for key in methods if key in stated and method not in methods[key]):
            raise ValueError(f"{key} has no part in routing {method!r}.")
        if self.seconds and not self.review:
            raise ValueError("seconds needs review. Without it, use [delivery] item_seconds.")
        return self

    @property
    def method(self) -> RoutingMethod:
        by_cuts = self.cuts is not None or self.cutoff is not None
        return self.routing or (
            "ability" if by_cuts else "shares" if self.shares else "information"
        )

    def kept_under(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Without the cuts of a routing method that is being replaced."""
        kept, method = super().kept_under(changes), str(changes.get("routing", self.method)).lower()
        dropped = {"cuts", "cutoff", "shares", "score_range"} if method != self.method else set()
        dropped |= {"ties"} if method == "information" else set()
        return {key: value for key, value in kept.items() if key not in dropped}
