"""Design files: TOML with a [bank] table, and then the tables that `Design` takes."""

import os
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import PositiveFloat

from ogive._core.errors import InputError
from ogive._core.settings import Settings
from ogive._core.stored import is_reopening
from ogive.engine.design import Design
from ogive.engine.settings.delivery import Delivery
from ogive.io import toml_text
from ogive.io.banks.media import with_media
from ogive.io.banks.reading import read_bank
from ogive.io.constraints import load_content, load_matrices
from ogive.io.output import Destination, write_text
from ogive.io.paths import local_path
from ogive.io.problems import within
from ogive.io.responses.keys import load_key
from ogive.io.tables.files import read_text
from ogive.irt.coding import Coding
from ogive.rules.constraints.content import Content

VERSION = 1

Tables = dict[str, Any]


class BankFile(Settings):
    """The [bank] table. `file` is relative to the design file, or absolute."""

    file: str
    D: PositiveFloat = 1.0
    layout: str | None = None
    model: str | None = None


def read_design(path: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None) -> Design:
    """Read a design file, with the bank and any other tables that it names.

    Parameters
    ----------
    path : path
        A TOML file. The paths in it are relative to its folder.
    overrides : mapping, optional
        Single settings to replace, by dotted name, as in ``{"stop.se": 0.25}``.

    Returns
    -------
    Design

    Examples
    --------
    >>> ogive.read_design("demo/design.toml", {"stop.max_items": 20}).stop.max_items
    20
    """
    source, tables = read_tables(path, overrides)
    # These have settings in effect while they are absent, which an override must not lose.
    written = toml_text.parse(read_text(path)) if overrides and not is_reopening() else tables
    absent = {"final", "stop"} - written.keys()
    later = {name: tables.pop(name) for name in absent & tables.keys()}
    folder = local_path(path).parent
    bank = read_bank(folder / source.file, D=source.D, layout=source.layout, model=source.model)
    with within(os.fspath(path)):
        if "responses" in tables:
            tables["responses"] = load_key(Coding.of(tables["responses"], "responses"), folder)
        if isinstance(tables.get("content"), dict):
            bank, tables["content"] = load_content(bank, tables["content"], folder)
        if isinstance(tables.get("multistage"), dict):
            tables["multistage"] = load_matrices(tables["multistage"], folder)
        if not is_reopening():
            bank = with_media(bank, (folder / source.file).parent, _wording(tables))
        design = Design(bank, **tables).changed(**later)
    return design.came_from(
        partial(read_design, local_path(path).absolute(), dict(overrides or {}))
    )


def _wording(tables: Tables) -> list[str]:
    """The design's own texts, which may use media as its questions do."""
    passages = Content.of(tables.get("content"), "content").passages.values()
    texts = [str(cell) for row in passages for name, cell in row.items() if name.lower() == "text"]
    return [*texts, Delivery.of(tables.get("delivery"), "delivery").instructions]


def read_tables(
    path: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None
) -> tuple[BankFile, Tables]:
    """A design file's [bank] table, and its other tables as they are written."""
    text = read_text(path)
    with within(os.fspath(path)):
        tables = toml_text.parse(text)
        if (version := tables.pop("version", VERSION)) != VERSION:
            raise InputError(f"version is {version!r}, but this Ogive reads version {VERSION}.")
        for name, value in (overrides or {}).items():
            override(tables, str(name), value)
        return BankFile.of(tables.pop("bank", None), "bank"), tables


def override(tables: Tables, name: str, value: Any) -> None:
    """Set one dotted setting in place."""
    *parents, key = name.split(".")
    if len(parents) >= toml_text.DEEPEST:
        raise InputError(f"{name[:40]}… cannot be set: {toml_text.TOO_DEEP}")
    for parent in parents:
        tables = tables.setdefault(parent, {})
        if not isinstance(tables, dict):
            raise InputError(f"{name} cannot be set, as {parent} is not a table.")
    tables[key] = value


def tables_text(tables: Mapping[str, Any]) -> str:
    """TOML in which a list of plain values, such as a module or a row of a matrix, is one line."""

    def joined(entries: re.Match[str]) -> str:
        return "[" + " ".join(line.strip() for line in entries[1].split("\n")) + "]"

    return re.sub(r"\[\n((?: +[^ \[\]{].*,\n)* +[^ \[\]{].*),\n *\]", joined, tomli_w.dumps(tables))


def design_text(design: Design, bank_file: str = "bank.csv") -> str:
    """The design as TOML, for a bank that `write_bank` wrote to `bank_file`."""
    return tables_text({"version": VERSION, "bank": {"file": bank_file}, **design.settings()})


def write_design(design: Design, path: Destination, bank_file: str = "bank.csv") -> None:
    """Write a design's settings as a TOML file. Write its bank with `write_bank`.

    Parameters
    ----------
    design : Design
        Its own rules, if it has any, must hold no settings: a file can only name their class.
    path : path
        The file to write.
    bank_file : str, default "bank.csv"
        Where the design file says that its bank is, relative to its own folder.

    Returns
    -------
    None

    Examples
    --------
    >>> bank = ogive.read_bank({"b": [-1.0, 0.0, 1.0]})
    >>> ogive.write_bank(bank, "bank.csv")
    >>> ogive.write_design(ogive.Design(bank, stop={"max_items": 2}), "design.toml")
    >>> ogive.read_design("design.toml").stop.max_items
    2
    """
    for rule in (design.select.criterion, *design.stop.rules):
        if getattr(rule, "__dict__", None):
            cause = "holds settings of its own, and a design file can only name its class"
            raise InputError(f"{type(rule).__name__} {cause}. Make them class attributes.")
    write_text(design_text(design, bank_file), path)


def read_design_or_bank(path: Path, overrides: Mapping[str, Any]) -> Design:
    """`read_design`, where a bank's file stands for the design that only names it."""
    if is_design_file(path):
        return read_design(path, overrides)
    source, tables = tables_for_bank(path, overrides)
    bank = read_bank(path, **source.model_dump(exclude={"file"}))
    tables["responses"] = load_key(Coding.of(tables.get("responses"), "responses"))
    return Design(bank, **tables)


def files_of(path: Path) -> list[Path]:
    """A bank's file; or a design's, with that of its bank."""
    return [path, path.parent / read_tables(path)[0].file] if is_design_file(path) else [path]


def is_design_file(path: Path) -> bool:
    # Notepad and mail programs add .txt to a name that they do not know.
    return ".toml" in (suffix.lower() for suffix in path.suffixes[-2:])


def tables_for_bank(path: Path, overrides: Mapping[str, Any]) -> tuple[BankFile, Tables]:
    """What `read_tables` would give for a design that only names this bank."""
    tables: Tables = {"bank": {"file": str(path)}}
    for name, value in overrides.items():
        override(tables, name, value)
    return BankFile.of(tables.pop("bank"), "bank"), tables
