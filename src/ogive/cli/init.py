"""`ogive init`."""

import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument

from ogive._core.errors import InputError
from ogive.cli.terminal import tell

_EXAMPLE = Path(__file__).parents[1] / "example"


def init(folder: Annotated[Path, Argument(metavar="DIR", help="Where to write it.")]) -> None:
    """Write two examples: a three-trait aptitude test, and a quiz with every kind of question."""
    from ogive.io.output import whole_folder

    for name in ("design.toml", "bank.csv", "questions"):
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists already. Choose another folder.")
    with whole_folder(folder) as draft:
        for file in (file for file in _EXAMPLE.rglob("*") if file.is_file()):
            copy = draft / file.relative_to(_EXAMPLE)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    design = folder / "design.toml"
    tell(f"Wrote {design} and its bank, whose item parameters are generated. Try:")
    for command in (f"simulate {design}", f"take {design}", f"serve {design} --link demo"):
        tell(f"  ogive {command}")
    tell(f"{folder / 'questions'} has every kind of question, ready to pilot. Try:")
    tell(f"  ogive preview {folder / 'questions' / 'design.toml'}")
