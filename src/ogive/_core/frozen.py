"""Objects that cannot be changed, so that what is cached about them stays true."""

from typing import Any, NoReturn, TypeVar

import numpy as np

T = TypeVar("T")


class FrozenDict(dict[Any, Any]):
    """Unlike a `MappingProxyType`, it can be pickled and written as JSON."""

    def _refuse(self, *args: Any, **keywords: Any) -> NoReturn:
        raise TypeError("this belongs to a frozen bank or design. Make a new one instead.")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


def frozen(value: T) -> T:
    """An array made read-only in place, or a read-only copy of a dict. Anything else as it is."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif isinstance(value, dict) and not isinstance(value, FrozenDict):
        return FrozenDict({key: frozen(part) for key, part in value.items()})  # type: ignore[return-value]
    return value


class Frozen:
    """Once `_freeze` is called, public attributes can be neither set nor written into."""

    _is_frozen = False

    def _freeze(self) -> None:
        own = vars(self)
        own.update({name: frozen(value) for name, value in own.items() if name[0] != "_"})
        self._is_frozen = True

    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_frozen and name[0] != "_":
            self.__delattr__(name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"a {type(self).__name__} is frozen. Make a new one to change {name}.")

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._freeze()  # Arrays come back from a pickle writeable.
