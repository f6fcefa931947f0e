"""Sending a design to other processes with every task, while pickling it only once."""

import pickle
import sys
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ogive._core.lazy import lazy
from ogive.engine.design import Design


@dataclass(eq=False)
class PackedDesign:
    """It is pickled once, and each process keeps the design, with the tables that it builds."""

    design: Design

    def __reduce__(self) -> tuple[Any, ...]:
        return _opened, (self._packed,)

    @lazy
    def _packed(self) -> bytes:
        # Executors that load cloudpickle promise to carry rules that were defined in a notebook.
        return sys.modules.get("cloudpickle", pickle).dumps(self.design)  # type: ignore[no-any-return]


@lru_cache(maxsize=16)
def _opened(packed: bytes) -> PackedDesign:
    return PackedDesign(pickle.loads(packed))
