"""Frozen, validated settings. Each subclass is one table of a design file."""

import reprlib
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ogive._core.errors import InputError, prefixed, suggestion
from ogive._core.frozen import frozen
from ogive._core.stored import refuse_new

#: What a value must be, by the kind of check that it failed. The braces take the check's limits.
_REQUIREMENTS = {
    "float": "a number",
    "int": "a whole number",
    "bool": "true or false",
    "string": "text",
    "tuple": "a list",
    "list": "a list",
    "dict": "a table of names and values",
    "model": "a table of names and values",
    "is_instance_of": "a {class}",
    "literal_error": "{expected}",
    "finite_number": "a finite number",
    "greater_than": "greater than {gt}",
    "greater_than_equal": "greater than or equal to {ge}",
    "less_than": "less than {lt}",
    "less_than_equal": "less than or equal to {le}",
    "too_short": "a list of {min_length} or more",
    "too_long": "a list of {max_length} at most",
    "string_too_short": "text that is not empty",
    "string_too_long": "text of {max_length} characters at most",
    "invalid_key": "named by text",
}


def listed(value: Any) -> Any:
    """Let a lone number stand for a list of one, and an array for its list."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return [value] if isinstance(value, int | float | str) else value


def _whole(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"must be a whole number, not {value}.")
    return value


def _distinct(ids: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(ids)) < len(ids):
        raise ValueError("names an item twice.")
    return ids


Whole = Annotated[int, BeforeValidator(_whole), Field(ge=0, le=10**9)]
Count = Annotated[int, BeforeValidator(_whole), Field(ge=1, le=10**9)]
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
        for key in values.keys() & _keyword_settings(type(self)):
            if isinstance(values[key], str):
                values[key] = values[key].lower()
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError(self._complaint(error.errors(), values)) from None
        for key, value in values.items():
            if isinstance(value, bool) and type(getattr(self, key)) in (float, tuple):
                refuse_new(f"{key} is {value}, but is not a setting to switch on or off.")
        vars(self).update({key: frozen(value) for key, value in vars(self).items()})

    @classmethod
    def of(cls, given: Any, table: str) -> Self:
        """These settings from an instance, a mapping or None, with errors naming `table`."""
        if isinstance(given, cls):
            return given
        if not isinstance(given, Mapping | None):
            raise InputError(f"[{table}] must be a table of settings, not {given!r}.")
        with prefixed(f"[{table}]"):
            return cls(**{str(key): value for key, value in (given or {}).items()})

    def given(self) -> dict[str, Any]:
        """The settings that were given, as a design file would hold them."""
        return self.model_dump(exclude_unset=True, exclude_none=True)

    def changed(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that were given, updated with `changes`."""
        return self.kept_under(changes) | dict(changes)

    def kept_under(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that were given, less any that `changes` would leave without a meaning."""
        return {key: getattr(self, key) for key in self.model_fields_set}

    @classmethod
    def _complaint(cls, errors: Sequence[Any], values: dict[str, Any]) -> str:
        if errors[0]["type"] == "extra_forbidden":
            key = errors[0]["loc"][0]
            return f"{key} is not a setting.{suggestion(key, cls.model_fields)}"
        return complaint(errors, values, {})


@cache
def _keyword_settings(table: type[Settings]) -> frozenset[str]:
    """The settings that take one of a few words, which may be written in any case."""

    def is_word(kind: Any) -> bool:
        return get_origin(kind) is Literal or any(map(is_word, get_args(kind)))

    return frozenset(key for key, field in table.model_fields.items() if is_word(field.annotation))


def complaint(errors: Sequence[Any], given: Any, patterns: Mapping[str, str]) -> str:
    """The first of pydantic's `errors` about `given`, in our own words.

    `patterns` says what each regular expression that was checked requires.
    """
    # A union fails once for each of its members. The one that got furthest says most.
    found = [(_place(error, given), error) for error in errors]
    found = [(place, error) for place, error in found if place[:1] == found[0][0][:1]]
    deepest = max((place for place, _ in found if _within(place, found[0][0])), key=len)
    failed = [error for place, error in found if place == deepest]
    failed = [error for error in failed if not _is_mismatch(error)] or failed
    first, name = failed[0], ".".join(str(step)[:60] for step in deepest)
    if first["type"] == "value_error":
        return f"{name}{': ' if name else ''}{first['ctx']['error']}"
    if first["type"] == "missing":
        if isinstance(first["loc"][-1], int):
            return f"{name} is {reprlib.repr(first['input'])}, but needs more values."
        return f"{name}{'.' if name else ''}{first['loc'][-1]} is required."
    if first["type"] == "extra_forbidden":
        return f"{name} is not expected here."
    if first["type"] == "string_pattern_mismatch":
        return f"{name}: must be {patterns[first['ctx']['pattern']]}."
    requirements = " or ".join(dict.fromkeys(map(_requirement, failed)))
    return f"{name or 'this'} is {reprlib.repr(first['input'])}, but must be {requirements}."


def _place(error: Any, given: Any) -> list[str | int]:
    """The keys and positions that lead to the value at fault, without pydantic's own labels."""
    place = []
    for step in error["loc"]:
        in_list = isinstance(given, list | tuple) and step in range(len(given))
        if in_list or (isinstance(given, Mapping) and step in given):
            place.append(step)
            given = given[step]
    return place


def _within(place: list[str | int], outer: list[str | int]) -> bool:
    return place[: len(outer)] == outer


def _is_mismatch(error: Any) -> bool:
    return error["type"].endswith(("_type", "_parsing", "is_instance_of"))  # type: ignore[no-any-return]


def _requirement(error: Any) -> str:
    kind = error["type"]
    requirement = _REQUIREMENTS.get(kind) or _REQUIREMENTS.get(
        kind.partition("_")[0], "something else"
    )
    limits = error.get("ctx", {}).items()
    return requirement.format_map({k: f"{v:g}" if isinstance(v, float) else v for k, v in limits})
