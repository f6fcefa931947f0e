"""What describes a bank layout: how it is recognised, read and written."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any

import numpy as np

from ogive._core.arrays import Floats
from ogive.io.banks.parameters import ParameterTable
from ogive.io.tables.grids import CellGrid
from ogive.io.tables.table import Table
from ogive.irt import Bank

#: Matches the number in a header such as b2.
K = r"([1-9]\d*)"

#: A table to write: each column's values, by its header.
Columns = dict[str, Any]
#: The distribution of ability that a file gives beside its items, as a [prior] table.
PriorTable = dict[str, Any] | None


def prior_table(mean: Floats, covariance: Floats) -> PriorTable:
    """None for a standard normal, which is the default."""
    if not mean.any() and np.array_equal(covariance, np.eye(len(mean))):
        return None
    return {"mean": mean.tolist(), "covariance": covariance.tolist()}


@dataclass(frozen=True)
class FileFormat:
    """For a program whose files are not a header over rows: how to tell one, and open it."""

    matches: Callable[[CellGrid], bool]
    open: Callable[[CellGrid], tuple[Table, PriorTable]]
    #: False if the layout also comes as a plain table, so that naming it does not imply this.
    is_implied: bool = True


@dataclass(frozen=True)
class Layout:
    """One program's way of writing item parameters, as a mapping onto Ogive's own columns."""

    name: str
    meaning: str
    #: Ogive's name for each pattern of lower-case headers.
    columns: Mapping[str, str]
    #: Patterns, between spaces, that a header must all match to be recognised unasked.
    needs: str
    #: The model of items whose row names none.
    model: str = ""
    #: Any arithmetic that renaming cannot do.
    adapt: Callable[[ParameterTable], None] | None = None
    #: False where the program defines its model without D.
    has_scaling: bool = True
    #: The program's names for models that only `adapt` can tell apart, and Ogive's model for each.
    own_models: Mapping[str, str] = field(default_factory=dict)
    aliases: tuple[str, ...] = ()
    #: The columns of a matrix with no header. Those marked # are numbered to fill its width.
    matrix: str = ""
    #: The values of the setting `model` that imply this layout for such a matrix.
    matrix_models: tuple[str, ...] = ()
    file_format: FileFormat | None = None
    write: Callable[[Bank], Columns] | None = None

    def claim(self, header: str) -> str | None:
        """Ogive's name for a header, if this layout has one."""
        for pattern, name in self.columns.items():
            if match := re.fullmatch(pattern, header):
                return match.expand(name)
        return None

    def lacks(self, headers: Iterable[str]) -> list[str]:
        given = list(headers)
        needs = map(re.compile, self.needs.split())
        return [need.pattern for need in needs if not any(map(need.fullmatch, given))]

    def matrix_header(self, width: int) -> list[str] | None:
        """The header that a bare matrix stands for, or None if it cannot be so wide."""
        names = self.matrix.split()
        repeated = [name for name in names if name.endswith("#")]
        if not repeated:
            return names[:width] if 2 <= width <= len(names) else None
        start, room = names.index(repeated[0]), width - len(names) + len(repeated)
        series = (name.replace("#", str(k)) for k in count(1) for name in repeated)
        names[start : start + len(repeated)] = islice(series, max(room, 0))
        return names if room > 0 else None
