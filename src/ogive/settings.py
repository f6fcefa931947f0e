"""Frozen, validated settings. Each subclass is one table of a design file."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ogive.errors import InputError, prefixed, suggestion


def listed(value: Any) -> Any:
    """Let a lone number stand for a list of one, and an array for its list."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return [value] if isinstance(value, int | float) else value


def _whole(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"must be a whole number, not {value}.")
    return value


def _distinct(ids: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(ids)) < len(ids):
        raise ValueError("names an item twice.")
    return ids


Whole = Annotated[int, BeforeValidator(_whole), Field(ge=0, le=10**9)]
Count = Annotated[Whole, Field(ge=1)]
PerTrait = Annotated[tuple[float, ...], BeforeValidator(listed)]
ItemIds = Annotated[tuple[str, ...], AfterValidator(_distinct)]


class Settings(BaseModel):
    """Refuses unknown keys and bad values with an `InputError` that names the key."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError(self._complaint(error.errors())) from None

    @classmethod
    def of(cls, given: Any, table: str) -> Self:
        """These settings from an instance, a mapping or None, with errors naming `table`."""
        if isinstance(given, cls):
            return given
        if not isinstance(given, dict | None):
            raise InputError(f"[{table}] must be a table of settings, not {given!r}.")
        with prefixed(f"[{table}]"):
            return cls(**(given or {}))

    def given(self) -> dict[str, Any]:
        """The settings that were given, as a design file would hold them."""
        return self.model_dump(exclude_unset=True, exclude_none=True)

    @classmethod
    def _complaint(cls, errors: list[Any]) -> str:
        # A union reports each of its members; the one that got past the type check says most.
        first = errors[0]["loc"][:1]
        about_key = [error for error in errors if error["loc"][:1] == first]
        error = min(about_key, key=lambda error: error["type"].endswith("_type"))
        key = str(first[0]) if first else ""
        if error["type"] == "extra_forbidden":
            return f"{key} is not a setting.{suggestion(key, cls.model_fields)}"
        if error["type"] == "missing" and len(error["loc"]) == 1:
            return f"{key} is required."
        if error["type"] == "value_error":
            return f"{key}{': ' if key else ''}{error['ctx']['error']}"
        cause = error["msg"].replace("Input should", "must").replace("Tuple should", "must")
        return f"{key} is {error['input']!r}, but {cause.replace('valid tuple', 'list')}."
