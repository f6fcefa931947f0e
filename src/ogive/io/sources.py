"""A bank given where a design may be: it stands for the design that only names it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ogive.engine.design import Design
from ogive.io.banks.reading import read_bank
from ogive.io.designs import BankFile, Tables, override, read_design
from ogive.io.responses.keys import load_key
from ogive.irt.coding import Coding


def read_design_or_bank(path: Path, overrides: Mapping[str, Any]) -> Design:
    """`overrides` holds dotted settings, as `read_design` takes them."""
    if is_design_file(path):
        return read_design(path, overrides)
    source, tables = tables_for_bank(path, overrides)
    bank = read_bank(path, **source.model_dump(exclude={"file"}))
    tables["responses"] = load_key(Coding.of(tables.get("responses"), "responses"))
    return Design(bank, **tables)


def is_design_file(path: Path) -> bool:
    # Notepad and mail programs add .txt to a name that they do not know.
    return ".toml" in (suffix.lower() for suffix in path.suffixes[-2:])


def tables_for_bank(path: Path, overrides: Mapping[str, Any]) -> tuple[BankFile, Tables]:
    """What `read_tables` would give for a design that only names this bank."""
    tables: Tables = {"bank": {"file": str(path)}}
    for name, value in overrides.items():
        override(tables, name, value)
    return BankFile.of(tables.pop("bank"), "bank"), tables
