"""`cached_property` without its lock, which in Python 3.11 all instances and threads share."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from ogive._core.frozen import Frozen, frozen

T = TypeVar("T")


class lazy(Generic[T]):
    """An attribute that is computed on first use."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = self.compute(instance)
        if isinstance(instance, Frozen):
            value = frozen(value)
        instance.__dict__[self.compute.__name__] = value
        return value
