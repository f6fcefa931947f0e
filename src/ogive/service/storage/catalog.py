"""Every version of every design that has been served, stored under the hash of its content."""

import json
from collections.abc import Mapping
from threading import Lock
from time import time
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import sqlalchemy as sa

from ogive._core.errors import InputError, suggestion
from ogive._core.stored import reopening
from ogive.engine.design import Design
from ogive.engine.settings.report import Report
from ogive.irt import Bank
from ogive.irt.media import MediaFile
from ogive.service.errors import NotFound, UnusableDesign
from ogive.service.storage import designs, exposure, schema
from ogive.service.storage.database import Database

#: The same fields are stored in each. A design in format 1 has the defaults of Ogive 0.1.
FORMATS = (1, 2)

_LABELS = ("ids", "traits", "models", "attributes", "D")
_NUMBERS = ("slopes", "intercepts", "weights", "lower", "upper")


class VersionColumns(NamedTuple):
    """What names a version's columns. `by` is what its prior's groups are called.

    `scales` has the mean and the SD on which each trait is reported.
    """

    traits: tuple[str, ...]
    by: str | None
    scales: tuple[tuple[float, float] | None, ...]


class Catalog:
    """`served` maps each name on this server to the version that new sessions get."""

    def __init__(self, database: Database, served: Mapping[str, str] | None = None) -> None:
        self._database, self.served = database, dict(served or {})
        self._loaded: dict[str, Design] = {}
        self._columns: dict[str, VersionColumns] = {}
        self._media_in_use = WeakValueDictionary[str, memoryview]()
        self._media_locks: dict[str, Lock] = {}

    def serve(self, name: str, design: Design) -> None:
        bank, version = design.bank, design.fingerprint
        self._store_media(bank)
        content = json.dumps({"format": design.format, "settings": design.settings()})
        rows: dict[sa.Table, dict[str, Any]] = {
            schema.banks: {"hash": bank.fingerprint, "content": _bank_text(bank)},
            schema.versions: {
                "hash": version,
                "bank": bank.fingerprint,
                "content": content,
                "stored_at": time(),
            },
            schema.designs: {"name": name},
            schema.exposure: exposure.empty_row(name),
        }
        with self._database.transaction() as connection:
            for table, row in rows.items():
                connection.execute(self._database.insert_if_new(table), row)
            designs.extend_list(connection, name, "item_ids", bank.ids)
        self.served[name] = version

    def media(self, digest: str) -> memoryview:
        """All who hold a file at once share one copy, as a hall does with a recording."""
        with self._media_locks.setdefault(digest, Lock()):
            if (content := self._media_in_use.get(digest)) is None:
                content = self._media_in_use[digest] = memoryview(self._read_media(digest))
            return content

    def _read_media(self, digest: str) -> bytes:
        query = sa.select(schema.media.c.content).where(schema.media.c.hash == digest)
        for (content,) in self._database.rows(query):
            return bytes(content)
        raise UnusableDesign(f"the stored file {digest[:12]} is gone. Restore a backup.")

    def _store_media(self, bank: Bank) -> None:
        """Versions share a file that has not changed. Each is its own short transaction."""
        stored = {row.hash for row in self._database.rows(sa.select(schema.media.c.hash))}
        for file in (file for file in bank.media.values() if file.digest not in stored):
            row = {"hash": file.digest, "content": file.read()}
            with self._database.transaction() as connection:
                connection.execute(self._database.insert_if_new(schema.media), row)

    def current(self, name: str | None) -> tuple[str, str]:
        """A served design's name and version. The name may be left out if there is only one."""
        if name is None and len(self.served) > 1:
            raise InputError(f"design is required. Choose from: {', '.join(self.served)}.")
        name = next(iter(self.served)) if name is None else name
        if name not in self.served:
            raise NotFound(f"design {name!r} is not served here.{suggestion(name, self.served)}")
        return name, self.served[name]

    def known(self, name: str | None) -> str:
        """As `current`, but the name may also be one that is no longer served."""
        is_earlier = name not in self.served and name in designs.known_names(self._database)
        return name if name and is_earlier else self.current(name)[0]

    def __getitem__(self, version: str) -> Design:
        """Always built from what is stored, so that a restart can change nothing."""
        if version not in self._loaded:
            self._loaded.setdefault(version, self._load(version))
        return self._loaded[version]

    def columns_of(self, version: str) -> VersionColumns:
        """It needs no rules, so results can be read even once a rule's class is gone."""
        if version not in self._columns:
            stored, bank = self._content(version)
            by = stored["settings"].get("prior", {}).get("by")
            report, traits = Report(**stored["settings"].get("report", {})), tuple(bank["traits"])
            scales = tuple(map(report.line, range(len(traits))))
            self._columns[version] = VersionColumns(traits, by, scales)
        return self._columns[version]

    def _load(self, version: str) -> Design:
        stored, bank = self._content(version)
        parts = {name: bank[name] for name in _LABELS}
        parts |= {name: np.array(bank[name], float) for name in _NUMBERS}
        parts["media"] = {name: MediaFile(digest) for name, digest in bank.get("media", {}).items()}
        try:
            with reopening(stored["format"] == 1):
                design = Design(Bank(**parts), **stored["settings"])
        except InputError as error:
            raise UnusableDesign(f"the stored design {version[:12]}: {error}") from None
        if design.fingerprint != version:
            raise UnusableDesign(f"the stored design {version[:12]} was altered. Restore a backup.")
        return design

    def _content(self, version: str) -> tuple[dict[str, Any], dict[str, Any]]:
        """A version's design and bank, as plain data."""
        versions, banks = schema.versions, schema.banks
        query = sa.select(versions.c.content, banks.c.content).join_from(versions, banks)
        for design, bank in self._database.rows(query.where(versions.c.hash == version)):
            return _read(design), _read(bank)
        raise NotFound(f"no design has the version {version}.")


def _read(text: str) -> dict[str, Any]:
    content: dict[str, Any] = json.loads(text)
    if (found := content["format"]) not in FORMATS:
        raise UnusableDesign(f"a design is stored in the unknown format {found}. Upgrade Ogive.")
    return content


def _bank_text(bank: Bank) -> str:
    """The bank as the engine holds it, so that no change to the file readers can alter it."""
    arrays = {name: getattr(bank, name) for name in _NUMBERS}
    numbers = {
        name: np.where(np.isnan(a), np.array(None), a).tolist() for name, a in arrays.items()
    }
    labels = {name: getattr(bank, name) for name in _LABELS}
    media = {name: file.digest for name, file in bank.media.items()}
    return json.dumps({"format": 1, **labels, **numbers, "media": media})
