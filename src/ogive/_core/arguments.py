"""Checking the arguments of public functions against their annotations, in one place."""

import os
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from functools import cache, wraps
from inspect import Parameter, isfunction, signature
from itertools import chain
from numbers import Integral, Real
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Any, ForwardRef, Literal, NamedTuple, TypeVar, Union, cast, get_args, get_origin

import numpy as np
from numpy.typing import ArrayLike

from ogive._core.errors import InputError, suggestion

F = TypeVar("F", bound=Callable[..., Any])

_NAMES = str, PurePath


class Kind(NamedTuple):
    name: str
    fits: Callable[[Any], bool]


def checked(function: F) -> F:
    """Refuse an argument of the wrong type, or an unknown keyword, with an `InputError`.

    Types are taken as users mean them: any integer is an `int`, and an array or a column is a
    `Sequence`, which text is not. Ranges and shapes are the function's own to check.
    """

    @cache
    def kinds() -> tuple[dict[str, Kind], Kind | None]:
        """Those of the named arguments, and of any others: whatever takes those checks them."""
        parameters = signature(function).parameters.values()
        named = {p.name: _kind(p.annotation) for p in parameters if p.kind is not p.VAR_KEYWORD}
        return named, _ANYTHING if len(named) < len(parameters) else None

    @wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        named, rest = kinds()
        for name, value in chain(zip(named, args), keywords.items()):  # noqa: B905
            if not (kind := named.get(name, rest)):
                raise InputError(f"{name} is not a keyword here.{suggestion(name, named)}")
            if kind is not _ANYTHING and not kind.fits(value):
                raise InputError(f"{name} is {shown(value)}, but must be {kind.name}.")
            if isinstance(value, _NAMES) and "\0" in str(value):
                raise InputError(f"{name} holds a NUL character, which no name or path can.")
        return function(*args, **keywords)

    return cast(F, call)


def check_exports(module: dict[str, Any]) -> None:
    """Make every function in a module's `__all__` a `checked` one. Pass it `globals()`."""
    for name in module["__all__"]:
        if isfunction(module.get(name)):
            module[name] = checked(module[name])
            module[name].__module__ = module["__name__"]  # where pickle must look for it


def shown(value: Any) -> str:
    """A value in a few words, for a message."""
    is_plain = value is None or isinstance(value, str | bytes | Real | list | tuple | dict | set)
    return reprlib.repr(value) if is_plain else f"of type {type(value).__name__}"


def _is_numbers(value: Any) -> bool:
    try:
        return not np.iscomplexobj(value) and np.asarray(value, float) is not None
    except (TypeError, ValueError, OverflowError):
        return False


def _is_number(kind: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kind) and not isinstance(value, bool)


def _is_path(value: Any) -> bool:
    return isinstance(value, os.PathLike) and isinstance(os.fspath(value), str)


_ANYTHING = Kind("anything", lambda value: True)
_NUMBERS = Kind("a number, or numbers in rows of equal length", _is_numbers)
_LABEL = Kind("text", lambda value: isinstance(value, str | Real))
_PLAIN: dict[Any, Kind] = {
    Any: _ANYTHING,
    Parameter.empty: _ANYTHING,
    NoneType: Kind("", lambda value: value is None),
    str: Kind("text", lambda value: isinstance(value, str)),
    int: Kind("a whole number", _is_number(Integral)),
    float: Kind("a number", _is_number(Real)),
    bool: Kind("True or False", lambda value: isinstance(value, Integral | np.bool_)),
    os.PathLike: Kind("a path", _is_path),
    Callable: Kind("a function", callable),
}


def _kind(annotation: Any, inside: bool = False) -> Kind:
    """`inside` a list or a dict, a number may stand for an id or a label."""
    origin, parts = get_origin(annotation) or annotation, get_args(annotation)
    if annotation in (ArrayLike, ArrayLike | None):
        return _NUMBERS
    if hasattr(origin, "__value__"):  # An alias made by `type`, as NumPy's are since 2.5.
        return _kind(origin.__value__, inside)
    if origin in (Union, UnionType):
        members = [_kind(part) for part in parts]
        name = " or ".join(dict.fromkeys(member.name for member in members if member.name))
        return Kind(name, lambda value: any(member.fits(value) for member in members))
    if origin is Literal:
        return Kind(f"one of {parts}", lambda value: isinstance(value, str) and value in parts)
    if origin in (Mapping, dict):
        return _mapping(*(_kind(part, True) for part in parts))
    if origin in (Iterable, Sequence, list):
        return _collection(_kind(parts[0], True), Iterable if origin is Iterable else Sized)
    if origin is tuple and ... not in parts:
        entries = _collection(_kind(parts[0]), Sized)
        name = entries.name.replace("a list", f"a list of {len(parts)}", 1)
        return Kind(name, lambda value: entries.fits(value) and len(value) == len(parts))
    if origin is str and inside:
        return _LABEL
    if origin in _PLAIN:
        return _PLAIN[origin]
    if isinstance(annotation, str | ForwardRef):  # A class that cannot be imported yet.
        name = annotation if isinstance(annotation, str) else annotation.__forward_arg__
        return Kind(f"a {name}", lambda v: any(c.__name__ == name for c in type(v).__mro__))
    return Kind(f"a {origin.__name__}", lambda value: isinstance(value, origin))


def _mapping(key: Kind, part: Kind) -> Kind:
    def fits(value: Any) -> bool:
        if not isinstance(value, Mapping):
            return False
        return all(key.fits(name) and part.fits(entry) for name, entry in value.items())

    return Kind("a dict" + f", each value being {part.name}" * (part is not _ANYTHING), fits)


def _collection(part: Kind, base: type) -> Kind:
    def fits(value: Any) -> bool:
        if isinstance(value, str | bytes) or getattr(value, "ndim", 1) == 0:
            return False
        if not (isinstance(value, base) and isinstance(value, Iterable)):
            return False
        # Looking into an iterator would use it up.
        return part is _ANYTHING or isinstance(value, Iterator) or all(map(part.fits, value))

    return Kind("a list" + f", each entry being {part.name}" * (part is not _ANYTHING), fits)
