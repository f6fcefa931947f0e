"""Frames that wait to be read again: in memory while they are few, and then in a temporary file."""

import weakref
from collections import defaultdict
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile, gettempdir

import polars as pl

from ogive._core.errors import InputError

_BYTES_IN_MEMORY = 2**24


class Spool:
    """Each frame goes under a number, and those under one number come back in their order."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._places: dict[int, list[tuple[int, int]]] = defaultdict(list)
        self._size = 0

    def add(self, frame: pl.DataFrame, number: int = 0) -> None:
        packed = frame.write_ipc_stream(None, compression="lz4").getvalue()
        try:
            self._file.seek(self._size)
            self._file.write(packed)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"a large file needs room in {gettempdir()}: {error.strerror or error}. "
                "Make room there, or set TMPDIR to another folder."
            ) from None
        self._places[number].append((self._size, len(packed)))
        self._size += len(packed)

    def frames(self, number: int = 0) -> Iterator[pl.DataFrame]:
        for start, size in self._places[number]:
            self._file.seek(start)
            yield pl.read_ipc_stream(self._file.read(size))
