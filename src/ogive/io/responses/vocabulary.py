"""Numbering the distinct texts of a column that arrives in batches."""

import numpy as np
import polars as pl

from ogive._core.arrays import Ints


class Vocabulary:
    """Texts are numbered from 0 in order of appearance. A null counts as ""."""

    def __init__(self) -> None:
        self._kind = pl.Categorical(pl.Categories.random())
        self._seen = pl.Series(dtype=self._kind)
        #: Our number for each of polars's, which are in no promised order; -1 if it has none.
        self._numbers = np.zeros(0, np.int32)

    def __len__(self) -> int:
        return len(self._seen)

    def encode(self, column: pl.Series) -> Ints:
        labels = column.fill_null("").cast(self._kind)
        codes = labels.to_physical().to_numpy()
        more = max(int(codes.max(initial=0)) + 1 - len(self._numbers), 0)
        self._numbers = np.pad(self._numbers, (0, more), constant_values=-1)
        new = labels.filter(self._numbers[codes] < 0).unique(maintain_order=True)
        self._numbers[new.to_physical().to_numpy()] = len(self) + np.arange(len(new))
        self._seen.append(new)
        return np.asarray(self._numbers[codes])

    def texts(self) -> pl.Series:
        return self._seen.cast(pl.String).rechunk()
