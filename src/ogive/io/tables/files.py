"""Files as bytes, and as text in whichever encoding they were saved."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, BinaryIO, TextIO

import chardet

from ogive._core.errors import InputError
from ogive.io.paths import local_path
from ogive.io.problems import warn

Readable = str | os.PathLike[str] | bytes | IO[bytes] | IO[str]

_SAMPLE_BYTES = 2**22
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_WINDOWS = [f"cp{page}" for page in range(1250, 1257)]


class File:
    """Something that can be read more than once: a path, or the bytes of a pipe or an upload."""

    def __init__(self, source: Readable) -> None:
        self.content: Path | bytes
        if isinstance(source, str | os.PathLike):
            path, self.name = local_path(source), os.fspath(source)
            with self._reading():
                self.content = path if path.is_file() else path.read_bytes()
        else:
            content = source if isinstance(source, bytes) else source.read()
            self.content = content.encode() if isinstance(content, str) else content
            self.name = str(getattr(source, "name", "the file"))

    def start(self, size: int) -> bytes:
        with self._reading(), self._open() as stream:
            return stream.read(size)

    @property
    def size(self) -> int:
        with self._reading(), self._open() as stream:
            return stream.seek(0, os.SEEK_END)

    @cached_property
    def encoding(self) -> str:
        sample, candidates = self.start(_SAMPLE_BYTES), _UNICODE + _WINDOWS
        guess = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=candidates)
        found = (guess["encoding"] or "utf-8").lower().replace("ascii", "utf-8")
        if not found.startswith("utf"):
            # No code page announces itself, so this one is only the likeliest.
            warn(f"{self.name} was read as {found}. If letters look wrong, save it as UTF-8.")
        return found

    @contextmanager
    def text(self, line_end: str = "") -> Iterator[TextIO]:
        """The file as a stream of text, with its line ends as they are.

        A line stops at `line_end`, or by default, and more slowly, at any kind of line end.
        """
        with self._reading(), self._open() as raw:
            yield io.TextIOWrapper(raw, self.encoding, newline=line_end)

    def _open(self) -> BinaryIO:
        content = self.content
        return io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"{self.name} cannot be read: {error.strerror or error}.") from None
        except UnicodeError:
            cause = f"is not {self.encoding} text throughout"
            raise InputError(f"{self.name} {cause}. Save it again as UTF-8.") from None


def read_text(source: Readable) -> str:
    """A whole text file, without its byte-order mark and with plain line ends."""
    with File(source).text() as stream:
        return with_plain_line_ends(stream.read())


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
