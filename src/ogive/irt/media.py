"""A picture or a sound that a bank's questions use."""

import hashlib
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ogive._core.errors import InputError

MEDIA_TYPES = {
    ".gif": "image/gif",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webp": "image/webp",
    ".m4a": "audio/mp4",
    ".mp3": "audio/mpeg",
    ".oga": "audio/ogg",
    ".ogg": "audio/ogg",
    ".wav": "audio/wav",
}


class MediaFile(NamedTuple):
    """`digest` is the SHA-256 of its content. One that a database holds has no `path`."""

    digest: str
    path: Path | None = None

    @classmethod
    def at(cls, path: Path) -> "MediaFile":
        with path.open("rb") as file:
            return cls(hashlib.file_digest(file, "sha256").hexdigest(), path)

    def read(self) -> bytes:
        assert self.path is not None
        content = self.path.read_bytes()
        if hashlib.sha256(content).hexdigest() != self.digest:
            raise InputError(f"{self.path} has changed since the bank was read. Read it again.")
        return content


def media_type(name: str) -> str:
    """Blank for a file that browsers cannot be relied on to show or play."""
    return MEDIA_TYPES.get(PurePosixPath(name).suffix.lower(), "")
