"""Finding files by name as Windows and macOS do, so that a folder means the same anywhere."""

import posixpath
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from unicodedata import normalize


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self._entries = path.resolve(), cache(_entries)

    def file(self, name: str) -> Path | None:
        """The file at this relative path, in whatever case. None if the folder does not hold it."""
        with suppress(OSError, ValueError, RuntimeError, KeyError):
            path = self.path
            for part in PurePosixPath(name).parts:
                path = path / part if (path / part).exists() else self._entries(path)[folded(part)]
            if (path := path.resolve()).is_relative_to(self.path) and path.is_file():
                return path
        return None


def folded(name: str) -> str:
    """Links made on Windows and macOS differ from their files in case and in accents."""
    return normalize("NFC", posixpath.normpath(name.replace("\\", "/"))).casefold()


def _entries(folder: Path) -> dict[str, Path]:
    """By folded name, but for a name that could mean two."""
    found: dict[str, list[Path]] = {}
    for path in folder.iterdir():
        found.setdefault(folded(path.name), []).append(path)
    return {name: paths[0] for name, paths in found.items() if len(paths) == 1}
