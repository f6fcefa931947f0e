"""Every version of every design that has been served, stored under the hash of its content."""

import json
from collections.abc import Mapping
from time import time
from typing import Any

import numpy as np
import sqlalchemy as sa

from ogive.engine.design import Design
from ogive.errors import InputError, suggestion
from ogive.items import Bank
from ogive.service import exposure, schema
from ogive.service.database import Database
from ogive.service.refusals import NotFound

FORMAT = 1

_LABELS = ("ids", "traits", "models", "attributes", "D")
_NUMBERS = ("slopes", "intercepts", "weights", "lower", "upper")


class Catalog:
    """`served` maps each name on this server to the version that new sessions get."""

    def __init__(self, database: Database, served: Mapping[str, str] | None = None) -> None:
        self._database, self.served = database, dict(served or {})
        self._loaded: dict[str, Design] = {}

    def serve(self, name: str, design: Design) -> None:
        bank, version = design.bank, design.fingerprint
        content = _stored(settings=design.settings())
        rows: dict[sa.Table, dict[str, Any]] = {
            schema.banks: {"hash": bank.fingerprint, "content": _bank_text(bank)},
            schema.versions: {
                "hash": version,
                "bank": bank.fingerprint,
                "content": content,
                "stored_at": time(),
            },
            schema.exposure: {
                "version": version,
                "counts": exposure.packed(design.exposure_counts()),
            },
        }
        with self._database.transaction() as connection:
            for table, row in rows.items():
                connection.execute(self._database.insert_if_new(table), row)
        self.served[name] = version

    def current(self, name: str | None) -> tuple[str, str]:
        """A served design's name and version. The name may be left out if there is only one."""
        if name is None and len(self.served) > 1:
            raise InputError(f"design is required. Choose from: {', '.join(self.served)}.")
        name = next(iter(self.served)) if name is None else name
        if name not in self.served:
            raise NotFound(f"design {name!r} is not served here.{suggestion(name, self.served)}")
        return name, self.served[name]

    def __getitem__(self, version: str) -> Design:
        """Always built from what is stored, so that a restart can change nothing."""
        if version not in self._loaded:
            self._loaded.setdefault(version, self._load(version))
        return self._loaded[version]

    def _load(self, version: str) -> Design:
        versions, banks = schema.versions, schema.banks
        query = sa.select(versions.c.content, banks.c.content).join_from(versions, banks)
        for settings, bank in self._database.rows(query.where(versions.c.hash == version)):
            try:
                design = Design(_bank(**_read(bank)), **_read(settings)["settings"])
                if design.fingerprint != version:
                    raise InputError("it no longer matches its hash. Restore a backup.")
            except InputError as error:
                raise InputError(f"the stored design {version[:12]}: {error}") from None
            return design
        raise NotFound(f"no design has the version {version}.")


def _stored(**content: Any) -> str:
    return json.dumps({"format": FORMAT, **content})


def _read(text: str) -> dict[str, Any]:
    content: dict[str, Any] = json.loads(text)
    if (found := content.pop("format")) != FORMAT:
        raise InputError(f"its format is {found}, but this Ogive reads {FORMAT}. Upgrade Ogive.")
    return content


def _bank_text(bank: Bank) -> str:
    """The bank as the engine holds it, so that no change to the file readers can alter it."""
    arrays = {name: getattr(bank, name) for name in _NUMBERS}
    numbers = {
        name: np.where(np.isnan(a), np.array(None), a).tolist() for name, a in arrays.items()
    }
    return _stored(**{name: getattr(bank, name) for name in _LABELS}, **numbers)


def _bank(**content: Any) -> Bank:
    content.update({name: np.array(content[name], float) for name in _NUMBERS})
    return Bank(**content)
