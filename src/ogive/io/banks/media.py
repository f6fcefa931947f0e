"""The pictures and sounds that lie beside a bank's file."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ogive._core.errors import InputError
from ogive.content.questions import Questions
from ogive.content.wording import MAY_USE_MEDIA
from ogive.io.output import whole_file
from ogive.io.tables.folders import Folder
from ogive.irt import Bank
from ogive.irt.media import MediaFile, media_type

MAX_MEDIA_BYTES = 20 * 2**20


def with_media(bank: Bank, folder: Path, markdown: Iterable[str] | None = None) -> Bank:
    """The bank with the files that its questions, or else these texts, use.

    A file that is absent is a fault of its question alone: the bank can still be simulated.
    """
    sources = Questions(bank).markdown_sources() if markdown is None else markdown
    return bank.with_media(dict(_files(filter(MAY_USE_MEDIA.search, sources), Folder(folder))))


def write_media(bank: Bank, folder: Path) -> None:
    """Copy the bank's files into the folder. Another file of the same name is never replaced."""
    absent = {name: file for name, file in bank.media.items() if not (folder / name).exists()}
    for name, file in bank.media.items():
        if name not in absent and MediaFile.at(folder / name).digest != file.digest:
            cause = "differs from the bank's file of that name"
            raise InputError(f"{folder / name} {cause}. Remove it, or write to another folder.")
    for name, file in absent.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with whole_file(folder / name) as stream:
            stream.write(file.read())


def _files(sources: Iterable[str], folder: Folder) -> Iterator[tuple[str, MediaFile]]:
    names: set[str] = set()
    for source in sources:
        from ogive.content.markup import media_names

        names.update(filter(media_type, media_names(source)))
    for name in sorted(names):
        if path := folder.file(name):
            if (size := path.stat().st_size) > MAX_MEDIA_BYTES:
                limit = f"the limit is {MAX_MEDIA_BYTES // 2**20} MB"
                raise InputError(f"{path} has {size / 2**20:.1f} MB, but {limit}.")
            yield name, MediaFile.at(path)
