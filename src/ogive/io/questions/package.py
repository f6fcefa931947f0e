"""The files of an export: a zip archive, or a folder. Nothing outside it can be read."""

import posixpath
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from ogive._core.errors import InputError
from ogive.io.banks.media import MAX_MEDIA_BYTES
from ogive.io.questions.trees import Element, parse_xml
from ogive.io.tables.files import File
from ogive.io.tables.folders import Folder, folded
from ogive.io.tables.limits import check_expansion

MAX_FILES, MAX_XML_BYTES, MAX_TAGS = 100_000, 256 * 2**20, 5_000_000
MANIFEST = "imsmanifest.xml"
_UTF8_FLAG = 0x800


class LimitError(InputError):
    """The export as a whole is too large, so that no part of it is imported."""


class Document(NamedTuple):
    """`name` is its path in the package."""

    name: str
    root: Element
    namespace: str


class Package:
    """A folder. Names are relative to it, with / between their parts."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._tags = Folder(folder), 0

    def names(self) -> Iterator[str]:
        for count, path in enumerate(self._folder.path.rglob("*")):
            self._check_count(count)
            yield path.relative_to(self._folder.path).as_posix()

    def __contains__(self, name: str) -> bool:
        return self._folder.file(name) is not None

    def find(self, address: str, *folders: str) -> str | None:
        """The file that an address names, from the first of these folders that has it."""
        path = address.strip().replace("\\", "/")
        spellings = unquote(path.partition("?")[0].partition("#")[0]), path
        names = (posixpath.normpath(posixpath.join(f, s)) for f in folders for s in spellings)
        return next((name for name in names if name in self), None)

    def read(self, name: str, limit: int) -> bytes:
        try:
            with self._open(name, limit) as stream:
                return stream.read(limit)
        except (OSError, BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(f"{name} cannot be read ({error}).") from None

    def media(self, address: str, *folders: str) -> bytes | None:
        """The picture or sound at an address, or None if none of these folders has it."""
        name = self.find(address, *folders)
        return None if name is None else self.read(name, MAX_MEDIA_BYTES)

    def document(self, name: str) -> Document:
        content = self.read(name, MAX_XML_BYTES)
        self._tags += content.count(b"<")
        if self._tags > MAX_TAGS:
            raise LimitError(f"it has more than {MAX_TAGS:,} tags, which is the limit. Split it.")
        return Document(name, *parse_xml(content))

    def _open(self, name: str, limit: int) -> IO[bytes]:
        path = self._folder.file(name) or self._folder.path / name
        self._check_size(name, path.stat().st_size, limit)
        return path.open("rb")

    @staticmethod
    def _check_count(count: int) -> None:
        if count > MAX_FILES:
            raise LimitError(f"it has more than {MAX_FILES:,} files, which is the limit.")

    @staticmethod
    def _check_size(name: str, size: int, limit: int) -> None:
        if size > limit:
            raise InputError(
                f"{name} has {size / 2**20:,.1f} MB; the limit is {limit // 2**20} MB."
            )


class ZipPackage(Package):
    """It is never unpacked to disk, so the names in it can do no harm."""

    def __init__(self, path: Path, archive: ZipFile) -> None:
        super().__init__(path)
        self._check_count(len(archive.filelist))
        self._archive = archive
        self._entries = {folded(_name(entry)): entry for entry in archive.filelist}
        unpacked = sum(entry.file_size for entry in archive.filelist)
        check_expansion(
            "it", path.stat().st_size, unpacked, advice="Unzip it, and give the folder."
        )

    def names(self) -> Iterator[str]:
        return map(_name, self._entries.values())

    def __contains__(self, name: str) -> bool:
        return not name.startswith(("/", "../")) and folded(name) in self._entries

    def _open(self, name: str, limit: int) -> IO[bytes]:
        entry = self._entries[folded(name)]
        self._check_size(name, entry.file_size, limit)
        # The other methods cannot be stopped at the size that the entry declares.
        if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise InputError(f"{name} is packed in an unusual way. Unzip it, and give the folder.")
        return self._archive.open(entry)


@contextmanager
def open_package(path: Path) -> Iterator[tuple[Package, list[str]]]:
    """The package, and its XML files. A single file's package is the folder that it is in."""
    if path.is_dir():
        yield (package := Package(path)), _xml_files(package)
    elif File(path).start(2) != b"PK":
        yield Package(path.resolve().parent), [path.resolve().name]
    else:
        try:
            archive = ZipFile(path)
        except (BadZipFile, NotImplementedError, ValueError, OSError) as error:
            raise InputError(f"it is not a whole zip archive ({error}).") from None
        with archive:
            yield (package := ZipPackage(path, archive)), _xml_files(package)


def _xml_files(package: Package) -> list[str]:
    """Those that the manifests list, where there are any. macOS adds hidden files to an archive."""
    names = (name for name in sorted(package.names()) if name.lower().endswith((".xml", ".qti")))
    visible = [n for n in names if not posixpath.basename(n).startswith(".") and n in package]
    return [name for name in visible if posixpath.basename(name).lower() == MANIFEST] or visible


def _name(entry: ZipInfo) -> str:
    """Windows may write backslashes, and macOS writes UTF-8 without saying so."""
    name = entry.filename.replace("\\", "/")
    with suppress(UnicodeError):
        return name if entry.flag_bits & _UTF8_FLAG else name.encode("cp437").decode()
    return name
