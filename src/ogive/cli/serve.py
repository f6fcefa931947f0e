"""`ogive serve`."""

import os
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ogive._core.errors import InputError
from ogive._core.extras import advice
from ogive.cli.terminal import plain

_NAME = r"\w[\w.-]{0,99}"


def serve(
    designs: Annotated[
        list[str],
        Argument(metavar="DESIGN...", help="Design files, each as FILE or as NAME=FILE."),
    ],
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    database: Annotated[
        str | None,
        Option(
            envvar="OGIVE_DATABASE",
            help="A SQLite file or a PostgreSQL URL; else ogive.db beside the first design.",
        ),
    ] = None,
    workers: Annotated[int, Option(min=1, max=64, help="How many processes to run.")] = 1,
    public_url: Annotated[
        str | None, Option(help="Where takers reach the server, if through a proxy.")
    ] = None,
    link: Annotated[
        list[str] | None, Option(metavar="EXAMINEE", help="Make and print a personal link.")
    ] = None,
    new_key: Annotated[
        bool, Option("--new-key", help="Replace the operator's key, and show the new one.")
    ] = False,
    lti: Annotated[
        Path | None,
        Option(metavar="FILE", help="Let the learning platforms in this file launch tests."),
    ] = None,
) -> None:
    """Deliver tests over HTTP, to platforms and to takers' browsers."""
    try:
        from ogive.service import server
    except ModuleNotFoundError as error:
        raise InputError(advice("server", f"{error.name} is missing. Serving")) from None
    from ogive.io.designs import read_design_or_bank

    files = _by_name(designs)
    options = server.ServerOptions(
        database=database or str(next(iter(files.values())).with_name("ogive.db")),
        host=host,
        port=port,
        workers=workers,
        public_url=public_url,
        key=os.environ.get("OGIVE_API_KEY"),
        new_key=new_key,
        links=link or (),
        lti=lti,
    )
    read = {name: read_design_or_bank(file, {}) for name, file in files.items()}
    server.serve(read, options, lambda line: print(plain(line), flush=True))


def _by_name(designs: list[str]) -> dict[str, Path]:
    """A design is named after its file, unless it is given a name."""
    files: dict[str, Path] = {}
    for given in designs:
        named = None if Path(given).exists() else re.fullmatch(f"({_NAME})=(.+)", given)
        file = Path(named[2] if named else given)
        name = named[1] if named else file.stem
        if name in files:
            raise InputError(f"two designs are called {name!r}. Name them, as in NAME={file}.")
        files[name] = file
    return files
