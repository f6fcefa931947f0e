"""The file in which an adaptive run keeps one model's marks, a line at a time as they come."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ogive._core.errors import InputError
from ogive.io.harnesses.marks import LoggedMark
from ogive.irt.coding import Coding

VERSION = 1
_SUFFIX = ".marks.jsonl"


def path_for(folder: Path, model: str) -> Path:
    """Models whose names look alike as file names still get a file each."""
    readable = re.sub(r"[^\w.-]+", "_", model, flags=re.ASCII)[-80:]
    return folder / f"{readable}-{hashlib.sha256(model.encode()).hexdigest()[:8]}{_SUFFIX}"


def matches(path: Path) -> bool:
    return path.name.endswith(_SUFFIX)


def read(path: Path, coding: Coding) -> Iterator[LoggedMark]:
    for line in _whole_lines(path.read_bytes()).splitlines():
        row = json.loads(line)
        if (version := row.pop("version")) != VERSION:
            raise InputError(f"version is {version!r}, but this Ogive reads version {VERSION}.")
        if not coding.tasks or row["task"] in coding.tasks:
            yield LoggedMark(**row)


def append(path: Path, mark: LoggedMark) -> None:
    with path.open("a+b") as file:
        file.seek(0)
        file.truncate(len(_whole_lines(file.read())))
        file.write(json.dumps({"version": VERSION} | mark._asdict()).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())


def _whole_lines(content: bytes) -> bytes:
    """Without the part of a line that an interrupted run may have left."""
    return content[: content.rfind(b"\n") + 1]
