"""`ogive init`."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Argument

from ogive._core.errors import InputError
from ogive.cli.terminal import tell

_FILES = ("design.toml", "bank.csv")


def init(folder: Annotated[Path, Argument(metavar="DIR", help="Where to write it.")]) -> None:
    """Write an example project: a three-trait aptitude test."""
    from ogive.io.output import whole_folder

    for name in _FILES:
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists already. Choose another folder.")
    with whole_folder(folder) as draft:
        for name in _FILES:
            (draft / name).write_bytes((files("ogive") / "example" / name).read_bytes())
    design = folder / "design.toml"
    tell(f"Wrote {design} and its bank, whose item parameters are generated. Try:")
    for command in (f"simulate {design}", f"take {design}", f"serve {design} --link demo"):
        tell(f"  ogive {command}")
