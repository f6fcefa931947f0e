"""From an export of questions to a bank of trial items, with its pictures and sounds."""

import posixpath
import re
from pathlib import Path
from tempfile import gettempdir
from typing import NamedTuple

from ogive._core.errors import InputError
from ogive.io import drafts
from ogive.io.banks.media import with_media
from ogive.io.banks.reading import read_bank
from ogive.io.banks.writing import write_bank
from ogive.io.output import Destination
from ogive.io.problems import within
from ogive.io.questions.canvas.items import read_canvas
from ogive.io.questions.collector import Collector
from ogive.io.questions.keys import Cells
from ogive.io.questions.moodle import read_moodle
from ogive.io.questions.package import Document, LimitError, Package, open_package
from ogive.io.questions.qti.items import read_qti
from ogive.irt import Bank

_QUESTION_FILES = re.compile(r"(imsqti_(item|test|xml|assessment|apip)\w*)|.*\.xml\.qti$")
_BASE = "{http://www.w3.org/XML/1998/namespace}base"
#: The order of the bank's columns. Others come last.
_COLUMNS = ("id", "title", "category", "kind", "format", "text", "option", "match", "key")


class ImportReport(NamedTuple):
    """How many `questions` and `media` files were written; and a line for each of the others."""

    questions: int
    media: int
    refusals: list[str]
    notes: list[str]


def import_questions(source: Path, path: Destination | None) -> ImportReport:
    """Write the questions that can be delivered as they are meant. With none, write nothing."""
    with drafts.draft_in(Path(gettempdir()), is_folder=True) as folder:
        folder.chmod(0o700)
        collector = Collector(folder)
        with within(str(source)), open_package(source) as (package, names):
            documents = _documents(package, names, collector)
            for document in (each for each in documents if each.root.tag == "quiz"):
                read_moodle(document, collector)
            read_canvas(documents, package, collector)
            read_qti(documents, package, collector)
        if not collector.rows:
            return ImportReport(0, 0, collector.refusals, collector.notes)
        bank = with_media(_bank(collector.rows), folder)
        if bank.media and path is None:
            raise InputError(f"{source} has pictures or sounds. Give --out, for them to go beside.")
        write_bank(bank, path)
    return ImportReport(len(bank), len(bank.media), collector.refusals, collector.notes)


def _documents(package: Package, names: list[str], collector: Collector) -> list[Document]:
    """These files, and those that a manifest or a test among them lists."""
    documents, seen = [], set(names)
    for name in names:
        try:
            documents.append(document := package.document(name))
        except LimitError:
            raise
        except InputError as error:
            collector.refusals.append(f"{name}: {error}")
            continue
        for address, folder, holds_questions in _listed(document):
            if (found := package.find(address, folder)) is None and holds_questions:
                collector.refusals.append(f"{name}: it lists {address}, which the export lacks.")
            elif found and found not in seen:
                seen.add(found)
                names.append(found)
    return documents


def _listed(document: Document) -> list[tuple[str, str, bool]]:
    """Each XML file's address, the folder that this starts from, and whether it holds questions."""
    own, found = posixpath.dirname(document.name), []
    for element in document.root.iter(
        "resource", "file", "assessmentItemRef", "assessmentSectionRef"
    ):
        if (address := element.get("href", "")).lower().endswith((".xml", ".qti")):
            lineage = [*reversed(list(element.iterancestors())), element]
            folder = posixpath.join(own, *(each.get(_BASE, "") for each in lineage))
            kind = element.get("type") or element.getparent().get("type", "")
            is_needed = element.tag.endswith("Ref") or any(
                map(_QUESTION_FILES.match, (kind, address))
            )
            found.append((address, folder, is_needed))
    return list(dict.fromkeys(found))


def _bank(rows: list[Cells]) -> Bank:
    def place(name: str) -> tuple[int, int]:
        stem = name.rstrip("0123456789")
        return (*_COLUMNS, stem).index(stem), int(name[len(stem) :] or 0)

    names = sorted({name: None for row in rows for name, cell in row.items() if cell}, key=place)
    key = "key_number" if "option1" in names else "key"
    columns = {key if name == "key" else name: [row.get(name) for row in rows] for name in names}
    return read_bank(columns | {"model": "trial"})
